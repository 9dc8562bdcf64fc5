"""Which events count: those before the as-of moment, with stray dates set aside and stray amounts capped."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import Self

import polars as pl

from analytics.dataset import Dataset
from analytics.engine.reading import Reading, Stray
from analytics.modelling.outliers import usual_amounts, usual_days

#: Amounts are tallied in bands this wide, on a log scale.
AMOUNT_BAND = 0.05
EPOCH = date(1970, 1, 1)


@dataclass(frozen=True)
class Spread:
    """How some users' events are spread over days and amounts. Those of several ranges add up."""

    events: int
    #: `day`, the number of `moments` at which a user did something, and the `latest` of them.
    days: pl.DataFrame
    #: `band`, its `rows`, and the `largest` of them.
    amounts: pl.DataFrame

    @classmethod
    def of(cls, data: Dataset, as_of: datetime | None, present: datetime) -> Self:
        absent = {"occurred_at": pl.lit(None, pl.Datetime("us")), "amount": pl.lit(None, pl.Float64)}
        events = data.events.lazy().with_columns(
            **{name: null for name, null in absent.items() if name not in data.events}
        )
        moment, size = pl.col("occurred_at"), pl.col("amount").abs()
        if data.dated:
            events = events.filter(moment < as_of if as_of else moment <= present)
        moments = events.filter(moment.is_not_null(), moment.ne_missing(moment.shift()) | (pl.col("user").diff() != 0))
        days = moments.group_by(day=moment.dt.epoch("d")).agg(moments=pl.len(), latest=moment.max())
        bands = events.filter(size > 0).group_by(band=(size.log() / AMOUNT_BAND).floor())
        count, by_day, amounts = pl.collect_all(
            [events.select(pl.len()), days, bands.agg(rows=pl.len(), largest=size.max())]
        )
        return cls(count.item(), by_day, amounts)


@dataclass(frozen=True)
class Bounds:
    """Settled once for all users, so that every range is read alike."""

    #: Events from this moment on are left out.
    end: datetime
    as_of: datetime
    #: The first and last day that is not stray.
    days: tuple[date, date] | None
    #: Amounts past the first of these count as the second in models.
    amounts: tuple[float, float] | None

    @classmethod
    def settle(cls, spreads: Sequence[Spread], as_of: datetime | None, present: datetime) -> Self:
        """By default the as-of moment is just after the latest event that is neither stray nor in the future."""
        days = (
            pl.concat(each.days for each in spreads)
            .group_by("day")
            .agg(pl.sum("moments"), pl.max("latest"))
            .sort("day")
        )
        bands = (
            pl.concat(each.amounts for each in spreads)
            .group_by("band")
            .agg(pl.sum("rows"), pl.max("largest"))
            .sort("band")
        )
        amounts = usual_amounts(bands["largest"].to_numpy(), bands["rows"].to_numpy().astype(int))
        if days.is_empty():
            return cls(as_of or present, as_of or present, None, amounts)
        first, last = usual_days(days["day"].to_numpy(), days["moments"].to_numpy().astype(int))
        end, usual_end = (_just_after(some["latest"][-1]) for some in (days, days.filter(day=last)))
        return cls(as_of or end, as_of or usual_end, (EPOCH + timedelta(first), EPOCH + timedelta(last)), amounts)

    def applied_to(self, reading: Reading) -> Reading:
        data, left_out = reading.data, reading.left_out
        if data.dated:
            data = replace(data.before(self.end), as_of=self.as_of)
            left_out = left_out + Counter(
                {("event", f"from {self.end} on"): reading.data.events.height - data.events.height}
            )
        nowhere = pl.lit(False)
        misdated = ~pl.col("occurred_at").dt.date().is_between(*self.days) if self.days and data.dated else nowhere
        oversized = (pl.col("amount").abs() > self.amounts[0]).fill_null(False) if self.amounts else nowhere
        odd = data.events.with_columns(misdated=misdated).filter(pl.col("misdated") | oversized)
        if odd.height:
            events = data.events.filter(~misdated)
            if self.amounts:
                capped = pl.col("amount").sign() * self.amounts[1]
                events = events.with_columns(amount=pl.when(oversized).then(capped).otherwise("amount"))
            data = replace(data, events=events, recorded=data)
        return replace(reading, data=data, left_out=left_out, strays=_named(odd, reading), order_ids=None)


def until(reading: Reading, as_of: datetime | None, present: datetime) -> Reading:
    """For a reading of all users."""
    return Bounds.settle([Spread.of(reading.data, as_of, present)], as_of, present).applied_to(reading)


def _just_after(latest: datetime) -> datetime:
    return latest.replace(microsecond=0) + timedelta(seconds=1)


def _named(odd: pl.DataFrame, reading: Reading) -> list[Stray]:
    """One line stands for a misdated order."""
    lines = odd.filter(~pl.col("misdated") | pl.col("order").is_first_distinct())
    return [
        Stray(
            misdated=line["misdated"],
            user_id=reading.data.users["id"][line["user"]],
            order_id=None if reading.order_ids is None else reading.order_ids[line["order"]],
            occurred_at=line.get("occurred_at"),
            amount=line.get("amount"),
        )
        for line in lines.iter_rows(named=True)
    ]
