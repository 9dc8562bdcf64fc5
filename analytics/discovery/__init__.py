"""Finding the users, events and items in a database that nobody has described."""
