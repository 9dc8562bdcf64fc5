#!/usr/bin/env python3
"""The same as `userlore segment`."""

from analytics.cli.analyse import segment

if __name__ == "__main__":
    segment()
