"""Segment ids that survive a refit, and the record of who moved."""

from datetime import datetime

import numpy as np
import polars as pl

from analytics.dataset import Array, Dataset
from analytics.ids import rows_of

#: Two segments are the same one if their common users are this share of the users in either.
SAME_SEGMENT = 0.2


def earlier_rows(data: Dataset) -> pl.DataFrame | None:
    """What `user_segments` says of each of these users now."""
    earlier = data.earlier("user_segments")
    if earlier is None or earlier.is_empty():
        return None
    return earlier.select(pl.all().gather(rows_of(data.users["id"], earlier["user_id"])))


def stable_ids(labels: Array, count: int, data: Dataset) -> Array:
    """An id for each label: that of the old segment that it matches, or else a new one, largest first."""
    earlier = earlier_rows(data)
    if earlier is None or earlier["segment_id"].is_null().all():
        return with_new_ids(np.zeros(count, np.int64), labels, highest=0)
    old, older = (earlier[column].fill_null(0).to_numpy() for column in ("segment_id", "previous_segment_id"))
    return with_new_ids(matched_ids(labels, count, old, SAME_SEGMENT), labels, max(old.max(), older.max()))


def matched_ids(labels: Array, count: int, old: Array, at_least: float) -> Array:
    """For each label, the one of each user's `old` ids that it overlaps by `at_least`; or 0, which is no id."""
    from scipy.optimize import linear_sum_assignment

    ids, known = np.zeros(count, np.int64), np.unique(old[old > 0])
    cells = labels[old > 0] * len(known) + np.searchsorted(known, old[old > 0])
    common = np.bincount(cells, minlength=count * len(known)).reshape(count, -1)
    overlap = common / np.maximum(common.sum(1, keepdims=True) + common.sum(0) - common, 1)
    for label, column in zip(*linear_sum_assignment(overlap, maximize=True), strict=True):
        ids[label] = known[column] if overlap[label, column] >= at_least else 0
    return ids


def with_new_ids(ids: Array, labels: Array, highest: int) -> Array:
    largest_first = np.argsort(-np.bincount(labels, minlength=len(ids)), kind="stable")
    unmatched, ids = largest_first[ids[largest_first] == 0], ids.copy()
    ids[unmatched] = highest + 1 + np.arange(len(unmatched))
    return ids


def with_history(data: Dataset, segment_ids: Array, moment: datetime, *, moves: bool) -> pl.DataFrame:
    """The rows of `user_segments`, and where each user `was`. Someone who stays keeps the record of their last move."""
    earlier = earlier_rows(data)
    if earlier is None:
        schema = {"segment_id": pl.Int64, "previous_segment_id": pl.Int64, "changed_at": pl.Datetime("us")}
        earlier = pl.DataFrame(schema=schema).clear(data.users.height)  # type: ignore[arg-type]
    now = pl.lit(pl.Series(segment_ids))
    was = pl.col("segment_id") if moves else now
    moved = was != now
    return earlier.select(
        user_id=data.users["id"],
        segment_id=now,
        previous_segment_id=pl.when(moved).then("segment_id").otherwise("previous_segment_id"),
        changed_at=pl.when(moved).then(moment.replace(microsecond=0)).otherwise("changed_at"),
        was=was,
    )
