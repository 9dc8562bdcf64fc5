"""Each buyer's orders as a sequence of baskets of categories."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from analytics.dataset import Array, Dataset
from analytics.ids import rows_of

#: Only a user's latest orders are read; the baseline gives an older one a weight under 0.00003.
WINDOW = 100


def runs(starts: Array, lengths: Array) -> Array:
    """The numbers from each start, for its length, one run after another."""
    places: Array = np.repeat(starts - offsets(lengths)[:-1], lengths) + np.arange(lengths.sum())
    return places


def offsets(lengths: Array) -> Array:
    """Where each of some consecutive runs starts, and where the last ends."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def grouped(things: Array, sizes: Array, size: int) -> list[Array]:
    """Consecutive groups of the things, whose sizes add up to about `size`."""
    return np.split(things, np.flatnonzero(np.diff(offsets(sizes)[:-1] // size)) + 1)


@dataclass(frozen=True)
class Baskets:
    """Buyers, their orders and the orders' lines, each one after another."""

    #: For each buyer: their row in the dataset's users, and their number of orders.
    users: Array
    lengths: Array
    #: For each order: days since the one before (0 if unknown), and its number of lines.
    gaps: Array
    sizes: Array
    #: For each line: its category's place among the names, and its item.
    categories: Array
    items: Array

    @classmethod
    def of(cls, data: Dataset, names: list[str], label: str = "category") -> "Baskets":
        """Lines whose `label` is not among the names are left out; their orders stay."""
        lines, orders = data.purchases, data.orders
        labels = data.items[label] if label in data.items else pl.repeat(None, data.items.height, eager=True)
        places = rows_of(labels.cast(pl.String), pl.Series(names, dtype=pl.String))
        categories = places.gather(lines["item"]).fill_null(-1).to_numpy()
        known = categories >= 0
        order_of_line = np.cumsum(np.diff(lines["order"].to_numpy(), prepend=-1) != 0) - 1
        users, lengths = np.unique(orders["user"].to_numpy(), return_counts=True)
        ages = orders["age"].to_numpy() if data.dated and orders.height else np.zeros(orders.height)
        gaps = np.maximum(-np.diff(ages, prepend=0), 0).round(6)
        gaps[offsets(lengths)[:-1]] = 0
        sizes = np.bincount(order_of_line[known], minlength=orders.height)
        whole = cls(users, lengths, gaps, sizes, categories[known], lines["item"].filter(known).to_numpy())
        return whole.of_buyers(np.arange(len(users)))

    def __len__(self) -> int:
        return len(self.users)

    @cached_property
    def first_orders(self) -> Array:
        return offsets(self.lengths)

    @cached_property
    def first_lines(self) -> Array:
        return offsets(self.sizes)

    @property
    def _line_orders(self) -> Array:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def contents(self) -> tuple[Array, Array]:
        """Orders and the categories in them, each pair once."""
        pairs = np.sort((self._line_orders << 32) + self.categories)
        pairs = pairs[np.diff(pairs, prepend=-1) != 0]
        return pairs >> 32, pairs & 0xFFFFFFFF

    def of_buyers(self, buyers: Array) -> "Baskets":
        lengths = np.minimum(self.lengths[buyers], WINDOW)
        orders = runs(self.first_orders[buyers + 1] - lengths, lengths)
        lines = runs(self.first_lines[orders], self.sizes[orders])
        return Baskets(
            self.users[buyers],
            lengths,
            self.gaps[orders],
            self.sizes[orders],
            self.categories[lines].astype(np.int32),
            self.items[lines].astype(np.int32),
        )

    def in_blocks(self, orders: int, each_at_most: int = WINDOW) -> list[Array]:
        """All buyers, in groups with about this many orders."""
        return grouped(np.arange(len(self)), np.minimum(self.lengths, each_at_most), orders)

    def rates(self, width: int) -> Array:
        """The share of orders that hold each category, kept off 0 and 1."""
        return (np.bincount(self.contents[1], minlength=width) + 0.5) / (len(self.sizes) + 1)

    def marks(self, width: int) -> Array:
        """Orders by the first `width` categories: 1 where the order held the category."""
        marks = np.zeros((len(self.sizes), width + 1), np.float32)
        marks[self._line_orders, np.minimum(self.categories, width)] = 1
        return marks[:, :width]


def names_in(data: Dataset, label: str = "category") -> list[str]:
    return data.items[label].drop_nulls().unique().sort().to_list() if label in data.items else []


def by_popularity(data: Dataset, label: str = "category") -> tuple[list[str], Array, Baskets]:
    """The catalogue's names, commonest first; the share of orders that hold each; and baskets of them."""
    names = names_in(data, label)
    baskets = Baskets.of(data, names, label)
    rates = baskets.rates(len(names))
    commonest = np.argsort(-rates, kind="stable")
    places = np.argsort(commonest).astype(np.int32)
    return (
        [names[place] for place in commonest],
        rates[commonest],
        replace(baskets, categories=places[baskets.categories]),
    )


def chance_rows(user: Array, category: Array, chance: Array) -> pl.DataFrame:
    """What every predictor gives, sorted by `user` and `category`, which is a place in its categories."""
    schema = {"user": pl.Int32, "category": pl.Int32, "chance": pl.Float64}
    return pl.DataFrame({"user": user, "category": category, "chance": chance}, schema)
