"""One wrong row moves nobody else's result."""

import pytest

import analytics
from analytics.dataset import now
from tests.nightly import Shop

STRAYS = {
    "today": (f"{now():%Y-%m-%d} 00:00:00", 20, "dated far"),
    "1970": ("1970-01-21 02:00:00", 20, "dated far"),
    "barcode": ("2024-11-01 10:00:00", 4006381333931, "far larger"),
}


def computed(**options):
    app = analytics.connect(**options)
    outcome = app.run(["overview", "forecast"], refit=True)
    assert not outcome.failed and not outcome.skipped
    with app.databases.store() as store:
        return outcome, store.read("forecasts").filter(user_id=7), store.read("forecasts").remove(user_id=7)


@pytest.mark.parametrize("stray", STRAYS)
@pytest.mark.slow_on_servers
def test_a_stray_row_is_named_and_counts_in_totals_only(database, stray):
    shop, (moment, total, warning) = Shop(database, run={"range_users": 120}), STRAYS[stray]
    clean, _, others = computed()
    shop.order(7, moment, total, id=424242)
    for options in ({}, {"cluster": "serial"}):
        outcome, theirs, moved = computed(**options)
        [told] = outcome.warnings
        assert warning in told and "order 424242, user 7" in told
        was, now = (each.results["overview"] for each in (clean, outcome))
        assert now.as_of == was.as_of and now.summary["period"] == was.summary["period"]
        assert now.summary["revenue"] == pytest.approx(was.summary["revenue"] + total, abs=0.01)
        assert now.summary["orders"] == was.summary["orders"] + 1
        if stray == "barcode":  # It is one more order, from which the model learns as from any other.
            assert moved["expected_spend"].sum() == pytest.approx(others["expected_spend"].sum(), rel=0.05)
            assert theirs["expected_spend"].item() < 2 * others["expected_spend"].max()
        else:
            assert moved.sort("user_id").equals(others.sort("user_id"))
    assert "424242" not in str(shop.execute("select summary, notes, warnings from analytics_runs"))


def test_a_stray_date_counts_once_further_orders_follow_it(sqlite, userlore):
    shop = Shop(sqlite)
    shop.order(1, "2025-06-01 10:00:00")
    assert userlore("segment", "--json")["as_of"].startswith("2024-12")
    shop.order(2, "2025-06-02 10:00:00", id=10**6 + 1)
    shop.order(3, "2025-06-02 11:00:00", id=10**6 + 2)
    done = userlore("segment", "--json")
    assert done["as_of"].startswith("2025-06-02") and not done["data_warnings"]


def test_a_costly_item_that_several_buy_is_no_stray(sqlite, userlore):
    shop = Shop(sqlite)
    for user in range(4):
        shop.order(user, "2024-11-01 10:00:00", 9000, id=10**6 + user)
    assert not userlore("segment", "--json")["data_warnings"]
