"""Choosing the number of segments."""

from collections.abc import Callable

import numpy as np

from analytics.dataset import Array
from analytics.modelling.cores import one_thread

MOST = 10
#: Above this silhouette the groups are really there, and their number is not ours to choose.
DISTINCT_GROUPS = 0.5
#: Where users shade into each other, fewer segments than this, or a larger one, tell nobody anything.
FEWEST_USEFUL, LARGEST_USEFUL = 4, 0.5
#: A smaller segment may stand, but is not one of those few.
SMALLEST_USEFUL = 0.03
JUDGED_ROWS = 2000


def choose_count(points: Array, labels_for: Callable[[int], Array], most: int, seed: int, *, gradual: bool) -> int:
    """The count with the best silhouette. `gradual` says that the features are known to have no real gaps."""
    from scipy.spatial.distance import cdist
    from sklearn.metrics import silhouette_score

    judged = np.random.default_rng(seed).permutation(len(points))[:JUDGED_ROWS]
    distances = cdist(points[judged], points[judged])
    scores, useful = {}, []
    for count in range(2, min(most, MOST, max(len(points) // 4, 2)) + 1):
        labels = labels_for(count)[judged]
        with one_thread():
            parted = 1 < len(set(labels)) < len(labels)
            scores[count] = silhouette_score(distances, labels, metric="precomputed") if parted else -1
        shares = np.bincount(labels) / len(labels)
        if (shares >= SMALLEST_USEFUL).sum() >= FEWEST_USEFUL and shares.max() <= LARGEST_USEFUL:
            useful.append(count)
    best = max(scores, key=scores.__getitem__)
    if scores[best] >= DISTINCT_GROUPS and not gradual:
        return best
    candidates = useful or [count for count in scores if count >= FEWEST_USEFUL] or [best]
    # Each further segment has to earn its place.
    return max(candidates, key=lambda count: scores[count] - 0.005 * count)
