"""The forecast analysis: each customer's chance of not ordering, and their orders and spend ahead."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from analytics.analyses.forecast import blend, outlook
from analytics.analyses.forecast.customers import Customers, Days
from analytics.analyses.forecast.habits import reasons
from analytics.analyses.forecast.outlook import Outlook
from analytics.config.settings import Forecast
from analytics.dataset import Array, Dataset, Frames, Scored, State, Summary
from analytics.errors import NotPossible
from analytics.modelling.cores import blocks, one_thread, parallel_map
from analytics.modelling.features import activity
from analytics.modelling.judging import compare_chances
from analytics.modelling.verdicts import FEWEST_JUDGED, Comparison, auc, comparison
from analytics.wording import counted, listed

BASELINE, BLEND = "BG/NBD", "blend"
MOST_USERS, MOST_EVENTS = 40_000, 3_000_000
SCORED_USERS = 50_000
HORIZONS = (7, 14, 30, 60, 90, 180, 365)
#: The default horizon is near the length that this share of the gaps between purchases stay within.
GAPS_COVERED = 0.9
SHORTEST_HISTORY = 14
#: Figures are written in steps of one in so many, and a chance never as 0 or 1.
STEPS = 10_000


@dataclass(frozen=True)
class Trial:
    """The customers as they stood one horizon ago, and what they then did."""

    customers: Customers
    happened: Outlook
    horizon: int

    @classmethod
    def of(cls, days: Days, horizon: int) -> "Trial":
        customers = Customers(days.rewound(horizon))
        if len(customers) < FEWEST_JUDGED:
            raise NotPossible(
                f"Too little history to test a forecast: {counted(len(customers), 'customer')} had ordered "
                f"{counted(horizon, 'day')} ago, and {FEWEST_JUDGED} are needed. Try a shorter horizon."
            )
        return cls(customers, days.outcome(customers.users, horizon, horizon), horizon)


def fit(data: Dataset, settings: Forecast) -> State:
    customers = _customers(data)
    return fit_customers(customers, settings.horizon) | {"measures": _measures(data)}


def _measures(data: Dataset) -> list[str]:
    """The optional columns that have values."""
    return [name for name in ("item", "quantity", "amount") if name in data.events and data.events[name].count()]


def _customers(data: Dataset) -> Customers:
    """A bounded sample of the buyers."""
    if data.purchases.is_empty():
        raise NotPossible("There are no orders to forecast from. Check the [events] query.")
    if not data.dated:
        raise NotPossible("A forecast needs to know when orders were placed. Select occurred_at in [events].")
    buyers = activity(data, "frequency") > 0
    return Customers(Days.of(data.only(buyers).at_most(MOST_USERS, MOST_EVENTS)))


def fit_customers(customers: Customers, horizon: int | None) -> State:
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
    with one_thread():
        classic = outlook.fit(customers)
        horizon = horizon or _default_horizon(customers)
        state: State = {"model": BASELINE, "classic": classic, "horizon": horizon, "validation": []}
        try:
            state["validation"] = _validation(customers.days, horizon)
            chosen = _proven(state["validation"])
            if not chosen:
                return state | {"notes": ["Used BG/NBD alone: the blend did not clearly beat it on held-back days."]}
            learned = blend.fit(classic, customers, horizon)
        except NotPossible:
            return state | {"notes": ["Used BG/NBD alone: there is too little history to learn and test a blend."]}
    others = [target for target in learned["corrections"] if target not in chosen]
    learned["corrections"] = {target: each for target, each in learned["corrections"].items() if target in chosen}
    notes = [f"Used BG/NBD alone for {listed(others)}, where the blend did not beat it."] if others else []
    return state | {"model": BLEND, "blend": learned, "notes": notes}


def _default_horizon(customers: Customers) -> int:
    """A round number of days that few gaps outlast, but short enough to leave history to learn from."""
    gaps = customers.gaps[customers.gaps > 0]
    long_gap = np.quantile(gaps, GAPS_COVERED) if len(gaps) else HORIZONS[0]
    allowed = [days for days in HORIZONS if days <= customers.days.length / 4] or [HORIZONS[0]]
    return min(allowed, key=lambda days: abs(np.log(days / long_gap)))


def _validation(days: Days, horizon: int) -> list[Comparison]:
    trial = Trial.of(days, horizon)
    classic = outlook.fit(trial.customers)
    learned = blend.fit(classic, trial.customers, horizon)
    return judge({"model": BLEND, "classic": classic, "blend": learned, "horizon": horizon}, trial)


def _proven(validation: list[Comparison]) -> list[str]:
    """Where the blend clearly won and, if it did anywhere, also where it was merely ahead.

    A few large customers decide the error in spend, so a gain there is seldom clear by itself.
    """
    clear = any(each["beats_baseline"] for each in validation)
    return [each["target"] for each in validation if each["beats_baseline"] or (clear and each["difference"] < 0)]


def predict(state: State, customers: Customers) -> Outlook:
    classic = outlook.predict(state["classic"], customers, state["horizon"])
    return blend.predict(state["blend"], customers, classic, state["horizon"]) if "blend" in state else classic


def judge(state: State, trial: Trial) -> list[Comparison]:
    """Churn, orders and spend, beside BG/NBD and beside rules that need no model."""
    customers, horizon, model = trial.customers, trial.horizon, state["model"]
    outlooks = {BASELINE: outlook.predict(state["classic"], customers, horizon), model: predict(state, customers)}
    ahead = counted(horizon, "day")
    split = f"Fitted on what was known {ahead} before the end, judged on those days"
    chances = {name: each["churn"] for name, each in outlooks.items()}
    left = trial.happened["churn"]
    churn = compare_chances(f"no order within {ahead}", split, left, customers.users, chances, model, BASELINE)
    by_silence = auc(left, customers.silence)
    churn["models"]["days since last order"] = {"AUC": by_silence and round(by_silence, 5), "Brier": None}
    comparisons = [churn | {"target": "churn"}]
    for target in ("orders", "spend"):
        if target not in outlooks[model]:
            continue
        real, past = trial.happened[target], getattr(customers.days, target)
        expected = {name: each[target] for name, each in outlooks.items()} | {
            "past rate": customers.at_past_pace(getattr(customers, target), horizon),
            f"last {ahead}": np.maximum(customers.total(past * (customers.days.age < horizon)), 0),
        }
        errors = {name: np.abs(given - real) for name, given in expected.items()}
        figures = {
            name: {
                "MAE": errors[name].mean(),
                "predicted / real total": given.sum() / real.sum() if real.any() else None,
            }
            for name, given in expected.items()
        }
        totals = {"predicted_total": round(float(expected[model].sum()), 2), "real_total": round(float(real.sum()), 2)}
        task = f"{target} within {ahead}"
        comparisons.append(comparison(task, split, figures, "MAE", errors, model, BASELINE, target=target, **totals))
    return comparisons


def is_compatible(state: State, data: Dataset, settings: Forecast) -> bool:
    return data.dated and state["measures"] == _measures(data)


def score(state: State, data: Dataset, settings: Forecast) -> Scored:
    days = Days.of(data)

    def for_block(users: slice) -> pl.DataFrame:
        customers = Customers(days.where(slice(*np.searchsorted(days.user, [users.start, users.stop]))))
        ahead = predict(state, customers)
        spend = ahead.get("spend", np.zeros(len(customers)))
        usual = customers.at_past_pace(customers.spend, state["horizon"]) * (customers.repeats > 0)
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
    churn, orders, spend, at_risk = (found[name].to_numpy() / STEPS for name in ("churn", "orders", "spend", "at_risk"))
    priced, unknown = "amount" in state["measures"], pl.repeat(None, pl.len(), dtype=pl.Float64)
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


def _steps(values: Array) -> Array:
    """Whole numbers add up alike however the users were cut into ranges."""
    return np.asarray(np.rint(values * STEPS))


def summarise(state: State, tallies: Frames) -> Summary:
    totals = tallies["totals"]

    def total(name: str) -> float:
        return round(float(totals[name].sum()) / STEPS, 2)

    parameters = state["classic"]["purchases"] | (state["classic"]["spend"] or {})
    figures = {
        "model": state["model"],
        "users": int(totals["len"].sum()),
        "horizon": state["horizon"],
        "expected_churners": total("churn"),
        "expected_orders": total("orders"),
        "expected_spend": total("spend") if "amount" in state["measures"] else None,
        "spend_at_risk": total("at_risk") if "amount" in state["measures"] else None,
        "churn_histogram": np.bincount(totals["tenth"], totals["len"], 10).astype(int).tolist(),
        "parameters": {name: float(f"{value:.6g}") for name, value in parameters.items()},
        "validation": state["validation"],
    }
    return Summary(figures, list(state["notes"]))


def backtest(data: Dataset, settings: Forecast) -> list[Comparison]:
    customers = _customers(data)
    trial = Trial.of(customers.days, settings.horizon or _default_horizon(customers))
    return judge(fit_customers(trial.customers, trial.horizon), trial)
