"""Gradient boosting on the cells of all categories at once."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from analytics.analyses.behavioral.category_features import FEATURES, UNKNOWN, CategoryFeatures
from analytics.dataset import Array
from analytics.modelling.cores import one_thread
from analytics.modelling.trees import Trees

MOST_CELLS = 400_000


@dataclass(frozen=True)
class Boosting:
    #: How many of a series' last cells it reads.
    memory: ClassVar[int] = 1
    trees: Trees

    @classmethod
    def fit(cls, features: CategoryFeatures, seed: int) -> Self:
        from sklearn.ensemble import HistGradientBoostingClassifier

        cells = np.flatnonzero(features.bought_next != UNKNOWN)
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
            return cls(Trees.of(model.fit(features.values[cells], features.bought_next[cells]), FEATURES))

    def log_odds(self, features: CategoryFeatures) -> Array:
        return self.trees.predict(features.values[features.last_cells], FEATURES)
