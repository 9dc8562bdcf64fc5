"""Connecting, reading, publishing and the ledger. Only this package knows SQL dialects."""
