"""What each customer had done by some day, and what they did next.

Time is in whole days back from the as-of moment, so age 0 is the last 24 hours. A day on which a customer
ordered is one purchase, however many orders it held.
"""

from dataclasses import dataclass, fields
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
    #: Less refunds.
    spend: Array

    @classmethod
    def of(cls, data: Dataset) -> "Days":
        events = data.events
        elapsed = (pl.lit(data.as_of, pl.Datetime("us")) - pl.col("occurred_at")).dt.total_microseconds()
        age = events.select((elapsed - 1) // int(MICROSECONDS_A_DAY)).to_series().to_numpy()
        user, bought = events["user"].to_numpy(), events["purchase"].to_numpy()
        opens_order = np.zeros(len(user), bool)
        opens_order[bought] = np.diff(events["order"].to_numpy()[bought], prepend=-1) != 0
        amount = events["amount"].fill_null(0).to_numpy() if "amount" in events else np.zeros(len(user))
        keys = (user.astype(np.int64) << 32) - age
        # The lines of one order may be days apart, with other orders between them.
        in_order = np.argsort(keys, kind="stable") if (np.diff(keys) < 0).any() else slice(None)
        firsts = np.flatnonzero(np.diff(keys[in_order], prepend=keys.min(initial=0) - 1))
        sums = (np.add.reduceat(values[in_order], firsts, dtype=float) for values in (opens_order, bought, amount))
        return cls(user[in_order][firsts], age[in_order][firsts], *sums)

    def where(self, keep: Array | slice) -> "Days":
        return Days(*(getattr(self, column.name)[keep] for column in fields(self)))

    def rewound(self, days: int) -> "Days":
        """As things stood this many days ago."""
        past = self.where(self.age >= days)
        return Days(past.user, past.age - days, past.orders, past.lines, past.spend)

    @property
    def length(self) -> int:
        """Days of history, not counting the earliest thousandth of purchases, which may be stray dates."""
        ages = self.age[self.orders > 0]
        return int(np.quantile(ages, 0.999, method="higher")) + 1 if len(ages) else 0

    def sums(self, values: Array, users: Array) -> Array:
        return np.bincount(self.user, values, users.max(initial=-1) + 1)[users].astype(float)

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
