"""Fitting any of the next-order models, and getting chances from it."""

import numpy as np
import polars as pl

from analytics.analyses.behavioral import boosting, corrector
from analytics.analyses.behavioral import category_features as tracks
from analytics.analyses.behavioral.baskets import Baskets, by_popularity, offsets, runs
from analytics.dataset import Array, Dataset, State
from analytics.errors import NotPossible
from analytics.modelling.cores import one_thread, parallel_map

BASELINE = "frequency"
#: The other simple rule. It is the one to beat where people have no habits.
OVERALL = "everyone's rate"
LEARNERS = {"boosting": boosting, "lstm": corrector}
#: Cells to learn from, and to score in one piece.
LEARNED_CELLS, SCORED_CELLS = 1_500_000, 250_000
#: The likeliest categories that are kept for a buyer.
MOST_KEPT = 50


def fit_frequency(data: Dataset, categories: list[str]) -> State:
    """The baseline alone, for these categories in this order."""
    baskets = Baskets.of(data, categories)
    habits = tracks.fit_habits(baskets.of_buyers(np.arange(0)), baskets.rates(len(categories)))
    return {"model": BASELINE, "categories": categories, "habits": habits}


def fit(data: Dataset, names: list[str]) -> dict[str, State]:
    """The baseline, and each of these learned models."""
    baseline, baskets = prepare(data)
    if not names:
        return {BASELINE: baseline}
    lessons = tracks.follow(baseline["habits"], baskets, to_learn=True)
    if not ((lessons.bought_next == 0).any() and (lessons.bought_next == 1).any()):
        raise NotPossible(
            f"Too little data for {names[0]}: it needs repeat orders that differ in their categories. "
            "Use --model frequency."
        )
    learned = parallel_map(lambda name: LEARNERS[name].fit(lessons, data.seed), names, data.jobs)
    return {BASELINE: baseline} | {
        name: baseline | {"model": name, "weights": weights} for name, weights in zip(names, learned, strict=True)
    }


def prepare(data: Dataset) -> tuple[State, Baskets]:
    """The baseline, which the learned models build on, and the buyers for them to learn from."""
    categories, rates, baskets = by_popularity(data)
    baskets = baskets.of_buyers(_to_learn_from(baskets, data.user_hashes, len(categories)))
    with one_thread():
        return {"model": BASELINE, "categories": categories, "habits": tracks.fit_habits(baskets, rates)}, baskets


def _to_learn_from(baskets: Baskets, user_hashes: Array, categories: int) -> Array:
    """Repeat buyers in a random order, as many as there is room for."""
    drawn = np.argsort(user_hashes[baskets.users], kind="stable")
    drawn = drawn[baskets.lengths[drawn] > 1]
    fitting = int((np.cumsum(baskets.lengths[drawn]) * _width(categories) <= LEARNED_CELLS).sum())
    return drawn[:fitting]


def _width(categories: int) -> int:
    """The most tracks that a buyer can have."""
    return min(categories, tracks.COMMON + tracks.OWN)


def chances(state: State, data: Dataset, *, trimmed: bool = True) -> pl.DataFrame:
    """`user`, `category` (a place in the state's categories) and `chance`, sorted by the first two.

    If `trimmed`, a buyer has only their likeliest categories; otherwise all that were considered.
    """
    if state["model"] == "tutorial":
        from analytics.analyses.behavioral import tutorial

        users, table = data.orders["user"].unique().sort().to_numpy(), tutorial.chances(state, data)
        heads = np.arange(table.shape[1])
        return _frame(np.repeat(users, len(heads)), np.tile(heads, len(users)), table.ravel())

    baskets, learner = Baskets.of(data, state["categories"]), LEARNERS.get(state["model"])
    memory = learner.MEMORY if learner else 1

    def for_block(buyers: Array) -> pl.DataFrame:
        some = baskets.of_buyers(buyers)
        followed = tracks.follow(state["habits"], some, memory)
        log_odds = learner.log_odds(state["weights"], followed) if learner else followed.baseline
        chance = 1 / (1 + np.exp(-log_odds.astype(float)))
        if state["model"] == OVERALL:
            chance = state["habits"]["rates"][followed.category].astype(float)
        frame = _frame(some.users[followed.buyer], followed.category, chance)
        if not trimmed or len(state["categories"]) <= MOST_KEPT:
            return frame
        counts = np.bincount(followed.buyer, minlength=len(some))
        ranked = np.lexsort((-chance, followed.buyer))
        return frame[np.sort(ranked[runs(offsets(counts)[:-1], counts.clip(0, MOST_KEPT))])]

    blocks = baskets.in_blocks(SCORED_CELLS // _width(len(state["categories"])), memory)
    return pl.concat(parallel_map(for_block, blocks, data.jobs))


def _frame(user: Array, category: Array, chance: Array) -> pl.DataFrame:
    schema = {"user": pl.Int32, "category": pl.Int32, "chance": pl.Float64}
    return pl.DataFrame({"user": user, "category": category, "chance": chance}, schema)
