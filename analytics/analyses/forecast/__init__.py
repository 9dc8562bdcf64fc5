"""Churn, orders and spend ahead."""
