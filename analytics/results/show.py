"""All that the result tables know of one user."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from analytics.analyses.declaration import Row, Show, Table
from analytics.analyses.registry import ANALYSES
from analytics.errors import AnalyticsError
from analytics.ids import id_text
from analytics.results.store import Store


@dataclass(frozen=True)
class LastPublished:
    store: Store
    analysis: str

    @property
    def figures(self) -> Any:
        return self.store.ledger.latest()[self.analysis]["summary"]

    def rows(self, table: Table) -> list[Row]:
        return self.store.read(table.name).to_dicts()


def profile(store: Store | None, user: Any) -> dict[str, Any]:
    """Under each analysis's key: its row or None, or for a table with many rows for each user, a list."""
    kind = store and store.user_kind()
    if store is None or not kind:
        raise AnalyticsError("There are no results to show yet. Make some with: userlore run")
    ids = store.user_ids([user], kind)
    shown = {"user_id": ids.item()}
    with store.db.snapshot():
        found = store.rows_of_users(ids)
        for name, analysis in ANALYSES.items():
            if show := analysis.show:
                theirs = found.get(show.table.name)
                rows = [] if theirs is None else _completed(show, theirs, LastPublished(store, name))
                shown[show.key] = rows if len(show.table.key) > 1 else next(iter(rows), None)
    if found:
        return shown
    if id_text(ids).item() in id_text(store.forgotten()):
        raise AnalyticsError(f"The user {user!r} has been forgotten.")
    raise AnalyticsError(f"There is no user with the id {user!r} in the results. If they are new, run: userlore run")


def _completed(show: Show[Any], theirs: pl.DataFrame, published: LastPublished) -> list[Row]:
    if "item_id" in theirs:
        names = published.store.ledger.item_names()
        theirs = theirs.with_columns(pl.Series("name", map(names.get, id_text(theirs["item_id"])), dtype=pl.String))
    rows = theirs.drop("user_id").to_dicts()
    return show.complete(rows, published) if show.complete else rows
