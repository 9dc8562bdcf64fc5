"""Small made-up shops with known habits."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from analytics.engine.bounds import until
from analytics.engine.extract import Extract
from analytics.engine.population import stacked
from analytics.engine.reading import assemble

START = datetime(2024, 1, 1)
CATEGORIES = ["breakfast", "dairy eggs", "pets", "snacks"]
ITEMS = pl.DataFrame({"id": range(4), "category": CATEGORIES, "subcategory": ["cereal", "milk", "cat", "nuts"]})


def moment(day):
    return START + timedelta(days=day)


def dataset(events, items=None, as_of=None, dated=None, users=None):
    frames = {"events": events, "items": items, "users": users}
    found = Extract({name: frame for name, frame in frames.items() if frame is not None}, {}, [])
    return until(assemble(found, pl.Series(dtype=pl.Int64), dated), as_of, datetime(2100, 1, 1)).data


def groceries(users=150, orders=8, seed=0):
    """Breakfast comes in every other order, which frequency gets wrong. Even users keep pets."""
    random = np.random.default_rng(seed)
    rows = []
    for user in range(users):
        for step in range(orders - user % 3):
            chances = [0.95 if (step + user // 2) % 2 else 0.05, 0.6, 0.02 if user % 2 else 0.9, 0.3]
            items = np.flatnonzero(random.random(4) < chances).tolist() or [1]
            rows += [(user, user * 100 + step, moment(7 * step + user % 7), item) for item in items]
    return pl.DataFrame(rows, ["user_id", "order_id", "occurred_at", "item_id"], orient="row")


def regulars(users=500, days=400, seed=0):
    """Customers who order nearly like clockwork until they leave, which BG/NBD is slow to notice."""
    random = np.random.default_rng(seed)
    rows = []
    for user in range(users):
        day, gap, value = random.uniform(0, days), random.uniform(8, 30), random.lognormal(3, 0.5)
        while day < days:
            rows.append((user, moment(day), round(value * random.gamma(5, 0.2), 2)))
            day += np.inf if random.random() < 0.15 else gap * random.gamma(20, 0.05)
    return purchases(rows)


def purchases(rows):
    schema = {"user_id": pl.Int64, "occurred_at": pl.Datetime("us"), "amount": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")


def checked_fit(kind, data, settings):
    kind.check(data, settings)
    return kind.fit(data, settings)


def analysed(kind, data, settings, model=None):
    """The rows and the summary."""
    model = model or checked_fit(kind, data, settings)
    scored = model.score(data)
    return next(iter(scored.tables.values())), model.summarise(scored.tallies)


def analysed_in_ranges(model, events, items, whole):
    """As a cluster does it. One range has a single user and one has none."""
    ranges = [(0, 1), (1, 1), (1, 40), (40, 10**6)]
    parts = []
    for first, end in ranges:
        some = events.filter(pl.col("user_id").is_between(first, end, closed="left"))
        parts.append(model.score(replace(dataset(some, items, whole.as_of, whole.dated), jobs=2)))
    rows = next(iter(stacked(part.tables for part in parts).values()))
    return rows, model.summarise(stacked(part.tallies for part in parts))
