"""Rows that several exports of one table share."""

import re
from datetime import datetime

import polars as pl

from analytics.load.figures import is_identifier
from analytics.load.typed import FILE, Typed
from analytics.wording import counted

#: The id of a row or of its sale, as opposed to that of a customer or a product.
OWN_ID = r"id|(order|invoice|transaction|receipt|payment|charge|sale|booking|bestell|rechnungs)_?(id|no|nr|num\w*)"


def drop_repeats(table: Typed, key: list[str] | None = None) -> None:
    """Rows with the same `key` are taken from the newest file that has any. Repeats within one file are real."""
    if len(table.files) == 1:
        return
    before = table.rows.height
    age = pl.col(FILE).replace_strict({file: age for age, file in enumerate(_newest_first(table))})
    shared = _shared_columns(table)
    if key := key or _key(table, shared):
        known = pl.all_horizontal(pl.col(key).is_not_null())
        table.keep(table.rows.select((age == age.min().over(key)) | ~known).to_series())
    if shared:
        repeat = pl.int_range(pl.len()).over(FILE, *shared).alias("_repeat")
        table.keep(table.rows.select(pl.struct(*shared, repeat).is_first_distinct()).to_series())
    if repeats := before - table.rows.height:
        table.notes.append(
            f"Left out {counted(repeats, 'row')} that another of the files has too; the newer one counts."
        )


def _dated(table: Typed) -> list[str]:
    return [name for name in table.columns if table.rows[name].dtype.is_temporal()]


def _newest_first(table: Typed) -> list[int]:
    """By the latest moment in each file, and then by when it was saved."""
    moments = [pl.col(name).cast(pl.Datetime("us")).max() for name in _dated(table)] or [pl.lit(None)]
    latest = dict(table.rows.group_by(FILE).agg(pl.max_horizontal(moments).alias("latest")).iter_rows())
    return sorted(latest, key=lambda at: (latest[at] or datetime.min, table.files[at].stat().st_mtime, at))[::-1]


def _shared_columns(table: Typed) -> list[str]:
    """A column that one file lacks tells no rows apart, and nor does the count of rows that pandas puts first."""
    filled = table.rows.group_by(FILE).agg(pl.col(table.columns).count() > 0)
    return [name for name in table.columns if filled[name].all() and table.headings.get(name, name)]


def _key(table: Typed, shared: list[str]) -> list[str]:
    """What stays the same when an order's state changes. With no date, ids may have begun again at 1."""
    whole = [name for name in shared if not table.rows[name].has_nulls() and name not in table.faults]
    ids, dates = list(filter(is_identifier, whole)), [name for name in _dated(table) if name in whole]
    dates = [name for name in dates if not re.search("updat|modif|export", name)]
    return [*ids, dates[0]] if dates and any(re.fullmatch(OWN_ID, name) for name in ids) else []
