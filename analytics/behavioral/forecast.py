"""The forecast analysis: each customer's chance of not ordering, and their orders and spend ahead."""

import numpy as np
import polars as pl

from analytics.backtest import Comparison
from analytics.behavioral import outlook
from analytics.behavioral.customers import Customers, Days
from analytics.behavioral.judging import compare_chances
from analytics.compute import one_thread
from analytics.dataset import Dataset, Frames, Scored, State, Summary
from analytics.errors import NotPossible
from analytics.settings import Forecast
from analytics.wording import counted

MOST_USERS, MOST_EVENTS = 50_000, 3_000_000
HORIZONS = (7, 14, 30, 60, 90, 180, 365)
#: The default horizon is about as long as this share of the gaps between purchases, or longer.
GAPS_COVERED = 0.9
SHORTEST_HISTORY = 14
#: Chances, orders and money are written in steps of one in so many.
STEPS = {"churn": 10_000, "orders": 10_000, "spend": 10_000}


def fit(data: Dataset, settings: Forecast) -> State:
    days = _days(data)
    customers = Customers(days)
    with one_thread():
        classic = outlook.fit(customers)
    horizon = settings.horizon or _default_horizon(customers)
    return {
        "model": "BG/NBD",
        "classic": classic,
        "horizon": horizon,
        "amounts": "amount" in data.events,
        "validation": [],
        "notes": [],
    }


def _days(data: Dataset) -> Days:
    if data.purchases.is_empty():
        raise NotPossible("There are no orders to forecast from. Check the [events] query.")
    if not data.dated:
        raise NotPossible("A forecast needs to know when orders were placed. Select occurred_at in [events].")
    buyers = np.bincount(data.orders["user"].to_numpy(), minlength=data.users.height) > 0
    return Days.of(data.only(buyers).at_most(MOST_USERS, MOST_EVENTS))


def _default_horizon(customers: Customers) -> int:
    """A round number of days that few gaps outlast, but short enough to leave history to test on."""
    long_gap = np.quantile(customers.gaps[customers.gaps > 0], GAPS_COVERED)
    allowed = [days for days in HORIZONS if days <= customers.days.length / 4] or [HORIZONS[0]]
    return min(allowed, key=lambda days: abs(np.log(days / long_gap)))


def suits(state: State, data: Dataset, settings: Forecast) -> bool:
    return data.dated and state["amounts"] == ("amount" in data.events)


def score(state: State, data: Dataset, settings: Forecast) -> Scored:
    customers, horizon = Customers(Days.of(data)), state["horizon"]
    ahead = outlook.predict(state["classic"], customers, horizon)
    churn = ahead["churn"].round(4).clip(0.0001, 0.9999)
    spend = ahead.get("spend", np.zeros(len(customers))).round(4)
    rows = pl.DataFrame(
        {
            "user_id": data.users["id"].gather(customers.users),
            "churn_probability": churn,
            "expected_orders": ahead["orders"].round(4),
            "expected_spend": spend if state["amounts"] else pl.repeat(None, len(spend), dtype=pl.Float64, eager=True),
            "reason": _reasons(customers),
        }
    )
    pace = customers.at_past_pace(customers.spend, horizon) * (customers.repeats > 0)
    tally = rows.select(
        "churn_probability", "expected_orders", expected_spend=spend, spend_at_risk=np.maximum(pace - spend, 0).round(4)
    )
    tally = tally.group_by(tenth=(pl.col("churn_probability") * 10).cast(pl.Int32)).agg(pl.len(), pl.all().sum())
    return Scored({"forecasts": rows}, {"totals": tally})


def _reasons(customers: Customers) -> pl.Series:
    facts = pl.DataFrame(
        {
            "repeats": customers.repeats,
            "orders": customers.orders.astype(np.int64),
            "silence": customers.silence,
            "gap": np.rint(customers.span / np.maximum(customers.repeats, 1)).astype(np.int64),
        }
    )

    def days(count: str) -> pl.Expr:
        return pl.when(pl.col(count) == 1).then(pl.lit("1 day")).otherwise(pl.format("{} days", count))

    today = pl.col("silence") == 0
    ago = pl.when(today).then(pl.lit("in the last day")).otherwise(pl.format("{} ago", days("silence")))
    since = pl.when(today).then(pl.lit("ordered in the last day")).otherwise(pl.format("silent for {}", "silence"))
    reason = (
        pl.when(pl.col("orders") == 1)
        .then(pl.format("ordered once, {}", ago))
        .when(pl.col("repeats") == 0)
        .then(pl.format("ordered on one day only, {}", ago))
        .when(pl.col("repeats") == 1)
        .then(pl.format("came back once, after {}; {}", days("gap"), since))
        .when(pl.col("gap") == 1)
        .then(
            pl.format(
                "usually orders daily; {}",
                pl.when(today).then(since).otherwise(pl.format("silent for {}", days("silence"))),
            )
        )
        .otherwise(pl.format("usually orders every {} days; {}", "gap", since))
    )
    return facts.select(reason).to_series()


def summarise(state: State, tallies: Frames) -> Summary:
    totals = tallies["totals"]

    def total(name: str) -> float:
        return round(float(totals[name].sum()), 2)

    figures = {
        "model": state["model"],
        "users": int(totals["len"].sum()),
        "horizon": state["horizon"],
        "expected_churners": total("churn_probability"),
        "expected_orders": total("expected_orders"),
        "expected_spend": total("expected_spend") if state["amounts"] else None,
        "spend_at_risk": total("spend_at_risk") if state["amounts"] else None,
        "churn_histogram": np.bincount(totals["tenth"], totals["len"], 10).astype(int).tolist(),
        "parameters": state["classic"]["purchases"] | (state["classic"]["spend"] or {}),
        "validation": state["validation"],
    }
    return Summary(figures, list(state["notes"]))


def backtest(data: Dataset, settings: Forecast) -> list[Comparison]:
    days = _days(data)
    horizon = settings.horizon or _default_horizon(Customers(days))
    past = Customers(days.rewound(horizon))
    churn = outlook.predict(outlook.fit(past), past, horizon)["churn"]
    happened = days.outcome(past.users, horizon, horizon)["churn"]
    split = f"Judged on the last {counted(horizon, 'day')}"
    return [compare_chances("churn", split, happened, past.users, {"BG/NBD": churn}, "BG/NBD", "BG/NBD")]
