"""Finding the changes to a reading that make it come to a given sum."""

from bisect import bisect
from collections.abc import Iterable
from itertools import combinations, product

import numpy as np

from analytics.dataset import Array
from analytics.discovery.proof.candidates import Change

MOST_CHANGES = 300
#: Three at once are tried only among the cheapest.
MOST_IN_THREES = 60


class Combinations:
    """Every way to make up to three of some changes, the cheapest first."""

    def __init__(self, changes: Iterable[Change]):
        self.changes = sorted(changes, key=lambda each: each.cost)[:MOST_CHANGES]
        count = len(self.changes)
        clash = np.array([[bool(one.touches & other.touches) for other in self.changes] for one in self.changes], bool)
        clash = np.pad(clash.reshape(count, count), (0, 1))
        # The place after the last change stands for none.
        sizes = ((0, count), (1, count), (2, count), (3, min(count, MOST_IN_THREES)))
        places = np.array(
            [(*each, *[count] * (3 - size)) for size, among in sizes for each in combinations(range(among), size)]
        )
        first, second, third = places.T
        places = places[~(clash[first, second] | clash[first, third] | clash[second, third])]
        costs = np.array([*(each.cost for each in self.changes), 0])[places].sum(axis=1)
        by_cost = np.argsort(costs, kind="stable")
        self.places, self.costs = places[by_cost], costs[by_cost].tolist()

    def __getitem__(self, number: int) -> list[Change]:
        return [self.changes[place] for place in self.places[number] if place < len(self.changes)]

    def costing(self, above: float, up_to: float) -> slice:
        return slice(bisect(self.costs, above + 1e-9), bisect(self.costs, up_to + 1e-9))

    def sums(self, effects: Array, among: slice) -> Array:
        """`effects` has what each change adds."""
        return np.asarray(np.append(effects, 0)[self.places[among].T].sum(axis=0))


def choices_of(count: int) -> Array:
    """A row for each way to add some of so many charges, the fewest first."""
    ways = np.array(list(product((0, 1), repeat=count)), float).reshape(2**count, count)
    return ways[np.argsort(ways.sum(axis=1), kind="stable")]


def pairs_summing(ones: Array, others: Array, target: float, leeway: float) -> tuple[Array, Array]:
    """The places in `ones` and in `others` whose sum is within `leeway` of the target."""
    by_size = np.argsort(others, kind="stable")
    starts, ends = (np.searchsorted(others[by_size], target - ones + each) for each in (-leeway, leeway))
    counts = ends - starts
    hits = np.repeat(np.arange(len(ones)), counts)
    return hits, by_size[starts[hits] + np.arange(len(hits)) - np.repeat(np.cumsum(counts) - counts, counts)]
