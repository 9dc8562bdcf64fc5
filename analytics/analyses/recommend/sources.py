"""The sources of candidates, fitted on one log, and the candidates that they give."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from analytics.analyses.recommend import rules
from analytics.analyses.recommend.history import ECHO, HABIT, LAST, LONG, SHORT, History
from analytics.analyses.recommend.vectors import Successors, Vectors
from analytics.dataset import Array
from analytics.modelling import links
from analytics.modelling.cores import kernel, parallel_map, vector_kernel
from analytics.modelling.purchase_log import Log, Queries

#: Each score is a set of links applied to a weighting of the history, and puts forward this many candidates.
SIGNALS = {
    "next": ("next", LAST, 10),
    "follows_last": ("follows", LAST, 0),
    "follows": ("follows", SHORT, 30),
    "near_last": ("near", LAST, 10),
    "near": ("near", SHORT, 20),
    "near_all": ("near", HABIT, 0),
    "ease_short": ("ease", SHORT, 10),
    "ease": ("ease", HABIT, 40),
}
OWN_CANDIDATES, POPULAR_CANDIDATES, VECTOR_CANDIDATES = 50, 20, 30
#: What each model needs fitted. All of them fall back on what is popular.
LINKS_USED = {"ranker": ("ease", "near", "follows", "next"), "rules": ("follows",), "ease": ("ease",)}


@dataclass(frozen=True)
class Shop:
    """What may be offered, and to whom."""

    offered: Array
    repeats: bool
    #: A number for each item's finest category; 0 for none.
    category: Array
    count: int


def _ease(log: Log) -> links.Links:
    from analytics.analyses.recommend.ease import ease

    return ease(log)


FITTERS: dict[str, Callable[[Log], links.Links]] = {
    "ease": _ease,
    "near": rules.nearby,
    "follows": partial(rules.following, steps=5),
    "next": partial(rules.following, steps=1),
}


class Sources:
    """Knows items only, and nothing of any one user."""

    def __init__(self, log: Log, shop: Shop, vectors: Vectors, model: str, seed: int, jobs: int):
        self.shop, self.vectors = shop, vectors
        self.baskets, self.pace = log.baskets, log.pace
        used = LINKS_USED.get(model, ())
        self.links = dict(zip(used, parallel_map(lambda name: FITTERS[name](log), used, jobs), strict=True))
        self.popularity = log.popularity
        by_popularity = np.lexsort((-log.counts, -self.popularity))
        self.popular = by_popularity[shop.offered[by_popularity]].astype(np.int32)
        # Where nothing is in fashion, all-time sales say more than the noise of the last few days.
        self.sales = log.counts / len(log)
        by_sales = np.argsort(-self.sales, kind="stable")
        self.bestsellers = by_sales[shop.offered[by_sales]].astype(np.int32)
        if model in ("ranker", "item2vec"):
            depth = max(shop.count, VECTOR_CANDIDATES) * (1 if shop.repeats else 2 if model == "ranker" else 6)
            self.successors = Successors(vectors, shop.offered, depth, seed, jobs)
        self.item_figures = _item_figures(log) if model == "ranker" else {}


def _item_figures(log: Log) -> dict[str, Array]:
    """As shares and in paces, so that they mean the same on a longer log."""
    popularity, share = log.popularity, log.share
    even = 1 / np.count_nonzero(log.counts)
    figures = {
        "popular": popularity,
        "popular_ever": log.counts / len(log),
        "repeat_rate": (np.bincount(log.item, log.repeated, log.items) + 3 * log.repeated.mean()) / (log.counts + 3),
    }
    if log.dated:
        newest, oldest = np.full(log.items, -np.inf), np.zeros(log.items)
        np.maximum.at(newest, log.item, log.day)
        np.minimum.at(oldest, log.item, log.day)
        figures |= {
            "popular_today": share(0.12),
            "trend": (popularity + even / 10) / (share(3) + even / 10),
            "spike": (share(0.12) + even / 10) / (popularity + even / 10),
            "unsold_for": np.minimum((log.day.max() - newest) / log.pace, 8),
            "on_sale_for": np.minimum((log.day.max() - oldest) / log.pace, 4),
        }
    return figures


class Candidates:
    """Items for some queries. Query q has `items[starts[q]:starts[q + 1]]`, and none may be left out by the shop."""

    def __init__(self, sources: Sources, queries: Queries, model: str):
        self.sources, self.queries, self.model = sources, queries, model
        self.history = history = History.of(queries, sources.baskets, sources.pace)
        self._weighted = {column: history.weighted(column) for column in (LAST, SHORT, LONG, HABIT)}
        shop = sources.shop
        proposed = [np.empty((len(queries), 0), np.int32)]
        for signal, (name, column, depth) in SIGNALS.items():
            if (model == "ranker" and depth) or signal == self.sole_signal:
                count = max(depth, shop.count) if signal in ("follows", "ease", self.sole_signal) else depth
                proposed.append(
                    links.best_items(self._weighted[column], sources.links[name], shop.offered, shop.repeats, count)
                )
        if model in ("ranker", "item2vec"):
            proposed.append(sources.successors.best(self.context))
        if model in ("ranker", "history") and shop.repeats:
            proposed.append(
                _own_best(
                    history.starts, history.items, self._own_weight, shop.offered, max(OWN_CANDIDATES, shop.count)
                )
            )
        popular = max(shop.count, POPULAR_CANDIDATES if model == "ranker" else 0)
        self.starts, self.items, self.own_row = _union(
            np.hstack(proposed),
            sources.bestsellers if model == "bestsellers" else sources.popular,
            popular,
            history.starts,
            history.items,
            shop.repeats,
            len(shop.offered),
        )
        self.query = np.repeat(np.arange(len(queries)), np.diff(self.starts))

    @property
    def sole_signal(self) -> str | None:
        """The one signal that a model of links goes by. Baskets recall a longer past than clicks."""
        if self.model == "ease":
            return "ease" if self.sources.baskets else "ease_short"
        return "follows" if self.model == "rules" else None

    @cached_property
    def context(self) -> Array:
        return self.sources.vectors.context(self.queries)

    @property
    def _own_weight(self) -> Array:
        figures = self.history.figures
        return np.asarray(
            figures[:, HABIT]
            + figures[:, SHORT] * (0.3 if self.sources.baskets else 2)
            + 2 * figures[:, ECHO] * (not self.sources.baskets)
        )

    def own(self, values: Array, otherwise: float = 0) -> Array:
        """For each candidate, its value among those of the user's own items."""
        return np.append(values, np.array(otherwise, values.dtype))[self.own_row]

    def signal(self, name: str) -> Array:
        source, column, _ = SIGNALS[name]
        return links.scores_at(self._weighted[column], self.sources.links[source], self.starts, self.items)

    def cause(self, name: str, starts: Array, items: Array) -> Array:
        source, column, _ = SIGNALS[name]
        return links.causes(self._weighted[column], self.sources.links[source], starts, items)

    def dot(self, contexts: Array, vectors: Array) -> Array:
        return dots(contexts, self.query, vectors, self.items)

    def vector_score(self) -> Array:
        vectors = self.sources.vectors
        return np.asarray(self.dot(self.context, vectors.outputs) + vectors.bias[self.items])

    def sole_score(self) -> Array:
        """By one source. Where it says nothing, popularity decides, below everything that it does know."""
        popularity = self.sources.popularity[self.items]
        if self.model in ("popular", "bestsellers"):
            return np.asarray(popularity if self.model == "popular" else self.sources.sales[self.items])
        if self.model == "item2vec":
            known = self.sources.vectors.known[self.items] & np.asarray(self.context.any(axis=1))[self.query]
            score = known / (1 + np.exp(-self.vector_score().clip(-30, 30) / 4.0, dtype=np.float64))
        else:
            score = self.signal(self.sole_signal) if self.sole_signal else self.own(self.history.figures[:, HABIT])
        return np.where(score > 1e-9, score + 1e-6 * popularity, 1e-9 * popularity)

    def top(self, scores: Array, count: int) -> pl.DataFrame:
        """`query`, `position` and the `row` among the candidates of the best for each query."""
        rows = _best_rows(self.starts, scores.astype(np.float64), count)
        query, position = np.nonzero(rows >= 0)
        return pl.DataFrame({"query": query, "position": position + 1, "row": rows[rows >= 0]})


@vector_kernel
def dots(left: Array, left_rows: Array, right: Array, right_rows: Array) -> Array:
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
