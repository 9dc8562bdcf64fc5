"""Nothing stale looks current."""

from pathlib import Path

import pytest

import analytics
from analytics.analyses.gender.genders import GenderModel
from tests.nightly import SOME, Shop, before
from tests.shops import moment, purchases
from tests.test_cluster import configure
from tests.test_people import analysed, mentions  # noqa: F401

pytestmark = pytest.mark.slow_on_servers


def test_a_deleted_user_leaves_every_table_whatever_is_run(analysed, userlore):  # noqa: F811
    database, user = analysed
    database.execute(f"update users set deleted_at = '2020-01-01' where id = {user}")
    userlore("gender")
    assert not mentions(database, user)
    assert database.execute("select sum(size) from analytics_segments") == database.execute(
        "select count(*) from analytics_user_segments"
    )


def test_rows_are_emptied_once_the_queries_lack_their_columns(database, userlore):
    shop = Shop(database)
    userlore("run", *SOME)
    shop.execute("create view women as select user_id from analytics_users where gender = 'female'")
    shop.configure(users="select id from users")
    assert "rows of gender were removed" in userlore("run", *SOME).stderr
    assert not shop.execute("select * from women") and not shop.execute("select * from analytics_genders")
    assert userlore("show", 1, "--json")["gender"] is None
    assert "removed" not in userlore("run", *SOME).stderr


@pytest.mark.parametrize("why", ["failure", "only", "skip"])
def test_rows_that_were_passed_over_stay_with_their_date(sqlite, userlore, monkeypatch, why):
    shop = Shop(sqlite)
    userlore("run")
    assert not any(each["older"] for each in userlore("show", 1, "--json")["published"].values())
    shop.execute("update analytics_runs set finished_at = '2025-01-05 03:30:00'")
    genders = shop.stored()["analytics_genders"]
    if why == "failure":
        monkeypatch.setattr(GenderModel, "score", lambda self, data: 1 / 0)
    shop.configure(run={"skip": ["gender"] * (why == "skip")})
    userlore("run", *["--only", "overview,segment,similar,forecast"] * (why == "only"), status=int(why == "failure"))

    assert shop.stored()["analytics_genders"] == genders
    assert [name for name, each in userlore("show", 1, "--json")["published"].items() if each["older"]] == ["gender"]
    assert "2025-01-05" in userlore("show", 1).stdout
    userlore("report")
    assert "published on 2025-01-05" in Path("report.html").read_text()


def test_rows_stay_when_the_geo_file_goes(shop, shop_template, userlore):
    userlore("locate")
    places = shop.execute("select * from analytics_locations")
    configure(shop, shop_template)
    Path("analytics.toml").write_text(Path("analytics.toml").read_text().replace("geoip =", "# geoip ="))
    assert "userlore clean locate" in " ".join(userlore("run", "--only", "overview,locate").stderr.split())
    assert shop.execute("select * from analytics_locations") == places
    assert userlore("show", places[0][0], "--json")["published"]["locate"]["older"]


def test_clean_with_a_name_empties_its_tables_and_keeps_the_view(database, userlore):
    shop = Shop(database)
    userlore("run", *SOME)
    userlore("clean", "segment", status=1)
    assert userlore("clean", "segment", "--yes", "--json")["emptied"] == [
        "analytics_segments",
        "analytics_user_segments",
    ]
    assert shop.execute("select count(gender), count(segment) from analytics_users") == [(300, 0)]
    assert userlore("show", 1, "--json")["segment"] is None
    userlore("report")
    assert userlore("segment", "--json")["refitted"]


def test_segments_whose_names_have_become_false_are_refitted_under_their_ids(sqlite, userlore):
    weeks = {"small": range(0, 40, 10), "large": range(40)}
    rows = [(n, moment(7 * week + n % 7), 10.0 + n % 3) for n in range(100) for week in weeks["small"]]
    rows += [(n, moment(7 * week + n % 7), 90.0 + n % 3) for n in range(100, 160) for week in weeks["large"]]
    shop = Shop(sqlite, orders=purchases(rows), arrived=before("2024-03-01"))
    shop.configure(segment={"count": 2, "features": ["frequency", "spend"]})
    theirs = "select id, name from analytics_segments join analytics_user_segments on segment_id = id where user_id = 1"
    userlore("segment")
    [(first_id, name)] = shop.execute(theirs)
    assert "One-time" in name
    shop.has()
    assert userlore("segment", "--json")["refitted"]
    [(later_id, name)] = shop.execute(theirs)
    assert later_id == first_id and "One-time" not in name


def test_a_change_to_the_users_query_does_not_refit_the_recommender(shop):
    analytics.connect().run({"recommend": {"epochs": 1}})
    config = Path("analytics.toml")
    edited = config.read_text().replace("first_name,", "first_name, 1 as plan,")
    assert edited != config.read_text()
    config.write_text(edited)
    assert not analytics.connect().recommend(epochs=1).summary["refitted"]
