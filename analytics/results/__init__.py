"""Our tables in the output database: the ledger, and publishing, showing and erasing rows."""
