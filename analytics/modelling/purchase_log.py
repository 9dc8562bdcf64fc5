"""Purchases as plain arrays, and histories within them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from analytics.dataset import Array, Dataset
from analytics.errors import NotPossible
from analytics.ids import rows_of
from analytics.modelling.splits import Timeline

#: With more lines to a step than this, on average, the data is baskets and not clicks.
BASKET = 1.5


@dataclass(frozen=True)
class Log:
    """A line for each item of each step, by user and then in order. A step is an order, or one click."""

    user: Array
    item: Array
    step: Array
    #: Days from the as-of moment, so never positive; all 0 without times.
    day: Array
    users: int
    items: int
    #: The row of the dataset's purchases that each line stands for.
    origin: Array
    dated: bool
    #: Whether the lines within a step have an order of their own.
    ordered: bool

    @classmethod
    def of(cls, data: Dataset, catalogue: pl.Series) -> "Log":
        """`catalogue` is the item ids that the log's item numbers stand for."""
        lines = data.purchases.with_columns(item=rows_of(data.items["id"], catalogue).gather(data.purchases["item"]))
        lines = lines.with_row_index("origin").drop_nulls("item")
        moments = [name for name in ("occurred_at", "position") if name in lines]

        def changes(*columns: str) -> pl.Expr:
            return pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in columns)

        # Lines of one moment are one basket, whether or not they share an order id.
        if moments:
            starts = changes("user") | (changes("order") & changes(*moments))
        else:
            alone = changes("order") & (pl.col("order") != pl.col("order").shift(-1)).fill_null(True)
            starts = changes("order") & (changes("user", "item") | ~alone)
        lines = lines.with_columns(step=starts.cum_sum().cast(pl.Int64) - 1)
        ordered = bool(moments) and lines.select((~changes("step") & changes(*moments)).any()).item()
        lines = lines.filter((pl.col("step") * len(catalogue) + pl.col("item")).is_first_distinct())
        day = lines.select(-data.age).to_series().to_numpy() if data.dated else np.zeros(lines.height)
        user, item, step = (lines[name].to_numpy().astype(np.int32) for name in ("user", "item", "step"))
        return cls(
            user,
            item,
            step,
            day.copy(),
            data.users.height,
            len(catalogue),
            lines["origin"].to_numpy(),
            data.dated,
            ordered,
        )

    def __len__(self) -> int:
        return len(self.item)

    def where(self, keep: Array, now: float = 0.0) -> "Log":
        """Some of the lines, as seen from the day `now`."""
        lines = {name: getattr(self, name)[keep] for name in ("user", "item", "step", "origin")}
        return replace(self, day=self.day[keep] - now, **lines)

    @cached_property
    def user_starts(self) -> Array:
        return np.searchsorted(self.user, np.arange(self.users + 1))

    @cached_property
    def step_starts(self) -> Array:
        """Where each step begins, and last where the log ends."""
        return np.flatnonzero(np.diff(self.step, prepend=-1, append=-1))

    @property
    def timeline(self) -> Timeline:
        firsts, lasts = self.step_starts[:-1], self.step_starts[1:] - 1
        return Timeline(self.user[firsts], self.day[firsts], self.day[lasts], self.dated)

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.item, minlength=self.items)

    @cached_property
    def lines_by_item(self) -> Array:
        return np.asarray(np.sort(self.item.astype(np.int64) << 32 | np.arange(len(self))) & 0xFFFFFFFF)

    @cached_property
    def repeated(self) -> Array:
        """For each line, whether the user had bought that item before."""
        return ~pl.Series(self.user.astype(np.int64) * self.items + self.item).is_first_distinct().to_numpy()

    @property
    def baskets(self) -> bool:
        return len(self) > BASKET * (len(self.step_starts) - 1)

    @cached_property
    def pace(self) -> float:
        """The days in which the latest tenth of the steps fell: this shop's idea of "lately"."""
        days = self.day[self.step_starts[:-1]]
        return max(float(days.max() - np.quantile(days, 0.9)), 1e-3) if len(days) else 1.0

    @cached_property
    def popularity(self) -> Array:
        """Each item's share of what is being taken now."""
        return self.share(0.5)

    def share(self, half_life: float) -> Array:
        weights = self.freshness(half_life)
        return np.asarray(np.bincount(self.item, weights, self.items) / weights.sum())

    def remembered(self, half_life: float) -> Array:
        """Freshness that never fades altogether: where data is sparse, old lines are all that there is."""
        return 0.02 + 0.98 * self.freshness(half_life)

    def freshness(self, half_life: float) -> Array:
        """A weight for each line that halves every `half_life` paces back from the latest."""
        return np.asarray(np.exp2((self.day - self.day.max(initial=-np.inf)) / (half_life * self.pace)))


@dataclass(frozen=True)
class Queries:
    """Histories to predict from: lines `start` to `end` of the log, as seen on the day `now`."""

    log: Log
    start: Array
    end: Array
    now: float = 0.0

    @classmethod
    def everyone(cls, log: Log) -> "Queries":
        return cls(log, log.user_starts[:-1], log.user_starts[1:])

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, which: Array | slice) -> "Queries":
        return replace(self, start=self.start[which], end=self.end[which])


def require_items(data: Dataset) -> None:
    if data.purchases["item"].drop_nulls().n_unique() < 2:
        raise NotPossible("Recommendations need events with an item_id, for at least two items. Add it to [events].")


def log_of(data: Dataset) -> Log:
    require_items(data)
    return Log.of(data, data.items["id"])
