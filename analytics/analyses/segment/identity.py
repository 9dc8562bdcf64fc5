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
    return None if earlier is None else earlier.select(pl.all().gather(rows_of(data.users["id"], earlier["user_id"])))


def stable_ids(labels: Array, count: int, data: Dataset) -> Array:
    """An id for each label: that of the old segment that it matches, or else a new one, largest first."""
    ids, sizes = np.zeros(count, np.int64), np.bincount(labels, minlength=count)
    highest = 0
    earlier = earlier_rows(data)
    if earlier is not None and earlier["segment_id"].is_not_null().any():
        from scipy.optimize import linear_sum_assignment

        old = earlier["segment_id"].fill_null(0).to_numpy()
        highest = max(old.max(), earlier["previous_segment_id"].fill_null(0).to_numpy().max())
        common = np.bincount(labels * (highest + 1) + old, minlength=count * (highest + 1)).reshape(count, -1)[:, 1:]
        overlap = common / np.maximum(common.sum(1, keepdims=True) + common.sum(0) - common, 1)
        for label, column in zip(*linear_sum_assignment(overlap, maximize=True), strict=True):
            ids[label] = column + 1 if overlap[label, column] >= SAME_SEGMENT else 0
    unmatched = [label for label in np.argsort(-sizes, kind="stable") if not ids[label]]
    ids[unmatched] = highest + 1 + np.arange(len(unmatched))
    return ids


def with_history(data: Dataset, segment_ids: Array, moment: datetime) -> pl.DataFrame:
    """The rows of `user_segments`, and where each user `was`. Someone who stays keeps the record of their last move."""
    earlier = earlier_rows(data)
    if earlier is None:
        schema = {"segment_id": pl.Int64, "previous_segment_id": pl.Int64, "changed_at": pl.Datetime("us")}
        earlier = pl.DataFrame(schema=schema).clear(data.users.height)  # type: ignore[arg-type]
    now = pl.lit(pl.Series(segment_ids))
    moved = pl.col("segment_id") != now
    return earlier.select(
        user_id=data.users["id"],
        segment_id=now,
        previous_segment_id=pl.when(moved).then("segment_id").otherwise("previous_segment_id"),
        changed_at=pl.when(moved).then(moment.replace(microsecond=0)).otherwise("changed_at"),
        was="segment_id",
    )
