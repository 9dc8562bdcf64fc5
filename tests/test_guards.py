"""A bad night replaces no good result, and a healthy one is never troubled."""

import shutil
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import analytics
from analytics.errors import LookBackWarning
from tests.conftest import TestDatabase
from tests.format_1 import downgrade
from tests.nightly import EVENTS, SOME, Shop, before, between
from tests.shops import moment, purchases

pytestmark = pytest.mark.slow_on_servers


def test_a_look_back_prints_and_publishes_nothing(database, userlore):
    shop = Shop(database)
    userlore("run", *SOME)
    stored = shop.stored()
    for options in ([], ["--cluster", "serial"], ["--refit"]):
        done = userlore("run", *SOME, "--as-of", "2024-06-01", "--json", *options)
        assert done["results"]["segment"]["as_of"].startswith("2024-06-01") and not done["published"]
        assert "look back" in done["warnings"][0]
    assert "Would write" in userlore("segment", "--as-of", "2024-06-01").stdout
    userlore("backtest", "forecast", "--as-of", "2024-11-01")
    june = analytics.connect(as_of="2024-06-01")
    with pytest.warns(LookBackWarning):
        assert not june.write(june.segment())
    assert shop.stored() == stored

    assert userlore("segment", "--as-of", "2024-06-01", "--force", "--json")["published"]
    assert userlore("segment", "--json")["as_of"].startswith("2024-12")


@pytest.mark.parametrize("date", [["2024-03-01", "--force"], ["2204-01-01"]])
def test_a_model_for_a_date_out_of_turn_does_not_stay(sqlite, userlore, date):
    shop, listing = Shop(sqlite), "select * from analytics_user_segments join analytics_segments on id = segment_id"
    userlore("segment")
    usual = shop.execute(listing)
    for _ in range(2):
        userlore("segment", "--as-of", *date)
    assert shop.execute(listing) != usual
    assert not userlore("segment", "--json")["refitted"]
    assert shop.execute(listing) == usual


def test_a_date_published_in_the_future_blocks_nothing(sqlite, userlore):
    Shop(sqlite)
    userlore("segment", "--as-of", "2204-12-01")
    assert userlore("segment", "--as-of", "2024-12-01", "--json")["published"]
    assert userlore("segment", "--json")["published"]


def test_after_a_trial_the_segments_come_back_as_they_were(database, userlore):
    shop = Shop(database, segment={"count": 5})
    listing = "select u.*, s.name from analytics_user_segments u join analytics_segments s on s.id = segment_id"
    userlore("segment")
    usual = {(row[0], row[1], row[-1]) for row in shop.execute(listing)}
    for trial in (["--count", 3], ["--count", 7, "--method", "diana"]):
        userlore("segment", *trial)
    userlore("forget", 99999)
    assert not userlore("segment", "--json")["refitted"]
    assert {(row[0], row[1], row[-1]) for row in shop.execute(listing)} == usual
    assert shop.execute("select count(previous_segment_id) from analytics_user_segments") == [(0,)]


BAD_NIGHTS = {
    "nine tenths missing": ("delete from orders where id - id / 10 * 10 <> 0 and id > 99", "now there are"),
    "the last months missing": ("delete from orders where created_at > '2024-07-01'", "now there are"),
    "all but the last weeks missing": ("delete from orders where created_at < '2024-11-20'", "now there are"),
    "none": ("delete from orders", "now there are 0"),
    "no users": ("delete from users", "now there are 3"),  # Those of user 0 are then a guest's.
    "lines repeated": ("insert into orders select * from orders", "now they come to"),
    "cents for dollars": ("update orders set total = total * 100", "now they come to"),
}


@pytest.mark.parametrize("night", BAD_NIGHTS)
def test_history_does_not_change_overnight(sqlite, userlore, night):
    shop, (damage, seen) = Shop(sqlite), BAD_NIGHTS[night]
    userlore("run", *SOME)
    stored = shop.stored()
    shop.execute(damage)
    for command in (["run"], ["segment", "--refit"], ["run", "--cluster", "serial"]):
        told = " ".join(userlore(*command, status=1).stderr.split())
        assert seen in told and "--force" in told
    assert shop.stored() == stored


def test_the_guard_holds_until_the_data_returns_or_it_is_overruled(database, userlore):
    shop = Shop(database)
    userlore("run", *SOME)
    stored = shop.stored()
    shop.has(pl.col("id") % 10 == 0)
    userlore("run", status=1)
    assert "would stop" in userlore("segment", "--dry-run").stderr
    app = analytics.connect()
    with pytest.raises(analytics.AnalyticsError, match="changed too much"):
        app.write(app.segment())
    assert shop.stored() == stored
    shop.has()
    assert not userlore("segment", "--json")["refitted"]

    shop.has(pl.col("id") % 2 == 0)
    userlore("segment", "--force")
    userlore("segment")


def test_a_slight_loss_is_a_warning_and_its_return_is_not_refused(sqlite, userlore):
    shop = Shop(sqlite)
    userlore("segment")
    shop.has(pl.col("id") % 9 > 1)
    assert "has changed since" in userlore("segment").stderr
    assert "has changed" not in userlore("segment").stderr
    shop.has()
    assert "back to what it was" in userlore("segment").stderr


def test_a_catalogue_that_no_longer_matches_stops_the_run(sqlite, userlore):
    shop = Shop(sqlite, events=EVENTS.replace(" from", ", id % 9 as item_id from"), items="select * from items")
    sqlite.create("items", "id integer", [(n,) for n in range(9)])
    userlore("segment")
    shop.execute("update items set id = id + 100")
    assert "matched no item" in " ".join(userlore("segment", status=1).stderr.split())


def test_an_edited_query_starts_afresh(sqlite, userlore):
    shop = Shop(sqlite)
    userlore("segment")
    shop.configure(events=f"{EVENTS} where id % 3 = 0")
    userlore("segment")
    shop.execute("delete from orders where id % 2 = 0")
    userlore("segment", status=1)


def test_load_starts_afresh(userlore):
    for users in (400, 40):
        Path("baskets.txt").write_text("".join(f"a{n % 7} b{n % 5} c{n % 3}\n" for n in range(users)))
        userlore("load", "baskets", "baskets.txt")
        userlore("similar")


def growing(days=90):
    """Each week has half as many orders again as the one before."""
    random = np.random.default_rng(0)
    daily = [(day, round(2 * 1.06**day)) for day in range(days)]
    rows = [(int(random.integers(4 * n)), moment(day + random.random()), 20.0) for day, n in daily for _ in range(n)]
    return purchases(rows)


def test_a_young_shop_that_grows_fast_is_not_troubled(sqlite, userlore):
    shop = Shop(sqlite, orders=growing())
    for day in (10, 11, 20, 40, 41, 89, 90):
        shop.has(pl.col("created_at") < moment(day))
        assert userlore("run", "--only", "overview", "--json")["published"]


@pytest.mark.parametrize("days", [20, 60, 180])
def test_a_rolling_window_is_not_troubled(sqlite, userlore, days):
    shop = Shop(sqlite, orders=purchases([(n % 900, moment(n / 20), 20.0) for n in range(7200)]))
    for last in (200, 201, 208, 240, 359):
        shop.has(pl.col("created_at").is_between(moment(last) - timedelta(days), moment(last)))
        assert userlore("run", "--only", "overview", "--json")["published"]


def test_late_payments_and_a_cancelled_newest_order_are_not_troubled(sqlite, userlore):
    shop = Shop(sqlite, orders=growing())
    unpaid = (pl.col("id") % 10 != 0) & between("2024-02-20", "2024-03-01")
    shop.has(before("2024-03-01") & ~unpaid)
    userlore("segment")
    shop.has(before("2024-03-02"))
    as_of = userlore("segment", "--json")["as_of"]
    shop.execute("delete from orders where id = (select max(id) from orders)")
    done = userlore("segment", "--json")
    assert done["published"] and done["as_of"] < as_of


@pytest.mark.parametrize(
    ("sections", "warning"),
    [
        ({"events": f"{EVENTS} cross join (select 1 union select 2)"}, "repeat another exactly"),
        ({"events": EVENTS.replace("user_id", "user_id + 250 as user_id")}, "match no user"),
        ({"events": EVENTS.replace(" from", ", id as item_id from"), "items": "select 1 as id"}, "match no item"),
        ({}, None),
    ],
)
def test_a_first_run_warns_of_a_wrong_join(sqlite, userlore, sections, warning):
    Shop(sqlite, **sections)
    warnings = userlore("run", "--only", "overview", "--json")["warnings"]
    assert [warning in each for each in warnings] == [True] * bool(warning)


@pytest.mark.parametrize("first_id", [0, 5000])
@pytest.mark.parametrize("command", [["run", *SOME], ["gender"]])
def test_another_application_cannot_take_over_the_output(database, userlore, first_id, command):
    ours = Shop(TestDatabase("sqlite", "ours.db"), output={"url": database.url})
    userlore(*command)
    ours.database, ours.execute = database, database.execute
    stored = ours.stored()
    Shop(TestDatabase("sqlite", "theirs.db"), seed=1, first_id=first_id, output={"url": database.url})
    assert "another application" in " ".join(userlore(*command, status=1).stderr.split())
    assert ours.stored() == stored
    userlore(*command, "--force")


def test_another_application_cannot_take_over_results_of_format_1(userlore):
    output = TestDatabase("sqlite", "results.db")
    Shop(TestDatabase("sqlite", "ours.db"), output={"url": output.url})
    userlore("run", *SOME)
    downgrade(output)
    Shop(TestDatabase("sqlite", "theirs.db"), first_id=5000, output={"url": output.url})
    userlore("gender", status=1)
    assert "analytics_user_ids" not in output.tables()


def test_a_copy_in_another_time_zone_is_the_same_application(sqlite, userlore):
    daily = purchases([(n, moment(n // 100), 20.0) for n in range(600)])
    shop = Shop(sqlite, orders=daily, output={"url": "results.db"})
    userlore("gender")
    shop.execute("update orders set created_at = datetime(created_at, '+2 hours')")
    shutil.copy(sqlite.url, "copy.db")
    userlore("gender", "--db", "copy.db")


def test_a_replica_or_a_new_host_is_the_same_application(sqlite, userlore):
    shop = Shop(sqlite, arrived=before("2024-11-01"), output={"url": "results.db"})
    userlore("run", *SOME)
    shop.has()
    shop.execute("delete from users where id % 20 = 0")
    shutil.copy(sqlite.url, "replica.db")
    userlore("run", *SOME, "--db", "replica.db")
    userlore("gender")
