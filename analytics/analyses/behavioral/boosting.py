"""Gradient boosting on the cells of all categories at once."""

import numpy as np

from analytics.analyses.behavioral.category_features import UNKNOWN, Tracks
from analytics.dataset import Array, State
from analytics.modelling import trees
from analytics.modelling.cores import one_thread

#: How many of a track's last cells it reads.
MEMORY = 1
MOST_CELLS = 400_000


def fit(tracks: Tracks, seed: int) -> State:
    from sklearn.ensemble import HistGradientBoostingClassifier

    cells = np.flatnonzero(tracks.bought_next != UNKNOWN)
    cells = np.sort(np.random.default_rng(seed).permutation(cells)[:MOST_CELLS])
    model = HistGradientBoostingClassifier(
        # Fewer cells bear fewer trees.
        max_iter=int(np.clip(len(cells) ** 0.5 / 5, 35, 120)),
        max_leaf_nodes=16,
        min_samples_leaf=int(np.clip(len(cells) / 50, 5, 200)),
        l2_regularization=10,
        max_bins=63,
        max_features=0.4,
        early_stopping=False,
        random_state=seed,
    )
    with one_thread():  # Only now, once scikit-learn's OpenMP is loaded, does the limit reach it.
        return trees.export(model.fit(tracks.features[cells], tracks.bought_next[cells]))


def log_odds(model: State, tracks: Tracks) -> Array:
    return trees.predict(model, tracks.features[tracks.last_cells])
