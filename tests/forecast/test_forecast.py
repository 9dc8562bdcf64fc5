import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from analytics.analyses.forecast import Forecast
from analytics.analyses.forecast.blend import Blend
from analytics.analyses.forecast.customers import Days
from analytics.analyses.forecast.forecasts import ForecastModel
from analytics.errors import NotPossible
from tests.frames import stored
from tests.shops import analysed, analysed_in_ranges, checked_fit, dataset, moment, purchases, regulars

EVENTS, END, MONTH = regulars(), moment(400), Forecast(horizon=30)
DATA = dataset(EVENTS, as_of=END)


@pytest.fixture(scope="module")
def model():
    return ForecastModel.fit(DATA, MONTH)


def scored(model, rows):
    return analysed(ForecastModel, dataset(purchases(rows), as_of=END), MONTH, model)


def test_the_blend_beats_bgnbd_where_orders_are_regular():
    churn, orders, spend = ForecastModel.backtest(DATA, MONTH)
    assert (churn["model"], churn["baseline"], churn["beats_baseline"]) == ("blend", "BG/NBD", True)
    assert churn["models"]["blend"]["AUC"] > 0.9
    assert sum(tenth["cases"] for tenth in churn["calibration"]) == churn["users"]
    assert orders["difference"] < 0 and spend["difference"] < 0
    assert spend["predicted_total"] == pytest.approx(spend["real_total"], rel=0.2)


def test_habit_and_silence_decide_and_are_given_as_the_reason(model):
    steady = [(1, moment(396.5 - 12 * step), 20.0) for step in range(10)]
    gone = [(2, moment(339.5 - 12 * step), 20.0) for step in range(10)]
    others = [(3, moment(199.5), 20.0), (4, moment(398.5), 5.0), (4, moment(399.5), 5.0)]
    rows, summary = scored(model, steady + gone + others)
    assert rows["reason"].to_list() == [
        "usually orders every 12 days; silent for 3",
        "usually orders every 12 days; silent for 60",
        "ordered once, 200 days ago",
        "came back once, after 1 day; ordered in the last day",
    ]
    churn = rows["churn_probability"]
    assert churn[0] < 0.3 and churn[1] > 0.8 and churn[2] > 0.8
    assert rows["expected_spend"][0] == pytest.approx(45, rel=0.3)
    # The silent regular spent 200 over 169 days.
    at_risk = scored(model, gone)[1].figures["spend_at_risk"]
    assert at_risk == pytest.approx(200 * 30 / 169 - rows["expected_spend"][1], abs=0.01)
    assert summary.figures["expected_churners"] == pytest.approx(churn.sum(), abs=0.01)


def test_a_refund_lowers_spend_and_is_no_order(model):
    bought = [(user, moment(day), 50.0) for user in (1, 2) for day in (360, 375, 390)]
    rows, _ = scored(model, [*bought, (2, moment(398), -100.0), (3, moment(398), -10.0)])
    assert rows["user_id"].to_list() == [1, 2]
    assert rows["reason"][0] == rows["reason"][1]
    assert 0 < rows["expected_spend"][1] < 0.7 * rows["expected_spend"][0]


def test_same_rows_from_ranges_a_stored_model_and_shuffled_input(model):
    rows, summary = analysed(ForecastModel, DATA, MONTH, model)
    assert sum(summary.figures["churn_histogram"]) == summary.figures["users"] == 500
    assert (rows["expected_orders"] >= 0.9998 - rows["churn_probability"]).all()
    json.dumps(summary.figures, allow_nan=False)
    ranged = analysed_in_ranges(stored(model), EVENTS, None, DATA)
    shuffled = replace(dataset(EVENTS.sample(fraction=1, shuffle=True, seed=1), as_of=END), jobs=2)
    for other_rows, other_summary in (ranged, analysed(ForecastModel, shuffled, MONTH)):
        assert_frame_equal(other_rows, rows, check_exact=True)
        assert other_summary == summary


def test_changing_the_future_changes_no_backtest_prediction(monkeypatch):
    given = []
    monkeypatch.setattr(ForecastModel, "judged", spy(ForecastModel.judged, given))
    late = pl.col("occurred_at") >= moment(370)
    changed = pl.concat(
        [
            EVENTS.filter(~late | (pl.col("user_id") % 2 == 0)),
            purchases([(user, moment(380), 9000.0) for user in range(450, 600)]),
        ]
    )
    outcomes = []
    for events in (EVENTS, changed):
        spend = ForecastModel.backtest(dataset(events, as_of=END), MONTH)[-1]
        outcomes.append((pl.DataFrame(given[-1]), spend["real_total"]))
    assert_frame_equal(outcomes[0][0], outcomes[1][0], check_exact=True)
    assert outcomes[0][1] != outcomes[1][1]


def spy(judge, given):
    def judging(model, trial):
        given.append(model.predict(trial.customers))
        return judge(model, trial)

    return judging


@pytest.mark.parametrize("events", [EVENTS.drop("amount"), EVENTS.with_columns(amount=pl.lit(None, pl.Float64))])
def test_without_amounts_spend_is_null(events, model):
    data = dataset(events, as_of=END)
    rows, summary = analysed(ForecastModel, data, Forecast())
    assert rows["expected_spend"].dtype == pl.Float64 and rows["expected_spend"].count() == 0
    assert summary.figures["expected_spend"] is None and summary.figures["spend_at_risk"] is None
    assert summary.figures["horizon"] == 30
    assert model.is_compatible(DATA, MONTH) and not model.is_compatible(data, MONTH)


def test_the_default_horizon_follows_the_gaps():
    faster = EVENTS.with_columns(occurred_at=moment(0) + (pl.col("occurred_at") - moment(0)) / 4)
    assert ForecastModel.fit(dataset(faster), Forecast()).horizon == 7


def test_bgnbd_is_used_alone_when_the_blend_cannot_be_tested():
    _, summary = analysed(ForecastModel, DATA, Forecast(horizon=200))
    assert summary.figures["model"] == "BG/NBD"
    assert "too little history" in summary.notes[0]


def test_bgnbd_is_used_alone_when_the_blend_loses(monkeypatch):
    def backwards(blend, customers, classic, horizon):
        return {"churn": 1 - classic["churn"], "orders": classic["orders"] + 5, "spend": classic["spend"] + 99}

    monkeypatch.setattr(Blend, "predict", backwards)
    _, summary = analysed(ForecastModel, DATA, MONTH)
    assert summary.figures["model"] == "BG/NBD"
    assert "did not clearly beat" in summary.notes[0]


@pytest.mark.parametrize(
    ("events", "settings", "message"),
    [
        (EVENTS.clear(), Forecast(), "no orders"),
        (EVENTS.with_columns(amount=-1.0), Forecast(), "no orders"),
        (EVENTS.drop("occurred_at"), Forecast(), "occurred_at"),
        (EVENTS.filter(user_id=3), Forecast(), "Too little history"),
        (EVENTS.unique("user_id"), Forecast(), "0 customers ordered on more than one day"),
        (EVENTS.with_columns(occurred_at=moment(1)), Forecast(), "cover 1 day"),
        (EVENTS, Forecast(horizon=3000), "--horizon"),
    ],
)
def test_too_little_data_is_explained(events, settings, message):
    with pytest.raises(NotPossible, match=message):
        checked_fit(ForecastModel, dataset(events), settings)


@pytest.mark.parametrize("amount", [10.0, 0.0])
def test_identical_customers_are_expected_to_carry_on(amount):
    events = purchases([(user, moment(10 * step), amount) for user in range(60) for step in range(30)])
    rows, summary = analysed(ForecastModel, dataset(events), MONTH)
    _, churn, orders, spend, *_ = rows.row(0)
    assert rows.drop("user_id").n_unique() == 1
    assert churn < 0.1 and orders == pytest.approx(3, rel=0.1) and spend == pytest.approx(3 * amount, rel=0.1)
    json.dumps(summary.figures, allow_nan=False)


def test_a_robot_does_not_move_the_other_customers(model):
    times = pl.datetime_range(moment(0), END, "10m", closed="left", eager=True)
    robot = pl.DataFrame({"user_id": times.cast(pl.Int64) * 0 + 999, "occurred_at": times, "amount": 500.0})
    rows, _ = analysed(ForecastModel, dataset(pl.concat([EVENTS, robot]), as_of=END), MONTH)
    usual, _ = analysed(ForecastModel, DATA, MONTH, model)
    for column in ("churn_probability", "expected_orders", "expected_spend"):
        assert rows[column][:-1].sum() == pytest.approx(usual[column].sum(), rel=0.15)
    assert rows["churn_probability"][-1] < 0.1
    assert rows["expected_orders"][-1] == pytest.approx(30 * 144, rel=0.4)


def test_those_who_bought_in_this_season_last_year_are_expected_back():
    seasons = np.random.default_rng(0).uniform(0, 365, 1200)
    rows = [(user, moment(day + 365 * year), 10.0) for user, day in enumerate(seasons) for year in range(3)]
    churn = ForecastModel.backtest(dataset(purchases(rows), as_of=moment(1095)), Forecast(horizon=60))[0]
    assert churn["models"]["blend"]["Brier"] < 0.5 * churn["models"]["BG/NBD"]["Brier"]


def test_an_order_whose_lines_are_days_apart_counts_once():
    events = purchases([(1, moment(1), 1.0), (1, moment(5), 2.0), (1, moment(3), 4.0)]).with_columns(
        order_id=pl.Series([7, 7, 8])
    )
    days = Days.of(dataset(events, as_of=moment(6)))
    assert (days.age.tolist(), days.orders.tolist(), days.spend.tolist()) == ([4, 2, 0], [1, 1, 0], [1, 4, 2])
