"""The report: one HTML page, drawn from the ledger and the result tables."""
