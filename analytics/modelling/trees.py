"""Boosted trees as plain arrays, so that using a stored model needs neither pickle nor scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from analytics.dataset import Array
from analytics.modelling.kernels import kernel

#: Rows that go down a tree together; few enough for their columns to stay in the first-level cache.
BLOCK = 256


@dataclass(frozen=True, eq=False)
class Trees:
    """Tree t has the nodes `starts[t]:starts[t + 1]`. A node's `feature` is a place in `features`, or -1 in a leaf."""

    features: list[str]
    base: float
    starts: Array
    feature: Array
    threshold: Array
    missing_left: Array
    left: Array
    right: Array
    value: Array

    @classmethod
    def of(cls, model: Any, features: Sequence[str]) -> Self:
        """A fitted HistGradientBoostingRegressor, or a classifier of two classes, on these numeric features."""
        trees = [tree.nodes for stage in model._predictors for tree in stage]
        nodes = np.concatenate(trees)
        if model.n_trees_per_iteration_ != 1 or nodes["is_categorical"].any():
            raise ValueError("Only models with one output and numeric features can be exported.")
        return cls(
            features=list(features),
            base=float(model._baseline_prediction.item()),
            starts=np.cumsum([0, *map(len, trees)]),
            feature=np.where(nodes["is_leaf"], -1, nodes["feature_idx"]).astype(np.int32),
            threshold=nodes["num_threshold"].astype(np.float64),
            missing_left=nodes["missing_go_to_left"].astype(bool),
            left=nodes["left"].astype(np.int32),
            right=nodes["right"].astype(np.int32),
            value=nodes["value"].astype(np.float64),
        )

    def predict(self, rows: Array, columns: Sequence[str]) -> Array:
        """The raw prediction for each row: log-odds for a classifier. Float32 rows are the quickest.

        `columns` names the rows' values. They may be in any order, and be more than the trees were fitted on.
        """
        if rows.shape[1:] != (len(columns),):
            raise ValueError(f"Rows of the shape {rows.shape} do not have {len(columns)} columns.")
        if missing := [name for name in self.features if name not in columns]:
            raise ValueError(f"The trees were fitted on the feature '{missing[0]}', which these rows lack.")
        rows = np.ascontiguousarray(rows, np.float32 if rows.dtype == np.float32 else np.float64)
        column = np.array([*map(columns.index, self.features), -1], np.int32)[self.feature]
        # Rounded down, a threshold divides float32 values exactly as it did before.
        threshold = self.threshold.astype(rows.dtype)
        too_high = threshold > self.threshold
        threshold[too_high] = np.nextafter(threshold[too_high], -np.inf)
        totals = np.full(len(rows), self.base)
        _add_leaves(rows, threshold, totals, self.starts, column, self.missing_left, self.left, self.right, self.value)
        return totals


@kernel
def _add_leaves(
    rows: Array,
    threshold: Array,
    totals: Array,
    starts: Array,
    feature: Array,
    missing_left: Array,
    left: Array,
    right: Array,
    value: Array,
) -> None:
    """Every split is put to a whole block of rows, parents before children.

    That is more comparisons than walking each row down, but they are vector instructions with no branches.
    """
    columns = np.zeros((rows.shape[1], BLOCK), rows.dtype)
    reached = np.zeros(BLOCK, np.int32)
    sums = np.zeros(BLOCK)
    for first in range(0, len(rows), BLOCK):
        size = min(BLOCK, len(rows) - first)
        for row in range(size):
            sums[row] = totals[first + row]
            for column in range(rows.shape[1]):
                columns[column, row] = rows[first + row, column]
        for tree in range(len(starts) - 1):
            root = starts[tree]
            reached[:] = 0
            for node in range(root, starts[tree + 1]):
                if feature[node] < 0:
                    continue
                tested, limit = np.uint32(feature[node]), threshold[node]
                here, low, high = np.int32(node - root), left[node], right[node]
                if missing_left[node]:
                    for row in range(BLOCK):
                        child = high if columns[tested, row] > limit else low
                        reached[row] = child if reached[row] == here else reached[row]
                else:
                    for row in range(BLOCK):
                        child = low if columns[tested, row] <= limit else high
                        reached[row] = child if reached[row] == here else reached[row]
            for row in range(BLOCK):
                sums[row] += value[np.uint64(root + reached[row])]
        totals[first : first + size] = sums[:size]
