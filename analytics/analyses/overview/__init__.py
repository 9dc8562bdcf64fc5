"""Totals, growth and cohorts."""
