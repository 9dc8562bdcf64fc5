"""k-means: many starts on a sample, and only the best of them on everything."""

from collections.abc import Sequence

import numpy as np

from analytics.dataset import Array
from analytics.modelling.cores import blocks, parallel_map

#: Rows in each round, and how many of the starts go into it.
ROUNDS = ((6_000, 20), (60_000, 4), (None, 1))


def centres(
    points: Array, count: int, seed: int, jobs: int, rounds: Sequence[tuple[int | None, int]] = ROUNDS
) -> Array:
    from sklearn.cluster import KMeans  # Slow to load, and a nightly run that only assigns needs none of it.

    random = np.random.default_rng(seed)
    shuffled = random.permutation(len(points))
    starts: list[Array | int] = [int(number) for number in random.integers(2**31, size=rounds[0][1])]
    for size, entrants in rounds:
        rows = points if size is None or size >= len(points) else points[shuffled[:size]]
        if isinstance(starts[0], int) and distinct_rows(rows, count) < count:
            # So few users differ that the sample missed them.
            rows = np.unique(points, axis=0)

        def refine(start: Array | int, rows: Array = rows) -> KMeans:
            beginning = {"random_state": start} if isinstance(start, int) else {"init": start}
            return KMeans(count, n_init=1, tol=3e-4, **beginning).fit(rows)

        fits = sorted(parallel_map(refine, starts[:entrants], jobs), key=lambda fit: fit.inertia_)
        # Starts that met in one place would only repeat each other.
        apart = [fit for fit, before in zip(fits[1:], fits, strict=False) if fit.inertia_ > before.inertia_ * 1.0001]
        starts = [fit.cluster_centers_ for fit in [fits[0], *apart]]
    return np.asarray(starts[0])


def distinct_rows(points: Array, enough: int) -> int:
    """How many rows differ, counted no further than `enough`."""
    early = len(np.unique(points[: 20 * enough], axis=0))
    return min(enough, early if early >= enough else len(np.unique(points, axis=0)))


def nearest(points: Array, means: Array) -> Array:
    middle = means.mean(axis=0)  # Raw values far from zero would lose their differences when squared.
    shifted = means - middle
    half_lengths = (shifted**2).sum(axis=1) / 2
    labels = np.empty(len(points), np.int64)
    for block in blocks(len(points), 20_000):
        labels[block] = ((points[block] - middle) @ shifted.T - half_lengths).argmax(axis=1)
    return labels
