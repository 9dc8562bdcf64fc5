"""Some users' histories, the items that the sources put forward for them, and each source's view of those items."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from analytics.analyses.recommend.history import ECHO, HABIT, LAST, SHORT, History
from analytics.analyses.recommend.sources import Sources
from analytics.dataset import Array
from analytics.modelling import links
from analytics.modelling.kernels import kernel, vector_kernel
from analytics.modelling.purchase_log import Queries


class Signal(NamedTuple):
    """A set of links applied to a weighting of the history, which puts forward `depth` candidates."""

    links: str
    weighting: int
    depth: int


SIGNALS = {
    "next": Signal("next", LAST, 10),
    "follows_last": Signal("follows", LAST, 0),
    "follows": Signal("follows", SHORT, 30),
    "near_last": Signal("near", LAST, 10),
    "near": Signal("near", SHORT, 20),
    "near_all": Signal("near", HABIT, 0),
    "ease_short": Signal("ease", SHORT, 10),
    "ease": Signal("ease", HABIT, 40),
}
OWN_CANDIDATES = 50


class Proposals:
    """Each `by_` method gives queries × items, padded with -1. It leaves out what the shop does not offer."""

    def __init__(self, sources: Sources, queries: Queries):
        self.sources, self.queries = sources, queries
        self.history = History.of(queries, sources.baskets, sources.pace)
        self._weighted = {column: self.history.weighted(column) for column in (LAST, SHORT, HABIT)}

    @cached_property
    def context(self) -> Array:
        return self.sources.vectors.context(self.queries)

    def operands(self, signal: str) -> tuple[links.Links, links.Links]:
        return self._weighted[SIGNALS[signal].weighting], self.sources.links[SIGNALS[signal].links]

    def by_signal(self, signal: str, at_least: int = 0) -> Array:
        shop = self.sources.shop
        return links.best_items(
            *self.operands(signal), shop.offered, shop.repeats, max(SIGNALS[signal].depth, at_least)
        )

    def by_vectors(self) -> Array:
        return self.sources.successors.best(self.context)

    def by_own_history(self) -> Array:
        history, shop, baskets = self.history, self.sources.shop, self.sources.baskets
        if not shop.repeats:
            return np.empty((len(self.queries), 0), np.int32)
        figures = history.figures
        weights = figures[:, HABIT] + figures[:, SHORT] * (0.3 if baskets else 2) + 2 * figures[:, ECHO] * (not baskets)
        return _own_best(history.starts, history.items, weights, shop.offered, max(OWN_CANDIDATES, shop.count))


class Candidates:
    """Query q has `items[starts[q]:starts[q + 1]]`: all that was proposed, and the first `fill` of the `fallback`."""

    def __init__(self, proposals: Proposals, proposed: list[Array], fallback: Array, fill: int):
        self.proposals = proposals
        self.sources, self.queries, self.history = proposals.sources, proposals.queries, proposals.history
        shop, own = self.sources.shop, self.history
        every = np.hstack([np.empty((len(self.queries), 0), np.int32), *proposed])
        self.starts, self.items, self.own_row = _union(
            every, fallback, fill, own.starts, own.items, shop.repeats, len(shop.offered)
        )
        self.query = np.repeat(np.arange(len(self.queries)), np.diff(self.starts))

    @property
    def popularity(self) -> Array:
        return np.asarray(self.sources.popularity[self.items])

    def own(self, values: Array, otherwise: float = 0) -> Array:
        """For each candidate, its value among those of the user's own items."""
        return np.append(values, np.array(otherwise, values.dtype))[self.own_row]

    def signal(self, name: str) -> Array:
        return links.scores_at(*self.proposals.operands(name), self.starts, self.items)

    def dot(self, contexts: Array, vectors: Array) -> Array:
        return _dots(contexts, self.query, vectors, self.items)

    def vector_score(self) -> Array:
        vectors = self.sources.vectors
        return np.asarray(self.dot(self.proposals.context, vectors.outputs) + vectors.bias[self.items])

    def top(self, scores: Array) -> pl.DataFrame:
        """`query`, `position` and the `row` among the candidates of the best for each query."""
        rows = _best_rows(self.starts, scores.astype(np.float64), self.sources.shop.count)
        query, position = np.nonzero(rows >= 0)
        return pl.DataFrame({"query": query, "position": position + 1, "row": rows[rows >= 0]})


@vector_kernel
def _dots(left: Array, left_rows: Array, right: Array, right_rows: Array) -> Array:
    products = np.empty(len(left_rows), np.float32)
    for pair in range(len(products)):
        first, second, total = left[left_rows[pair]], right[right_rows[pair]], np.float32(0)
        for d in range(len(first)):
            total += first[d] * second[d]
        products[pair] = total
    return products


@kernel
def _own_best(starts: Array, items: Array, weights: Array, offered: Array, count: int) -> Array:
    best = np.full((len(starts) - 1, count), -1, np.int32)
    for query in range(len(best)):
        rows = np.arange(starts[query], starts[query + 1])
        chosen = items[links.strongest(rows[offered[items[rows]]], weights, count)]
        best[query, : len(chosen)] = chosen
    return best


@kernel
def _union(
    proposed: Array, popular: Array, fill: int, own_starts: Array, own_items: Array, repeats: bool, size: int
) -> tuple[Array, Array, Array]:
    """Each query's distinct candidates, and where each stands in its history, or -1."""
    room = len(proposed) * min(proposed.shape[1] + fill, size)
    starts, items, own_rows = np.zeros(len(proposed) + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.int64)
    own_row, taken_by, found = np.full(size, -1), np.full(size, -1), 0
    for query in range(len(proposed)):
        own = own_items[own_starts[query] : own_starts[query + 1]]
        own_row[own] = np.arange(own_starts[query], own_starts[query + 1])
        filled = 0
        for place in range(proposed.shape[1] + len(popular)):
            item = proposed[query, place] if place < proposed.shape[1] else popular[place - proposed.shape[1]]
            if item >= 0 and (repeats or own_row[item] < 0):
                filled += place >= proposed.shape[1]
                if taken_by[item] != query:
                    taken_by[item], items[found], own_rows[found] = query, item, own_row[item]
                    found += 1
                if filled == fill:
                    break
        starts[query + 1] = found
        own_row[own] = -1
    return starts, items[:found], own_rows[:found]


@kernel
def _best_rows(starts: Array, scores: Array, count: int) -> Array:
    best = np.full((len(starts) - 1, count), -1)
    for query in range(len(best)):
        order = np.argsort(-scores[starts[query] : starts[query + 1]], kind="mergesort")[:count]
        best[query, : len(order)] = starts[query] + order
    return best
