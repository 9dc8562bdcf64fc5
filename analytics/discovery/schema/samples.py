"""What the values are like. A table is sampled once, and only if it is asked about."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from analytics.blanks import GUEST_IDS, is_blank
from analytics.db import values
from analytics.db.database import Database
from analytics.discovery.schema import vocabulary
from analytics.discovery.schema.catalog import Column, Table
from analytics.errors import AnalyticsError

SAMPLE_ROWS = 2000
COUNTED_ROWS = 100_000
PROBED_IDS = 200
MOST_SPELLINGS = 200_000
YES_OR_NO = {"0", "1", "0.0", "1.0", "t", "f", "true", "false", "y", "n", "yes", "no"}


class Samples:
    def __init__(self, db: Database):
        self.db, self.sql = db, db.dialect
        self._sizes: dict[Table, int] = {}
        self._frames: dict[Table, pl.DataFrame] = {}
        self._filled: dict[Column, pl.Series] = {}
        self._flags: dict[Column, bool] = {}
        self._unique: dict[Column, bool] = {}
        self._spellings: dict[Column, pl.Series] = {}

    def size(self, table: Table) -> int:
        """The number of rows, counted no further than COUNTED_ROWS."""
        if table not in self._sizes:
            rows = f"select 1 as one from {table.in_sql(self.sql)} limit {COUNTED_ROWS}"
            with self.db.explained(f"Cannot read the table {table}"):
                self._sizes[table] = self.db.execute(f"select count(*) from ({rows}) q")[0][0]
        return self._sizes[table]

    def whole(self, table: Table) -> bool:
        return self.size(table) <= SAMPLE_ROWS

    def of(self, column: Column) -> pl.Series:
        """Values from the oldest and the newest rows, aligned with those of the table's other columns."""
        table = column.table
        if table not in self._frames:
            self._frames[table] = self._read(table)
        return self._frames[table].get_column(column.name, default=pl.Series(column.name, [], pl.String))

    def forget(self, table: Table) -> None:
        self._frames.pop(table, None)

    def _read(self, table: Table) -> pl.DataFrame:
        wanted = [each for each in table.columns if _worth_sampling(each)]
        if not wanted:
            return pl.DataFrame()
        rows = f"select {', '.join(self.sql.name(each.name) for each in wanted)} from {table.in_sql(self.sql)}"
        if table.primary_key and not self.whole(table):
            ordered = f"{rows} order by {self.sql.name(table.primary_key.name)}"
            first, last = (f"{ordered} {way} limit {SAMPLE_ROWS // 2}" for way in ("asc", "desc"))
            rows = f"select * from ({first}) a union all select * from ({last}) b"
        else:
            rows += f" limit {SAMPLE_ROWS}"
        with self.db.explained(f"Cannot read the table {table}"):
            return self.db.read(rows)

    def filled(self, column: Column) -> pl.Series:
        if column not in self._filled:
            present = self.of(column).drop_nulls()
            self._filled[column] = present.filter(~is_blank(present)) if present.dtype == pl.String else present
        return self._filled[column]

    def is_flag(self, column: Column) -> bool:
        """Whether it only ever says yes or no."""
        if column not in self._flags:
            self._flags[column] = {str(value).lower() for value in self.filled(column).unique()} <= YES_OR_NO
        return self._flags[column]

    def has_values(self, column: Column) -> bool:
        if len(self.filled(column)) or self.whole(column.table):
            return len(self.filled(column)) > 0
        return bool(self.distinct(column, 1))

    def first(self, table: Table, *patterns: str) -> Column | None:
        """The best-named column that is not empty."""
        return next((each for each in table.named(*patterns) if self.has_values(each)), None)

    def label(self, table: Table, *patterns: str) -> Column | None:
        """The best-named column of words."""
        fitting = (each for each in table.named(*patterns) if each.kind == "text" and len(self.filled(each)))
        return next((each for each in fitting if self.numbers(each) is None), None)

    def numbers(self, column: Column) -> pl.Series | None:
        """The sample as floats, or None if it is something else."""
        if column.kind in ("time", "uuid", "binary", "other"):
            return None
        try:
            return values.numbers(self.of(column), str(column))
        except AnalyticsError:
            return None

    def is_whole(self, column: Column) -> bool:
        figures = self.numbers(column)
        return figures is not None and (figures == figures.floor()).all()

    def measure(self, table: Table, *patterns: str) -> Column | None:
        """The best-named column of figures. A few bad values do not rule it out: they get an error later."""
        for column in table.named(*patterns):
            if column.kind in ("integer", "number", "text") and not column.references and self.has_values(column):
                figures = values.text(self.filled(column)).str.contains(r"^\D{0,4}\d[\d\s.,'eE+-]*\D{0,4}$")
                if figures.sum() >= len(figures) / 2:
                    return column
        return None

    def holds_times(self, column: Column) -> bool:
        if column.kind in ("boolean", "uuid", "binary", "other"):
            return False
        try:
            return values.times(self.of(column), str(column)).is_not_null().any()
        except AnalyticsError:
            return False

    def date_of_refund(self, table: Table) -> Column | None:
        return next(filter(self.holds_times, table.named(f"refund(ed)?{vocabulary.WHEN}", *vocabulary.OCCURRED)), None)

    def distinct(self, column: Column, most: int) -> list[Any]:
        """Distinct values from the whole table."""
        name = self.sql.name(column.name)
        listing = f"select distinct {name} from {column.table.in_sql(self.sql)} where {name} is not null limit {most}"
        return self.db.read(listing).to_series().to_list()

    def spellings(self, column: Column) -> pl.Series:
        """The values of a numeric column that are held as text."""
        name = self.sql.name(column.name)
        if not (is_text := self.sql.holds_text(name, column.type)):
            return pl.Series(dtype=pl.String)
        if column not in self._spellings:
            listing = f"select distinct {name} from {column.table.in_sql(self.sql)} where {is_text}"
            found = self.db.execute(f"{listing} limit {MOST_SPELLINGS}")
            self._spellings[column] = pl.Series([text for (text,) in found], dtype=pl.String)
        return self._spellings[column]

    def looks_unique(self, column: Column) -> bool:
        return column.unique or self.filled(column).n_unique() == len(self.filled(column))

    def is_unique(self, column: Column) -> bool:
        """Proof, not a sample: a join on a repeated value would multiply revenue."""
        if column.unique or not self.looks_unique(column):
            return column.unique
        if column not in self._unique:
            name = self.sql.name(column.name)
            repeats = f"select count({name}) - count(distinct {name}) from {column.table.in_sql(self.sql)}"
            self._unique[column] = not self.db.execute(repeats)[0][0]
        return self._unique[column]

    def overlap(self, column: Column, target: Column) -> float | None:
        """The share of sampled ids that `target` holds; None if there is none to try."""
        ids = self.filled(column).unique(maintain_order=True)
        if ids.dtype.is_float():
            ids = values.whole_if_possible(ids)
        if ids.dtype != pl.Binary:
            ids = ids.filter(~ids.cast(pl.String).str.to_lowercase().is_in(GUEST_IDS))
        if ids.is_empty():
            return None
        ids = ids.gather_every(-(-len(ids) // PROBED_IDS))
        known = values.whole_if_possible(self.filled(target))
        if known.is_empty() or ids.dtype.is_float() or known.dtype == pl.Boolean:
            return 0
        wanted = values.like(ids, known).drop_nulls()
        hits = int(wanted.is_in(known.implode()).sum())
        if hits < len(wanted) and not self.whole(target.table):
            hits = self._count_among(target, wanted)
        return hits / len(ids)

    def _count_among(self, target: Column, ids: Iterable[Any]) -> int:
        name = self.sql.name(target.name)
        probe = (
            f"select count(distinct {name}) from {target.table.in_sql(self.sql)} where {name} in {self.sql.listed(ids)}"
        )
        try:
            return int(self.db.execute(probe)[0][0])
        except self.db.driver_error:  # A column of UUIDs may refuse text that cannot be one.
            return 0


def _worth_sampling(column: Column) -> bool:
    if column.kind == "binary":
        return column.unique or column.references is not None or column.called(f".*{vocabulary.ID}|.*ip(address)?")
    return column.kind != "other" and not column.called("body|content|html|raw|cooked|payload")
