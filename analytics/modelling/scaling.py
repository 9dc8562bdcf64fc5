"""Bringing features to a common footing."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from analytics.dataset import Array
from analytics.modelling.features import Features

Curve = Literal["none", "root", "log"]
#: The whole category mix weighs as much as this many other features.
MIX_WEIGHT = 1.5
SKEWED = 1.0
#: No one is further out than this many standard deviations, lest they get a segment to themselves.
FURTHEST = 8.0
#: Never having ordered lies this many standard deviations beyond the longest silence, so the two do not mix.
NEVER = 5.0
MEASURED_ROWS = 250_000


@dataclass(frozen=True)
class ColumnScale:
    """What fills a gap, what curve tames the column, and then its centre, its factor and its limit."""

    fill: float
    curve: Curve
    #: What counts as 1 under the logarithm.
    unit: float = 1.0
    centre: float = 0.0
    #: The standard deviation after the curve.
    spread: float = 0.0
    factor: float = 1.0
    limit: float | None = None

    def apply_in_place(self, column: Array) -> Array:
        column[np.isnan(column)] = self.fill
        if self.curve == "root":
            np.sqrt(column, out=column)
        elif self.curve == "log":
            size = np.abs(column) / self.unit
            np.copysign(np.log1p(size, out=size), column, out=column)
        column -= self.centre
        column *= self.factor
        return np.clip(column, -self.limit, self.limit, out=column) if self.limit else column


def fit_scale(features: Features, values: Array, *, tame: bool) -> list[ColumnScale]:
    """Unless `tame`, only gaps are filled."""
    plain = len(features.activity) + len(features.own)
    recency = features.activity.index("recency") if "recency" in features.activity else None
    scale = [
        _fit_column(column, "none" if not tame else "root" if place == recency or place >= plain else "log")
        for place, column in enumerate(values.T)
    ]
    if recency is not None:
        longest = float(np.nanmax(values[:, recency], initial=0))
        never = float((np.sqrt(longest) + NEVER * scale[recency].spread) ** 2) if tame else longest
        scale[recency] = replace(scale[recency], fill=never)
    if not tame:
        return [replace(column, centre=0.0) for column in scale]
    mix_spread = float(np.linalg.norm([column.spread for column in scale[plain:]]) / np.sqrt(MIX_WEIGHT))
    spreads = [column.spread if place < plain else mix_spread for place, column in enumerate(scale)]
    return [
        replace(column, factor=1 / spread if spread else 0.0, limit=FURTHEST)
        for column, spread in zip(scale, spreads, strict=True)
    ]


def scaled(values: Array, scale: list[ColumnScale]) -> Array:
    points = np.array(values, order="F")
    for column, step in zip(points.T, scale, strict=True):
        step.apply_in_place(column)
    return points


def _fit_column(column: Array, curve: Curve) -> ColumnScale:
    """A log is taken only of a skewed column. Gaps take the median."""
    present = column[:: 1 + len(column) // MEASURED_ROWS]
    present = present[~np.isnan(present)]
    if not len(present) or not np.ptp(present):  # Whatever differs is so rare that it takes every row to find.
        present = np.append(column[~np.isnan(column)], [0.0] if np.isnan(column).all() else [])
    scale = ColumnScale(float(np.median(present)), "none" if curve == "log" and _skew(present) <= SKEWED else curve)
    if scale.curve == "log" and (present != np.floor(present)).any():
        scale = replace(scale, unit=float(np.median(np.abs(present[present != 0]))) / 10)
    curved = scale.apply_in_place(present.copy())
    return replace(scale, centre=float(curved.mean()), spread=float(curved.std()) if np.ptp(curved) else 0.0)


def _skew(column: Array) -> float:
    deviations = column - column.mean()
    squares = deviations * deviations
    return float((squares * deviations).mean() / squares.mean() ** 1.5) if squares.any() else 0.0
