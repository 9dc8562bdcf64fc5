"""What the ranker knows of each candidate, by name."""

import numpy as np

from analytics.analyses.recommend import history
from analytics.analyses.recommend.candidates import SIGNALS, Candidates
from analytics.dataset import Array

Columns = dict[str, Array]


def features(candidates: Candidates) -> tuple[Array, list[str]]:
    """A row for each candidate, and the names of the columns."""
    columns = _source_columns(candidates) | _history_columns(candidates) | _user_columns(candidates)
    columns |= {name: figure[candidates.items] for name, figure in candidates.sources.item_figures.items()}
    return np.array(list(columns.values()), np.float32).T, list(columns)


def _beside_best(candidates: Candidates, scores: Array) -> Array:
    """The best score among each candidate's rivals."""
    starts = candidates.starts[:-1]
    return np.maximum.reduceat(np.append(scores, -np.inf), starts)[candidates.query]


def _source_columns(candidates: Candidates) -> Columns:
    columns = {}
    for name in SIGNALS:
        columns[name] = scores = candidates.signal(name)
        columns[f"{name}_beside_best"] = scores / np.maximum(_beside_best(candidates, scores), 1e-9)
    vectors, queries = candidates.sources.vectors, candidates.queries
    columns["vectors"] = scores = candidates.vector_score()
    columns["vectors_beside_best"] = scores - _beside_best(candidates, scores)
    columns["vectors_last"] = candidates.dot(vectors.context(queries, 0.0), vectors.outputs)
    for span, memory in {"last": 0.0, "short": 0.7, "long": 0.98}.items():
        taste = vectors.context(queries, memory, vectors.directions)
        columns[f"alike_{span}"] = candidates.dot(taste, vectors.directions)
    return columns


def _history_columns(candidates: Candidates) -> Columns:
    past, category = candidates.history, candidates.sources.shop.category
    figures = dict(zip(history.COLUMNS, past.figures.T, strict=True))
    columns = {}
    if category.any():
        for span in ("short", "habit"):
            columns[f"category_{span}"] = _category_share(candidates, category, figures[span])
    if not candidates.sources.shop.repeats:
        return columns
    times, days_ago = figures["times"], figures["days_ago"]
    cycle = (figures["first_days_ago"] - days_ago) / np.maximum(times - 1, 1)
    figures["rate_since_first"] = times / (figures["first_steps_ago"] + 1)
    figures["rate"] = times / _steps(candidates)[past.query]
    figures["due"] = np.where(cycle > 0, days_ago / np.maximum(cycle, 1e-6), -1)
    return columns | {f"own_{name}": candidates.own(values, -1) for name, values in figures.items()}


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


def _user_columns(candidates: Candidates) -> Columns:
    queries, past = candidates.queries, candidates.history
    lines, steps = np.maximum(queries.end - queries.start, 1), np.maximum(_steps(candidates), 1)

    def total(values: Array) -> Array:
        return np.bincount(past.query, values, len(queries))

    short = past.figures[:, history.SHORT]
    repeating_now = total(short * (past.figures[:, history.TIMES] > 1)) / np.maximum(total(short), 1e-9)
    silent_for = np.append(past.figures[:, history.DAYS_AGO], 0)[past.starts[:-1]]
    columns = {
        "steps": steps,
        "step_size": lines / steps,
        "variety": np.diff(past.starts) / lines,
        "repeating_now": repeating_now,
        "silent_for": silent_for,
        "last_step_size": total(past.figures[:, history.LAST]),
    }
    return {f"user_{name}": column[candidates.query] for name, column in columns.items()}


def format_1_names(dated: bool, categorised: bool, repeats: bool) -> list[str]:
    """The first release's trees knew their features by place. These were in those places."""
    signals = "next follows_last follows near_last near near_all ease_short ease vectors"
    own = "times steps_ago first_steps_ago days_ago first_days_ago last short long habit echo rewind"
    user = "steps step_size variety repeating_now silent_for last_step_size"
    return [
        *(name + ending for name in signals.split() for ending in ("", "_beside_best")),
        *("vectors_last", "alike_last", "alike_short", "alike_long"),
        *["category_short", "category_habit"] * categorised,
        *[f"own_{name}" for name in (*own.split(), "rate_since_first", "rate", "due")] * repeats,
        *(f"user_{name}" for name in user.split()),
        *("popular", "popular_ever", "repeat_rate"),
        *["popular_today", "trend", "spike", "unsold_for", "on_sale_for"] * dated,
    ]
