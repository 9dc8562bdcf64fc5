"""DIANA, the divisive clustering of Kaufman and Rousseeuw (Finding Groups in Data, chapter 6).

A cluster is split by letting its most distant member leave, followed one at a time by whoever is on average
nearer to those who left than to those who stay. A split's height is the cluster's diameter.
"""

import numpy as np
from scipy.spatial.distance import cdist

from analytics.dataset import Array
from analytics.modelling.kernels import kernel

#: Sums of the same distances differ this much by rounding alone. Such a tie goes to the earlier row.
TIE = 1e-12


def diana(points: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """The whole tree as a banner: the rows in leaf order, and the height between each and the next."""
    return _divide(cdist(points, points), np.ones(len(points)) if weights is None else weights.astype(np.float64))


def divisive_coefficient(order: Array, heights: Array, weights: Array) -> float:
    """From 0 to 1: how small, on average, a row's last cluster is beside the whole."""
    last = np.minimum(np.append(heights, np.inf), np.insert(heights, 0, np.inf))
    last[weights[order] > 1] = 0
    return float(np.average(1 - last / heights.max(), weights=weights[order]))


@kernel
def _divide(distances: Array, weights: Array) -> tuple[Array, Array]:
    order, heights = np.arange(len(weights)), np.zeros(len(weights) - 1)
    clusters = [(0, len(weights))]
    while clusters:
        start, end = clusters.pop()
        members = order[start:end]
        totals, diameter = np.zeros(len(members)), 0.0
        for i in range(len(members)):
            row, total = distances[members[i]], 0.0
            for j in range(i):
                distance = row[members[j]]
                total += distance * weights[members[j]]
                totals[j] += distance * weights[members[i]]
                diameter = max(diameter, distance)
            totals[i] += total
        if diameter == 0:
            continue
        left = _splinter(distances, weights, members, totals)
        with_first = left == left[0]
        middle = start + with_first.sum()
        order[start:end] = np.concatenate((members[with_first], members[~with_first]))
        heights[middle - 1] = diameter
        clusters.append((start, middle))
        clusters.append((middle, end))
    return order, heights


@kernel
def _splinter(distances: Array, weights: Array, members: Array, totals: Array) -> Array:
    """Which members leave. `totals` is each one's summed distance to all members."""
    left, to_left = np.zeros(len(members), np.bool_), np.zeros(len(members))
    staying, gone = weights[members].sum(), 0.0
    margin = TIE * totals.max() / staying
    mover = int(np.argmax(totals >= totals.max() * (1 - TIE)))
    for _ in range(len(members) - 1):
        left[mover] = True
        weight, row = weights[members[mover]], distances[members[mover]]
        staying, gone = staying - weight, gone + weight
        mover, best = -1, 0.0
        for i in range(len(members)):
            if not left[i]:
                to_left[i] += weight * row[members[i]]
                pull = (totals[i] - to_left[i]) / max(staying - 1, 1) - to_left[i] / gone
                if pull > best + margin:
                    mover, best = i, pull
        if mover < 0:
            break
    return left
