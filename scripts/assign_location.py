#!/usr/bin/env python3
"""The same as `userlore locate`."""

from analytics.cli import main

if __name__ == "__main__":
    main.commands["locate"]()
