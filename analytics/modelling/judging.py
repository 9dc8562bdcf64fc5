"""Comparing chances with what happened."""

from collections.abc import Mapping

import numpy as np

from analytics.dataset import Array
from analytics.modelling.verdicts import Comparison, auc, calibration, comparison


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
    tenths = calibration(happened, chances[model])
    return comparison(task, split, figures, "Brier", per_user, model, baseline, calibration=tenths)
