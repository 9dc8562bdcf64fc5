"""Corrections to BG/NBD, learned from where it went wrong at earlier cut-offs.

A busy or a quiet season is no lesson for the next one. So each cut-off is given a level of its own, the
corrections learn only which customers do better or worse than BG/NBD says, and the totals stay BG/NBD's.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logit

from analytics.analyses.forecast import outlook
from analytics.analyses.forecast.customers import Customers
from analytics.analyses.forecast.outlook import Classic, Outlook
from analytics.dataset import Array
from analytics.errors import NotPossible

#: Cut-offs lie from one to so many horizons back, and have at least this many horizons of history.
CUTOFFS, FURTHEST_BACK, LEAST_HISTORY = 6, 4, 0.5
FEWEST_CASES = 200
RIDGE = {"churn": 15.0, "orders": 50.0, "spend": 50.0}
#: No feature counts as further from its mean than this many standard deviations.
FURTHEST = 5
#: In matching totals, no customer counts for more than about this share.
LARGEST_SHARE = 0.1
YEAR = 365


@dataclass(frozen=True, eq=False)
class Correction:
    slopes: Array
    level: float


@dataclass(frozen=True, eq=False)
class Blend:
    #: Of each feature.
    centre: Array
    spread: Array
    #: By target.
    units: dict[str, float]
    corrections: dict[str, Correction]

    @classmethod
    def fit(cls, classic: Classic, customers: Customers, horizon: int) -> Self:
        """A correction for each of churn, orders and spend. `classic` was fitted on these customers."""
        now = classic.predict(customers, horizon)
        units = {"orders": 1.0, "spend": _usual_purchase(customers)}
        last = min(customers.days.length - LEAST_HISTORY * horizon, FURTHEST_BACK * horizon)
        cutoffs = sorted({int(days) for days in np.linspace(horizon, last, CUTOFFS)}) if last >= horizon else []
        features, expected, happened, kept = [], [], [], []
        for days_ago in cutoffs:
            then = Customers(customers.days.rewound(days_ago))
            try:
                ahead = Classic.fit(then).predict(then, horizon)
            except NotPossible:
                continue
            if ahead.keys() == now.keys():
                features.append(describe(then, ahead, horizon, units["spend"]))
                expected.append(ahead)
                happened.append(customers.days.outcome(then.users, days_ago, horizon))
                kept.append(days_ago)
        if sum(map(len, features)) < FEWEST_CASES:
            raise NotPossible("the history is too short")

        rows = np.concatenate(features)
        model = cls(rows.mean(axis=0), np.maximum(rows.std(axis=0), 0.05), units, corrections={})
        rows = model._standardised(rows)
        cutoff = np.repeat(np.arange(len(kept)), [len(some) for some in features])
        # Horizons that overlap tell of the same orders more than once.
        novelty = min(1, (1 + (kept[-1] - kept[0]) / horizon) / len(kept))
        present = model._standardised(describe(customers, now, horizon, units["spend"]))
        anchors = now | {"spend": classic.spend_at_own_mean(customers, horizon)}
        corrections = {}
        for target in now:
            given, real = (np.concatenate([some[target] for some in side]) for side in (expected, happened))
            slopes = _slopes(target, rows, cutoff, given / units.get(target, 1), real / units.get(target, 1), novelty)
            level = _level(target, now[target], _shift(present, slopes), anchors[target])
            corrections[target] = Correction(slopes, level)
        return replace(model, corrections=corrections)

    def predict(self, customers: Customers, classic: Outlook, horizon: int) -> Outlook:
        rows = self._standardised(describe(customers, classic, horizon, self.units["spend"]))
        blended = dict(classic)
        for target, correction in self.corrections.items():
            blended[target] = _corrected(target, classic[target], _shift(rows, correction.slopes) + correction.level)
        # Whoever orders at all orders at least once.
        blended["orders"] = np.maximum(blended["orders"], 1 - blended["churn"])
        return blended

    def only(self, targets: Collection[str]) -> Self:
        return replace(self, corrections={name: each for name, each in self.corrections.items() if name in targets})

    def _standardised(self, rows: Array) -> Array:
        return np.asarray(np.clip((rows - self.centre) / self.spread, -FURTHEST, FURTHEST))


def _usual_purchase(customers: Customers) -> float:
    means = (customers.spend / customers.purchases)[customers.spend > 0]
    return float(np.median(means)) if len(means) else 1.0


def describe(customers: Customers, classic: Outlook, horizon: int, money: float) -> Array:
    """A row for each customer. Time is in horizons and spend in units of `money`, so any shop looks alike."""
    days, purchases, repeats = customers.days, customers.purchases, customers.repeats
    silence, bought, age = customers.silence / horizon, days.orders > 0, days.age / horizon
    overdue = np.log1p(silence * purchases / (customers.span / horizon + 0.5)) * (repeats > 0)
    # The squared coefficient of variation of the gaps, which is 1 for orders at random and 0 for clockwork.
    variation = customers.per_purchase(np.add, customers.gaps**2.0) * repeats / np.maximum(customers.span, 1) ** 2
    evidence = np.maximum(repeats - 1, 0)
    irregularity = (np.maximum(variation - 1, 0) * evidence + 1.2) / (evidence + 2)
    columns = [
        _link("churn", classic["churn"]),
        np.log(classic["orders"] + 0.01),
        np.log(purchases),
        repeats == 0,
        np.log1p(4 * silence),
        np.exp(-4 * silence),
        overdue,
        np.log((repeats + 0.5) / (customers.tenure / horizon + 0.5)),
        np.log(customers.total(bought * np.exp(-2 * age)) + 0.1),
        np.log(customers.total(bought * np.exp(-age / 2)) + 0.1),
        np.log(customers.total(days.lines) / purchases),
        np.log(customers.total(days.novelties)),
        customers.total(days.bulk) / customers.total(days.lines),
        irregularity,
        irregularity * overdue,
        _in_season(customers, horizon),
    ]
    if "spend" in classic:

        def logged(spend: Array) -> Array:
            return np.log(np.maximum(spend, 0) / money + 0.3)

        mean, expected, fading = logged(customers.spend / purchases), logged(classic["spend"]), np.exp(-age)
        columns += [
            mean,
            mean / purchases,
            expected,
            logged(customers.at_past_pace(customers.spend, horizon)) - expected,
            logged(customers.total(days.spend * (age < 1))) - expected,
            logged(customers.total(days.spend * fading) / (customers.total(bought * fading) + 1e-3)) - mean,
            logged(customers.per_purchase(np.maximum, customers.bought.spend)) - mean,
            logged(customers.bought.spend[customers.last]) - mean,
        ]
    return np.array(columns, float).T


def _in_season(customers: Customers, horizon: int) -> Array:
    """Purchases in the same days of last year, against the customer's own pace; 0 for those not yet here."""
    days, end = customers.days, max(YEAR - horizon, 0)
    then = customers.total((days.orders > 0) & (days.age >= end) & (days.age < YEAR))
    usual = customers.purchases * (np.clip(customers.tenure + 1, end, YEAR) - end) / (customers.tenure + 1)
    return np.asarray(np.log((then + 1) / (usual + 1)))


def _shift(rows: Array, slopes: Array) -> Array:
    """`rows @ slopes`, added up in an order that does not depend on the number of rows."""
    return sum((column * slope for column, slope in zip(rows.T, slopes, strict=True)), np.zeros(len(rows)))


def _link(target: str, expected: Array) -> Array:
    return np.asarray(logit(expected.clip(1e-3, 1 - 1e-3)) if target == "churn" else np.log(expected + 1e-3))


def _corrected(target: str, expected: Array, shift: Array) -> Array:
    if target == "churn":
        return np.asarray(expit(_link(target, expected) + shift))
    return np.asarray(expected * np.exp(shift))


def _slopes(target: str, rows: Array, cutoff: Array, given: Array, real: Array, novelty: float) -> Array:
    """Logistic regression for churn and Poisson regression otherwise, starting from what BG/NBD gave."""
    weights = np.full(len(real), novelty)
    if target != "churn":
        # Large customers vary more than Poisson allows, and one freak order must not decide the slopes.
        weights, real = weights / np.sqrt(given + 1), np.minimum(real, 30 * (given + 1))
    design = np.hstack([rows, np.eye(cutoff.max() + 1)[cutoff]])
    ridge = np.where(np.arange(design.shape[1]) < rows.shape[1], RIDGE[target], 0.1)
    start, coefficients = _link(target, given), np.zeros(design.shape[1])
    for _ in range(30):
        mean = (expit if target == "churn" else np.exp)(start + design @ coefficients)
        variance = mean * (1 - mean) if target == "churn" else mean
        curvature = (design.T * (variance * weights)) @ design + np.diag(ridge)
        step = np.linalg.solve(curvature, design.T @ ((real - mean) * weights) - ridge * coefficients)
        coefficients += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-4:
            break
    return coefficients[: rows.shape[1]]


def _level(target: str, expected: Array, shift: Array, anchor: Array) -> float:
    """What to add to every shift for the corrected figures to add up as the `anchor` does."""
    from scipy.optimize import brentq

    largest = LARGEST_SHARE * outlook.tamed(expected).sum()
    weights = np.minimum(1, largest / np.maximum(expected, 1e-12))

    def excess(level: float) -> float:
        return float(weights @ (_corrected(target, expected, shift + level) - anchor))

    reach = np.abs(shift).max() + 10
    return float(brentq(excess, -reach, reach)) if excess(-reach) < 0 < excess(reach) else 0.0
