"""Who has arrived since the last run, and who has gone."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from analytics.ids import rows_of
from analytics.results.replace import update_rows
from analytics.results.store import Store
from analytics.results.tables import USER_IDS, USER_TABLES


@dataclass(frozen=True)
class Turnover:
    #: Rows for `user_ids`: of newcomers, and of those whose first order is another than it was.
    arrived: pl.DataFrame
    changed: pl.DataFrame
    gone: pl.Series
    #: For those who stayed: their first order `then` and `now`, where that is known.
    stayed: pl.DataFrame

    @classmethod
    def of(cls, store: Store, users: pl.DataFrame) -> Self:
        """`users` are all of today's, as an `Outline` has them."""
        listed = store.published(USER_IDS.name, users.columns)
        if listed is None and (tables := [table for table in store.owned() if table in USER_TABLES]):
            # Format 1 had no list, and knew of no first orders.
            known = pl.concat([store.read(table, ["user_id"]) for table in tables], how="vertical_relaxed").unique()
            listed = known.with_columns(first_order_at=pl.lit(None, pl.Datetime("us")))
        listed = users.clear() if listed is None or listed.is_empty() else listed.sort("user_id")
        if "first_order_at" not in users:
            users, listed = (
                each.with_columns(first_order_at=pl.lit(None, pl.Datetime("us"))) for each in (users, listed)
            )
        places = rows_of(users["user_id"], listed["user_id"])
        staying, then = users.filter(places.is_not_null()), listed["first_order_at"].gather(places.drop_nulls())
        ids = listed["user_id"]
        return cls(
            arrived=users.filter(places.is_null()),
            changed=staying.filter(staying["first_order_at"].ne_missing(then)),
            gone=ids.clear() if staying.height == len(ids) else ids.filter(rows_of(ids, users["user_id"]).is_null()),
            stayed=staying.select(then=then, now="first_order_at"),
        )

    def enrol(self, store: Store) -> None:
        """Call within a transaction."""
        update_rows(store, USER_IDS, self.changed)
        if self.arrived.height:
            store.db.fill(store.name(USER_IDS.name), self.arrived)
