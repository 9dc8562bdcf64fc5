"""Holding back buyers' next orders, and setting the predictors' chances beside them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from analytics.analyses.behavioral.predictors import BASELINE, OVERALL, ByHabits
from analytics.analyses.behavioral.tutorial import Tutorial
from analytics.dataset import Dataset
from analytics.errors import NotPossible
from analytics.modelling.comparison import Comparison
from analytics.modelling.features import activity
from analytics.modelling.splits import Holdout, Timeline
from analytics.modelling.verdicts import FEWEST_JUDGED, compare_chances
from analytics.wording import counted

Predictor = ByHabits | Tutorial


@dataclass(frozen=True)
class NextOrders:
    past: Dataset
    #: For some buyers of the past, their next order alone.
    following: Dataset
    description: str

    @classmethod
    def latest(cls, data: Dataset, fewest: int = FEWEST_JUDGED) -> "NextOrders":
        return cls.of(data, timeline_of(data).latest(fewest))

    @classmethod
    def of(cls, data: Dataset, held: Holdout) -> "NextOrders":
        if len(held.orders) < FEWEST_JUDGED:
            raise NotPossible(
                f"Too little data to test the next order: {counted(len(held.orders), 'buyer')} ordered twice, and "
                f"{FEWEST_JUDGED} are needed. Try again when more have."
            )
        asked = pl.col("order").is_in(data.orders["order"].gather(held.orders).implode())
        following = replace(data, events=data.events.filter(asked))
        if held.cut is None:
            past = replace(data, events=data.events.filter(~asked))
            return cls(past, following, "Judged on each buyer's last order, fitted without")
        moment = np.datetime64(int(held.cut), "us").item()
        description = f"Fitted before {data.day_of(moment)}, judged on each buyer's first order from then on"
        return cls(data.before(moment), following, description)

    def cases(self, baseline: ByHabits, others: Mapping[str, Predictor]) -> pl.DataFrame:
        """A row for each buyer and category that all predictors rate: `bought`, and each one's chance.

        Everyone's rate is there too: where people have no habits, a model beats frequency just by ignoring them.
        """
        judged = activity(self.following, "frequency") > 0
        past, lines = self.past.only(judged), self.following.only(judged).purchases

        def rated(name: str, predictor: Predictor) -> pl.DataFrame:
            chances = predictor.chances(past, trimmed=False).rename({"chance": name})
            return chances.with_columns(category=pl.Series(predictor.categories).gather(chances["category"]))

        keys, cases = ["user", "category"], rated(BASELINE, baseline)
        for name, predictor in others.items():
            if name not in (BASELINE, OVERALL):
                cases = cases.join(rated(name, predictor), on=keys, maintain_order="left")
        rates = dict(zip(baseline.categories, baseline.habits.rates.tolist(), strict=True))
        cases = cases.with_columns(pl.col("category").replace_strict(rates).alias(OVERALL))
        bought = lines.select("user", category=past.items["category"].gather(lines["item"]), bought=1.0).unique()
        cases = cases.join(bought, on=keys, how="left", maintain_order="left")
        return cases.with_columns(pl.col("bought").fill_null(0))


def timeline_of(data: Dataset) -> Timeline:
    """In microseconds."""
    moment = pl.col("occurred_at").dt.epoch("us") if data.dated else pl.col("user") * 0
    orders = data.purchases.group_by("order", maintain_order=True).agg(
        pl.col("user").first(), began=moment.first(), ended=moment.last()
    )
    return Timeline(orders["user"].to_numpy(), orders["began"].to_numpy(), orders["ended"].to_numpy(), data.dated)


def judge(cases: pl.DataFrame, split: str, model: str, task: str = "categories in the next order") -> Comparison:
    """`model` against the better of the simple rules."""
    chances = {column.name: column.to_numpy() for column in cases.drop("user", "category", "bought")}
    happened, users = cases["bought"].to_numpy(), cases["user"].to_numpy()
    rules = [rule for rule in (BASELINE, OVERALL) if rule in chances]
    baseline = min(rules, key=lambda rule: ((chances[rule] - happened) ** 2).mean())
    return compare_chances(task, split, happened, users, chances, model, baseline)
