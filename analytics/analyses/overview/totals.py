"""The totals behind the report: growth, cohorts, who brings the revenue, and what sells."""

from dataclasses import dataclass
from typing import Self, cast

import numpy as np
import polars as pl

from analytics.analyses.model import Scored, ScoringModel, Summary
from analytics.analyses.overview import Concentration, Overview, OverviewFigures, Period, Seller
from analytics.dataset import Dataset, Frames
from analytics.modelling import features
from analytics.modelling.countries import country_codes
from analytics.modelling.outliers import usual_days

#: The first of these that cuts the history into few enough periods, with its length in days.
PERIODS = {"day": 1, "week": 7, "month": 30.4, "quarter": 91.3, "year": 365.25}
INTERVALS = {"day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}
MOST_PERIODS = 40
#: Spenders are tallied in bands this wide, on a log scale.
SPEND_BAND = 0.01
TOP = 8


@dataclass(frozen=True)
class OverviewModel(ScoringModel[Overview, OverviewFigures]):
    noun: str
    money: bool
    dated: bool
    period: str | None
    time_zone: str

    @classmethod
    def has_anyone(cls, data: Dataset) -> bool:
        return bool(data.users.height or data.facts.guests.height)

    @classmethod
    def fit(cls, data: Dataset, settings: Overview) -> Self:
        signups = data.users["signed_up_at"] if "signed_up_at" in data.users else pl.Series(dtype=pl.Datetime)
        moments = (_everyones(data)["occurred_at"] if data.dated else signups).drop_nulls()
        period = None
        if len(moments):
            moments = pl.select(data.local(pl.lit(moments))).to_series()
            days, counts = moments.dt.epoch("d").value_counts().sort(pl.first()).to_numpy().astype(int).T
            first, last = (days[0], days[-1]) if data.dated else usual_days(days, counts)
            period = next((name for name, length in PERIODS.items() if (last - first) / length < MOST_PERIODS), "year")
        return cls(data.order_noun, "amount" in data.events, data.dated, period, data.zones.days)

    def score(self, data: Dataset) -> Scored:
        orders = features.activity(data.facts, "frequency")
        spend = features.activity(data.facts, "spend") if self.money else np.zeros(len(orders))
        buyers = {"buyers": int((orders > 0).sum()), "repeat_buyers": int((orders > 1).sum())}
        guests = {f"guest_{name}": total for name, total in data.guest_totals._asdict().items()}
        # Without money, it is activity that a few users account for.
        weight = pl.DataFrame({"amount": spend if self.money else orders.astype(float)}).filter(orders > 0)
        band = (pl.col("amount").clip(1e-9).log() / SPEND_BAND).floor().alias("band")
        tallies = {
            "totals": pl.DataFrame(data.totals._asdict() | buyers | guests),
            "bands": weight.group_by(band).agg(pl.col("amount").sum(), users=pl.len()),
            "sold": _sold(data.facts, self.money),
        }
        if "country" in data.users:
            tallies["countries"] = country_codes(data.users["country"]).drop_nulls().value_counts(name="users")
        return Scored(tallies=tallies | (self._over_time(data, INTERVALS[self.period]) if self.period else {}))

    def _over_time(self, data: Dataset, interval: str) -> Frames:
        if not self.dated:
            day = data.local(pl.col("signed_up_at")).dt.date()
            joined = data.users.select(period=day.dt.truncate(interval)).drop_nulls()
            return {"growth": joined.group_by("period").agg(new=pl.len())}
        # Amounts count in full here, but a stray date has no place on a chart.
        events = _everyones(data)
        if data.recorded:
            events = _everyones(data.recorded).join(events, on="occurred_at", how="semi")
        events = events.with_columns(day=data.local(pl.col("occurred_at")).dt.date())
        events = events.with_columns(period=pl.col("day").dt.truncate(interval))
        active = events.filter("purchase").select("user", "period").drop_nulls().unique()
        active = active.with_columns(cohort=pl.col("period").min().over("user"))
        amount = pl.col("amount") if self.money else pl.col("order") * 0.0
        revenue = {"revenue": amount.sum(), "guest_revenue": amount.filter(pl.col("user").is_null()).sum()}
        return {
            "cohorts": active.group_by("cohort", "period").agg(users=pl.len()),
            "revenue": events.group_by("period").agg(**revenue),
            "span": events.select(first=pl.col("day").min(), last=pl.col("day").max()),
        }

    def summarise(self, tallies: Frames) -> Summary[OverviewFigures]:
        totals = tallies["totals"].sum().row(0, named=True)
        figures = OverviewFigures(
            users=totals["users"],
            buyers=totals["buyers"],
            repeat_buyers=totals["repeat_buyers"],
            orders=totals["orders"],
            events=totals["events"],
            revenue=round(totals["revenue"], 2) if self.money else None,
            guest_orders=totals["guest_orders"],
            guest_revenue=round(totals["guest_revenue"], 2) if self.money else None,
            noun=self.noun,
            money=self.money,
            dated=self.dated,
            period=self.period,
            time_zone=self.time_zone,
            concentration=_concentration(_added(tallies["bands"], "band").reverse()),
            top_items=_best_selling(tallies["sold"], "name"),
            top_categories=_best_selling(tallies["sold"], "category"),
        )
        if "countries" in tallies:
            countries = _added(tallies["countries"], "country").sort("users", descending=True, maintain_order=True)
            figures["countries"] = [{"country_code": code, "users": users} for code, users in countries.iter_rows()]
        if self.period and self.dated:
            first, last = tallies["span"].select(pl.col("first").min(), pl.col("last").max()).row(0)
            figures["first_event"], figures["last_event"] = first.isoformat(), last.isoformat()
            cohorts = _added(tallies["cohorts"], "cohort", "period")
            figures["cohorts"] = cohorts.with_columns(pl.col(pl.Date).cast(pl.String)).rows()
            figures["growth"] = _every_period(_activity(cohorts, tallies["revenue"]), self.period)
        elif self.period:
            figures["growth"] = _every_period(_added(tallies["growth"], "period"), self.period)
        return Summary(figures)


def _everyones(data: Dataset) -> pl.DataFrame:
    """A guest's `user` is null."""
    return pl.concat([data.events, data.guests], how="diagonal", rechunk=False)


def _sold(data: Dataset, money: bool) -> pl.DataFrame:
    sold = _everyones(data).drop_nulls("item").group_by("item").agg(value=pl.sum("amount" if money else "purchase"))
    category = (
        data.items["category"] if "category" in data.items else pl.Series([None] * data.items.height, dtype=pl.String)
    )
    return sold.select(
        "value", name=features.item_names(data.items).gather(sold["item"]), category=category.gather(sold["item"])
    )


def _added(tally: pl.DataFrame, *keys: str) -> pl.DataFrame:
    return tally.drop_nulls(keys).group_by(keys).sum().sort(keys)


def _best_selling(sold: pl.DataFrame, by: str) -> list[Seller]:
    sums = _added(sold.select("value", name=by), "name").with_columns(pl.col("value").round(2))
    best = sums.sort("value", descending=True, maintain_order=True).head(TOP)
    best = best.select("value", "name", share=(pl.col("value") / (sums["value"].sum() or 1)).round(4))
    return [{"value": value, "name": name, "share": share} for value, name, share in best.iter_rows()]


def _concentration(bands: pl.DataFrame) -> Concentration | None:
    """The share of the users' total that the top tenth or so brings."""
    if bands.height < 2 or bands["amount"].sum() <= 0:
        return None
    users, amount = ((bands[name].cum_sum() / bands[name].sum()).to_numpy() for name in ("users", "amount"))
    edge = np.abs(users - 0.1).argmin()
    return {"users": round(float(users[edge]), 4), "share": round(min(float(amount[edge]), 1), 4)}


def _activity(cohorts: pl.DataFrame, revenue: pl.DataFrame) -> pl.DataFrame:
    new = pl.col("users").filter(pl.col("cohort") == pl.col("period")).sum()
    users = cohorts.group_by("period").agg(new=new, active=pl.col("users").sum())
    return _added(revenue, "period").join(users, on="period", how="left").with_columns(pl.col(pl.Float64).round(2))


def _every_period(growth: pl.DataFrame, period: str) -> list[Period]:
    every = growth.select(pl.date_range(pl.col("period").min(), pl.col("period").max(), INTERVALS[period]))
    growth = every.join(growth, on="period", how="left", maintain_order="left").fill_null(0)
    return cast(list[Period], growth.with_columns(pl.col("period").cast(pl.String)).tail(MOST_PERIODS + 2).to_dicts())
