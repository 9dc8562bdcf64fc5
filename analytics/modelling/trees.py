"""Boosted trees as plain arrays, so that using a stored model needs neither pickle nor scikit-learn."""

from typing import Any

import numpy as np

from analytics.dataset import Array, State
from analytics.modelling.cores import kernel

#: Rows that go down a tree together; few enough for their columns to stay in the first-level cache.
BLOCK = 256


def export(model: Any) -> State:
    """A fitted HistGradientBoostingRegressor, or a classifier of two classes, on numeric features."""
    trees = [tree.nodes for stage in model._predictors for tree in stage]
    nodes = np.concatenate(trees)
    if model.n_trees_per_iteration_ != 1 or nodes["is_categorical"].any():
        raise ValueError("Only models with one output and numeric features can be exported.")
    return {
        "base": float(model._baseline_prediction.item()),
        "width": int(model.n_features_in_),
        "starts": np.cumsum([0, *map(len, trees)]),
        "feature": np.where(nodes["is_leaf"], -1, nodes["feature_idx"]).astype(np.int32),
        "threshold": nodes["num_threshold"].astype(np.float64),
        "missing_left": nodes["missing_go_to_left"].astype(bool),
        "left": nodes["left"].astype(np.int32),
        "right": nodes["right"].astype(np.int32),
        "value": nodes["value"].astype(np.float64),
    }


def predict(state: State, features: Array) -> Array:
    """The raw prediction for each row: log-odds for a classifier. Float32 rows are the quickest."""
    if features.ndim != 2 or features.shape[1] != state["width"]:
        raise ValueError(f"The trees take rows of {state['width']} features, not the shape {features.shape}.")
    rows = np.ascontiguousarray(features, np.float32 if features.dtype == np.float32 else np.float64)
    # Rounded down, a threshold divides float32 values exactly as it did before.
    threshold = state["threshold"].astype(rows.dtype)
    too_high = threshold > state["threshold"]
    threshold[too_high] = np.nextafter(threshold[too_high], -np.inf)
    totals = np.full(len(rows), state["base"])
    structure = (state[name] for name in ("starts", "feature", "missing_left", "left", "right", "value"))
    _add_leaves(rows, threshold, totals, *structure)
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
