"""The next order and the forecast on public data, each figure beside its peer."""

import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np
import polars as pl

from analytics.analyses.behavioral import NextOrder, tutorial
from analytics.analyses.behavioral.category_features import category_features
from analytics.analyses.behavioral.corrector import Corrector
from analytics.analyses.behavioral.holdout import NextOrders, Predictor, timeline_of
from analytics.analyses.behavioral.next_order import NextOrderModel
from analytics.analyses.behavioral.predictors import ByHabits
from analytics.analyses.forecast import Forecast
from analytics.analyses.forecast.customers import Days
from analytics.analyses.forecast.forecasts import ForecastModel
from analytics.analyses.forecast.outlook import Classic
from analytics.analyses.forecast.trial import Trial
from analytics.dataset import Dataset, Frames, now
from analytics.engine.bounds import until
from analytics.engine.extract import Extract
from analytics.engine.reading import assemble
from analytics.load import instacart
from analytics.modelling.features import activity
from analytics.modelling.verdicts import auc, compare_chances
from benchmarks import inputs

Answer = TypeVar("Answer")
FOLDS = 5
CDNOW = {"r": 0.243, "alpha": 4.414, "a": 0.793, "b": 2.426, "p": 6.25, "q": 3.74, "gamma": 15.44}
CDNOW_LOG_LIKELIHOOD = -9582.4


def main(data: Path) -> None:
    groceries = _instacart(data / "instacart")
    breakfast(groceries)
    last_orders(groceries)
    cdnow(data / "cdnow-sample.csv")
    online_retail(data)
    many_customers(1_000_000)


def _dataset(frames: Frames, as_of: datetime | None = None) -> Dataset:
    return until(assemble(Extract(frames, {}, []), pl.Series(dtype=pl.Int64)), as_of, now()).data


def _instacart(folder: Path) -> Dataset:
    tables = instacart.read(folder).frames
    events = tables["order_products"].join(tables["orders"], left_on="order_id", right_on="id")
    items = (
        tables["products"]
        .join(tables["departments"].select(department_id="id", category="name"), on="department_id")
        .join(tables["aisles"].select(aisle_id="id", subcategory="name"), on="aisle_id")
    )
    return _dataset(
        {
            "events": events.select("user_id", "order_id", occurred_at="ordered_at", item_id="product_id"),
            "items": items.select("id", "category", "subcategory"),
        }
    )


def _timed(work: Callable[[], Answer]) -> tuple[Answer, float]:
    """CPU time, which other work on the machine disturbs least."""
    started = time.process_time()
    return work(), time.process_time() - started


def _trained(data: Dataset) -> dict[str, tuple[Predictor, float]]:
    """Each model, and the time from the dataset to its weights."""

    def tutorial_model(heads: list[str]) -> Predictor:
        return tutorial.Tutorial.fit(data.only(activity(data, "frequency") > 1), heads)

    def one_update() -> Predictor:
        baseline, baskets = ByHabits.prepare(data)
        lessons = category_features(baseline.habits, baskets, to_learn=True)
        return replace(baseline, name="lstm", learner=Corrector.fit(lessons, data.seed, updates=1))

    one_update()  # Imports and compilation are no part of training.
    heads = tutorial.heads(data, NextOrder())
    return {
        "tutorial": _timed(lambda: tutorial_model(heads)),
        "tutorial, no auxiliary head": _timed(lambda: tutorial_model(heads[:1])),
        "frequency": _timed(lambda: ByHabits.fit(data, "frequency")),
        "boosting": _timed(lambda: ByHabits.fit(data, "boosting")),
        "lstm, one update": _timed(one_update),
        "lstm": _timed(lambda: ByHabits.fit(data, "lstm")),
    }


def _every_step(fitted: dict[str, Predictor], data: Dataset) -> pl.DataFrame:
    """Each order but a user's first, predicted from a dataset that ends just before it."""
    step = data.events.select(pl.col("order") - pl.col("order").min().over("user")).to_series()
    parts = []
    for at in step.unique().sort()[1:]:
        past, following = (replace(data, events=data.events.filter(rows)) for rows in (step < at, step == at))
        cases = NextOrders(past, following, "").cases(fitted["frequency"], fitted)
        ids = data.users["id"].filter(activity(following, "frequency") > 0)
        parts.append(cases.with_columns(user=ids.gather(cases["user"])))
    return pl.concat(parts)


def breakfast(data: Dataset) -> None:
    fold = np.argsort(np.argsort(data.user_hashes)) % FOLDS
    parts, seconds = [], []
    for tested in range(FOLDS):
        trained = _trained(data.only(fold != tested))
        seconds.append({name: spent for name, (_, spent) in trained.items()})
        parts.append(_every_step({name: state for name, (state, _) in trained.items()}, data.only(fold == tested)))
    cases, mean_seconds = pl.concat(parts).filter(category="breakfast"), pl.DataFrame(seconds).mean().row(0, named=True)
    bought, chances = cases["bought"].to_numpy(), {name: cases[name].to_numpy() for name in mean_seconds}
    print(f"Breakfast in the next order: Instacart, {FOLDS} folds by user, {cases.height:,} orders")
    print(f"  {'':30}{'AUC':>7}{'Brier':>8}{'training':>10}{'against the tutorial':>22}")
    for name, spent in mean_seconds.items():
        quality = f"{auc(bought, chances[name]):7.4f}{((chances[name] - bought) ** 2).mean():8.4f}"
        print(f"  {name:30}{quality}{spent:8.2f} s{mean_seconds['tutorial'] / spent:21.1f}×")

    versus = compare_chances("", "", bought, cases["user"].to_numpy(), chances, "lstm", "boosting")
    print(
        "  Brier of lstm less that of boosting: {:.5f} (95% interval {:.5f} to {:.5f})".format(
            versus["difference"], *versus["interval"]
        )
    )


def last_orders(data: Dataset) -> None:
    data = data.only(activity(data, "frequency") >= 3)
    held = NextOrders.of(data, timeline_of(data).last(1))
    fitted = {name: ByHabits.fit(held.past, name) for name in ("frequency", "boosting", "lstm")}
    fitted["auto"] = NextOrderModel.fit(held.past, NextOrder()).predictor
    baseline = fitted["frequency"]
    common = pl.Series(baseline.categories).filter(baseline.habits.rates >= 0.01)
    cases = held.cases(baseline, fitted).filter(pl.col("category").is_in(common.implode()))
    brier = {name: ((cases[name] - cases["bought"]) ** 2).to_numpy().mean() for name in fitted}
    print(f"All {len(common)} departments at each user's last order: Instacart, Brier score")
    for name, score in brier.items():
        print(f"  {name:30}{score:7.4f}{1 - score / brier['frequency']:8.1%} better than frequency")


def cdnow(file: Path) -> None:
    events = pl.read_csv(file, try_parse_dates=True).select(
        "amount", user_id="customer_id", occurred_at=pl.col("date").cast(pl.Datetime("us"))
    )
    classic = ForecastModel.fit(_dataset({"events": events}, datetime(1997, 10, 1)), Forecast()).classic
    ours = vars(classic.purchases) | vars(classic.spend)
    print(f"{'CDNOW parameters':32}{'ours':>10}{'published':>11}")
    for name, published in (CDNOW | {"log_likelihood": CDNOW_LOG_LIKELIHOOD}).items():
        print(f"  {name:30}{ours[name]:10.3f}{published:11}")


def online_retail(folder: Path) -> None:
    events = inputs.online_retail(folder)
    data = _dataset({"events": events}, datetime(2011, 12, 9))
    comparisons = ForecastModel.backtest(data, Forecast(horizon=90))

    trial = Trial.of(Days.of(data), 90)
    customers, real = trial.customers, trial.happened["spend"]
    peer = Classic.fit(customers).spend_at_own_mean(customers, 90)
    comparisons[-1]["models"]["BG/NBD × mean order"] = {
        "MAE": np.abs(peer - real).mean(),
        "predicted / real total": round(peer.sum() / real.sum(), 5),
    }
    for each in comparisons:
        print(f"Online Retail as of 2011-09-10, {each['users']:,} customers: {each['task']}")
        for name, row in each["models"].items():
            figures = "   ".join(f"{metric} {value:.4f}" for metric, value in row.items() if value is not None)
            print(f"  {name:30}{figures}")


def many_customers(count: int) -> None:
    """Made-up customers who keep their own pace for two years or until they leave."""
    random = np.random.default_rng(0)
    gap, joined = random.lognormal(4, 0.8, count), random.uniform(0, 730, count)
    orders = random.geometric(random.beta(2, 6, count).clip(0.01)).clip(1, 1 + (730 - joined) // gap).astype(int)
    user = np.repeat(np.arange(count), orders)
    step = np.arange(len(user)) - np.repeat(orders.cumsum() - orders, orders)
    day = joined[user] + gap[user] * (step + 0.4 * random.uniform(-1, 1, len(user)) * (step > 0))
    moments = (np.datetime64("2022-01-01") + (day * 86_400).astype("timedelta64[s]")).astype(str)
    amount = (random.lognormal(3, 0.6, count)[user] * random.gamma(4, 0.25, len(user))).round(2)
    with TemporaryDirectory() as folder:
        with closing(sqlite3.connect(Path(folder, "shop.db"))) as db, db:
            db.execute("create table orders (user_id integer, occurred_at datetime, amount real)")
            rows = zip(user.tolist(), moments.tolist(), amount.tolist(), strict=True)
            db.executemany("insert into orders values (?, ?, ?)", rows)
        config = Path(folder, "analytics.toml")
        config.write_text('[database]\nurl = "shop.db"\n[events]\nsql = "select * from orders"\n')
        print(f"userlore forecast on SQLite, start to end: {count:,} customers, {len(user):,} orders")
        for run in ("first run", "nightly run"):
            started = time.perf_counter()
            command = ["forecast", "--config", str(config), "--as-of", "2024-01-01", "--jobs", "2"]
            subprocess.run([sys.executable, "-m", "analytics", *command], check=True, capture_output=True)
            print(f"  {run:30}{time.perf_counter() - started:7.1f} s")
