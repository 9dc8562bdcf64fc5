"""The fixtures stand for what users have stored. None is ever made anew: a new format gets a new one."""

import shutil
from pathlib import Path

import pytest

from tests.conftest import TestDatabase
from tests.test_databases import results

FIXTURES = Path(__file__).parent / "fixtures"
STORED = ["segment", "recommend", "next-order", "forecast"]


def copy_of(fixture):
    shutil.copytree(FIXTURES / fixture, Path.cwd(), dirs_exist_ok=True)
    return TestDatabase("sqlite", str(Path("sample.db").resolve()))


@pytest.mark.parametrize(
    ("fixture", "models"),
    [("format-1", ["diana", "ranker", "lstm"]), ("format-1-defaults", ["kmeans", "ranker", "boosting", "blend"])],
)
def test_a_database_in_format_1_opens_whole(userlore, fixture, models):
    stored = copy_of(fixture)
    before = results(stored)
    assert len(before) == 10 and all(before.values())
    user = before["analytics_forecasts"][0][0]
    assert all(userlore("show", user, "--json").values())
    userlore("report")

    done = userlore("run", "--json")["results"]
    assert [name for name, figures in done.items() if figures.get("refitted") is False] == STORED
    assert [done[name].get("model") or done[name]["method"] for name in STORED][: len(models)] == models
    after = results(stored)
    assert after["analytics_user_segments"] == before["analytics_user_segments"]
    for table in ("analytics_next_orders", "analytics_forecasts"):
        for old, new in zip(before[table], after[table], strict=True):
            assert new[: len(old)] == pytest.approx(old, abs=2e-3)
    offers_before, offers_after = (
        {(row[0], row[2]) for row in each["analytics_recommendations"]} for each in (before, after)
    )
    assert len(offers_before & offers_after) > 0.95 * len(offers_before)
    assert before["analytics_forgotten"][0][0] not in {row[0] for row in after["analytics_genders"]}


def test_a_users_own_view_and_index_outlast_format_1(userlore):
    stored = copy_of("format-1-defaults")
    leaving = stored.execute("select user_id, segment from leaving order by 1")
    userlore("run")
    assert leaving and stored.execute("select user_id, segment from leaving order by 1") == leaving
    assert stored.execute("select tbl_name from sqlite_master where name = 'index_forecasts_on_churn'") == [
        ("analytics_forecasts",)
    ]
