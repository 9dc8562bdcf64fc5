"""Judging models on a held-back split."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from analytics.analyses.recommend import ranker
from analytics.analyses.recommend.sources import Candidates, Sources
from analytics.dataset import Array, State
from analytics.modelling.cores import blocks, parallel_map
from analytics.modelling.purchase_log import Log, Split, by_last_steps, by_time
from analytics.modelling.verdicts import Comparison, comparison, ranking_metrics

QUERIES_A_BLOCK = 1000
HELD_BACK = 0.1
#: A split by time has to leave this many returning users, or it is by last step instead.
FEWEST_RETURNING = 100
BASELINES = ("popular", "bestsellers", "history")
#: A split, and what each model offered for its queries.
Trial = tuple[Split, dict[str, Array]]


def latest_split(log: Log, repeats: bool, most: int, seed: int, fewest: int = FEWEST_RETURNING) -> Split:
    if log.dated:
        split = by_time(log, HELD_BACK, repeats, most, seed)
        if len(split.queries) >= fewest:
            return split
    return by_last_steps(log, 1, repeats, most, seed)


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

    return np.concatenate(parallel_map(offer, blocks(len(split.queries), QUERIES_A_BLOCK), jobs))


def judge(trials: Sequence[Trial], model: str | None, task: str, how: str, catalogue: int) -> Comparison:
    """`model` against the better of the baselines that were tried. With no model, just that baseline."""
    _, user = np.unique(np.concatenate([split.users for split, _ in trials]), return_inverse=True)
    wanted = np.concatenate([split.wanted for split, _ in trials])
    figures: dict[str, dict[str, Any]] = {}
    per_user = {}
    for name in trials[0][1]:
        items = np.concatenate([offered[name] for _, offered in trials])
        hits = [split.hits(np.arange(len(split.queries))[:, None], offered[name]) for split, offered in trials]
        metrics = ranking_metrics(np.concatenate(hits), wanted)
        # A user who is asked about several times is still one user.
        by_user = {metric: np.bincount(user, values) / np.bincount(user) for metric, values in metrics.items()}
        figures[name] = {metric: values.mean() for metric, values in by_user.items()}
        figures[name]["coverage"] = len(np.unique(items[items >= 0])) / max(catalogue, 1)
        metric = f"NDCG@{items.shape[1]}"
        per_user[name] = by_user[metric]
    baseline = max((name for name in BASELINES if name in figures), key=lambda name: per_user[name].mean())
    return comparison(task, how, figures, metric, per_user, model or baseline, baseline)


def task_name(log: Log) -> str:
    return "Items in the next order" if log.baskets else "The next item"
