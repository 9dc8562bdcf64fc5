#!/usr/bin/env python3
"""The same as `userlore locate`."""

from analytics.cli.analyse import locate

if __name__ == "__main__":
    locate()
