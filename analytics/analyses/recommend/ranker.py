"""Boosted trees that order the candidates of all sources, trained on what users went on to take."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from analytics.analyses.recommend.candidates import SIGNALS, Candidates, Proposals
from analytics.analyses.recommend.ranker_features import features
from analytics.analyses.recommend.reasons import Reasons
from analytics.analyses.recommend.recommenders import VECTOR_CANDIDATES, Recommender
from analytics.analyses.recommend.sources import Needs, Shop, Sources
from analytics.dataset import Array
from analytics.modelling.ranking import Split
from analytics.modelling.trees import Trees

#: Most candidates are not taken, and a share of those is enough to learn from.
NEGATIVES_A_POSITIVE, MOST_ROWS = 25, 400_000
FEWEST_POSITIVES = 50
POPULAR_CANDIDATES = 20


@dataclass(frozen=True)
class Examples:
    rows: Array
    taken: Array
    users: Array
    columns: list[str]

    @classmethod
    def of(cls, candidates: Candidates, split: Split, first_query: int, keep_negatives: float, seed: int) -> Self:
        query = candidates.query + first_query
        taken = split.hits(query, candidates.items)
        keep = taken | (np.random.default_rng([seed, first_query]).random(len(taken)) < keep_negatives)
        rows, columns = features(candidates)
        return cls(rows[keep], taken[keep], split.users[query[keep]], columns)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        rows, taken, users = map(np.concatenate, zip(*((p.rows, p.taken, p.users) for p in parts), strict=True))
        return cls(rows, taken, users, parts[0].columns)


@dataclass(frozen=True)
class Ranker(Recommender):
    name = "ranker"
    trees: Trees
    #: Makes up for the examples that were left out.
    offset: float

    @classmethod
    def train(cls, lessons: Examples, users: Array, keep_negatives: float, seed: int) -> Self | None:
        """From the examples of those for whom `users` is true. None if there is too little to learn from."""
        from sklearn.ensemble import HistGradientBoostingClassifier

        rows, taken = lessons.rows[users[lessons.users]], lessons.taken[users[lessons.users]]
        positives = int(taken.sum())
        if min(positives, len(taken) - positives) < FEWEST_POSITIVES:
            return None
        model = HistGradientBoostingClassifier(
            max_iter=int(np.clip(np.sqrt(positives) * 1.2, 40, 150)),
            learning_rate=0.08,
            max_leaf_nodes=31 if positives > 5000 else 15,
            min_samples_leaf=int(np.clip(len(taken) // 1000, 20, 200)),
            l2_regularization=20,
            max_features=0.3,
            max_bins=63,
            early_stopping=False,
            random_state=seed,
        )
        return cls(Trees.of(model.fit(rows, taken), lessons.columns), float(np.log(keep_negatives)))

    @classmethod
    def needs(cls, shop: Shop) -> Needs:
        successors = max(shop.count, VECTOR_CANDIDATES) * (1 if shop.repeats else 2)
        return Needs(("ease", "near", "follows", "next"), successors, item_figures=True)

    @classmethod
    def propose(cls, proposals: Proposals) -> list[Array]:
        by_signals = [
            proposals.by_signal(name, proposals.sources.shop.count if name in ("follows", "ease") else 0)
            for name, signal in SIGNALS.items()
            if signal.depth
        ]
        return [*by_signals, proposals.by_vectors(), proposals.by_own_history()]

    @classmethod
    def fallback(cls, sources: Sources) -> tuple[Array, int]:
        return sources.popular, max(sources.shop.count, POPULAR_CANDIDATES)

    def score(self, candidates: Candidates) -> Array:
        """The chance that each candidate is in the next order. With no history, its popularity."""
        odds = self.trees.predict(*features(candidates)) + self.offset
        known = (candidates.queries.end > candidates.queries.start)[candidates.query]
        return np.where(known, 1 / (1 + np.exp(-odds)), candidates.popularity)

    def explain(self, reasons: Reasons) -> pl.Series:
        signals = ("near", "ease", "follows") if reasons.sources.baskets else ("follows", "near", "ease")
        return reasons.first_of([reasons.had_before(), *map(reasons.linked, signals)])
