"""Putting files of a known layout in a SQLite database, with its config."""
