"""A text file with one line for each user: their items in order, separated by spaces."""

from pathlib import Path

import polars as pl

from analytics.errors import AnalyticsError
from analytics.files import read_text
from analytics.load.target import Layout
from analytics.wording import counted

CONFIG = """
# A user's id is the number of their line among the lines that are not blank.
[users]
sql = "select id from users"

[events]
sql = "select user_id, item_id, position from events"

[items]
sql = "select id, cast(id as text) as name from items"
"""
TABLES = {"users", "events", "items"}


def read(file: Path) -> Layout:
    text = read_text(file)
    if "\0" in text:
        raise AnalyticsError(f"{file} is not UTF-8 text. Save it as UTF-8.")
    lines = pl.DataFrame({"line": text.split("\n")}).with_row_index("number", 1)
    lines = lines.with_columns(item_id=pl.col("line").str.extract_all(r"\S+")).filter(pl.col("item_id").list.len() > 0)
    if lines.is_empty():
        raise AnalyticsError(f"{file} has no baskets. Give one line for each user, with items separated by spaces.")
    _refuse_other_separators(file, lines)
    events = (
        lines.select(pl.int_range(1, pl.len() + 1).alias("user_id"), "item_id")
        .explode("item_id")
        .with_columns(position=pl.int_range(1, pl.len() + 1).over("user_id"))
    )
    # 007 and 7 are different items, so ids become numbers only if that changes none of them.
    numbers = events["item_id"].cast(pl.Int64, strict=False)
    numeric = numbers.cast(pl.String).equals(events["item_id"])
    events = events.with_columns(numbers) if numeric else events
    kind = "integer" if numeric else "text"
    items = events.select(id=pl.col("item_id").unique().sort())
    blank = len(text.rstrip().split("\n")) - lines.height
    return Layout(
        {"users": events.select(id=pl.col("user_id").unique().sort()), "events": events, "items": items},
        {
            "users": "id integer primary key",
            "events": f"user_id integer not null, item_id {kind} not null, position integer not null",
            "items": f"id {kind} primary key",
        },
        CONFIG,
        {"users": lines.height, "orders": events.height, "events": events.height, "items": items.height},
        [f"Skipped {counted(blank, 'blank line')}."] if blank else [],
    )


def _refuse_other_separators(file: Path, lines: pl.DataFrame) -> None:
    listed = lines.filter(pl.col("line").str.contains(r"[,;]"))
    if listed.height > lines.height / 2:
        raise AnalyticsError(
            f"Line {listed['number'][0]} of {file} has commas or semicolons ({listed['line'][0][:40]!r}), as most "
            "lines do. Separate the items by spaces."
        )
