"""Numbers that describe each user, and the user-item matrix."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from analytics.dataset import Array, Dataset, State, id_text
from analytics.errors import AnalyticsError, suggest

if TYPE_CHECKING:
    from scipy.sparse import csr_array

ACTIVITY = ("recency", "frequency", "spend")
MIX = "categories"
MIX_CATEGORIES = 12
#: The whole category mix weighs as much as this many other features.
MIX_WEIGHT = 1.5
#: A mix is pulled towards everyone's by this many purchases, so that one item is not yet a taste.
MIX_PRIOR = 2
SKEWED = 1.0
#: No one is further out than this many standard deviations, lest they get a segment to themselves.
FURTHEST = 8.0
#: Never having ordered lies this many standard deviations beyond the longest silence, so the two do not mix.
NEVER = 5.0
MEASURED_ROWS = 250_000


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


def choose(data: Dataset, asked: list[str] | None) -> State:
    """A description of the features, from which `measure` makes the same columns for any users."""
    offered = on_offer(data)
    by_lower_case = {name.lower(): name for name in offered}
    for name in asked or ():
        if name.lower() not in by_lower_case:
            raise AnalyticsError(f"There is no numeric feature '{name}'. {suggest(name, offered)}")
    names = [by_lower_case[name.lower()] for name in asked] if asked else offered
    own = [name for name in names if name in data.numeric_columns]
    mix = {}
    if MIX in names and MIX not in own:
        bought = data.items["category"].gather(data.purchases["item"]).drop_nulls().value_counts()
        top = bought.sort("count", "category", descending=[True, False]).head(MIX_CATEGORIES)
        mix = {category: count / bought["count"].sum() for category, count in top.iter_rows()}
    activity = [name for name in names if name in ACTIVITY and name not in own]
    return {"names": names, "activity": activity, "own": own, "mix": list(mix.items())}


def column_names(features: State) -> list[str]:
    return [*features["activity"], *features["own"], *(category for category, _ in features["mix"])]


def measure(features: State, data: Dataset) -> Array:
    """A row for each user in the data's own units, NaN where there is no value."""
    nothing = np.full(data.users.height, np.nan)  # A range in which a column is all null does not have it.
    columns = [activity(data, name) for name in features["activity"]]
    columns += [data.users[name].to_numpy() if name in data.users else nothing for name in features["own"]]
    if features["mix"]:
        categories, overall = zip(*features["mix"], strict=True)
        counts = category_counts(data, list(categories))
        columns += list(((counts[:, :-1] + MIX_PRIOR * np.array(overall)) / (counts.sum(1)[:, None] + MIX_PRIOR)).T)
    return np.array(columns, np.float64).reshape(len(columns), data.users.height).T


def activity(data: Dataset, name: str) -> Array:
    """Days since the last order, the number of orders, or money spent less refunds."""
    users = data.users.height
    if name == "spend":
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


def fit_scale(features: State, values: Array, *, tame: bool) -> list[dict[str, Any]]:
    """How to bring each column to a common footing: what fills a gap, what curve tames it, centre and factor."""
    plain = len(features["activity"]) + len(features["own"])
    recency = features["activity"].index("recency") if "recency" in features["activity"] else None
    scale = [
        _fit_column(column, "none" if not tame else "root" if place == recency or place >= plain else "log")
        for place, column in enumerate(values.T)
    ]
    if recency is not None:
        longest = float(np.nanmax(values[:, recency], initial=0))
        scale[recency]["fill"] = (np.sqrt(longest) + NEVER * scale[recency]["spread"]) ** 2 if tame else longest
    mix_spread = float(np.linalg.norm([step["spread"] for step in scale[plain:]]) / np.sqrt(MIX_WEIGHT))
    for place, step in enumerate(scale):
        spread = step["spread"] if place < plain else mix_spread
        step |= {"factor": 1 / spread if spread else 0.0, "limit": FURTHEST} if tame else {"centre": 0.0}
    return scale


def _fit_column(column: Array, curve: str) -> dict[str, Any]:
    """A log is taken only of a skewed column. Gaps take the median."""
    present = column[:: 1 + len(column) // MEASURED_ROWS]
    present = present[~np.isnan(present)]
    if not len(present) or not np.ptp(present):  # Whatever differs is so rare that it takes every row to find.
        present = np.append(column[~np.isnan(column)], [0.0] if np.isnan(column).all() else [])
    step = {"fill": float(np.median(present)), "curve": curve, "unit": 1.0, "centre": 0.0, "factor": 1.0, "limit": None}
    if curve == "log" and _skew(present) <= SKEWED:
        step["curve"] = "none"
    elif curve == "log" and (present != np.floor(present)).any():
        step["unit"] = float(np.median(np.abs(present[present != 0]))) / 10
    curved = _scale_in_place(present.copy(), step)
    return step | {"centre": float(curved.mean()), "spread": float(curved.std()) if np.ptp(curved) else 0.0}


def scaled(values: Array, scale: list[dict[str, Any]]) -> Array:
    points = np.array(values, order="F")
    for column, step in zip(points.T, scale, strict=True):
        _scale_in_place(column, step)
    return points


def _scale_in_place(column: Array, step: dict[str, Any]) -> Array:
    column[np.isnan(column)] = step["fill"]
    if step["curve"] == "root":
        np.sqrt(column, out=column)
    elif step["curve"] == "log":
        size = np.abs(column) / step["unit"]
        np.copysign(np.log1p(size, out=size), column, out=column)
    column -= step["centre"]
    column *= step["factor"]
    return np.clip(column, -step["limit"], step["limit"], out=column) if step["limit"] else column


def _skew(column: Array) -> float:
    deviations = column - column.mean()
    squares = deviations * deviations
    return float((squares * deviations).mean() / squares.mean() ** 1.5) if squares.any() else 0.0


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
