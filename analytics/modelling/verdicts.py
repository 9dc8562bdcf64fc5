"""Judging predictions on held-back data: metrics, and whether a model beats its baseline."""

from collections.abc import Mapping

import numpy as np

from analytics.dataset import Array
from analytics.modelling.comparison import LOWER_IS_BETTER, Comparison, Tenth, figure

Z_95 = 1.96
#: With fewer users than this, no difference is called clear.
FEWEST_JUDGED = 30
#: Nor is one under this share of the baseline's score, however certain.
NOTICEABLE = 0.005


def comparison(
    task: str,
    split: str,
    figures: Mapping[str, Mapping[str, float | None]],
    metric: str,
    per_user: Mapping[str, Array],
    model: str,
    baseline: str,
) -> Comparison:
    """`figures` are each model's metrics. `per_user` is `metric` for each user, by `model` and by `baseline`."""
    gains = np.asarray(per_user[model] - per_user[baseline], np.float64)
    difference = float(gains.mean())
    margin = Z_95 * float(gains.std(ddof=1) / np.sqrt(len(gains))) if len(gains) > 1 else 0.0
    noticeable = NOTICEABLE * abs(float(np.mean(per_user[baseline])))
    clear = abs(difference) > max(margin, noticeable) and len(gains) >= FEWEST_JUDGED
    better = (difference < 0) == (metric in LOWER_IS_BETTER)
    scores = f"{metric} {figure(figures[model][metric])} against {figure(figures[baseline][metric])}"
    if model == baseline:
        verdict = f"Nothing clearly beats the baseline, {baseline} ({metric} {figure(figures[model][metric])})."
    elif not clear:
        verdict = f"Nothing clearly beats the baseline: {model} and {baseline} are too close to call ({scores})."
    elif better:
        verdict = f"The model, {model}, clearly beats the baseline, {baseline} ({scores})."
    else:
        verdict = f"Nothing clearly beats the baseline: {model} does worse than {baseline} ({scores})."
    return {
        "task": task,
        "split": split,
        "users": len(gains),
        "models": {name: {key: _rounded(value) for key, value in row.items()} for name, row in figures.items()},
        "metric": metric,
        "model": model,
        "baseline": baseline,
        "difference": round(difference, 5),
        "interval": [round(difference - margin, 5), round(difference + margin, 5)],
        "beats_baseline": clear and better,
        "verdict": verdict,
    }


def _rounded(value: float | None) -> float | None:
    return None if value is None or not np.isfinite(value) else round(float(value), 5)


def ranking_metrics(hits: Array, wanted: Array) -> dict[str, Array]:
    """For each user. `hits` is users × k, true where the item offered was taken; `wanted` is how many were taken."""
    k = hits.shape[1]
    discount = 1 / np.log2(np.arange(k) + 2)
    return {
        f"HR@{k}": hits.any(axis=1).astype(float),
        f"NDCG@{k}": (hits * discount).sum(axis=1) / discount.cumsum()[np.clip(wanted, 1, k) - 1],
        f"precision@{k}": hits.mean(axis=1),
    }


def auc(happened: Array, chances: Array) -> float | None:
    """The chance that a random positive is rated above a random negative. None if either kind is missing."""
    _, group, sizes = np.unique(chances, return_inverse=True, return_counts=True)
    positives = np.bincount(group.ravel(), np.ravel(happened), len(sizes))
    negatives = sizes - positives
    pairs = positives.sum() * negatives.sum()
    return float((positives * (negatives.cumsum() - negatives / 2)).sum() / pairs) if pairs else None


def calibration(happened: Array, chances: Array) -> list[Tenth]:
    tenth = np.minimum(np.ravel(chances) * 10, 9).astype(int)
    cases, given, true = (np.bincount(tenth, weights, 10) for weights in (None, np.ravel(chances), np.ravel(happened)))
    return [
        {
            "predicted": round(float(given[i] / cases[i]), 4),
            "actual": round(float(true[i] / cases[i]), 4),
            "cases": int(cases[i]),
        }
        for i in np.flatnonzero(cases)
    ]


def compare_chances(
    task: str,
    split: str,
    happened: Array,
    users: Array,
    chances: Mapping[str, Array],
    model: str,
    baseline: str,
) -> Comparison:
    """Each of `happened`, `users` and the models' `chances` has an entry for each case; a user may have many."""
    _, user, cases = np.unique(users, return_inverse=True, return_counts=True)
    errors = {name: (given - happened) ** 2 for name, given in chances.items()}
    figures = {
        name: {"AUC": auc(happened, given), "Brier": float(errors[name].mean())} for name, given in chances.items()
    }
    # Users vary independently and their cases do not. Over users, these average to the Brier score.
    per_user = {name: np.bincount(user, errors[name]) / cases.mean() for name in (model, baseline)}
    judged = comparison(task, split, figures, "Brier", per_user, model, baseline)
    judged["calibration"] = calibration(happened, chances[model])
    return judged
