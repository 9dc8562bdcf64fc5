"""Connections, URLs, values, and all code that differs by SQL dialect."""
