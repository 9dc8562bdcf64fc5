#!/usr/bin/env python3
"""The same as `userlore similar`."""

from analytics.cli.analyse import similar

if __name__ == "__main__":
    similar()
