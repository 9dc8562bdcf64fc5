"""Guests count in totals, once, and move no user's results."""

import json
from datetime import datetime

import polars as pl
import pytest

import analytics
from analytics.engine.in_ranges import _joined
from tests.frames import dataset, reading, result
from tests.nightly import Shop
from tests.shops import ITEMS, groceries, moment

#: Users 1 to 4, a stranger, and guests under three ids. The first and the last sale are guests'.
SALES = [
    (None, 1, "2025-01-05 10:00:00", "cake", 30),
    (None, 1, "2025-01-05 10:00:00", "tea", 5),
    ("1", 2, "2025-02-05 10:00:00", "tea", 10),
    ("2", 3, "2025-03-05 10:00:00", "tea", 10),
    ("3", 4, "2025-04-05 10:00:00", "tea", 10),
    ("4", 5, "2025-05-05 10:00:00", "tea", 10),
    ("9", 6, "2025-05-06 10:00:00", "tea", 1000),
    (" Guest", 7, "2025-06-05 10:00:00", "cake", 40),
    ("n/a", 8, "2025-06-06 10:00:00", "cake", -15),
    (None, 9, "2025-12-05 10:00:00", "cake", 100),
]
COLUMNS = ("user_id", "order_id", "occurred_at", "item_id", "amount")


def with_sales(database, sales, *, users=True):
    columns = "user_id varchar(9), order_id integer, occurred_at varchar(19), item_id varchar(9), amount integer"
    database.create("sales", columns, sales)
    database.create("users", "id varchar(9)", [(user,) for user in "1234"])
    listed = {"users": "select * from users"} if users else {}
    database.configure(events="select * from sales", run={"range_users": 1}, **listed)


def overview():
    """The figures, once they have been seen to be the same in ranges."""
    whole, ranged = (analytics.connect(cluster=each).run(["overview"]) for each in (None, "serial"))
    assert whole.results["overview"].summary == ranged.results["overview"].summary
    assert whole.notes == ranged.notes
    return whole.results["overview"].summary


@pytest.mark.slow_on_servers
def test_guests_count_once_in_every_total(database):
    with_sales(database, SALES)
    figures = overview()
    assert [figures[name] for name in ("users", "buyers", "orders", "events", "revenue")] == [4, 4, 7, 9, 200]
    assert (figures["guest_orders"], figures["guest_revenue"]) == (3, 160)
    assert (figures["first_event"], figures["last_event"]) == ("2025-01-05", "2025-12-05")
    assert [(each["name"], each["value"]) for each in figures["top_items"]] == [("cake", 155), ("tea", 45)]
    assert [each["revenue"] for each in figures["growth"]] == [35, 10, 10, 10, 10, 25, 0, 0, 0, 0, 0, 100]
    assert sum(each["active"] for each in figures["growth"]) == 4


def test_without_a_users_query_a_word_for_nobody_is_a_guest(sqlite):
    with_sales(sqlite, SALES, users=False)
    figures = overview()
    assert (figures["users"], figures["revenue"], figures["guest_revenue"]) == (5, 1200, 160)


@pytest.mark.parametrize("users", [True, False])
def test_a_shop_of_guests_alone(sqlite, userlore, users):
    with_sales(sqlite, [(None, *sale[1:]) for sale in SALES], users=users)
    figures = overview()
    assert (figures["buyers"], figures["orders"], figures["revenue"], figures["guest_revenue"]) == (0, 8, 1200, 1200)
    assert "Guests account for 100% of revenue and 100% of orders" in " ".join(userlore("run").output.split())
    assert "Guests account for 100% of revenue" in analytics.connect().report().read_text()


def test_a_stand_in_that_is_a_users_id_is_that_user():
    events = {"user_id": [0, -1, 7], "amount": [1, 10, 100]}
    data = dataset(users={"id": [0]}, events=events)
    assert (data.totals, data.guest_totals) == ((1, 2, 2, 11), (1, 1, 10))


def test_guests_have_one_order_however_they_are_read():
    sales = pl.DataFrame(SALES, COLUMNS, orient="row")
    whole = dataset(events=sales)
    assert whole.guests.columns == whole.events.drop("user").columns
    assert whole.guests["order"].to_list() == [0, 0, 1, 2, 3]
    assert dataset(events=sales.reverse()).guests.equals(whole.guests)
    parts = [dataset(events=part) for part in sales.partition_by("user_id")]
    assert _joined(parts).guests.equals(whole.guests)
    assert dataset(events=sales, as_of=datetime(2025, 6, 6)).guest_totals == (2, 3, 75)


def test_a_sample_takes_its_share_of_whole_orders():
    sales = groceries().with_columns(user_id=None, amount=pl.col("order_id") + 0.5)
    whole = dataset(events=sales)
    drawn = whole.share(0.3).guests
    assert drawn.equals(whole.guests.filter(pl.col("order").is_in(drawn["order"].implode())))
    assert drawn["order"].n_unique() == pytest.approx(0.3 * whole.totals.orders, rel=0.2)
    halves = [
        dataset(events=half).share(0.3) for half in sales.with_columns(odd=pl.col("order_id") % 2).partition_by("odd")
    ]
    assert sorted(_joined(halves).guests["amount"]) == sorted(drawn["amount"])


def test_guests_move_no_users_rows():
    own = groceries(60).with_columns(amount=5.0 + pl.col("item_id"))
    guests = [(None, -day, moment(day), 9, 20.0) for day in range(-20, 90)]
    everyones = pl.concat([own, pl.DataFrame(guests, own.schema, orient="row")])
    alone, together = (reading(events=events, items=ITEMS) for events in (own, everyones))
    assert together.data.as_of == alone.data.as_of and together.data.guests.height == len(guests)
    assert not together.strays
    for name in ("segment", "similar"):
        for table, rows in result(name, alone).tables.items():
            stamps = pl.selectors.datetime()
            assert result(name, together)[table].drop(stamps).equals(rows.drop(stamps))


def test_a_guests_stray_rows_count_in_totals_only():
    usual = [(day % 3 or None, day, moment(day), "tea", 10.0) for day in range(30)]
    strays = [(None, 77, moment(900), "tea", 10.0), (None, 88, moment(5), "tea", 1e9)]
    found = reading(events=pl.DataFrame(usual + strays, COLUMNS, orient="row"))
    assert sorted((each.order_id, each.misdated) for each in found.strays) == [(77, True), (88, False)]
    assert found.data.guests["amount"].sum() == 110
    figures = result("overview", found).summary
    assert (figures["revenue"], figures["last_event"]) == (1e9 + 310, "2024-01-30")


def test_a_users_late_order_among_guests_is_no_stray():
    sales = [(1 if day < 20 or day == 90 else None, day, moment(day), "tea", 10.0) for day in range(100)]
    found = reading(events=pl.DataFrame(sales, COLUMNS, orient="row"))
    assert not found.strays and found.data.as_of.date() == moment(90).date()


def test_the_guards_watch_guests_but_hold_nobody_to_a_baseline_without_them(sqlite, userlore):
    shop = Shop(sqlite)
    shop.has(pl.col("user_id") < 100)
    userlore("run", "--only", "overview")
    [(baseline, summary)] = shop.execute("select baseline, summary from analytics_runs where baseline is not null")
    baseline, summary = json.loads(baseline), json.loads(summary)
    # As it was stored before guests counted.
    baseline = {key: baseline[key] for key in ("queries", "users", "forgotten", "days", "unlisted_share", "earlier")}
    summary = {key: each for key, each in summary.items() if not key.startswith(("guest", "time_zone"))}
    summary["growth"] = [{key: row[key] for key in row if key != "guest_revenue"} for row in summary["growth"]]
    with sqlite.open() as db:
        change = "update analytics_runs set baseline = ?, summary = ? where baseline is not null"
        db.execute(change, [json.dumps(baseline), json.dumps(summary)])
    assert "Revenue each month" in analytics.connect().report().read_text()

    shop.has()
    shop.execute("update orders set user_id = null where user_id >= 100")
    assert "changed" not in userlore("run", "--only", "overview").output
    shop.execute("delete from orders where user_id is null")
    assert "changed too much" in userlore("run", "--only", "overview", status=1).stderr
