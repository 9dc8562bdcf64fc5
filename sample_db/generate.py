"""The shop's rows, from a seed.

Planted for the analyses to find: tribes with their own pace and departments, a taste for one product range,
staples bought again and again, products that go together, and customers who leave. Planted for them to
survive: blank names, private addresses, deleted users, carts, cancellations, refunds and guests.
"""

from datetime import datetime

import numpy as np
import polars as pl
from numpy.random import Generator

from analytics.dataset import MICROSECONDS_A_DAY, Array, Frames

from .world import CITIES, CITY_PREFIX, PRODUCTS, RANGES, RESERVED, WORLD

LAST_DAY = datetime(2026, 7, 1)
DAYS = 540
STAPLES = 5
TRIBES = pl.DataFrame(list(WORLD["tribes"].values()))


def generate(users: int, seed: int) -> Frames:
    """A frame for each table of schema.sql."""
    random = np.random.default_rng(seed)
    joined = np.sort(DAYS * random.random(users) ** 0.8)
    tribe = random.choice(TRIBES.height, users, p=TRIBES["share"].to_numpy())
    products = _products(random)
    buyer, day = _order_days(random, joined, tribe)
    lines = _lines(random, buyer, tribe, products)
    orders, lines = _orders(random, buyer, day, lines)
    sign_ins = np.bincount(buyer, minlength=users) + random.poisson(2, users)
    return {
        "users": _people(random, joined, sign_ins),
        "departments": PRODUCTS.select(id="department_id", name="department").unique(maintain_order=True),
        "aisles": PRODUCTS.select(pl.col("aisle_id").alias("id"), "department_id", name="aisle").unique(
            maintain_order=True
        ),
        "products": products,
        "orders": orders,
        "line_items": lines,
    }


def _moments(days: Array) -> pl.Series:
    seconds = np.floor((days - DAYS) * MICROSECONDS_A_DAY / 1e6).astype("timedelta64[s]")
    return pl.Series(np.datetime64(LAST_DAY, "us") + seconds)


def _sometimes(random: Generator, chance: float, rows: int) -> pl.Expr:
    return pl.lit(pl.Series(random.random(rows) < chance))


def _people(random: Generator, joined: Array, sign_ins: Array) -> pl.DataFrame:
    count = len(joined)
    city = random.choice(CITIES.height, count, p=CITIES["share"].to_numpy())
    names = [WORLD["countries"][code]["names"].split(", ") for code in CITIES["code"]]
    sizes = np.array([len(some) for some in names])
    pick = (np.cumsum(sizes) - sizes)[city] + random.integers(sizes[city])
    name = pl.lit(pl.Series([name for some in names for name in some]).gather(pick))

    hosts = 2 ** (32 - CITY_PREFIX)
    address = pl.Series(int(RESERVED.network_address) + city * hosts + random.integers(hosts, size=count))
    octets = [address // 256**power % 256 for power in (3, 2, 1, 0)]
    return pl.DataFrame({"id": np.arange(1, count + 1)}).with_columns(
        email=pl.format("user{}@example.com", "id"),
        encrypted_password=pl.lit("synthetic"),
        first_name=pl.when(_sometimes(random, 0.03, count))
        .then(pl.lit(""))
        .when(_sometimes(random, 0.05, count))
        .then(name.str.to_uppercase())
        .when(_sometimes(random, 0.98, count))
        .then(name),
        last_name=pl.lit("Sample"),
        sign_in_count=sign_ins,
        current_sign_in_ip=pl.when(_sometimes(random, 0.03, count))
        .then(pl.format("10.0.{}.{}", *map(pl.lit, octets[2:])))
        .when(_sometimes(random, 0.96, count))
        .then(pl.concat_str(map(pl.lit, octets), separator=".")),
        created_at=_moments(joined),
        deleted_at=pl.when(_sometimes(random, 0.01, count)).then(pl.lit(LAST_DAY)),
    )


def _products(random: Generator) -> pl.DataFrame:
    base = np.repeat(random.lognormal(1.2, 0.5, PRODUCTS.height // len(RANGES)), len(RANGES))
    return PRODUCTS.select(
        pl.int_range(1, pl.len() + 1).alias("id"),
        "aisle_id",
        "name",
        price=(pl.lit(pl.Series(base)) * (1 + 0.4 * pl.col("tier"))).round(2),
        discontinued_at=pl.when(_sometimes(random, 0.03, PRODUCTS.height)).then(pl.lit(LAST_DAY)),
    )


def _order_days(random: Generator, joined: Array, tribe: Array) -> tuple[Array, Array]:
    """Who ordered on which day, in order of time. Everyone keeps their own pace until they leave."""
    gap = TRIBES["gap"].to_numpy()[tribe] * random.lognormal(0, 0.35, len(tribe))
    active = np.flatnonzero(random.random(len(tribe)) < 0.9)
    day = joined[active] + random.exponential(2, len(active))
    buyers, days = [], []
    while len(active):
        active, day = active[day < DAYS], day[day < DAYS]
        buyers.append(active)
        days.append(day)
        stays = random.random(len(active)) > TRIBES["leaving"].to_numpy()[tribe[active]]
        active = active[stays]
        day = day[stays] + random.gamma(3, gap[active] / 3)
    by_time = np.argsort(np.concatenate(days))
    return np.concatenate(buyers)[by_time], np.concatenate(days)[by_time]


def _lines(random: Generator, buyer: Array, tribe: Array, products: pl.DataFrame) -> pl.DataFrame:
    tiers, kinds = len(RANGES), PRODUCTS.gather_every(len(RANGES))
    appeal = random.lognormal(0, 0.6, kinds.height)
    taste = random.choice(tiers, len(tribe), p=[0.5, 0.3, 0.2])

    def choose(users: Array) -> Array:
        kind = np.empty(len(users), np.int64)
        for number, favourites in enumerate(TRIBES["favourites"].to_list()):
            weights = appeal * np.where(kinds["department"].is_in(favourites), 14, 1)
            members = tribe[users] == number
            kind[members] = random.choice(kinds.height, members.sum(), p=weights / weights.sum())
        loyal = random.random(len(users)) < 0.85
        return kind * tiers + np.where(loyal, taste[users], random.integers(tiers, size=len(users)))

    staples = choose(np.repeat(np.arange(len(tribe)), STAPLES)).reshape(-1, STAPLES)
    order = np.repeat(np.arange(len(buyer)), 1 + random.poisson(TRIBES["lines"].to_numpy()[tribe[buyer]] - 1))
    habit = staples[buyer[order], random.integers(STAPLES, size=len(order))]
    product = np.where(random.random(len(order)) < 0.45, habit, choose(buyer[order]))
    # Neighbours on the shelf go together, as nappies do with wipes.
    paired = random.random(len(order)) < 0.15
    companion = np.minimum((product[paired] // tiers) ^ 1, kinds.height - 1) * tiers + product[paired] % tiers
    keys = np.unique(np.concatenate([order, order[paired]]) * PRODUCTS.height + np.concatenate([product, companion]))
    order, product = np.divmod(keys, PRODUCTS.height)
    quantity = 1 + random.poisson(0.4, len(order))
    return pl.DataFrame(
        {
            "order_id": order + 1,
            "product_id": product + 1,
            "quantity": quantity,
            "price": products["price"].gather(product),
        }
    )


def _orders(random: Generator, buyer: Array, day: Array, lines: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    count = len(buyer)
    state = pl.Series(["complete", "cart", "canceled"]).gather(random.choice(3, count, p=[0.94, 0.04, 0.02]))
    orders = pl.DataFrame({"id": np.arange(1, count + 1), "state": state, "created_at": _moments(day)}).with_columns(
        user_id=pl.when(_sometimes(random, 0.97, count)).then(pl.lit(pl.Series(buyer + 1)))
    )
    # A refund is a later order that takes back one line.
    refunded = orders.filter(_sometimes(random, 0.02, count) & pl.Series(day < DAYS - 3), state="complete")
    returns = lines.join(refunded.select(order_id="id"), on="order_id", how="semi", maintain_order="left")
    returns = returns.unique("order_id", keep="first", maintain_order=True)
    lines = pl.concat([lines, returns.with_columns(pl.col("order_id") + count, -pl.col("quantity"))])
    orders = pl.concat(
        [orders, refunded.with_columns(pl.col("id") + count, pl.col("created_at") + pl.duration(days=3))]
    )
    totals = np.bincount(lines["order_id"].to_numpy(), (lines["price"] * lines["quantity"]).to_numpy()).round(2)
    orders = orders.select(
        "id",
        "user_id",
        "state",
        total=totals[orders["id"].to_numpy()],
        created_at="created_at",
        completed_at=pl.when(pl.col("state") != "cart").then("created_at"),
    )
    return orders, lines.with_row_index("id", 1)
