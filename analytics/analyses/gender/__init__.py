"""Gender from first names."""
