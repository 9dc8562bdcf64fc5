"""The better LSTM: one small network for all categories, which corrects each one's decayed frequency."""

import numpy as np

from analytics.analyses.behavioral import recurrence
from analytics.analyses.behavioral.baskets import offsets, runs
from analytics.analyses.behavioral.category_features import COMMON, UNKNOWN, WIDTH, Tracks
from analytics.dataset import Array, State

#: How many of a track's last cells it reads. The cells themselves sum up what came before.
MEMORY = 6
#: No input is further than this many standard deviations from its mean.
FURTHEST = 5


def fit(tracks: Tracks, seed: int, updates: int | None = None) -> State:
    """Training stops when it no longer helps, or after so many `updates`."""
    from analytics.analyses.behavioral import lstm

    logs = np.log(tracks.features[:: 1 + len(tracks.features) // 20_000])
    model = {"centre": logs.mean(axis=0), "spread": np.maximum(logs.std(axis=0), 0.05)}
    # Tracks are cut into pieces as long as the memory. A track's last cell has nothing to teach.
    counts = -(-(tracks.lengths - 1) // MEMORY)
    track = np.repeat(np.arange(len(counts)), counts)
    skipped = runs(np.zeros_like(counts), counts) * MEMORY
    lengths = np.minimum(tracks.lengths[track] - 1 - skipped, MEMORY)
    pieces = lstm.Pieces(
        starts=offsets(tracks.lengths)[track] + skipped,
        lengths=lengths,
        heads=_heads(tracks)[track],
        buyers=tracks.buyer[track],
        inputs=lambda cells: _inputs(model, tracks.features.take(cells, axis=0)),
        width=WIDTH,
        baseline=np.log(tracks.features[:, 0]),
        targets=tracks.bought_next,
        known=tracks.bought_next != UNKNOWN,
    )
    return model | lstm.train_corrector(pieces, COMMON + 1, seed, updates)


def log_odds(model: State, tracks: Tracks) -> Array:
    hidden = recurrence.hidden_states(model["layer"], _inputs(model, tracks.features), tracks.lengths, last_only=True)
    head = model["heads"][_heads(tracks)]
    gate = (hidden * model["gate"]).sum(axis=1)
    corrected: Array = (1 + gate) * tracks.baseline + (hidden * head[:, :-1]).sum(axis=1) + head[:, -1]
    return corrected


def _inputs(model: State, features: Array) -> Array:
    inputs: Array = np.log(features)
    inputs -= model["centre"]
    inputs /= model["spread"]
    return inputs.clip(-FURTHEST, FURTHEST, out=inputs)


def _heads(tracks: Tracks) -> Array:
    """Each common category has a head of its own; the rare ones share the last."""
    return np.minimum(tracks.category, COMMON)
