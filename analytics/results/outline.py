"""The data in outline: enough to tell, the next night, whether it is still the same data."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import polars as pl

from analytics.dataset import Dataset, Zones

#: Stands for the day of events that have no dates.
NO_DAY = datetime.min.date()


@dataclass(frozen=True)
class Outline:
    #: `user_id` and, if the events were read, `first_order_at`.
    users: pl.DataFrame
    #: `day`; the `orders` and `money` of users and guests; the users' `events`, and how many of those `repeat` the
    #: one before. Two guests may well do the same thing.
    #: None if the events were not read.
    days: pl.DataFrame | None
    #: How the times were read. The days here are UTC's all the same.
    zones: Zones

    @classmethod
    def of(cls, data: Dataset, *, with_events: bool) -> Self:
        users = data.users.select(user_id="id")
        if not with_events:
            return cls(users, None, data.zones)
        events, moment = data.events, pl.col("occurred_at") if data.dated else pl.lit(None, pl.Datetime("us"))
        firsts = data.purchases.filter(pl.col("user").diff().fill_null(1) != 0).select(
            "user", at=moment.dt.truncate("1s")
        )
        first_order_at = pl.Series(dtype=pl.Datetime("us")).extend_constant(None, users.height)
        if data.dated and firsts.height:
            first_order_at.scatter(firsts["user"], firsts["at"])
        opens = pl.col("purchase") & pl.when("purchase").then("order").forward_fill().fill_null(-1).diff().ne_missing(0)
        tallied = {
            "day": moment.dt.date().fill_null(NO_DAY),
            "orders": opens,
            "money": pl.col("amount") if "amount" in events else pl.lit(0.0),
        }
        own = events.with_columns(**tallied, repeat=_repeats(events), events=True)
        guests = data.guests.with_columns(**tallied, repeat=False, events=False)
        sums = [each.group_by("day").agg(pl.col("orders", "money", "repeat", "events").sum()) for each in (own, guests)]
        return cls(users.with_columns(first_order_at=first_order_at), pl.concat(sums).group_by("day").sum(), data.zones)

    @classmethod
    def stacked(cls, parts: Sequence[Self]) -> Self:
        users = pl.concat([part.users for part in parts if part.users.height] or [parts[0].users]).sort("user_id")
        days = [part.days for part in parts if part.days is not None]
        return cls(users, pl.concat(days).group_by("day").sum() if days else None, parts[0].zones)


@dataclass(frozen=True)
class Provenance:
    """What a result was computed from."""

    outline: Outline
    #: Changes when the user edits the queries.
    queries: str
    #: As the user gave it, if they did.
    as_of: datetime | None
    #: As text, those who were left out for having been forgotten.
    forgotten: pl.Series
    read_at: datetime
    #: Events whose item [items] does not list; None if they were not counted.
    unlisted: int | None

    @property
    def unlisted_share(self) -> float | None:
        days = self.outline.days
        return None if self.unlisted is None or days is None else self.unlisted / max(int(days["events"].sum()), 1)


def _repeats(events: pl.DataFrame) -> pl.Expr:
    """Rows of a bare log are alike by nature, so only those with money are compared."""
    if "amount" not in events or ("occurred_at" not in events and events["item"].is_null().all()):
        return pl.lit(False)
    same = (pl.col(name).eq_missing(pl.col(name).shift()) for name in events.columns if name != "order")
    return pl.all_horizontal(same)
