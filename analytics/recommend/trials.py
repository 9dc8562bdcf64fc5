"""Training the ranker on earlier splits, and judging models on a held-back one."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from analytics.backtest import Comparison, comparison, ranking_metrics
from analytics.compute import blocks, side_by_side
from analytics.dataset import Array, State
from analytics.recommend import ranker
from analytics.recommend.log import Log, Split, by_last_steps, by_time
from analytics.recommend.sources import Candidates, Shop, Sources
from analytics.recommend.vectors import Vectors

QUERIES_A_BLOCK = 1000
HELD_BACK = 0.1
#: A split by time has to leave this many returning users, or it is by last step instead.
FEWEST_RETURNING = 100
TRAINING_CLICKS, TRAINING_BASKETS = 20_000, 6000
BASELINES = ("popular", "history")


def latest_split(log: Log, repeats: bool, most: int, seed: int, fewest: int = FEWEST_RETURNING) -> Split:
    if log.dated:
        split = by_time(log, HELD_BACK, repeats, most, seed)
        if len(split.queries) >= fewest:
            return split
    return by_last_steps(log, 1, repeats, most, seed)


def training_splits(log: Log, repeats: bool, seed: int) -> Iterator[Split]:
    """The latest first. Times teach what is in season; the ends of click histories teach what comes next."""
    wanted = TRAINING_BASKETS if log.baskets else TRAINING_CLICKS
    timed = 0
    if log.dated:
        for share in (HELD_BACK, 2 * HELD_BACK, 3 * HELD_BACK) if log.baskets else (HELD_BACK,):
            split = by_time(log, share, repeats, wanted // 2, seed)
            if len(split.queries) >= FEWEST_RETURNING and timed < wanted * 2 / 3:
                timed += len(split.queries)
                yield split
    if not timed or not log.baskets:
        buyers = np.count_nonzero(np.diff(log.user_starts))
        split = by_last_steps(
            log, int(np.clip(wanted // buyers + 1, 1, 2 if log.baskets else 8)), repeats, wanted - timed, seed
        )
        if len(split.queries) and len(split.past):
            yield split


def scores(candidates: Candidates, trained: State | None) -> Array:
    if candidates.model != "ranker" or trained is None:
        return candidates.sole_score()
    known = (candidates.queries.end > candidates.queries.start)[candidates.query]
    return np.where(known, ranker.chances(trained, candidates), candidates.sources.popularity[candidates.items])


def offers(sources: Sources, split: Split, model: str, trained: State | None, jobs: int) -> Array:
    """Queries × count items, padded with -1."""

    def offer(block: slice) -> Array:
        candidates = Candidates(sources, split.queries[block], model)
        top = candidates.top(scores(candidates, trained), sources.shop.count)
        items = np.full((len(candidates.queries), sources.shop.count), -1)
        items[top["query"], top["position"] - 1] = candidates.items[top["row"]]
        return items

    return np.concatenate(side_by_side(offer, blocks(len(split.queries), QUERIES_A_BLOCK), jobs))


def judge(split: Split, offered: dict[str, Array], model: str, task: str, how: str, catalogue: int) -> Comparison:
    """`model` against the better of the baselines among `offered`."""
    queries = np.arange(len(split.queries))[:, None]
    _, user = np.unique(split.users, return_inverse=True)
    figures: dict[str, dict[str, Any]] = {}
    per_user = {}
    for name, items in offered.items():
        metrics = ranking_metrics(split.hits(queries, items), split.wanted)
        # A user who is asked about several times is still one user.
        by_user = {metric: np.bincount(user, values) / np.bincount(user) for metric, values in metrics.items()}
        figures[name] = {metric: values.mean() for metric, values in by_user.items()}
        figures[name]["coverage"] = len(np.unique(items[items >= 0])) / max(catalogue, 1)
        metric = f"NDCG@{items.shape[1]}"
        per_user[name] = by_user[metric]
    baseline = max((name for name in BASELINES if name in offered), key=lambda name: per_user[name].mean())
    return comparison(task, how, figures, metric, per_user, model, baseline)


def task_name(log: Log) -> str:
    return "Items in the next order" if log.baskets else "The next item"


def learn(
    log: Log, shop: Shop, embed: Callable[[Log], Vectors], seed: int, jobs: int
) -> tuple[State | None, list[Comparison]]:
    """The ranker, and how it did beside the baselines on users whom it had not trained on."""
    splits = list(training_splits(log, shop.repeats, seed))
    if not splits:
        return None, []
    # Vectors are slow to fit and slow to change, so splits by time share those of the earliest.
    timed = [split for split in splits if split.cut is not None]
    shared = embed(timed[-1].past) if timed else None
    answers, queries = (
        sum(len(part) for part in parts) for parts in zip(*((s.answers, s.queries) for s in splits), strict=True)
    )
    keep_negatives = float(
        np.clip(min(ranker.NEGATIVES_A_POSITIVE * answers, ranker.MOST_ROWS) / (120 * queries), 0.02, 1)
    )

    fitted, parts = [], []
    for split in splits:
        vectors = shared if shared is not None and split.cut is not None else embed(split.past)
        sources = Sources(split.past, shop, vectors, "ranker", seed, jobs)
        fitted.append(sources)

        def collect(block: slice, sources: Sources = sources, split: Split = split) -> ranker.Examples:
            candidates = Candidates(sources, split.queries[block], "ranker")
            return ranker.examples(candidates, split, block.start, keep_negatives, seed)

        parts += side_by_side(collect, blocks(len(split.queries), QUERIES_A_BLOCK), jobs)
    rows, taken, users = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("rows", "taken", "users")
    )

    # With few users, half are needed for a difference to show.
    judges = np.random.default_rng(seed).random(log.users) < np.clip(1000 / len(np.unique(splits[0].users)), 0.2, 0.5)
    lessons = [np.ones(len(taken), bool), ~judges[users]]
    final, trial = side_by_side(lambda keep: ranker.train(rows[keep], taken[keep], keep_negatives, seed), lessons, jobs)
    held = splits[0].only(judges[splits[0].users])
    if not len(held.queries):
        return final, []
    models = [*(["ranker"] if trial else []), *BASELINES[: 1 + shop.repeats]]
    offered = {model: offers(fitted[0], held, model, trial, jobs) for model in models}
    how = "The latest tenth of the data" if held.cut is not None else "Each user's last steps"
    result = judge(held, offered, "ranker" if trial else "popular", task_name(log), how, shop.offered.sum())
    return final, [
        result if trial else judge(held, offered, result["baseline"], task_name(log), how, shop.offered.sum())
    ]
