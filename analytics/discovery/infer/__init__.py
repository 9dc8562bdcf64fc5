"""What the tables mean: who the users are, what they did, and what they paid."""
