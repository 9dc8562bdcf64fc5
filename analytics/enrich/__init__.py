"""Gender from first names, and places from IP addresses."""
