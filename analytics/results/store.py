"""Our tables in the output database: which exist, and reading them back."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from analytics.dataset import Frames
from analytics.db import values
from analytics.db.database import Database
from analytics.errors import AnalyticsError
from analytics.ids import has_addresses, id_text, is_among, typed_ids
from analytics.modelling.cores import blocks
from analytics.results.ledger import Ledger, stranger
from analytics.results.tables import FORGOTTEN, IN_VIEW, TABLES, UNDER_VIEW, USER_TABLES, VIEW

IDS_A_QUERY = 5000
#: The second takes, as text, the ids that the first cannot hold since the application changed their type.
FORGOTTEN_LISTS = (FORGOTTEN.name, f"text_{FORGOTTEN.name}")
#: Then it is quicker to read all rows from the lowest id to the highest.
IS_DENSE = pl.first().max() / 4 - pl.first().min() / 4 < pl.len()


class Store:
    """Tables go by their short names here, such as 'genders'."""

    def __init__(self, db: Database, prefix: str):
        self.db, self.prefix = db, prefix
        self.ledger = Ledger(db, prefix)

    def name(self, table: str) -> str:
        return self.db.qualified(self.prefix + table)

    def present(self) -> set[str]:
        """Everything with our prefix, whoever made it."""
        return {name.removeprefix(self.prefix) for name in self.db.relations() if name.startswith(self.prefix)}

    def owned(self) -> dict[str, dict[str, str]]:
        """The tables that exist and that the ledger says we made, each with the kinds of its ids."""
        present = self.present()
        return {
            table: id_kinds
            for table, id_kinds in self.ledger.claims().items()
            if table in present and self._has_our_columns(table)
        }

    def columns(self, table: str) -> list[str]:
        return list(self.db.describe(f"select * from {self.name(table)}"))

    def _has_our_columns(self, table: str) -> bool:
        # A stranger may have taken the name after ours was dropped.
        if table != VIEW and table not in TABLES:
            return True
        try:
            columns = set(self.columns(table))
        except self.db.driver_error:
            if table == VIEW and not self.present() >= set(UNDER_VIEW) & self.ledger.claims().keys():
                return True  # Ours, and broken by the loss of one of its tables.
            raise
        if table == VIEW:
            return any(columns >= {"user_id", *shown.in_view} for shown in IN_VIEW.values())
        return TABLES[table].fits(columns)

    def refuse_strangers(self, tables: Iterable[str]) -> None:
        if taken := sorted({*tables, *UNDER_VIEW, VIEW} & self.present() - self.owned().keys()):
            raise stranger(self.prefix + taken[0])

    def forgotten(self) -> pl.Series:
        """The ids on our lists, as text."""
        present = self.present()
        lists = [self.forgotten_in(table) for table in FORGOTTEN_LISTS if table in present]
        return pl.concat([pl.Series(dtype=pl.String), *map(id_text, lists)]).unique(maintain_order=True)

    def forgotten_in(self, table: str) -> pl.Series:
        """A list outlives the ledger, so its columns are what show it to be ours."""
        if not FORGOTTEN.fits(self.columns(table)):
            raise stranger(self.prefix + table)
        return values.ids(self.db.read(f"select user_id from {self.name(table)}").to_series(), "user_id")

    def read(self, table: str, columns: Iterable[str] | None = None, where: str | None = None) -> pl.DataFrame:
        kinds = {name: TABLES[table].columns[name] for name in columns or TABLES[table].columns}
        frame = self.db.read(
            f"select {', '.join(map(self.db.quote, kinds))} from {self.name(table)} where {where or '1 = 1'}"
        )
        return pl.DataFrame([_typed(frame[name], kind) for name, kind in kinds.items()])

    def read_for(self, table: str, ids: pl.Series, columns: Iterable[str] | None = None) -> pl.DataFrame:
        """The rows of these users."""
        if ids.dtype == pl.Int64 and len(ids) > IDS_A_QUERY and ids.to_frame().select(IS_DENSE).item():
            rows = self.read(table, columns, f"user_id between {ids.min()!s} and {ids.max()!s}")
            return rows.filter(pl.col("user_id").is_in(ids.implode()))
        parts = [self.read(table, columns, where) for where in self.among("user_id", ids)]
        return pl.concat([part for part in parts if part.height] or parts[:1])

    def published(self, table: str, columns: Iterable[str], ids: pl.Series | None = None) -> pl.DataFrame | None:
        """None unless we have published the table. With `ids`, only their rows."""
        if table not in self.owned():
            return None
        return self.read(table, columns) if ids is None else self.read_for(table, ids, columns)

    def rows_of_users(self, ids: pl.Series) -> Frames:
        """From each result table that has any, these users' rows."""
        found = {table: self.read_for(table, ids) for table in self.owned() if table in USER_TABLES}
        return {table: rows.sort(TABLES[table].key) for table, rows in found.items() if rows.height}

    def user_kind(self) -> str | None:
        """The kind of the user ids in our tables, if there are any."""
        return next((id_kinds["user"] for table, id_kinds in self.owned().items() if table in USER_TABLES), None)

    def user_ids(self, given: Iterable[Any], kind: str) -> pl.Series:
        """Distinct ids, from what someone typed."""

        def exactly(ids: pl.Series) -> pl.Series:
            known = [id_text(rows["user_id"]) for rows in self.rows_of_users(ids).values()]
            return pl.concat([pl.Series(dtype=pl.String), *known])

        def existing(ids: pl.Series) -> pl.Series:
            known = exactly(ids)
            return known if is_among(ids, known).all() else exactly(self.as_stored(ids))

        given = list(given)
        ids = typed_ids(given, kind, existing)
        for place in ids.is_null().arg_true():
            raise AnalyticsError(f"There is no user with the id {given[place]!r}: the ids here are of type {kind}.")
        return ids.unique(maintain_order=True)

    def as_stored(self, ids: pl.Series) -> pl.Series:
        """These ids, and every other spelling that our tables have of the e-mail addresses among them."""
        if not has_addresses(ids):
            return ids
        # The databases fold case in three ways, and SQLite only that of ASCII.
        listings = (f"select distinct user_id from {self.name(each)}" for each in self.owned() if each in USER_TABLES)
        stored = (id_text(self.db.read(listing).to_series()) for listing in listings)
        return pl.concat([ids, *(each.filter(is_among(each, ids)) for each in stored)]).unique(maintain_order=True)

    def among(self, column: str, ids: pl.Series) -> list[str]:
        """Conditions that between them match these ids."""
        listed: list[Any] = ids.to_list()
        literal = str if ids.dtype == pl.Int64 else self.db.literal
        return [
            f"{column} in ({', '.join(map(literal, listed[block]))})" for block in blocks(len(listed), IDS_A_QUERY)
        ] or ["1 = 0"]


def _typed(column: pl.Series, kind: str) -> pl.Series:
    if kind == "time":
        return values.times(column, column.name)
    dtype = {"integer": pl.Int64, "real": pl.Float64, "text": pl.String, "key": pl.String}.get(kind)
    return column.cast(dtype) if dtype else values.ids(column, column.name)
