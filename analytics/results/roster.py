"""Who has arrived since the last run, and who has gone."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from analytics.ids import rows_of
from analytics.results.store import Store
from analytics.results.tables import USER_IDS


@dataclass(frozen=True)
class Turnover:
    arrived: pl.Series
    gone: pl.Series
    stayed: int

    @classmethod
    def of(cls, store: Store, ids: pl.Series) -> Self:
        """`ids` are all of today's users."""
        listed = store.published(USER_IDS.name, ["user_id"])
        known = ids.clear() if listed is None or listed.is_empty() else listed["user_id"].sort()
        arrived, gone = ids.filter(rows_of(ids, known).is_null()), known.filter(rows_of(known, ids).is_null())
        return cls(arrived.alias("user_id"), gone.alias("user_id"), len(ids) - len(arrived))

    def enrol(self, store: Store) -> None:
        """Call within a transaction."""
        if len(self.arrived):
            store.db.fill(
                store.name(USER_IDS.name),
                self.arrived.to_frame().with_columns(first_order_at=pl.lit(None, pl.Datetime)),
            )
