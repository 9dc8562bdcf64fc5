"""A shop in a real database, whose orders a test can change between one night and the next."""

from datetime import datetime

import polars as pl

from tests.shops import regulars

EVENTS = "select user_id, created_at as occurred_at, id as order_id, total as amount from orders"
#: Quick, and between them they have a stored model, a list table and a table of the view.
SOME = ("--only", "overview,gender,segment,similar")


class Shop:
    """300 regulars, who order throughout 2024. `all_orders` include those that have not arrived yet."""

    def __init__(self, database, *, seed=0, first_id=0, orders=None, arrived=True, **sections):
        self.database, self.execute = database, database.execute
        found = regulars(300, 360, seed) if orders is None else orders
        self.all_orders = found.sort("occurred_at").select(
            id=pl.int_range(pl.len()),
            user_id=pl.col("user_id") + first_id,
            created_at=pl.col("occurred_at").dt.truncate("1s"),
            total="amount",
        )
        ids = self.all_orders["user_id"].unique().sort()
        users = pl.DataFrame({"id": ids, "first_name": pl.Series(["Susan", "Peter"]).gather(ids % 2)})
        time = "timestamp" if database.kind == "postgresql" else "datetime"
        database.create("users", "id integer primary key, first_name varchar(20)", [])
        database.create("orders", f"id integer, user_id integer, created_at {time}, total decimal(20, 2)", [])
        with database.open() as db, db.transaction():
            db.fill("users", users)
        self.has(arrived)
        self.configure(**sections)

    def configure(self, **sections):
        self.database.configure(**{"users": "select * from users", "events": EVENTS} | sections)

    def has(self, condition=True):
        with self.database.open() as db, db.transaction():
            db.execute("delete from orders")
            db.fill("orders", self.all_orders.filter(condition))

    def order(self, user, moment, total=20, id=10**6):
        self.execute(f"insert into orders values ({id}, {user}, '{moment}', {total})")

    def stored(self):
        """Every row of every table of ours, the ledger included."""
        tables = [name for name in self.database.tables() if name.startswith("analytics_")]
        return {name: self.execute(f"select * from {name} order by 1, 2") for name in tables}


def between(first, end):
    return pl.col("created_at").is_between(datetime.fromisoformat(first), datetime.fromisoformat(end), closed="left")


def before(end):
    return between("1900-01-01", end)
