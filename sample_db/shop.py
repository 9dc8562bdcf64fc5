"""Putting the synthetic shop in a database."""

from importlib.resources import files

import polars as pl

from analytics.dataset import Frames
from analytics.db import urls
from analytics.db.connect import open_database

from .generate import generate

INDEXES = {"orders": "user_id", "line_items": "order_id"}


def stamp(users: int, seed: int) -> str:
    return f"userlore's synthetic shop: {users} users, seed {seed}"


def build(url: str, users: int = 2000, seed: int = 0) -> dict[str, float]:
    """Create the shop's tables in an empty database, and give the totals of what counts as a sale."""
    frames = generate(users, seed)
    frames["ar_internal_metadata"] = pl.DataFrame({"name": ["synthetic"], "value": [stamp(users, seed)]})
    schema = (files(__package__) / "schema.sql").read_text(encoding="utf-8")
    with (
        open_database(urls.parse(url), writable=True, create=True) as db,
        db.explained("Cannot build the shop"),
    ):
        if db.url.get_backend_name() == "sqlite":
            db.execute("pragma journal_mode = wal")  # As Rails sets it.
        with db.transaction():
            for statement in filter(str.strip, schema.split(";")):
                db.execute(statement)
            for table, frame in frames.items():
                db.fill(table, frame)
            for table, column in INDEXES.items():
                db.execute(f"create index index_{table}_on_{column} on {table} ({column})")
    return totals(frames)


def totals(frames: Frames) -> dict[str, float]:
    """Complete orders of guests and of users who are not deleted, less refunds. One that only refunds is no order."""
    users = frames["users"].filter(pl.col("deleted_at").is_null())
    of_guests = pl.col("user_id").is_null()
    orders = frames["orders"].filter(of_guests | pl.col("user_id").is_in(users["id"].implode()), state="complete")
    lines = frames["line_items"].join(orders.select("user_id", order_id="id"), on="order_id")
    amount = pl.col("price") * pl.col("quantity")
    return {
        "users": users.height,
        "orders": lines.filter(pl.col("quantity") > 0)["order_id"].n_unique(),
        "events": lines.height,
        "items": frames["products"].height,
        "revenue": round(lines.select(amount.sum()).item(), 2),
        "guest_revenue": round(lines.select(amount.filter(of_guests).sum()).item(), 2),
    }
