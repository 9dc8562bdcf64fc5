"""Seeded inputs for timing, and the databases to put them in."""

import tomllib
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl

from analytics.analyses.gender.name_figures import counted_names
from analytics.sample_db import demo_folder
from analytics.sample_db.shop import build
from analytics.sample_db.world import write_geo_database
from tests.conftest import TestDatabase
from tests.servers import SERVERS

COUNTS = [f"count_{number}" for number in range(10)]
SQL_TYPES = {pl.Int64: "bigint", pl.Float64: "double precision", pl.String: "varchar(80)"}


@contextmanager
def databases(kind):
    """Gives a function that makes an empty database. Servers are throwaway ones, with their usual durability."""
    if kind == "sqlite":
        numbers = count()
        yield lambda: TestDatabase(kind, str(Path(f"bench-{next(numbers)}.sqlite3").resolve()))
        for file in Path().glob("bench-*.sqlite3*"):
            file.unlink()
        return
    server = SERVERS[kind](durable=True)
    try:
        yield lambda: TestDatabase(kind, server.new_database())
    finally:
        server.remove()


def put(database, table, frame, key=None, index=None):
    columns = [
        f"{name} {SQL_TYPES.get(dtype, 'timestamp')}{' primary key' * (name == key)}"
        for name, dtype in frame.schema.items()
    ]
    with database.open() as db:
        with db.transaction():
            db.execute(f"create table {table} ({', '.join(columns)})")
            db.fill(table, frame)
        if index:
            db.execute(f"create index {table}_{index} on {table} ({index})")
        db.execute(f"analyze {'table ' * (database.dialect == 'mysql')}{table}")


def people(users):
    """Names as common as they are in life, distinct public addresses, and ten skewed counts."""
    random = np.random.default_rng(0)
    names = counted_names()
    odds = names["people"].to_numpy() ** 0.9
    addresses = 2**24 + random.choice(222 * 2**24, users, replace=False)
    rates = random.lognormal(1, 0.8, (12, len(COUNTS)))[random.integers(12, size=users)]
    return pl.DataFrame(
        {
            "id": np.arange(users),
            "first_name": names["key"]
            .gather(random.choice(names.height, users, p=odds / odds.sum()))
            .str.to_titlecase(),
            "ip": pl.select(
                pl.concat_str(
                    [pl.Series(str(shift), addresses >> shift & 255) for shift in (24, 16, 8, 0)], separator="."
                )
            ).to_series(),
            **dict(zip(COUNTS, random.poisson(rates * random.lognormal(0, 0.9, rates.shape)).T, strict=True)),
        }
    )


def tastes(users, items=5000, lines=20):
    """Each user draws from two of 100 overlapping tastes, with a long tail of popularity in each."""
    random = np.random.default_rng(0)
    user = np.repeat(np.arange(users), 1 + random.poisson(lines - 1, users))
    taste = random.integers(100, size=(users, 2))[user, (random.random(len(user)) < 0.3).astype(int)]
    shelves = np.array([random.permutation(items) for _ in range(100)])
    return pl.DataFrame(
        {"user_id": user, "item_id": shelves[taste, (items ** random.random(len(user))).astype(int) - 1]}
    )


def shop(database, users):
    totals = build(database.url, users)
    database.execute("analyze" if database.dialect != "mysql" else "analyze table users, orders, line_items")
    write_geo_database(Path("sample-geo.mmdb"))
    database.configure(**tomllib.loads(demo_folder.CONFIG) | {"database": {"url": database.url}})
    return totals


def online_retail(data):
    """The lines that the published protocols use."""
    lines = pl.read_parquet(data / "online-retail.parquet").drop_nulls("CustomerID")
    return lines.filter(pl.col("Quantity") > 0, pl.col("UnitPrice") > 0).select(
        user_id=pl.col("CustomerID").cast(pl.Int64),
        occurred_at="InvoiceDate",
        order_id="InvoiceNo",
        item_id="StockCode",
        quantity="Quantity",
        amount=pl.col("Quantity") * pl.col("UnitPrice"),
    )
