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
#: Amounts past the first of these count as the second in models.
Cap = tuple[float, float] | None


@dataclass(frozen=True)
class Spread:
    """How some events are spread over days and amounts. Those of several ranges add up."""

    #: Users' events.
    events: int
    #: `day`, the number of `moments` at which a user or a `guest` did something, and the `latest` of them.
    days: pl.DataFrame
    #: `band`, its `rows` of users or of a `guest`, and the `largest` of them.
    amounts: pl.DataFrame

    @classmethod
    def of(cls, data: Dataset, as_of: datetime | None, present: datetime) -> Self:
        absent = {"occurred_at": pl.lit(None, pl.Datetime("us")), "amount": pl.lit(None, pl.Float64)}
        # Each order of a guest counts as somebody else's.
        owned = [
            data.events.lazy().with_columns(guest=False),
            data.guests.lazy().with_columns(user="order", guest=True),
        ]
        events = pl.concat(owned, how="diagonal").with_columns(
            **{name: null for name, null in absent.items() if name not in data.events}
        )
        moment, size, guest = pl.col("occurred_at"), pl.col("amount").abs(), pl.col("guest")
        if data.dated:
            events = events.filter(moment < as_of if as_of else moment <= present)
        another = moment.ne_missing(moment.shift()) | (pl.col("user").diff() != 0) | (guest != guest.shift())
        moments = events.filter(moment.is_not_null(), another)
        days = moments.group_by(guest, day=moment.dt.epoch("d")).agg(moments=pl.len(), latest=moment.max())
        bands = events.filter(size > 0).group_by(guest, band=(size.log() / AMOUNT_BAND).floor())
        count, by_day, amounts = pl.collect_all(
            [events.select((~guest).sum()), days, bands.agg(rows=pl.len(), largest=size.max())]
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
    amounts: Cap
    guest_amounts: Cap

    @classmethod
    def settle(cls, spreads: Sequence[Spread], as_of: datetime | None, present: datetime) -> Self:
        """By default the as-of moment is just after the users' latest event that is neither stray nor in the future.

        So what is said of users does not depend on guests, unless those show that a date is no stray after all.
        """
        days, bands = pl.concat(each.days for each in spreads), pl.concat(each.amounts for each in spreads)
        caps = _cap(bands.remove("guest")), _cap(bands)
        if days.is_empty():
            return cls(as_of or present, as_of or present, None, *caps)
        firsts, lasts = zip(*(_usual(some) for some in (days, days.remove("guest")) if some.height), strict=True)
        first, last = min(firsts), max(lasts)
        usual = days.filter(pl.col("day") <= last)
        end, usual_end = _just_after(days), _just_after(usual if usual["guest"].all() else usual.remove("guest"))
        return cls(as_of or end, as_of or usual_end, (EPOCH + timedelta(first), EPOCH + timedelta(last)), *caps)

    def applied_to(self, reading: Reading) -> Reading:
        data, left_out = reading.data, reading.left_out
        if data.dated:
            data = replace(data.before(self.end), as_of=self.as_of)
            was, are = (each.events.height + each.guests.height for each in (reading.data, data))
            left_out = left_out + Counter({("event", f"from {self.end} on"): was - are})
        events, odd = self._without_strays(data.events, self.amounts)
        guests, odd_guests = self._without_strays(data.guests, self.guest_amounts)
        strays = [*_named(odd, data, reading.order_ids), *_named(odd_guests, data, reading.guest_order_ids)]
        if strays:
            data = replace(data, events=events, guests=guests, recorded=data)
        return replace(reading, data=data, left_out=left_out, strays=strays, order_ids=None, guest_order_ids=None)

    def _without_strays(self, events: pl.DataFrame, cap: Cap) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The events as models see them, and the stray rows."""
        nowhere, dated = pl.lit(False), "occurred_at" in events
        misdated = ~pl.col("occurred_at").dt.date().is_between(*self.days) if self.days and dated else nowhere
        oversized = (pl.col("amount").abs() > cap[0]).fill_null(False) if cap else nowhere
        odd = events.with_columns(misdated=misdated).filter(pl.col("misdated") | oversized)
        if odd.height:
            events = events.filter(~misdated)
            if cap:
                capped = pl.col("amount").sign() * cap[1]
                events = events.with_columns(amount=pl.when(oversized).then(capped).otherwise("amount"))
        return events, odd


def until(reading: Reading, as_of: datetime | None, present: datetime) -> Reading:
    """For a reading of all users."""
    return Bounds.settle([Spread.of(reading.data, as_of, present)], as_of, present).applied_to(reading)


def _usual(days: pl.DataFrame) -> tuple[int, int]:
    days = days.group_by("day").agg(pl.sum("moments")).sort("day")
    return usual_days(days["day"].to_numpy(), days["moments"].to_numpy().astype(int))


def _cap(bands: pl.DataFrame) -> Cap:
    bands = bands.group_by("band").agg(pl.sum("rows"), pl.max("largest")).sort("band")
    return usual_amounts(bands["largest"].to_numpy(), bands["rows"].to_numpy().astype(int))


def _just_after(days: pl.DataFrame) -> datetime:
    latest: datetime = days.select(pl.max("latest")).item()
    return latest.replace(microsecond=0) + timedelta(seconds=1)


def _named(odd: pl.DataFrame, data: Dataset, order_ids: pl.Series | None) -> list[Stray]:
    """One line stands for a misdated order."""
    lines = odd.filter(~pl.col("misdated") | pl.col("order").is_first_distinct())
    return [
        Stray(
            misdated=line["misdated"],
            user_id=data.users["id"][line["user"]] if "user" in line else None,
            order_id=None if order_ids is None else order_ids[line["order"]],
            occurred_at=line.get("occurred_at"),
            amount=line.get("amount"),
        )
        for line in lines.iter_rows(named=True)
    ]
