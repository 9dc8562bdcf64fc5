"""What every recommender does, and those that go by a single source."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
import polars as pl

from analytics.analyses.recommend.candidates import Candidates, Proposals
from analytics.analyses.recommend.history import HABIT
from analytics.analyses.recommend.reasons import Reasons
from analytics.analyses.recommend.sources import Needs, Shop, Sources
from analytics.dataset import Array
from analytics.modelling.cores import blocks, parallel_map
from analytics.modelling.purchase_log import Queries

QUERIES_A_BLOCK = 1000
VECTOR_CANDIDATES = 30


class Recommender(ABC):
    """It proposes candidates, scores them, and explains the best. What is popular fills any gaps."""

    name: ClassVar[str]

    @classmethod
    def needs(cls, shop: Shop) -> Needs:
        return Needs()

    @classmethod
    def propose(cls, proposals: Proposals) -> list[Array]:
        return []

    @classmethod
    def fallback(cls, sources: Sources) -> tuple[Array, int]:
        """Items for everyone, best first, and how many of them become candidates."""
        return sources.popular, sources.shop.count

    @abstractmethod
    def score(self, candidates: Candidates) -> Array: ...

    @abstractmethod
    def explain(self, reasons: Reasons) -> pl.Series: ...

    @classmethod
    def candidates(cls, sources: Sources, queries: Queries) -> Candidates:
        proposals = Proposals(sources, queries)
        return Candidates(proposals, cls.propose(proposals), *cls.fallback(sources))

    def offers(self, sources: Sources, queries: Queries, jobs: int) -> Array:
        """Queries × count items, padded with -1."""

        def offer(block: slice) -> Array:
            candidates = self.candidates(sources, queries[block])
            top = candidates.top(self.score(candidates))
            items = np.full((len(candidates.queries), sources.shop.count), -1)
            items[top["query"], top["position"] - 1] = candidates.items[top["row"]]
            return items

        return np.concatenate(parallel_map(offer, blocks(len(queries), QUERIES_A_BLOCK), jobs))


class Popular(Recommender):
    name = "popular"

    def score(self, candidates: Candidates) -> Array:
        return candidates.popularity

    def explain(self, reasons: Reasons) -> pl.Series:
        return reasons.first_of([])


class Bestsellers(Recommender):
    name = "bestsellers"

    @classmethod
    def fallback(cls, sources: Sources) -> tuple[Array, int]:
        return sources.bestsellers, sources.shop.count

    def score(self, candidates: Candidates) -> Array:
        return np.asarray(candidates.sources.sales[candidates.items])

    def explain(self, reasons: Reasons) -> pl.Series:
        return reasons.first_of([], otherwise="a bestseller")


class BuyAgain(Recommender):
    name = "history"

    @classmethod
    def propose(cls, proposals: Proposals) -> list[Array]:
        return [proposals.by_own_history()]

    def score(self, candidates: Candidates) -> Array:
        return _then_popularity(candidates.own(candidates.history.figures[:, HABIT]), candidates)

    def explain(self, reasons: Reasons) -> pl.Series:
        return reasons.first_of([reasons.had_before()])


class Item2Vec(Recommender):
    name = "item2vec"

    @classmethod
    def needs(cls, shop: Shop) -> Needs:
        # Without repeats, many of the nearest items are the user's own, and drop out.
        return Needs(successors=max(shop.count, VECTOR_CANDIDATES) * (1 if shop.repeats else 6))

    @classmethod
    def propose(cls, proposals: Proposals) -> list[Array]:
        return [proposals.by_vectors()]

    def score(self, candidates: Candidates) -> Array:
        has_context = np.asarray(candidates.proposals.context.any(axis=1))[candidates.query]
        known = candidates.sources.vectors.known[candidates.items] & has_context
        scores = known / (1 + np.exp(-candidates.vector_score().clip(-30, 30) / 4.0, dtype=np.float64))
        return _then_popularity(scores, candidates)

    def explain(self, reasons: Reasons) -> pl.Series:
        return reasons.first_of([reasons.had_before(), reasons.similar()])


class ByLinks(Recommender):
    links: ClassVar[str]
    #: The signal for clicks, and for baskets.
    signals: ClassVar[tuple[str, str]]

    @classmethod
    def needs(cls, shop: Shop) -> Needs:
        return Needs(links=(cls.links,))

    @classmethod
    def propose(cls, proposals: Proposals) -> list[Array]:
        return [proposals.by_signal(cls.signals[proposals.sources.baskets], proposals.sources.shop.count)]

    def score(self, candidates: Candidates) -> Array:
        return _then_popularity(candidates.signal(self.signals[candidates.sources.baskets]), candidates)

    def explain(self, reasons: Reasons) -> pl.Series:
        return reasons.first_of([reasons.had_before(), reasons.linked(self.signals[reasons.sources.baskets])])


class Rules(ByLinks):
    name, links, signals = "rules", "follows", ("follows", "follows")


class Ease(ByLinks):
    # Baskets recall a longer past than clicks.
    name, links, signals = "ease", "ease", ("ease_short", "ease")


#: Those that need no training.
RECOMMENDERS = {each.name: each for each in (Item2Vec(), Rules(), Ease(), Popular(), Bestsellers(), BuyAgain())}


def baselines(shop: Shop) -> list[Recommender]:
    return [Popular(), Bestsellers(), *([BuyAgain()] if shop.repeats else [])]


def _then_popularity(scores: Array, candidates: Candidates) -> Array:
    """Where a source says nothing, popularity decides, below everything that it does know."""
    return np.where(scores > 1e-9, scores + 1e-6 * candidates.popularity, 1e-9 * candidates.popularity)
