"""Judging lists of items by what users went on to take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from analytics.dataset import Array, Dataset
from analytics.errors import NotPossible
from analytics.modelling.comparison import Comparison
from analytics.modelling.purchase_log import Log, Queries
from analytics.modelling.splits import Holdout
from analytics.modelling.verdicts import FEWEST_JUDGED, comparison, ranking_metrics

BASELINES = ("popular", "bestsellers", "history")
BACKTEST_USERS = 20_000


@dataclass(frozen=True)
class Split:
    """`past` is all that a model may learn from. Each query's answer is the step that follows it."""

    past: Log
    queries: Queries
    #: Each answer's items, as sorted numbers: query × catalogue size + item.
    answers: Array
    #: The day of the cut, if the split is by time.
    cut: float | None = None

    @classmethod
    def of(cls, log: Log, held: Holdout, repeats: bool, most: int, seed: int) -> "Split":
        """About `most` of the held-back steps are asked for. Unless `repeats`, only items new to the user count."""
        steps = held.orders
        if held.cut is None:
            # Where few users are asked about, the others' last steps are better spent on learning.
            asked = np.random.default_rng(seed).random(log.users) < most / max(len(steps), 1)
            steps = steps[asked[log.timeline.user[steps]]]
            hidden = np.bincount(steps, minlength=len(log.step_starts[:-1])) > 0
            past, most = log.where(~np.repeat(hidden, np.diff(log.step_starts))), len(steps)
        else:
            past = log.where(log.day < held.cut, held.cut)
        steps = np.sort(np.random.default_rng(seed).permutation(steps[_askable(log, repeats)[steps]])[:most])
        first, sizes = log.step_starts[steps], np.diff(log.step_starts)[steps]
        query = np.repeat(np.arange(len(steps)), sizes)
        lines = np.arange(len(query)) + (first - (np.cumsum(sizes) - sizes))[query]
        answers = np.sort((query * log.items + log.item[lines])[_counting(log, repeats)[lines]])
        return cls(past, Queries(log, log.user_starts[log.user[first]], first, held.cut or 0.0), answers, held.cut)

    @property
    def users(self) -> Array:
        return np.asarray(self.queries.log.user[self.queries.start])

    @property
    def wanted(self) -> Array:
        return np.bincount(self.answers // self.past.items, minlength=len(self.queries))

    def only(self, keep: Array) -> "Split":
        query, item = np.divmod(self.answers, self.past.items)
        answers = ((np.cumsum(keep) - 1)[query] * self.past.items + item)[keep[query]]
        return replace(self, queries=self.queries[keep], answers=answers)

    def hits(self, query: Array, item: Array) -> Array:
        asked = query.astype(np.int64) * self.past.items + item
        return np.asarray((np.append(self.answers, -1)[np.searchsorted(self.answers, asked)] == asked) & (item >= 0))


#: A split, and what each model offered for its queries.
Trial = tuple[Split, dict[str, Array]]


def _counting(log: Log, repeats: bool) -> Array:
    return np.ones(len(log), bool) if repeats else ~log.repeated


def _askable(log: Log, repeats: bool) -> Array:
    """For each step, whether any of its lines counts."""
    return np.logical_or.reduceat(_counting(log, repeats), log.step_starts[:-1])


def latest_split(log: Log, repeats: bool, seed: int) -> Split:
    return Split.of(log, log.timeline.latest(FEWEST_JUDGED, _askable(log, repeats)), repeats, BACKTEST_USERS, seed)


def described(split: Split, data: Dataset) -> str:
    """How a backtest's split was made. One that leaves nothing to judge is refused."""
    if len(split.queries) < 2 or np.count_nonzero(split.past.counts) < 2:
        raise NotPossible("Too little data for a backtest: it needs users who came back for another item.")
    if split.cut is None or data.as_of is None:
        return f"Each user's last {'order' if split.queries.log.baskets else 'item'} is held back"
    return f"Fitted before {data.day_of(data.as_of + timedelta(days=split.cut))}"


def judge(trials: Sequence[Trial], model: str | None, task: str, how: str, catalogue: int) -> Comparison:
    """`model` against the better of the baselines that were tried. With no model, just that baseline."""
    _, user = np.unique(np.concatenate([split.users for split, _ in trials]), return_inverse=True)
    wanted = np.concatenate([split.wanted for split, _ in trials])
    figures: dict[str, dict[str, float]] = {}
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
