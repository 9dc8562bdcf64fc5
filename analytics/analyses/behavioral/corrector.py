"""The better LSTM: one small network for all categories, which corrects each one's decayed frequency."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from analytics.analyses.behavioral.baskets import offsets, runs
from analytics.analyses.behavioral.category_features import COMMON, UNKNOWN, WIDTH, CategoryFeatures
from analytics.analyses.behavioral.recurrence import CorrectorNetwork, hidden_states
from analytics.dataset import Array

#: No input is further than this many standard deviations from its mean.
FURTHEST = 5


@dataclass(frozen=True, eq=False)
class Corrector:
    #: How many of a series' last cells it reads. The cells themselves sum up what came before.
    memory: ClassVar[int] = 6
    #: Of the logarithm of each feature.
    centre: Array
    spread: Array
    network: CorrectorNetwork

    @classmethod
    def fit(cls, features: CategoryFeatures, seed: int, updates: int | None = None) -> Self:
        """Training stops when it no longer helps, or after so many `updates`."""
        from analytics.analyses.behavioral import lstm

        logs = np.log(features.values[:: 1 + len(features.values) // 20_000])
        centre, spread = logs.mean(axis=0), np.maximum(logs.std(axis=0), 0.05)
        # Each series is cut into pieces as long as the memory. Its last cell has nothing to teach.
        counts = -(-(features.lengths - 1) // cls.memory)
        series = np.repeat(np.arange(len(counts)), counts)
        skipped = runs(np.zeros_like(counts), counts) * cls.memory
        pieces = lstm.Pieces(
            starts=offsets(features.lengths)[series] + skipped,
            lengths=np.minimum(features.lengths[series] - 1 - skipped, cls.memory),
            heads=_heads(features)[series],
            buyers=features.buyer[series],
            inputs=lambda cells: _inputs(features.values.take(cells, axis=0), centre, spread),
            width=WIDTH,
            baseline=np.log(features.values[:, 0]),
            targets=features.bought_next,
            known=features.bought_next != UNKNOWN,
        )
        return cls(centre, spread, lstm.train_corrector(pieces, COMMON + 1, seed, updates))

    def log_odds(self, features: CategoryFeatures) -> Array:
        inputs = _inputs(features.values, self.centre, self.spread)
        hidden = hidden_states(self.network.layer, inputs, features.lengths, last_only=True)
        head = self.network.heads[_heads(features)]
        gate = (hidden * self.network.gate).sum(axis=1)
        corrected: Array = (1 + gate) * features.baseline + (hidden * head[:, :-1]).sum(axis=1) + head[:, -1]
        return corrected


def _inputs(values: Array, centre: Array, spread: Array) -> Array:
    inputs: Array = np.log(values)
    inputs -= centre
    inputs /= spread
    return inputs.clip(-FURTHEST, FURTHEST, out=inputs)


def _heads(features: CategoryFeatures) -> Array:
    """Each common category has a head of its own; the rare ones share the last."""
    return np.minimum(features.category, COMMON)
