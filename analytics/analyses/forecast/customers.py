"""What each customer had done by some day, and what they did next.

Time is in whole days back from the as-of moment, so age 0 is the last 24 hours. A day on which a customer
ordered is one purchase, however many orders it held.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import polars as pl

from analytics.dataset import MICROSECONDS_A_DAY, Array, Dataset


@dataclass(frozen=True)
class Days:
    """A row for each day on which something happened to a user; by user, then oldest first."""

    user: Array
    age: Array
    orders: Array
    lines: Array
    #: Lines with an item that the user had not bought before, and the sum of the lines' log quantities.
    novelties: Array
    bulk: Array
    #: Less refunds.
    spend: Array

    @classmethod
    def of(cls, data: Dataset) -> "Days":
        events = data.events
        absent = {"occurred_at": pl.lit(None, pl.Datetime("us")), "quantity": pl.lit(1.0), "amount": pl.lit(0.0)}
        events = events.with_columns(**{name: value for name, value in absent.items() if name not in events})
        # By the run's clocks, so that days start at the same hour in summer and winter.
        elapsed = data.local(pl.lit(data.as_of, pl.Datetime("us"))) - data.local(pl.col("occurred_at"))
        elapsed = elapsed.dt.total_microseconds().clip(1)
        bought, user = pl.col("purchase"), pl.col("user").cast(pl.Int64) * 2**32
        events = events.with_columns(
            age=(elapsed - 1) // int(MICROSECONDS_A_DAY),
            opens=bought & (pl.when(bought).then("order").forward_fill().fill_null(-1).diff().fill_null(1) != 0),
        ).with_columns(day=user - pl.col("age"))
        if not events["day"].is_sorted():  # The lines of one order may be days apart, around other orders.
            events = events.sort("day", maintain_order=True)
        values = events.select(
            "opens",
            bought,
            novelty=bought & pl.when(bought).then(user + pl.col("item").fill_null(-1)).is_first_distinct(),
            bulk=pl.when(bought).then(pl.col("quantity").log()).fill_null(0),
            spend=pl.col("amount").fill_null(0),
        )
        firsts = np.flatnonzero(events["day"].diff().fill_null(1).to_numpy())
        sums = (np.add.reduceat(column.to_numpy(), firsts, dtype=float) for column in values)
        return cls(events["user"].to_numpy()[firsts], events["age"].to_numpy()[firsts], *sums)

    def where(self, keep: Array | slice) -> "Days":
        return Days(*(getattr(self, column.name)[keep] for column in fields(self)))

    def rewound(self, days: int) -> "Days":
        """As things stood this many days ago."""
        past = self.where(self.age >= days)
        return replace(past, age=past.age - days)

    @property
    def length(self) -> int:
        """Days of history, not counting the earliest thousandth of purchases, which may be stray dates."""
        ages = self.age[self.orders > 0]
        return int(np.quantile(ages, 0.999, method="higher")) + 1 if len(ages) else 0

    def sums(self, values: Array, users: Array) -> Array:
        """For each of these users, in rising order, the sum of a value for every row."""
        if not len(users) or not len(self.user):
            return np.zeros(len(users))
        lowest = min(users[0], self.user[0])
        return np.asarray(np.bincount(self.user - lowest, values, users[-1] - lowest + 1)[users - lowest])

    def outcome(self, users: Array, days_ago: int, horizon: int) -> dict[str, Array]:
        """What these users did within `horizon` days from `days_ago`."""
        window = self.where((self.age < days_ago) & (self.age >= days_ago - horizon))
        orders = window.sums(window.orders, users)
        spend = np.maximum(window.sums(window.spend, users), 0)
        return {"churn": (orders == 0).astype(float), "orders": orders, "spend": spend}


class Customers:
    """Everyone who has ordered. Arrays have an entry for each of `users`."""

    def __init__(self, days: Days):
        self.days, self.bought = days, days.where(days.orders > 0)
        opens = np.diff(self.bought.user, prepend=-1) != 0
        self.first = np.flatnonzero(opens)
        self.users = self.bought.user[self.first]
        self.purchases = np.diff(self.first, append=len(opens))
        self.repeats = self.purchases - 1
        self.last = self.first + self.repeats
        self.tenure, self.silence = self.bought.age[self.first], self.bought.age[self.last]
        self.span = self.tenure - self.silence

    def __len__(self) -> int:
        return len(self.users)

    def total(self, values: Array) -> Array:
        """Each customer's sum of a value for every row of `days`."""
        return self.days.sums(values, self.users)

    def per_purchase(self, combine: np.ufunc, values: Array) -> Array:
        """For each customer, a value for every row of `bought`, combined."""
        return np.asarray(combine.reduceat(values, self.first))

    @cached_property
    def orders(self) -> Array:
        return self.total(self.days.orders)

    @cached_property
    def spend(self) -> Array:
        return np.maximum(self.total(self.days.spend), 0)

    @cached_property
    def gaps(self) -> Array:
        """For every row of `bought`, the days since that customer's purchase before; 0 for their first."""
        gaps = -np.diff(self.bought.age, prepend=0)
        gaps[self.first] = 0
        return gaps

    def at_past_pace(self, totals: Array, horizon: int) -> Array:
        """The share of these totals that falls in an average horizon of each customer's time with us."""
        paced: Array = totals * horizon / np.maximum(self.tenure + 1, horizon)
        return paced
