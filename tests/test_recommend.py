from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import analytics
from analytics.analyses.recommend import Recommend, rules
from analytics.analyses.recommend.ease import PENALTY, ease
from analytics.analyses.recommend.item2vec import Training, train
from analytics.analyses.recommend.recommendations import RecommendModel
from analytics.analyses.recommend.vectors import unit
from analytics.modelling.links import strongest
from analytics.modelling.purchase_log import log_of
from analytics.modelling.ranking import BASELINES, latest_split
from analytics.modelling.verdicts import auc, comparison, ranking_metrics
from tests.frames import dataset, reading, result

ITEMS = 60
START = datetime(2025, 1, 1)


def walks(users=400, length=10, order=0.8, seed=0):
    """Clicks that mostly go from each item to the next."""
    random = np.random.default_rng(seed)
    jumps = np.where(random.random((users, length)) < order, 1, random.integers(2, ITEMS, (users, length)))
    items = (random.integers(ITEMS, size=(users, 1)) + jumps.cumsum(axis=1)) % ITEMS
    user, position = np.divmod(np.arange(items.size), length)
    hours = random.integers(5000, size=users)[user] + 200 * position
    moments = pl.Series([START + timedelta(hours=int(hour)) for hour in hours]).cast(pl.String)
    return pl.DataFrame({"user_id": user, "item_id": items.ravel(), "position": position, "occurred_at": moments})


def dense(links, size):
    matrix = np.zeros((size, size))
    matrix[np.repeat(np.arange(size), np.diff(links.starts)), links.items] = links.weights
    return matrix


@pytest.mark.parametrize("model", ["auto", "item2vec", "rules"])
def test_the_planted_next_item_is_offered(model):
    events = walks().drop("occurred_at")
    found = result("recommend", reading(events=events), model=model, count=3, repeats=True)
    last = events.group_by("user_id").last().select("user_id", item_id=(pl.col("item_id") + 1) % ITEMS)
    assert last.join(found["recommendations"], on=["user_id", "item_id"]).height > 0.9 * last.height
    assert found.summary["model"] == model.replace("auto", "ranker")
    assert found["recommendations"]["reason"].str.contains(r"^(often follows|similar to) \d+$").mean() > 0.3


@pytest.mark.parametrize("exponent", [0.75, -0.5])
def test_items_of_the_same_baskets_get_like_vectors_and_reruns_are_identical(exponent):
    random = np.random.default_rng(0)
    items = np.concatenate([random.choice(10, 4, replace=False) + 10 * (order % 4) for order in range(600)])
    order = np.arange(len(items)) // 4
    log = log_of(dataset(events={"user_id": order, "order_id": order, "item_id": items}))
    training = Training(size=20, exponent=exponent, subsampling=0)
    inputs, _ = train(log, training, seed=1)
    alike = np.argsort(-unit(inputs) @ unit(inputs).T)[:, :10]
    assert (alike // 10 == np.arange(40)[:, None] // 10).all()
    assert inputs.shape == (40, 20)
    assert (train(log, training, seed=1)[0] == inputs).all()


def test_rules_count_what_follows():
    log = log_of(dataset(events={"user_id": [1, 1, 1, 2, 2], "position": range(5), "item_id": [0, 1, 2, 0, 1]}))
    # Each pair counts one over its distance, and is divided by one more than the first item's lines.
    assert dense(rules.following(log, 5), 3) == pytest.approx(np.array([[0, 2 / 3, 0.5 / 3], [0, 0, 1 / 3], [0, 0, 0]]))


def test_only_the_strongest_links_are_kept():
    scores = np.array([0.5, 0, 3, 1, 2, 1], np.float32)
    assert sorted(strongest(np.arange(6, dtype=np.int32), scores, 3)) == [2, 3, 4]
    assert sorted(strongest(np.arange(3, dtype=np.int32), scores, 3)) == [0, 2]


def test_ease_is_the_closed_form():
    bought = np.random.default_rng(0).random((80, 12)) < 0.3
    user, item = np.nonzero(bought)
    gram = bought.T.astype(float) @ bought
    inverse = np.linalg.inv(gram + PENALTY * np.sqrt(gram.diagonal().mean()) * np.eye(12))
    log = log_of(dataset(events={"user_id": user, "item_id": item}))
    assert dense(ease(log), 12) == pytest.approx(np.eye(12) - inverse / inverse.diagonal(), abs=1e-5)


@pytest.mark.parametrize("model", ["ranker", "item2vec", "rules", "ease", "history", "popular"])
def test_lists_are_full_available_new_and_explained(model):
    events = walks()
    items = {"id": range(ITEMS), "available": [item % 2 == 0 for item in range(ITEMS)]}
    found = result(
        "recommend", reading({"id": range(405)}, events, items), model=model, count=12, repeats=False, epochs=2
    )
    rows = found["recommendations"]
    assert rows["position"].to_list() == list(range(1, 13)) * 405
    assert rows.select("user_id", "item_id").is_unique().all()
    assert (rows["item_id"] % 2 == 0).all() and (found["similar_items"]["similar_item_id"] % 2 == 0).all()
    assert rows.join(events, on=["user_id", "item_id"]).is_empty()
    assert rows.select(pl.col("score").diff().over("user_id") <= 0).to_series().all()
    assert rows["reason"].null_count() == 0
    assert set(rows.filter(pl.col("user_id") >= 400)["reason"]) == {"popular now"}


def test_repeats_are_decided_from_the_data(shop):
    found = analytics.connect().recommend(model="history")
    assert found.summary["repeats"]
    user, item, reason = (
        found["recommendations"]
        .filter(pl.col("reason").str.ends_with("times"))
        .select("user_id", "item_id", "reason")
        .row(0)
    )
    [(times,)] = shop.execute(
        "select count(*) from orders o join line_items l on l.order_id = o.id "
        f"where user_id = {user} and product_id = {item} and state = 'complete' and quantity > 0"
    )
    assert reason == f"bought {times} times"
    assert not result("recommend", reading(events=walks(order=1)), model="popular").summary["repeats"]


def test_duplicate_rows_and_refunds_do_no_harm():
    events = walks(150).with_columns(amount=5)
    noisy = pl.concat([events, events.head(500), events.tail(300).with_columns(amount=-5)])
    clean, other = (result("recommend", reading(events=each), epochs=2)["recommendations"] for each in (events, noisy))
    assert clean.equals(other)


def test_where_there_is_no_signal_the_baseline_is_used_and_the_backtest_says_so():
    events = walks(order=0).with_columns(item_id=np.random.default_rng(1).integers(ITEMS, size=4000))
    assert result("recommend", reading(events=events), epochs=2).summary["model"] in BASELINES
    [judged] = RecommendModel.backtest(dataset(events=events), Recommend(epochs=2))
    assert judged["verdict"].startswith("Nothing clearly beats the baseline")


@pytest.mark.parametrize("dated", [True, False])
def test_changing_the_future_changes_no_prediction(dated):
    events = walks() if dated else walks().drop("occurred_at")
    data = dataset(events=events)
    split = latest_split(log_of(data), True, seed=0)
    future = ~np.isin(np.arange(data.events.height), split.past.origin)
    altered = replace(data, events=data.events.with_columns(item=pl.Series(np.where(future, 7, data.events["item"]))))
    other = latest_split(log_of(altered), True, seed=0)

    settings = Recommend(repeats=True, epochs=2)
    offered, again = (
        RecommendModel.of_log(held.past, each, settings).offers_of_all(held, each, 10)
        for each, held in ((data, split), (altered, other))
    )
    assert not np.array_equal(split.answers, other.answers)
    assert "ranker" in offered
    assert all(np.array_equal(offered[model], again[model]) for model in offered)


def test_the_backtest_judges_every_predictor_and_keeps_its_figures(shop, userlore):
    config = Path("analytics.toml")
    config.write_text(config.read_text() + "[recommend]\nepochs = 2\n[next-order]\nmodel = 'boosting'\n")
    printed = userlore("backtest").stdout
    assert "95% interval" in printed and "coverage" in printed
    with analytics.connect().databases.store() as store:
        kept = store.ledger.latest()["backtest"].summary["backtests"]
    assert list(kept) == ["similar", "recommend", "next-order", "forecast"]
    assert kept["similar"][0]["beats_baseline"]
    assert kept["recommend"][0]["models"].keys() == {"ranker", "item2vec", "rules", "ease", *BASELINES}
    assert shop.tables() & {"analytics_runs", "analytics_recommendations"} == {"analytics_runs"}


def test_a_model_is_reused_until_its_data_is_thirty_days_old(shop):
    analytics.connect(as_of="2026-05-01").run({"recommend": {"model": "rules", "epochs": 1}})

    def refitted(as_of, **changes):
        return analytics.connect(as_of=as_of).recommend(**{"model": "rules", "epochs": 1} | changes).summary["refitted"]

    assert not refitted("2026-05-25", count=5)
    assert refitted("2026-06-05") and refitted("2026-05-02", window=2)


def test_vectors_are_exported_in_word2vecs_format(sqlite, userlore):
    sqlite.create("visits", "user_id integer, item_id text", [(n // 3, ["a b", "ü%", "c"][n % 3]) for n in range(30)])
    sqlite.configure(events="select * from visits")
    userlore("recommend", "--model", "item2vec", "--size", 4, "--vectors", "items.txt")
    header, *rows = (line.split(" ") for line in Path("items.txt").read_text(encoding="utf-8").splitlines())
    assert header == ["3", "4"]
    assert [row[0] for row in rows] == ["a%20b", "c", "ü%25"]
    assert np.array([row[1:] for row in rows], float).shape == (3, 4)


def test_metrics_by_hand():
    found = ranking_metrics(np.array([[False, True], [False, False], [True, True]]), np.array([1, 4, 9]))
    assert found["HR@2"].tolist() == [1, 0, 1]
    assert found["NDCG@2"] == pytest.approx([1 / np.log2(3), 0, 1])
    assert found["precision@2"].tolist() == [0.5, 0, 1]
    assert auc(np.array([0, 0, 1, 1]), np.array([0.1, 0.5, 0.5, 0.9])) == 0.875


@pytest.mark.parametrize(
    ("metric", "gain", "wins"), [("HR", 0.5, True), ("HR", 0.01, False), ("Brier", 0.5, False), ("Brier", -0.5, True)]
)
def test_a_verdict_needs_a_clear_difference_in_the_right_direction(metric, gain, wins):
    per_user = {"model": np.resize([1.0, -1.0], 100) + gain, "rule": np.zeros(100)}
    judged = comparison(
        "", "", {name: {metric: values.mean()} for name, values in per_user.items()}, metric, per_user, "model", "rule"
    )
    assert judged["beats_baseline"] is wins
    assert judged["interval"] == pytest.approx([gain - 0.197, gain + 0.197], abs=1e-3)


def test_the_bestsellers_are_those_of_all_time():
    odds = np.linspace(1, 6, 1500) ** 4
    items = np.random.default_rng(0).choice(1500, 30_000, p=odds / odds.sum())
    found = result(
        "recommend",
        reading(events=walks(3000).with_columns(item_id=items)),
        model="bestsellers",
        epochs=1,
        repeats=True,
    )
    best = np.argsort(-np.bincount(items), kind="stable")[:10]
    assert found["recommendations"].filter(user_id=0)["item_id"].to_list() == best.tolist()
    assert set(found["recommendations"]["reason"]) == {"a bestseller"}
