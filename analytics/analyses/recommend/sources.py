"""The sources of candidates, fitted on one log."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from analytics.analyses.recommend import rules
from analytics.analyses.recommend.vectors import Successors, Vectors
from analytics.dataset import Array
from analytics.modelling import links
from analytics.modelling.cores import parallel_map
from analytics.modelling.purchase_log import Log


@dataclass(frozen=True)
class Shop:
    """What may be offered, and to whom."""

    offered: Array
    repeats: bool
    #: A number for each item's finest category; 0 for none.
    category: Array
    count: int


@dataclass(frozen=True)
class Needs:
    """What a recommender needs fitted, beside what is popular."""

    links: tuple[str, ...] = ()
    #: How many items the vectors put forward.
    successors: int = 0
    item_figures: bool = False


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

    def __init__(self, log: Log, shop: Shop, vectors: Vectors, needs: Needs, seed: int, jobs: int):
        self.shop, self.vectors = shop, vectors
        self.baskets, self.pace = log.baskets, log.pace
        used = needs.links
        self.links = dict(zip(used, parallel_map(lambda name: FITTERS[name](log), used, jobs), strict=True))
        self.popularity = log.popularity
        by_popularity = np.lexsort((-log.counts, -self.popularity))
        self.popular = by_popularity[shop.offered[by_popularity]].astype(np.int32)
        # Where nothing is in fashion, all-time sales say more than the noise of the last few days.
        self.sales = log.counts / len(log)
        by_sales = np.argsort(-self.sales, kind="stable")
        self.bestsellers = by_sales[shop.offered[by_sales]].astype(np.int32)
        if needs.successors:
            self.successors = Successors(vectors, shop.offered, needs.successors, seed, jobs)
        self.item_figures = _item_figures(log) if needs.item_figures else {}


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
