"""Stored times are read in one zone, and days and months are cut in another."""

from datetime import datetime, timedelta

import polars as pl
import pytest

import analytics
from analytics.analyses.forecast.customers import Days
from analytics.config.settings import Run, Source
from analytics.dataset import Zones
from analytics.db import values
from analytics.engine.bounds import until
from analytics.engine.extract import Extract
from analytics.engine.reading import assemble
from tests.frames import PRESENT
from tests.nightly import Shop

CHICAGO, TOKYO = "America/Chicago", "Asia/Tokyo"


def times(given, zone, **more):
    return [each and str(each) for each in values.times(pl.Series(given), "t.when", zone, **more)]


def overview(database, query="select * from sales", stored="UTC", days="UTC", **options):
    database.configure(database={"url": database.url, "time_zone": stored}, events=query, run={"time_zone": days})
    return analytics.connect(**options).run(["overview"]).results["overview"].summary


def test_only_times_without_a_zone_are_shifted():
    absolute = ["2020-03-04T12:00Z", "2020-03-04 12:00:00+00", "2020-03-04 07:00 -0500", "20200304T110000-01"]
    absolute += ["2020-03-04 12:00 UTC", "1583323200", "1583323200000"]
    assert set(times(absolute, CHICAGO) + times([1583323200], CHICAGO)) == {"2020-03-04 12:00:00"}
    bare = ["2020-03-14 07:00:00", "2020/3/14 7:00 AM", "14-03-2020 07:00", "20200314T070000", "20200314070000"]
    assert set(times(bare, CHICAGO) + times([20200314070000], CHICAGO)) == {"2020-03-14 12:00:00"}
    assert times(["1970-01-01 00:00:00", "0000-00-00", "", None], CHICAGO) + times([None], CHICAGO) == [None] * 5


def test_a_time_that_the_clocks_skipped_or_repeated_is_kept():
    assert times(["2025-03-09 02:30:00", "2025-11-02 01:30"], CHICAGO) == ["2025-03-09 08:30:00", "2025-11-02 06:30:00"]
    assert times(["2018-11-04"], "America/Sao_Paulo") == ["2018-11-04 03:00:00"]  # That day began at one o'clock.


@pytest.mark.parametrize("day", ["2025-01-31", "31.01.2025", "20250131", 20250131])
def test_a_bare_date_is_midnight_where_days_are_cut(day):
    assert times([day], TOKYO, day_zone=CHICAGO) == times([day], CHICAGO) == ["2025-01-31 06:00:00"]


@pytest.mark.parametrize("cluster", [None, "serial"])
def test_months_are_local_and_the_report_says_so(sqlite, cluster):
    sales = [(1, "2025-01-10 12:00:00 -0600", 1), (1, "2025-06-30 21:00 -0500", 3), (None, "2025-12-31 19:50 -06", 2)]
    sqlite.create("sales", "user_id integer, occurred_at text, amount real", sales)
    figures = overview(sqlite, days=CHICAGO, cluster=cluster)
    months = {row["period"]: row["revenue"] for row in figures["growth"] if row["revenue"]}
    assert months == {"2025-01-01": 1, "2025-06-01": 3, "2025-12-01": 2}
    assert figures["cohorts"][-1] == ("2025-01-01", "2025-06-01", 1) and figures["last_event"] == "2025-12-31"
    assert f"Months begin at midnight in the time zone {CHICAGO}" in analytics.connect().report().read_text()
    assert overview(sqlite, days=CHICAGO, cluster=cluster, as_of="2025-07-01")["revenue"] == 4


@pytest.mark.slow_on_servers
def test_each_type_of_column_gives_its_own_day(database):
    wall, instant = {"postgresql": ("timestamp", "timestamptz"), "sqlite": ("text", "text")}.get(
        database.kind, ("datetime", "timestamp null")
    )
    evening = "2025-01-31 20:00:00"
    row = (1, "2025-01-31", evening, evening + "Z" * (database.kind == "sqlite"))
    database.create("sales", f"user_id integer, day date, wall {wall}, instant {instant}", [row])

    def days(stored, cut):
        queries = (f"select user_id, {name} as occurred_at from sales" for name in ("day", "wall", "instant"))
        return [overview(database, query, stored, cut)["last_event"][5:] for query in queries]

    assert days(CHICAGO, "UTC") == ["01-31", "02-01", "01-31"]
    assert days(TOKYO, TOKYO) == ["01-31", "01-31", "02-01"]
    assert days("UTC", CHICAGO) == ["01-31"] * 3


def test_as_of_is_local_and_is_shifted_once():
    run = Run.parse({"as_of": "2025-07-01", "time_zone": "america/chicago"}, "a test")
    assert (run.time_zone, run.updated({"seed": 1}).as_of) == (CHICAGO, datetime(2025, 7, 1, 5))
    assert run.updated({"as_of": "2025-01-01"}).as_of == datetime(2025, 1, 1, 6)
    assert run.updated({"as_of": "2025-01-01T00:00+01:00"}).as_of == datetime(2024, 12, 31, 23)


@pytest.mark.parametrize(
    ("wrong", "offered"), [("Berlin", "Europe/Berlin"), ("Asia/Tokio", TOKYO), ("+02:00", CHICAGO)]
)
def test_a_wrong_zone_is_refused_with_a_right_one(wrong, offered):
    for section in (Run, Source):
        with pytest.raises(analytics.AnalyticsError, match=f"'time_zone'.* is not a time zone.*{offered}"):
            section.parse({"time_zone": wrong}, "a test")


def test_the_forecast_keeps_days_apart_when_the_clocks_change():
    days = [f"{datetime(2025, 3, 1) + timedelta(day):%Y-%m-%d}" for day in range(20)]
    found = Extract({"events": pl.DataFrame({"user_id": 1, "occurred_at": days})}, {}, [])
    data = until(assemble(found, pl.Series(dtype=pl.String), zones=Zones(days=CHICAGO)), None, PRESENT).data
    assert Days.of(data).age.tolist() == list(range(19, -1, -1))


def test_a_new_zone_refits_and_trips_no_guard(sqlite):
    shop = Shop(sqlite)

    def notes(**sections):
        shop.configure(**sections)
        outcome = analytics.connect().run(["overview", "segment"])
        assert outcome.published and not outcome.warnings and not outcome.failed
        return " ".join(outcome.results["segment"].notes)

    notes()
    stored = {"url": sqlite.url, "time_zone": TOKYO}
    assert "a time zone changed" in notes(database=stored)
    assert "Reused" in notes(database=stored)
    assert "a time zone changed" in notes(run={"time_zone": CHICAGO})
