"""Places from IP addresses."""
