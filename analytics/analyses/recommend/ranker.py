"""Boosted trees that order the candidates, trained on what users went on to take."""

from dataclasses import dataclass

import numpy as np

from analytics.analyses.recommend import history
from analytics.analyses.recommend.sources import SIGNALS, Candidates
from analytics.dataset import Array, State
from analytics.modelling import trees
from analytics.modelling.purchase_log import Split

#: Most candidates are not taken, and a share of those is enough to learn from.
NEGATIVES_A_POSITIVE, MOST_ROWS = 25, 400_000
FEWEST_POSITIVES = 50


def features(candidates: Candidates) -> Array:
    """A row for each candidate."""
    columns = [*_source_columns(candidates), *_history_columns(candidates), *_user_columns(candidates)]
    columns += [figure[candidates.items] for figure in candidates.sources.item_figures.values()]
    return np.array(columns, np.float32).T


def _beside_best(candidates: Candidates, scores: Array) -> Array:
    """The best score among each candidate's rivals."""
    starts = candidates.starts[:-1]
    return np.maximum.reduceat(np.append(scores, -np.inf), starts)[candidates.query]


def _source_columns(candidates: Candidates) -> list[Array]:
    columns = []
    for name in SIGNALS:
        scores = candidates.signal(name)
        columns += [scores, scores / np.maximum(_beside_best(candidates, scores), 1e-9)]
    vectors, queries = candidates.sources.vectors, candidates.queries
    scores = candidates.vector_score()
    columns += [scores, scores - _beside_best(candidates, scores)]
    columns.append(candidates.dot(vectors.context(queries, 0.0), vectors.outputs))
    for memory in (0.0, 0.7, 0.98):
        columns.append(candidates.dot(vectors.context(queries, memory, vectors.directions), vectors.directions))
    return columns


def _history_columns(candidates: Candidates) -> list[Array]:
    past, category = candidates.history, candidates.sources.shop.category
    columns = []
    if category.any():
        for column in (history.SHORT, history.HABIT):
            columns.append(_category_share(candidates, category, past.figures[:, column]))
    if not candidates.sources.shop.repeats:
        return columns
    times, first_steps_ago = past.figures[:, history.TIMES], past.figures[:, history.FIRST_STEPS_AGO]
    days_ago = past.figures[:, history.DAYS_AGO]
    cycle = (past.figures[:, history.FIRST_DAYS_AGO] - days_ago) / np.maximum(times - 1, 1)
    due = np.where(cycle > 0, days_ago / np.maximum(cycle, 1e-6), -1)
    own = [*past.figures.T, times / (first_steps_ago + 1), times / _steps(candidates)[past.query], due]
    return columns + [candidates.own(values, -1) for values in own]


def _category_share(candidates: Candidates, category: Array, weights: Array) -> Array:
    past, width = candidates.history, int(category.max()) + 1
    keys, group = np.unique(past.query * width + category[past.items], return_inverse=True)
    totals = np.append(np.bincount(group, weights, len(keys)), 0)
    asked = candidates.query * width + category[candidates.items]
    place = np.searchsorted(keys, asked)
    within = np.where(np.append(keys, -1)[place] == asked, totals[place], 0)
    return np.asarray(
        within / np.maximum(np.bincount(past.query, weights, len(candidates.queries)), 1e-9)[candidates.query]
    )


def _steps(candidates: Candidates) -> Array:
    queries = candidates.queries
    steps = np.append(queries.log.step, 0)
    return np.asarray(steps[queries.end - 1] - steps[queries.start] + 1)


def _user_columns(candidates: Candidates) -> list[Array]:
    queries, past = candidates.queries, candidates.history
    lines, steps = np.maximum(queries.end - queries.start, 1), np.maximum(_steps(candidates), 1)

    def total(values: Array) -> Array:
        return np.bincount(past.query, values, len(queries))

    short = past.figures[:, history.SHORT]
    repeating_now = total(short * (past.figures[:, history.TIMES] > 1)) / np.maximum(total(short), 1e-9)
    silent_for = np.append(past.figures[:, history.DAYS_AGO], 0)[past.starts[:-1]]
    columns = [
        steps,
        lines / steps,
        np.diff(past.starts) / lines,
        repeating_now,
        silent_for,
        total(past.figures[:, history.LAST]),
    ]
    return [column[candidates.query] for column in columns]


@dataclass(frozen=True)
class Examples:
    rows: Array
    taken: Array
    users: Array

    @classmethod
    def joined(cls, parts: list["Examples"]) -> "Examples":
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in ("rows", "taken", "users")))


def examples(candidates: Candidates, split: Split, first_query: int, keep_negatives: float, seed: int) -> Examples:
    query = candidates.query + first_query
    taken = split.hits(query, candidates.items)
    keep = taken | (np.random.default_rng([seed, first_query]).random(len(taken)) < keep_negatives)
    return Examples(features(candidates)[keep], taken[keep], split.users[query[keep]])


def train(lessons: Examples, users: Array, keep_negatives: float, seed: int) -> State | None:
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
    return {"trees": trees.export(model.fit(rows, taken)), "offset": float(np.log(keep_negatives))}


def chances(ranker: State, candidates: Candidates) -> Array:
    """The chance that each candidate is in the next order."""
    odds = trees.predict(ranker["trees"], features(candidates)) + ranker["offset"]
    return np.asarray(1 / (1 + np.exp(-odds)))
