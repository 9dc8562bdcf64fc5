"""Databases that applications wrote themselves.

`reconcile` is the benchmark. Each `fill_*` module runs in its application's own environment, where userlore is not
installed. It writes db.sqlite3 and truth.json in the current folder.
"""
