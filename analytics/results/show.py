"""All that the result tables know of one user."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from analytics.analyses.declaration import Row, Show, Table
from analytics.analyses.registry import ANALYSES
from analytics.errors import AnalyticsError
from analytics.ids import every_spelling, id_text, is_among
from analytics.results.ages import older
from analytics.results.store import Store


@dataclass(frozen=True)
class LastPublished:
    store: Store
    analysis: str
    figures: Any

    def rows(self, table: Table) -> list[Row]:
        return self.store.read(table.name).to_dicts()


def profile(store: Store | None, user: Any) -> dict[str, Any]:
    """Under each analysis's key: its row or None, or for a table with many rows for each user, a list.

    `published` has the date of each analysis.
    """
    kind = store and store.user_kind()
    if store is None or not kind:
        raise AnalyticsError("There are no results to show yet. Make some with: userlore run")
    ids = store.user_ids([user], kind)
    shown = {"user_id": ids.item()}
    with store.db.snapshot():
        found, runs = store.rows_of_users(ids), store.ledger.latest()
        for name, analysis in ANALYSES.items():
            if show := analysis.show:
                theirs = found.get(show.table.name)
                rows = (
                    [] if theirs is None else _completed(show, theirs, LastPublished(store, name, runs[name].summary))
                )
                shown[show.key] = rows if len(show.table.key) > 1 else next(iter(rows), None)
    if found:
        stale = older(runs)
        dates = {
            name: {"as_of": run.as_of, "finished_at": run.finished_at, "older": stale.get(name)}
            for name, run in runs.items()
            if name in ANALYSES and ANALYSES[name].show
        }
        return shown | {"published": dates}
    if is_among(ids, every_spelling(store.forgotten(), kind)).item():
        raise AnalyticsError(f"The user {user!r} has been forgotten.")
    raise AnalyticsError(f"There is no user with the id {user!r} in the results. If they are new, run: userlore run")


def _completed(show: Show[Any], theirs: pl.DataFrame, published: LastPublished) -> list[Row]:
    if "item_id" in theirs:
        names = published.store.ledger.item_names(published.analysis)
        theirs = theirs.with_columns(pl.Series("name", map(names.get, id_text(theirs["item_id"])), dtype=pl.String))
    rows = theirs.drop("user_id").to_dicts()
    return show.complete(rows, published) if show.complete else rows
