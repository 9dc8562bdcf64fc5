"""How long discovery and its proof take on a large schema."""

import numpy as np
import polars as pl

from analytics.db import urls
from analytics.db.connect import open_database
from analytics.discovery.discover import discover
from benchmarks import inputs
from benchmarks.measure import ours, timed

TABLES, LINES_AN_ORDER = 500, 4
#: Of the other tables, every tenth belongs to the orders, and has money and a state.
NEAR_THE_ORDERS = 10


def shop(database, lines):
    """One with guests, coupons, tax, payments and refunds, among tables that are none of its business."""
    random, orders = np.random.default_rng(0), lines // LINES_AN_ORDER
    users, ids = orders // 5, np.arange(1, orders + 1)
    sold = {"order_id": np.repeat(ids, LINES_AN_ORDER), "product_id": random.integers(1, 5001, lines)}
    sold |= {"quantity": random.integers(1, 4, lines), "price": random.integers(100, 5000, lines) / 100}
    goods = (sold["quantity"] * sold["price"]).reshape(-1, LINES_AN_ORDER).sum(axis=1)
    coupon = (goods * 0.1 * (random.random(orders) < 0.2)).round(2)
    tax = ((goods - coupon) * 0.2).round(2)
    placed = pl.DataFrame({"id": ids, "user_id": random.integers(users, size=orders)}).with_columns(
        pl.col("user_id").replace(0, None),
        status=random.choice(["paid", "shipped", "cancelled"], orders),
        created_at=((1_700_000_000 + np.sort(random.integers(60_000_000, size=orders))) * 10**6).astype(
            "datetime64[us]"
        ),
        coupon_amount=coupon,
        tax=tax,
        total=(goods - coupon + tax).round(2),
    )
    inputs.put(database, "users", inputs.people(users).select("id", "first_name"), key="id")
    inputs.put(
        database,
        "products",
        pl.DataFrame({"id": np.arange(1, 5001)}).with_columns(name=pl.format("Item {}", "id")),
        key="id",
    )
    inputs.put(database, "orders", placed, key="id", index="user_id")
    inputs.put(
        database, "order_items", pl.DataFrame(sold).with_row_index("id").cast({"id": pl.Int64}), "id", "order_id"
    )
    payments = placed.select("id", "created_at", order_id="id", amount="total")
    inputs.put(database, "payments", payments, key="id", index="order_id")
    inputs.put(database, "refunds", payments.gather_every(40), key="id", index="order_id")
    for number in range(TABLES - 6):
        owner = "user_id" if number % NEAR_THE_ORDERS else "order_id"
        rows = payments.head(1000).select(
            "id", "created_at", pl.col("id").alias(owner), fee="amount", state=pl.lit("done")
        )
        inputs.put(database, f"feature{number}_settings", rows, key="id")


def discovery(options):
    for kind in options.databases:
        with inputs.databases(kind) as new_database:
            database, lines = new_database(), 10 * options.users
            shop(database, lines)
            with open_database(urls.parse(database.url)) as db:
                seconds, found = timed(lambda: discover(db))
            whole = ours("init", "--db", database.url, "--dry-run")
            print(
                f"{TABLES} tables, {lines:,} lines, {kind}: {seconds:.1f} s, {found.money}; all of init {whole}",
                flush=True,
            )
