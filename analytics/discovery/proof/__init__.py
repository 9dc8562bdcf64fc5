"""Testing a reading of the money, and finding the one that fits."""
