"""The categories of each buyer's next order."""
