"""The forecast analysis: each customer's chance of not ordering, and their orders and spend ahead."""

from dataclasses import asdict, dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from analytics.analyses.forecast import Forecast, ForecastFigures
from analytics.analyses.forecast.blend import Blend
from analytics.analyses.forecast.customers import Customers, Days
from analytics.analyses.forecast.habits import reasons
from analytics.analyses.forecast.outlook import Classic, Outlook, require_repeaters
from analytics.analyses.forecast.trial import BASELINE, BLEND, Trial
from analytics.analyses.model import Scored, ScoringModel, Summary
from analytics.dataset import Array, Dataset, Frames
from analytics.errors import NotPossible
from analytics.modelling.comparison import Comparison
from analytics.modelling.cores import blocks, one_thread, parallel_map
from analytics.modelling.features import activity
from analytics.wording import counted, listed

MOST_USERS, MOST_EVENTS = 40_000, 3_000_000
SCORED_USERS = 50_000
HORIZONS = (7, 14, 30, 60, 90, 180, 365)
#: The default horizon is near the length that this share of the gaps between purchases stay within.
GAPS_COVERED = 0.9
SHORTEST_HISTORY = 14
#: Figures are written in steps of one in so many, and a chance never as 0 or 1.
STEPS = 10_000


@dataclass(frozen=True, eq=False)
class ForecastModel(ScoringModel[Forecast, ForecastFigures]):
    classic: Classic
    horizon: int
    blend: Blend | None = None
    #: The optional columns of the events that had values.
    measures: list[str] = field(default_factory=list)
    validation: list[Comparison] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def check(cls, data: Dataset, settings: Forecast) -> None:
        if data.purchases.is_empty():
            raise NotPossible("There are no orders to forecast from. Check the [events] query.")
        if not data.dated:
            raise NotPossible("A forecast needs to know when orders were placed. Select occurred_at in [events].")
        _require_history(_customers(data), settings.horizon)

    @classmethod
    def fit(cls, data: Dataset, settings: Forecast) -> Self:
        customers = _customers(data)
        model = cls._of_customers(customers, settings.horizon or _default_horizon(customers))
        return replace(model, measures=_measures(data))

    @classmethod
    def _of_customers(cls, customers: Customers, horizon: int) -> Self:
        with one_thread():
            model = cls(Classic.fit(customers), horizon)
            try:
                trial = Trial.of(customers.days, horizon)
                earlier = Classic.fit(trial.customers)
                validation = cls(earlier, horizon, Blend.fit(earlier, trial.customers, horizon)).judged(trial)
                model, proven = replace(model, validation=validation), _proven(validation)
                if not proven:
                    note = "Used BG/NBD alone: the blend did not clearly beat it on held-back days."
                    return replace(model, notes=[note])
                blend = Blend.fit(model.classic, customers, horizon)
            except NotPossible:
                note = "Used BG/NBD alone: there is too little history to learn and test a blend."
                return replace(model, notes=[note])
        others = [target for target in blend.corrections if target not in proven]
        notes = [f"Used BG/NBD alone for {listed(others)}, where the blend did not beat it."] if others else []
        return replace(model, blend=blend.only(proven), notes=notes)

    @classmethod
    def backtest(cls, data: Dataset, settings: Forecast) -> list[Comparison]:
        customers = _customers(data)
        trial = Trial.of(customers.days, settings.horizon or _default_horizon(customers))
        _require_history(trial.customers, trial.horizon)
        return cls._of_customers(trial.customers, trial.horizon).judged(trial)

    @property
    def priced(self) -> bool:
        return "amount" in self.measures

    def is_compatible(self, data: Dataset, settings: Forecast) -> bool:
        return data.dated and self.measures == _measures(data)

    def predict(self, customers: Customers) -> Outlook:
        classic = self.classic.predict(customers, self.horizon)
        return self.blend.predict(customers, classic, self.horizon) if self.blend else classic

    def judged(self, trial: Trial) -> list[Comparison]:
        classic = self.classic.predict(trial.customers, self.horizon)
        return trial.judge(classic, self.predict(trial.customers) if self.blend else None)

    def score(self, data: Dataset) -> Scored:
        days = Days.of(data)

        def for_block(users: slice) -> pl.DataFrame:
            customers = Customers(days.where(slice(*np.searchsorted(days.user, [users.start, users.stop]))))
            ahead = self.predict(customers)
            spend = ahead.get("spend", np.zeros(len(customers)))
            usual = customers.at_past_pace(customers.spend, self.horizon) * (customers.repeats > 0)
            return pl.DataFrame(
                {
                    "user": customers.users,
                    "churn": _steps(ahead["churn"]).clip(1, STEPS - 1),
                    "orders": _steps(ahead["orders"]),
                    "spend": _steps(spend),
                    "at_risk": _steps(np.maximum(usual - spend, 0)),
                    "reason": reasons(customers),
                }
            )

        found = pl.concat(parallel_map(for_block, blocks(max(data.users.height, 1), SCORED_USERS), data.jobs))
        churn, orders, spend, at_risk = (
            found[name].to_numpy() / STEPS for name in ("churn", "orders", "spend", "at_risk")
        )
        priced, unknown = self.priced, pl.repeat(None, pl.len(), dtype=pl.Float64)
        rows = found.select(
            user_id=data.users["id"].gather(found["user"]),
            churn_probability=churn,
            expected_orders=orders,
            expected_spend=spend if priced else unknown,
            reason="reason",
            spend_at_risk=at_risk if priced else unknown,
        )
        tally = found.group_by(tenth=(pl.col("churn") * 10 // STEPS).cast(pl.Int32)).agg(
            pl.len(), pl.col("churn", "orders", "spend", "at_risk").sum()
        )
        return Scored({"forecasts": rows}, {"totals": tally})

    def summarise(self, tallies: Frames) -> Summary[ForecastFigures]:
        totals = tallies["totals"]

        def total(name: str) -> float:
            return round(float(totals[name].sum()) / STEPS, 2)

        parameters = asdict(self.classic.purchases) | (asdict(self.classic.spend) if self.classic.spend else {})
        figures = ForecastFigures(
            model=BLEND if self.blend else BASELINE,
            users=int(totals["len"].sum()),
            horizon=self.horizon,
            expected_churners=total("churn"),
            expected_orders=total("orders"),
            expected_spend=total("spend") if self.priced else None,
            spend_at_risk=total("at_risk") if self.priced else None,
            churn_histogram=np.bincount(totals["tenth"], totals["len"], 10).astype(int).tolist(),
            parameters={name: float(f"{value:.6g}") for name, value in parameters.items()},
            validation=self.validation,
        )
        return Summary(figures, list(self.notes))


def _measures(data: Dataset) -> list[str]:
    return [name for name in ("item", "quantity", "amount") if name in data.events and data.events[name].count()]


def _customers(data: Dataset) -> Customers:
    """A bounded sample of the buyers."""

    def sampled() -> Customers:
        return Customers(Days.of(data.only(activity(data, "frequency") > 0).at_most(MOST_USERS, MOST_EVENTS)))

    return data.once(Customers, sampled)


def _require_history(customers: Customers, horizon: int | None) -> None:
    history = customers.days.length
    if history < SHORTEST_HISTORY:
        raise NotPossible(
            f"Too little history: the orders cover {counted(history, 'day')}, and a forecast needs "
            f"{SHORTEST_HISTORY}. Try again later."
        )
    if horizon and horizon > 2 * history:
        raise NotPossible(
            f"Too little history: {counted(history, 'day')} of orders say little about the next {horizon}. "
            f"Use a --horizon of {2 * history} or less."
        )
    require_repeaters(customers)


def _default_horizon(customers: Customers) -> int:
    """A round number of days that few gaps outlast, but short enough to leave history to learn from."""
    gaps = customers.gaps[customers.gaps > 0]
    long_gap = np.quantile(gaps, GAPS_COVERED) if len(gaps) else HORIZONS[0]
    allowed = [days for days in HORIZONS if days <= customers.days.length / 4] or [HORIZONS[0]]
    return min(allowed, key=lambda days: abs(np.log(days / long_gap)))


def _proven(validation: list[Comparison]) -> list[str]:
    """Where the blend clearly won and, if it did anywhere, also where it was merely ahead.

    A few large customers decide the error in spend, so a gain there is seldom clear by itself.
    """
    clear = any(each["beats_baseline"] for each in validation)
    return [each["target"] for each in validation if each["beats_baseline"] or (clear and each["difference"] < 0)]


def _steps(values: Array) -> Array:
    """Whole numbers add up alike however the users were cut into ranges."""
    return np.asarray(np.rint(values * STEPS))
