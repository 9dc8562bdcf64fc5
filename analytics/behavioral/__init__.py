"""What each buyer will do next: the categories of their next order, and churn and spend ahead."""
