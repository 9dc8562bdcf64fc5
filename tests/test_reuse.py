"""When a stored model stops being good enough."""

from pathlib import Path

import pytest

import analytics


def edit_config(old, new):
    config = Path("analytics.toml")
    assert old in config.read_text()
    config.write_text(config.read_text().replace(old, new))


def test_a_change_of_units_in_a_query_refits(shop):
    before = analytics.connect().run(["segment", "forecast"]).results
    edit_config("l.price * l.quantity as amount", "l.price * l.quantity / 100 as amount")
    after = analytics.connect().run(["segment", "forecast"]).results
    assert after["segment"].summary["refitted"]
    assert after["forecast"].summary["expected_spend"] == pytest.approx(
        before["forecast"].summary["expected_spend"] / 100, rel=0.05
    )


def test_segments_outlast_a_change_of_query_that_leaves_them_fitting(shop):
    analytics.connect().run("segment")
    edit_config("deleted_at is null", "deleted_at is null and id > 5")
    assert analytics.connect().segment().summary["moved"] == 0


def test_a_predictor_fitted_for_a_later_date_is_not_used_for_an_earlier(shop):
    analytics.connect(as_of="2026-12-01").run("forecast")
    assert analytics.connect().forecast().summary["refitted"]


def test_a_stored_model_does_not_publish_nothing_over_something(shop):
    app = analytics.connect()
    rows = app.run("forecast").results["forecast"].rows["forecasts"]
    shop.execute("update line_items set quantity = 0")
    assert "forecast" in app.run("forecast", force=True).skipped
    assert shop.execute("select count(*) from analytics_forecasts") == [(rows,)]
    assert "from 2001-01-01 00:00:00 on" in analytics.connect(as_of="2001-01-01").run("recommend").skipped["recommend"]
    assert not app.run([]).results
