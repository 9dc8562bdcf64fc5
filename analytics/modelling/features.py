"""Numbers that describe each user, and the user-item matrix."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from analytics.dataset import Array, Dataset
from analytics.errors import AnalyticsError, Unsettled, suggest
from analytics.ids import id_text

if TYPE_CHECKING:
    from scipy.sparse import csr_array

ACTIVITY = ("recency", "frequency", "spend")
MIX = "categories"
MIX_CATEGORIES = 12
#: A mix is pulled towards everyone's by this many purchases, so that one item is not yet a taste.
MIX_PRIOR = 2


def on_offer(data: Dataset) -> list[str]:
    """The names that --features takes. A column of the users' own wins over ours of the same name."""
    names = []
    if data.purchases.height:
        names = [
            *(["recency"] if data.dated else []),
            "frequency",
            *(["spend"] if "amount" in data.events else []),
        ]
        names += [MIX] if "category" in data.items and data.items["category"].drop_nulls().n_unique() > 1 else []
    return list(dict.fromkeys([*names, *data.numeric_columns]))


@dataclass(frozen=True)
class Features:
    """The chosen `names`, sorted into kinds, so that `measure` makes the same columns for any users."""

    names: list[str]
    activity: list[str]
    #: Columns of [users].
    own: list[str]
    #: The commonest categories, each with its share of everyone's purchases.
    mix: list[tuple[str, float]]

    @classmethod
    def choose(cls, data: Dataset, asked: list[str] | None) -> Self:
        offered = on_offer(data)
        by_lower_case = {name.lower(): name for name in offered}
        for name in asked or ():
            if name.lower() not in by_lower_case:
                raise AnalyticsError(f"There is no numeric feature '{name}'. {suggest(name, offered)}")
        names = [by_lower_case[name.lower()] for name in asked] if asked else offered
        own = [name for name in names if name in data.numeric_columns]
        mix = []
        if MIX in names and MIX not in own:
            bought = data.items["category"].gather(data.purchases["item"]).drop_nulls().value_counts()
            top = bought.sort("count", "category", descending=[True, False]).head(MIX_CATEGORIES)
            mix = [(category, count / bought["count"].sum()) for category, count in top.iter_rows()]
        return cls(names, [name for name in names if name in ACTIVITY and name not in own], own, mix)

    @property
    def categories(self) -> list[str]:
        return [category for category, _ in self.mix]

    @property
    def columns(self) -> list[str]:
        return [*self.activity, *self.own, *self.categories]

    def measure(self, data: Dataset) -> Array:
        """A row for each user in the data's own units, NaN where there is no value."""
        nothing = np.full(data.users.height, np.nan)  # A range in which a column is all null does not have it.
        columns = [activity(data, name) for name in self.activity]
        columns += [data.users[name].to_numpy() if name in data.users else nothing for name in self.own]
        if self.mix:
            counts, overall = category_counts(data, self.categories), np.array([share for _, share in self.mix])
            columns += list(((counts[:, :-1] + MIX_PRIOR * overall) / (counts.sum(1)[:, None] + MIX_PRIOR)).T)
        return np.array(columns, np.float64).reshape(len(columns), data.users.height).T


def activity(data: Dataset, name: str) -> Array:
    """Days since the last order, the number of orders, or money spent less refunds."""
    users = data.users.height
    if name == "spend":
        if data.amounts_in_doubt:
            raise Unsettled(data.amounts_in_doubt)
        amounts = data.events["amount"].fill_null(0).to_numpy()
        return np.bincount(data.events["user"].to_numpy(), amounts, users).round(6)
    buyers = data.orders["user"].to_numpy()
    if name == "frequency":
        return np.bincount(buyers, minlength=users)
    days = np.full(users, np.nan)
    days[buyers] = data.orders["age"].to_numpy()  # Each user's last order is the last one assigned.
    return days


def category_counts(data: Dataset, categories: list[str]) -> Array:
    """Purchases by user and category. A last column holds those of any other category."""
    width = len(categories) + 1
    places = data.items["category"].replace_strict(
        categories, range(width - 1), default=width - 1, return_dtype=pl.Int64
    )
    known = pl.select(pl.when(data.items["category"].is_not_null()).then(places)).to_series()
    cells = (data.purchases["user"].cast(pl.Int64) * width + known.gather(data.purchases["item"])).drop_nulls()
    return np.bincount(cells.to_numpy(), minlength=data.users.height * width).reshape(-1, width)


def item_matrix(data: Dataset, columns: pl.Series, width: int, *, quantities: bool) -> "csr_array":
    """Users by items: the orders that held each item, or else the quantity bought.

    `columns` gives each of `data.items` its column, or null.
    """
    from scipy.sparse import csr_array

    lines = data.purchases.with_columns(column=columns.gather(data.purchases["item"])).drop_nulls("column")
    if not quantities:
        lines = lines.select("user", "order", "column")
        if (lines["order"].diff() == 0).any():
            lines = lines.filter((pl.col("order").cast(pl.Int64) * width + pl.col("column")).is_first_distinct())
    values = lines["quantity"].fill_null(1).to_numpy() if "quantity" in lines else np.ones(lines.height)
    return csr_array((values, (lines["user"].to_numpy(), lines["column"].to_numpy())), (data.users.height, width))


def item_names(items: pl.DataFrame) -> pl.Series:
    return (items["name"].fill_null(id_text(items["id"])) if "name" in items else id_text(items["id"])).alias("name")
