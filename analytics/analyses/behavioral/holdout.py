"""Holding back buyers' next orders, and setting the models' chances beside them."""

from dataclasses import dataclass, replace

import polars as pl

from analytics.analyses.behavioral import next_models
from analytics.dataset import Dataset, State
from analytics.errors import NotPossible
from analytics.modelling.features import activity
from analytics.modelling.verdicts import FEWEST_JUDGED
from analytics.wording import counted

#: The share of repeat orders that a split by time holds back.
HELD_BACK = 0.2


@dataclass(frozen=True)
class Split:
    past: Dataset
    #: For some buyers of the past, their next order alone.
    next_orders: Dataset
    description: str


def split_off(data: Dataset) -> Split:
    """Hold back the latest orders: by time or, where times do not tell them apart, each buyer's last."""
    orders = data.orders.with_columns(repeat=pl.col("user").diff().fill_null(1) == 0)
    if data.dated and orders["repeat"].any():
        firsts = data.purchases.unique("order", keep="first", maintain_order=True)
        orders = orders.with_columns(firsts["occurred_at"])
        times = orders.filter("repeat")["occurred_at"].sort()
        moment = times[int(len(times) * (1 - HELD_BACK))]
        late = pl.col("occurred_at") >= moment
        held = orders.filter("repeat", late, ~late.shift())["order"]
        if len(held) >= FEWEST_JUDGED:
            description = f"Fitted before {moment:%Y-%m-%d}, judged on each buyer's first order from then on"
            return Split(data.before(moment), keeping(data, pl.col("order").is_in(held.implode())), description)
    return split_last_orders(data)


def split_last_orders(data: Dataset) -> Split:
    last = data.orders.filter(pl.col("user").diff() == 0).unique("user", keep="last")
    if last.height < FEWEST_JUDGED:
        raise NotPossible(
            f"Too little data to test the next order: {counted(last.height, 'buyer')} ordered twice, and "
            f"{FEWEST_JUDGED} are needed. Try again when more have."
        )
    held = pl.col("order").is_in(last["order"].implode())
    return Split(keeping(data, ~held), keeping(data, held), "Judged on each buyer's last order, fitted without")


def keeping(data: Dataset, events: pl.Expr) -> Dataset:
    return replace(data, events=data.events.filter(events))


def predictions(fitted: dict[str, State], split: Split) -> pl.DataFrame:
    """A row for each buyer and category that all models rate: `bought`, and each model's chance.

    Everyone's rate is there too: where people have no habits, a model beats frequency just by ignoring them.
    """
    judged = activity(split.next_orders, "frequency") > 0
    past, lines = split.past.only(judged), split.next_orders.only(judged).purchases
    keys, cases = ["user", "category"], None
    for name, state in fitted.items():
        chances = next_models.chances(state, past, trimmed=False).rename({"chance": name})
        chances = chances.with_columns(category=pl.Series(state["categories"]).gather(chances["category"]))
        cases = chances if cases is None else cases.join(chances, on=keys, maintain_order="left")
    assert cases is not None
    baseline = fitted[next_models.BASELINE]
    rates = dict(zip(baseline["categories"], baseline["habits"]["rates"].tolist(), strict=True))
    cases = cases.with_columns(pl.col("category").replace_strict(rates).alias(next_models.OVERALL))
    bought = lines.select("user", category=past.items["category"].gather(lines["item"]), bought=1.0).unique()
    cases = cases.join(bought, on=keys, how="left", maintain_order="left")
    return cases.with_columns(pl.col("bought").fill_null(0))
