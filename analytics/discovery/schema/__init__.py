"""What the database holds: its tables, samples of their values, and the joins between them."""
