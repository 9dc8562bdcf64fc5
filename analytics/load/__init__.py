"""Putting files in a SQLite database, with its config."""
