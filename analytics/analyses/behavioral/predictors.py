"""The predictors that go by each buyer's history in each category: two simple rules, and what is learnt on top."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from analytics.analyses.behavioral.baskets import Baskets, by_popularity, chance_rows, names_in, offsets, runs
from analytics.analyses.behavioral.boosting import Boosting
from analytics.analyses.behavioral.category_features import COMMON, OWN, CategoryFeatures, Habits, category_features
from analytics.analyses.behavioral.corrector import Corrector
from analytics.dataset import Array, Dataset
from analytics.errors import NotPossible
from analytics.modelling.cores import one_thread, parallel_map

BASELINE = "frequency"
#: The other simple rule. It is the one to beat where people have no habits.
OVERALL = "everyone's rate"
LEARNERS: dict[str, type[Boosting | Corrector]] = {"boosting": Boosting, "lstm": Corrector}
#: Cells to learn from, and to score in one piece.
LEARNED_CELLS, SCORED_CELLS = 1_500_000, 250_000
#: The likeliest categories that are kept for a buyer.
MOST_KEPT = 50


@dataclass(frozen=True)
class ByHabits:
    name: str
    categories: list[str]
    habits: Habits
    dated: bool
    learner: Boosting | Corrector | None = None

    @classmethod
    def frequency(cls, data: Dataset, categories: list[str]) -> Self:
        """The baseline alone, for these categories in this order."""
        baskets = Baskets.of(data, categories)
        habits = Habits.fit(baskets.of_buyers(np.arange(0)), baskets.rates(len(categories)))
        return cls(BASELINE, categories, habits, data.dated)

    @classmethod
    def prepare(cls, data: Dataset) -> tuple[Self, Baskets]:
        """The baseline, which the learners build on, and the buyers for them to learn from."""
        categories, rates, baskets = by_popularity(data)
        baskets = baskets.of_buyers(_to_learn_from(baskets, data.user_hashes, len(categories)))
        with one_thread():
            return cls(BASELINE, categories, Habits.fit(baskets, rates), data.dated), baskets

    @classmethod
    def lessons(cls, data: Dataset, name: str) -> tuple[Self, CategoryFeatures]:
        """The baseline, and what the learner of this name is to learn from."""
        baseline, baskets = cls.prepare(data)
        lessons = category_features(baseline.habits, baskets, to_learn=True)
        if not ((lessons.bought_next == 0).any() and (lessons.bought_next == 1).any()):
            raise NotPossible(
                f"Too little data for {name}: it needs repeat orders that differ in their categories. "
                "Use --model frequency."
            )
        return baseline, lessons

    @classmethod
    def fit(cls, data: Dataset, name: str) -> Self:
        if name not in LEARNERS:
            return cls.prepare(data)[0].as_rule(name)
        baseline, lessons = cls.lessons(data, name)
        with one_thread():
            return replace(baseline, name=name, learner=LEARNERS[name].fit(lessons, data.seed))

    def as_rule(self, name: str) -> Self:
        return replace(self, name=name, learner=None)

    def is_compatible(self, data: Dataset) -> bool:
        return set(names_in(data)) == set(self.categories) and self.dated == data.dated

    def chances(self, data: Dataset, *, trimmed: bool = True) -> pl.DataFrame:
        """If `trimmed`, a buyer has only their likeliest categories; otherwise all that were considered."""
        baskets, memory = Baskets.of(data, self.categories), self.learner.memory if self.learner else 1

        def for_block(buyers: Array) -> pl.DataFrame:
            some = baskets.of_buyers(buyers)
            features = category_features(self.habits, some, memory)
            chance = self._chance(features)
            frame = chance_rows(some.users[features.buyer], features.category, chance)
            if not trimmed or len(self.categories) <= MOST_KEPT:
                return frame
            counts = np.bincount(features.buyer, minlength=len(some))
            ranked = np.lexsort((-chance, features.buyer))
            return frame[np.sort(ranked[runs(offsets(counts)[:-1], counts.clip(0, MOST_KEPT))])]

        blocks = baskets.in_blocks(SCORED_CELLS // _width(len(self.categories)), memory)
        return pl.concat(parallel_map(for_block, blocks, data.jobs))

    def _chance(self, features: CategoryFeatures) -> Array:
        if self.name == OVERALL:
            return self.habits.rates[features.category].astype(float)
        log_odds = self.learner.log_odds(features) if self.learner else features.baseline
        return np.asarray(1 / (1 + np.exp(-log_odds.astype(float))))


def _to_learn_from(baskets: Baskets, user_hashes: Array, categories: int) -> Array:
    """Repeat buyers in a random order, as many as there is room for."""
    drawn = np.argsort(user_hashes[baskets.users], kind="stable")
    drawn = drawn[baskets.lengths[drawn] > 1]
    fitting = int((np.cumsum(baskets.lengths[drawn]) * _width(categories) <= LEARNED_CELLS).sum())
    return drawn[:fitting]


def _width(categories: int) -> int:
    """The most series that a buyer can have."""
    return min(categories, COMMON + OWN)
