"""All that the result tables know of one user."""

from typing import Any

import polars as pl

from analytics.dataset import id_text
from analytics.errors import AnalyticsError
from analytics.results import forget as people
from analytics.results.store import Store

ONE_ROW = {"genders": "gender", "locations": "location", "user_segments": "segment", "forecasts": "forecast"}
MANY_ROWS = {"similar_users": "similar", "recommendations": "recommendations", "next_orders": "next_order"}


def profile(store: Store | None, user: Any) -> dict[str, Any]:
    kind = store and people.user_kind(store)
    if store is None or not kind:
        raise AnalyticsError("There are no results to show yet. Make some with: userlore run")
    ids = people.typed_ids([user], kind)
    with store.db.snapshot():
        found = people.rows_for(store, ids)
        if "user_segments" in found:
            segments = store.read("segments").drop("size")
            earlier = segments.select(previous_segment_id="id", previous_name="name")
            current = found["user_segments"].join(segments, left_on="segment_id", right_on="id", how="left")
            found["user_segments"] = current.join(earlier, on="previous_segment_id", how="left")
        if "recommendations" in found:
            offers = found["recommendations"]
            names = store.ledger.item_names()
            named = pl.Series("name", [names.get(item) for item in id_text(offers["item_id"])], dtype=pl.String)
            found["recommendations"] = offers.with_columns(named)
        if "forecasts" in found:
            horizon = store.ledger.latest()["forecast"]["summary"]["horizon"]
            found["forecasts"] = found["forecasts"].with_columns(horizon=horizon)
    if not found:
        if id_text(ids).item() in id_text(store.forgotten()):
            raise AnalyticsError(f"The user {user!r} has been forgotten.")
        raise AnalyticsError(
            f"There is no user with the id {user!r} in the results. If they are new, run: userlore run"
        )
    if "next_orders" in found:
        found["next_orders"] = found["next_orders"].sort("probability", descending=True, maintain_order=True)
    rows = {table: frame.drop("user_id").to_dicts() for table, frame in found.items()}
    return (
        {"user_id": ids.item()}
        | {key: rows[table][0] if table in rows else None for table, key in ONE_ROW.items()}
        | {key: rows.get(table, []) for table, key in MANY_ROWS.items()}
    )
