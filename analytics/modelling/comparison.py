"""A model beside its baseline, as the ledger keeps it and as people read it."""

from typing import NotRequired

from typing_extensions import TypedDict

LOWER_IS_BETTER = ("Brier", "MAE")


class Tenth(TypedDict):
    """The cases in one tenth of the scale: the mean chance that they were given, and how often it came true."""

    predicted: float
    actual: float
    cases: int


class Comparison(TypedDict):
    task: str
    split: str
    users: int
    #: Each model's metrics.
    models: dict[str, dict[str, float | None]]
    metric: str
    model: str
    baseline: str
    #: In `metric`, the model's less the baseline's, with its 95% interval.
    difference: float
    interval: list[float]
    beats_baseline: bool
    verdict: str
    calibration: NotRequired[list[Tenth]]
    #: Of a forecast.
    target: NotRequired[str]
    predicted_total: NotRequired[float]
    real_total: NotRequired[float]
    #: Of recommendations.
    used: NotRequired[str]
    repeats: NotRequired[bool]


def figure(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.{1 if abs(value) >= 10 else 3}f}"
