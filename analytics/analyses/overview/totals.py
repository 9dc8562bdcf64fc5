"""The totals behind the report: growth, cohorts, who brings the revenue, and what sells."""

from typing import Any

import numpy as np
import polars as pl

from analytics.config.settings import Overview
from analytics.dataset import Dataset, Frames, Scored, State, Summary
from analytics.modelling import features
from analytics.modelling.countries import country_codes

#: The first of these that cuts the history into few enough periods, with its length in days.
PERIODS = {"day": 1, "week": 7, "month": 30.4, "quarter": 91.3, "year": 365.25}
INTERVALS = {"day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}
MOST_PERIODS = 40
#: Spenders are tallied in bands this wide, on a log scale.
SPEND_BAND = 0.01
TOP = 8


def fit(data: Dataset, settings: Overview) -> State:
    signups = data.users["signed_up_at"] if "signed_up_at" in data.users else pl.Series(dtype=pl.Datetime)
    moments = (data.events["occurred_at"] if data.dated else signups).drop_nulls()
    state: State = {"noun": data.order_noun, "money": "amount" in data.events, "dated": data.dated, "period": None}
    if len(moments):
        days = moments.dt.epoch("d")
        span = float(np.ptp(days.to_numpy()))
        state["period"] = next((name for name, length in PERIODS.items() if span / length < MOST_PERIODS), "year")
    return state


def score(state: State, data: Dataset, settings: Overview) -> Scored:
    orders = features.activity(data, "frequency")
    spend = features.activity(data, "spend") if state["money"] else np.zeros(len(orders))
    totals = {
        "users": len(orders),
        "buyers": int((orders > 0).sum()),
        "repeat_buyers": int((orders > 1).sum()),
        "orders": int(orders.sum()),
        "events": data.events.height,
        "revenue": float(spend.sum()),
    }
    # Without money, it is activity that a few users account for.
    weight = pl.DataFrame({"amount": spend if state["money"] else orders.astype(float)}).filter(orders > 0)
    band = (pl.col("amount").clip(1e-9).log() / SPEND_BAND).floor().alias("band")
    tallies = {
        "totals": pl.DataFrame(totals),
        "bands": weight.group_by(band).agg(pl.col("amount").sum(), users=pl.len()),
        "sold": _sold(data, state["money"]),
    }
    if "country" in data.users:
        tallies["countries"] = country_codes(data.users["country"]).drop_nulls().value_counts(name="users")
    return Scored(tallies=tallies | (_over_time(state, data) if state["period"] else {}))


def _sold(data: Dataset, money: bool) -> pl.DataFrame:
    sold = data.events.drop_nulls("item").group_by("item").agg(value=pl.col("amount" if money else "purchase").sum())
    category = (
        data.items["category"] if "category" in data.items else pl.Series([None] * data.items.height, dtype=pl.String)
    )
    return sold.select(
        "value", name=features.item_names(data.items).gather(sold["item"]), category=category.gather(sold["item"])
    )


def _over_time(state: State, data: Dataset) -> Frames:
    interval = INTERVALS[state["period"]]
    if not state["dated"]:
        joined = data.users.select(period=pl.col("signed_up_at").dt.date().dt.truncate(interval)).drop_nulls()
        return {"growth": joined.group_by("period").agg(new=pl.len())}
    events = data.events.with_columns(period=pl.col("occurred_at").dt.date().dt.truncate(interval))
    active = events.filter("purchase").select("user", "period").unique()
    active = active.with_columns(cohort=pl.col("period").min().over("user"))
    return {
        "cohorts": active.group_by("cohort", "period").agg(users=pl.len()),
        "revenue": events.group_by("period").agg(revenue=pl.col("amount").sum() if state["money"] else pl.lit(0.0)),
        "span": events.select(first=pl.col("occurred_at").min(), last=pl.col("occurred_at").max()),
    }


def _added(tally: pl.DataFrame, *keys: str) -> pl.DataFrame:
    return tally.drop_nulls(keys).group_by(keys).sum().sort(keys)


def summarise(state: State, tallies: Frames) -> Summary:
    figures: dict[str, Any] = tallies["totals"].sum().row(0, named=True) | state
    figures["revenue"] = round(figures["revenue"], 2) if state["money"] else None
    figures["concentration"] = _concentration(_added(tallies["bands"], "band").reverse())
    for key, plural in (("name", "top_items"), ("category", "top_categories")):
        sold = _added(tallies["sold"].select("value", name=key), "name").with_columns(pl.col("value").round(2))
        best = sold.sort("value", descending=True, maintain_order=True).head(TOP)
        figures[plural] = best.with_columns(share=(pl.col("value") / (sold["value"].sum() or 1)).round(4)).to_dicts()
    if "countries" in tallies:
        countries = _added(tallies["countries"], "country").sort("users", descending=True, maintain_order=True)
        figures["countries"] = countries.rename({"country": "country_code"}).to_dicts()
    if state["period"]:
        figures |= _timeline(state, tallies)
    return Summary(figures)


def _concentration(bands: pl.DataFrame) -> dict[str, float] | None:
    """The share of the total that the top tenth or so brings."""
    if bands.height < 2 or bands["amount"].sum() <= 0:
        return None
    users, amount = ((bands[name].cum_sum() / bands[name].sum()).to_numpy() for name in ("users", "amount"))
    edge = np.abs(users - 0.1).argmin()
    return {"users": round(float(users[edge]), 4), "share": round(min(float(amount[edge]), 1), 4)}


def _timeline(state: State, tallies: Frames) -> dict[str, Any]:
    more: dict[str, Any] = {}
    if state["dated"]:
        cohorts = _added(tallies["cohorts"], "cohort", "period")
        new = pl.col("users").filter(pl.col("cohort") == pl.col("period")).sum()
        growth = cohorts.group_by("period").agg(new=new, active=pl.col("users").sum())
        growth = _added(tallies["revenue"], "period").join(growth, on="period", how="left")
        growth = growth.with_columns(pl.col("revenue").round(2))
        first, last = tallies["span"].select(pl.col("first").min(), pl.col("last").max()).row(0)
        more = {"first_event": first.date().isoformat(), "last_event": last.date().isoformat()}
        more["cohorts"] = cohorts.with_columns(pl.col(pl.Date).cast(pl.String)).rows()
    else:
        growth = _added(tallies["growth"], "period")
    every = growth.select(pl.date_range(pl.col("period").min(), pl.col("period").max(), INTERVALS[state["period"]]))
    growth = every.join(growth, on="period", how="left", maintain_order="left").fill_null(0)
    return more | {"growth": growth.with_columns(pl.col("period").cast(pl.String)).tail(MOST_PERIODS + 2).to_dicts()}
