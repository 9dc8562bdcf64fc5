import json
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from analytics.analyses.behavioral import NextOrder
from analytics.analyses.behavioral.boosting import Boosting
from analytics.analyses.behavioral.holdout import NextOrders
from analytics.analyses.behavioral.next_order import NextOrderModel
from analytics.errors import AnalyticsError, NotPossible
from analytics.results import archive
from tests.frames import reading, result, stored
from tests.shops import CATEGORIES, ITEMS, analysed, analysed_in_ranges, checked_fit, dataset, groceries, moment

EVENTS = groceries()
DATA = dataset(EVENTS, ITEMS)
AUTO = NextOrder()


@cache
def fitted(model):
    return checked_fit(NextOrderModel, DATA, NextOrder(model=model))


@pytest.fixture
def without_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "analytics.analyses.behavioral.lstm", raising=False)
    monkeypatch.delattr("analytics.analyses.behavioral.lstm", raising=False)


def test_frequency_is_decayed_and_smoothed():
    events = pl.DataFrame({"user_id": [1, 1, 1, 2], "position": [1, 2, 3, 1], "item_id": [0, 1, 0, 1]})
    rows, summary = analysed(NextOrderModel, dataset(events, ITEMS), NextOrder(model="frequency"))
    chances = dict(rows.filter(user_id=1).select("category", "probability").rows())
    assert chances["breakfast"] == pytest.approx((0.81 + 1 + 2 * 0.5) / (2.71 + 2), abs=1e-4)
    assert chances["dairy eggs"] == pytest.approx((0.9 + 2 * 0.5) / (2.71 + 2), abs=1e-4)
    assert rows.height == 8 and summary.figures["users"] == 2


@pytest.mark.parametrize("model", ["boosting", "lstm", "auto"])
def test_learned_models_find_a_rhythm_that_frequency_misses(model):
    (judged,) = NextOrderModel.backtest(dataset(groceries(300), ITEMS), NextOrder(model=model))
    assert judged["beats_baseline"] and judged["baseline"] == "frequency"
    assert judged["models"][judged["model"]]["Brier"] < 0.8 * judged["models"]["frequency"]["Brier"]
    gaps = [abs(tenth["predicted"] - tenth["actual"]) * tenth["cases"] for tenth in judged["calibration"]]
    assert sum(gaps) / (4 * judged["users"]) < 0.08


@pytest.mark.parametrize("model", ["frequency", "boosting", "lstm", "tutorial"])
def test_same_rows_from_ranges_a_stored_model_and_shuffled_input(model):
    settings = NextOrder(model=model)
    rows, summary = analysed(NextOrderModel, DATA, settings, fitted(model))
    assert rows.height == 150 * (2 if model == "tutorial" else 4)
    assert rows["probability"].is_between(0, 1, closed="none").all()
    top = summary.figures["categories"][0]
    assert top["probability"] == pytest.approx(rows.filter(category=top["category"])["probability"].mean(), abs=1e-4)
    json.dumps(summary.figures, allow_nan=False)
    ranged = analysed_in_ranges(stored(fitted(model)), EVENTS, ITEMS, DATA)
    shuffled = replace(dataset(EVENTS.sample(fraction=1, shuffle=True, seed=1), ITEMS.reverse()), jobs=2)
    for other_rows, other_summary in (ranged, analysed(NextOrderModel, shuffled, settings)):
        assert_frame_equal(other_rows, rows, check_exact=True)
        assert other_summary == summary


def test_auto_is_the_same_on_any_number_of_cores():
    rows, summary = analysed(NextOrderModel, replace(DATA, jobs=2), AUTO)
    assert_frame_equal(rows, analysed(NextOrderModel, DATA, AUTO, fitted("auto"))[0], check_exact=True)
    assert summary.figures["validation"] == fitted("auto").validation
    assert set(summary.figures["validation"][0]["models"]) == {"frequency", "boosting", "everyone's rate"}


@pytest.mark.parametrize("model", ["boosting", "lstm", "tutorial"])
def test_a_first_order_gets_an_answer_and_the_wait_is_no_input(model):
    first = EVENTS.filter(order_id=0)
    soon, late = (
        analysed(NextOrderModel, dataset(first, ITEMS, moment(day)), AUTO, fitted(model))[0] for day in (1, 300)
    )
    assert soon.height >= 2
    assert_frame_equal(soon, late, check_exact=True)


@pytest.mark.parametrize("dated", [True, False])
def test_changing_the_future_changes_no_backtest_prediction(dated, monkeypatch):
    events = EVENTS if dated else EVENTS.drop("occurred_at")
    split = NextOrders.latest(dataset(events, ITEMS))
    if dated:
        future = pl.col("occurred_at") >= split.past.as_of
    else:
        future = pl.col("order_id") == pl.col("order_id").max().over("user_id")
    changed = events.with_columns(item_id=pl.when(future).then(3).otherwise("item_id"))
    given = []

    def recorded(*arguments, cases=NextOrders.cases):
        given.append(cases(*arguments))
        return given[-1]

    monkeypatch.setattr(NextOrders, "cases", recorded)
    cases = []
    for each in (events, changed):
        NextOrderModel.backtest(dataset(each, ITEMS), AUTO)
        cases.append(given[-1])
    assert_frame_equal(cases[0].drop("bought"), cases[1].drop("bought"), check_exact=True)
    assert cases[0].width == 6 and not cases[0]["bought"].equals(cases[1]["bought"])


def test_auto_keeps_the_baseline_when_nothing_beats_it(monkeypatch):
    monkeypatch.setattr(Boosting, "log_odds", lambda self, features: -features.baseline)
    _, summary = analysed(NextOrderModel, DATA, AUTO)
    assert summary.figures["model"] == "frequency"
    assert "did not clearly beat" in summary.notes[0]


def test_without_torch_auto_is_the_same_and_a_stored_lstm_scores(request):
    lstm, with_torch = fitted("lstm"), fitted("auto")
    request.getfixturevalue("without_torch")
    assert analysed(NextOrderModel, DATA, AUTO)[1] == analysed(NextOrderModel, DATA, AUTO, with_torch)[1]
    assert analysed(NextOrderModel, DATA, AUTO, lstm)[0].height == 600
    for model in ("lstm", "tutorial"):
        with pytest.raises(AnalyticsError, match=r"pip install '\.\[lstm\]'"):
            checked_fit(NextOrderModel, DATA, NextOrder(model=model))


def test_scoring_imports_neither_torch_nor_scikit_learn():
    for model in ("lstm", "boosting"):
        Path(model).write_bytes(archive.dump_model(fitted(model)))
    script = """
import sys
from analytics.analyses.behavioral.next_order import NextOrderModel
from analytics.results import archive
from tests import shops
for name in ("lstm", "boosting"):
    data = shops.dataset(shops.groceries(3), shops.ITEMS)
    archive.load_model(NextOrderModel, open(name, "rb").read()).score(data)
print(sorted({"torch", "sklearn"} & set(sys.modules)))
"""
    root = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})"
    assert subprocess.check_output([sys.executable, "-c", root + script], text=True).strip() == "[]"


def test_a_stored_model_suits_only_the_same_categories():
    renamed = dataset(EVENTS, ITEMS.with_columns(pl.col("category").replace("pets", "animals")))
    assert fitted("boosting").is_compatible(DATA, AUTO)
    assert not fitted("boosting").is_compatible(renamed, AUTO)
    assert not fitted("boosting").is_compatible(dataset(EVENTS.drop("occurred_at"), ITEMS), AUTO)
    assert fitted("tutorial").is_compatible(renamed, AUTO)
    assert not fitted("tutorial").is_compatible(dataset(EVENTS, ITEMS.drop("subcategory")), AUTO)


@pytest.mark.parametrize("model", ["frequency", "boosting", "lstm"])
def test_past_fifty_categories_each_buyer_gets_their_likeliest(model):
    random = np.random.default_rng(0)
    items = pl.DataFrame({"id": range(900)}).with_columns(category=pl.format("c{}", "id"))
    user, step = np.repeat(np.arange(120), 5), np.tile(np.arange(5), 120)
    orders = pl.DataFrame({"user_id": user, "order_id": user * 5 + step})
    favourites = orders.with_columns(item_id=pl.col("user_id"))
    whims = orders.with_columns(item_id=random.integers(120, 900, 600))
    hoarder = pl.DataFrame({"user_id": 500, "order_id": np.arange(1000, 4000) // 20, "item_id": np.arange(3000) % 900})
    events = pl.concat([favourites, whims, hoarder], how="vertical_relaxed")
    rows, summary = analysed(NextOrderModel, dataset(events, items), NextOrder(model=model))
    assert rows["user_id"].value_counts()["count"].to_list() == [50] * 121
    best = rows.filter(pl.col("user_id") < 120).sort("probability").unique("user_id", keep="last")
    assert (best["category"] == "c" + best["user_id"].cast(pl.String)).all()
    assert "likeliest 50" in summary.notes[-1]


@pytest.mark.parametrize(
    ("events", "items", "message"),
    [
        (EVENTS.clear(), ITEMS, "no orders"),
        (EVENTS, None, "category"),
        (EVENTS.drop("item_id"), ITEMS, "item_id"),
        (EVENTS, ITEMS.with_columns(pl.col("id") + 10), "category"),
    ],
)
def test_missing_data_is_explained(events, items, message):
    with pytest.raises(NotPossible, match=message):
        checked_fit(NextOrderModel, dataset(events, items), AUTO)


@pytest.mark.parametrize("events", [EVENTS.filter(user_id=0), EVENTS.filter(pl.col("order_id") % 100 == 0)])
def test_with_too_few_repeat_buyers_auto_uses_frequency(events):
    data = dataset(events, ITEMS)
    rows, summary = analysed(NextOrderModel, data, AUTO)
    assert rows.height == 4 * data.users.height
    assert summary.figures["model"] == "frequency" and "too few repeat orders" in summary.notes[0]
    with pytest.raises(NotPossible, match="ordered twice"):
        NextOrderModel.backtest(data, AUTO)


@pytest.mark.parametrize("model", ["boosting", "lstm", "tutorial"])
def test_a_named_model_runs_on_one_buyer_but_not_without_repeats(model):
    rows, _ = analysed(NextOrderModel, dataset(EVENTS.filter(user_id=0), ITEMS), NextOrder(model=model))
    assert rows["probability"].is_between(0, 1).all() and rows.height >= 2
    with pytest.raises(NotPossible, match="--model frequency"):
        checked_fit(
            NextOrderModel, dataset(EVENTS.filter(pl.col("order_id") % 100 == 0), ITEMS), NextOrder(model=model)
        )


def test_identical_buyers_get_identical_answers():
    events = pl.DataFrame({"user_id": np.repeat(np.arange(60), 5), "item_id": 2, "occurred_at": moment(0)})
    rows, summary = analysed(NextOrderModel, dataset(events, ITEMS), AUTO)
    assert rows.drop("user_id").n_unique() == len(CATEGORIES)
    assert summary.figures["categories"][0]["category"] == "pets"
    assert summary.figures["categories"][0]["probability"] > 0.95


def test_where_buyers_have_no_habits_everyones_rate_is_the_baseline_and_is_used():
    random = np.random.default_rng(0)
    events = {"user_id": np.arange(6000) // 20, "position": range(6000), "item_id": random.integers(8, size=6000)}
    found = result("next-order", reading(events=events, items={"id": range(8), "category": [*"abcdefgh"]}))
    assert found.summary["model"] == found.summary["validation"][0]["baseline"] == "everyone's rate"
    assert found["next_orders"]["probability"].to_numpy() == pytest.approx(1 / 8, abs=0.02)
