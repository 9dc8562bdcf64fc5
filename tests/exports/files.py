"""Small exports for the tests."""

import csv
import io
from pathlib import Path

from analytics.load.exports import read_exports
from analytics.load.typed import Conventions

ORDERS = """order_id,order_date,customer_id,product,quantity,unit_price
1001,2026-01-05,0041,Chair,2,599.50
1001,2026-01-05,0041,Stool,1,39.90
1002,2026-01-15,0042,Lamp,1,1289.25
1003,2026-01-25,0041,Lamp,2,89.50
"""
REVENUE = 2707.15


def saved(text, name="orders.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return Path(name)


def table_of(usual, *changes):
    """CSV text with a row for each change to the usual row."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(usual), lineterminator="\n")
    writer.writeheader()
    writer.writerows(usual | change for change in changes)
    return text.getvalue()


def read(*texts, **said):
    files = [saved(text, f"orders-{number}.csv") for number, text in enumerate(texts, 1)]
    return read_exports(files, "UTF-8", Conventions(**said))
