"""Trees of users, top-down or bottom-up: growing one, cutting it, and placing other users in it."""

from dataclasses import dataclass

import numpy as np

from analytics.analyses.segment import Branch
from analytics.dataset import Array
from analytics.wording import counted

#: A tree needs the distance between every two rows.
MOST_ROWS = 4000


@dataclass(frozen=True)
class Tree:
    """`users` are the rows that it was grown on; `heights[i]` separates leaf `order[i]` from the next."""

    users: Array
    weights: Array
    order: Array
    heights: Array
    built_on: str

    def cuts(self, count: int) -> Array:
        return np.sort(np.argsort(-self.heights, kind="stable")[: count - 1])

    def labels(self, count: int) -> Array:
        labels = np.empty(len(self.order), np.int64)
        labels[self.order] = np.searchsorted(self.cuts(count), np.arange(len(self.order)))
        return labels


def grow(points: Array, method: str, user_hashes: Array) -> Tree:
    users, weights, built_on = _rows(points, method, user_hashes)
    if method == "diana":
        from analytics.analyses.segment.diana import diana

        order, heights = diana(points[users], weights)
    else:
        order, heights = _bottom_up(points[users], method)
    return Tree(users, weights, order, heights, built_on)


def _rows(points: Array, method: str, user_hashes: Array) -> tuple[Array, Array, str]:
    if len(points) <= MOST_ROWS:
        return np.arange(len(points)), np.ones(len(points)), f"all {counted(len(points), 'user')}"
    drawn = np.sort(np.argsort(user_hashes, kind="stable")[: 2 * MOST_ROWS])
    # SciPy's Ward cannot weigh rows. A sample repeats them about as often as the data does.
    if method != "ward" and len(np.unique(points[drawn], axis=0)) <= MOST_ROWS:
        _, first, weights = np.unique(points, axis=0, return_index=True, return_counts=True)
        if len(first) <= MOST_ROWS:
            return (
                np.sort(first),
                weights[np.argsort(first)],
                f"{counted(len(first), 'weighted distinct row')}",
            )
    users = np.sort(np.argsort(user_hashes, kind="stable")[:MOST_ROWS])
    return users, np.ones(MOST_ROWS), f"a sample of {counted(MOST_ROWS, 'user')}"


def _bottom_up(points: Array, method: str) -> tuple[Array, Array]:
    from scipy.cluster.hierarchy import leaves_list, linkage

    merges = linkage(points, method)
    order = leaves_list(merges)
    last_place = [*np.argsort(order)]
    heights = np.zeros(len(points) - 1)
    for left, right, height, _ in merges:
        heights[last_place[int(left)]] = height
        last_place.append(last_place[int(right)])
    return order, heights


def branches(segments: list[int], heights: list[float]) -> Branch:
    """The top of the tree as nested nodes, from the segments in leaf order and the heights between them."""
    if not heights:
        return {"segment": segments[0]}
    cut = heights.index(max(heights))
    halves = [branches(segments[: cut + 1], heights[:cut]), branches(segments[cut + 1 :], heights[cut + 1 :])]
    return {"height": heights[cut], "children": halves}


def place(points: Array, leaves: Array, labels: Array, jobs: int) -> Array:
    """A user joins the branch of the nearest leaf. The nearest centre would often be another branch's."""
    from scipy.spatial import KDTree

    return np.asarray(labels[KDTree(leaves).query(points, workers=jobs)[1]])
