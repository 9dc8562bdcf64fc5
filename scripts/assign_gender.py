#!/usr/bin/env python3
"""The same as `userlore gender`."""

from analytics.cli.analyse import gender

if __name__ == "__main__":
    gender()
