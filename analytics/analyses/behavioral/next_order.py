"""The next-order analysis: the chance of each category in each buyer's next order."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl

from analytics.analyses.behavioral import NextOrder, NextOrderFigures, tutorial
from analytics.analyses.behavioral.baskets import Baskets, names_in, runs
from analytics.analyses.behavioral.category_features import FEATURES, UNKNOWN, category_features
from analytics.analyses.behavioral.holdout import NextOrders, Predictor, judge
from analytics.analyses.behavioral.predictors import BASELINE, LEARNERS, MOST_KEPT, OVERALL, ByHabits
from analytics.analyses.behavioral.tutorial import Tutorial
from analytics.analyses.model import Scored, ScoringModel, Summary
from analytics.dataset import Dataset, Frames
from analytics.errors import NotPossible
from analytics.modelling.comparison import Comparison
from analytics.modelling.features import activity
from analytics.modelling.splits import FEWEST_RETURNING

MOST_USERS, MOST_EVENTS = 40_000, 1_500_000
#: The share of buyers that the tutorial tests on.
TESTED = 0.2
#: Chances are written in steps of one in so many, and never as 0 or 1.
STEPS = 10_000


@dataclass(frozen=True)
class NextOrderModel(ScoringModel[NextOrder, NextOrderFigures]):
    predictor: Predictor
    validation: list[Comparison] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def check(cls, data: Dataset, settings: NextOrder) -> None:
        if data.purchases.is_empty():
            raise NotPossible("There are no orders to predict the next one from. Check the [events] query.")
        if not names_in(data) or data.items["category"].gather(data.purchases["item"]).is_null().all():
            raise NotPossible(
                "Nothing that was bought has a category. Select item_id in [events], and category in [items]."
            )
        if settings.model in LEARNERS:
            ByHabits.lessons(_buyers(data), settings.model)
        elif settings.model == Tutorial.name and not (activity(data, "frequency") > 1).any():
            raise NotPossible("The tutorial model needs buyers with two orders or more. Use --model frequency.")

    @classmethod
    def fit(cls, data: Dataset, settings: NextOrder) -> Self:
        data = _buyers(data)
        if settings.model == "tutorial":
            return cls(*_fit_tutorial(data, settings))
        chosen, validation, notes = (settings.model, [], []) if settings.model != "auto" else _choose(data)
        if settings.target or settings.auxiliary:
            notes.append("--target and --auxiliary were not used: they are for --model tutorial.")
        return cls(ByHabits.fit(data, chosen), validation, notes)

    @classmethod
    def backtest(cls, data: Dataset, settings: NextOrder) -> list[Comparison]:
        held = NextOrders.latest(_buyers(data))
        cls.check(held.past, settings)
        predictor = cls.fit(held.past, settings).predictor
        cases = held.cases(ByHabits.frequency(held.past, predictor.categories), {predictor.name: predictor})
        if isinstance(predictor, Tutorial):
            return _judged_by_head(cases, held.description, predictor.categories)
        return [judge(cases, held.description, predictor.name)]

    def is_compatible(self, data: Dataset, settings: NextOrder) -> bool:
        return self.predictor.is_compatible(data)

    def score(self, data: Dataset) -> Scored:
        chances = self.predictor.chances(data)
        places, names = chances["category"].to_numpy(), pl.Series(self.predictor.categories, dtype=pl.String)
        steps = np.clip(np.rint(chances["chance"].to_numpy() * STEPS), 1, STEPS - 1)
        rows = pl.DataFrame(
            {
                "user_id": data.users["id"].gather(chances["user"]),
                "category": names.gather(places),
                "probability": steps / STEPS,
            }
        )
        # Whole numbers add up alike however the users were cut into ranges.
        totals = pl.DataFrame({"category": names, "steps": np.bincount(places, steps, len(names)).astype(np.int64)})
        buyers = pl.DataFrame({"users": [data.orders["user"].n_unique()]})
        return Scored({"next_orders": rows}, {"categories": totals, "buyers": buyers})

    def summarise(self, tallies: Frames) -> Summary[NextOrderFigures]:
        users = int(tallies["buyers"]["users"].sum())
        means = (
            tallies["categories"]
            .group_by("category")
            .agg(probability=(pl.col("steps").sum() / (STEPS * max(users, 1))).round(4))
            .sort("probability", "category", descending=[True, False])
        )
        figures: NextOrderFigures = {
            "model": self.predictor.name,
            "users": users,
            "categories": [{"category": name, "probability": mean} for name, mean in means.head(MOST_KEPT).iter_rows()],
            "validation": self.validation,
        }
        notes = list(self.notes)
        if isinstance(self.predictor, Tutorial):
            notes += [
                f"ROC AUC for {each['task']}, on a fifth of the buyers: {auc:.3f}."
                for each in self.validation
                if (auc := each["models"]["tutorial"]["AUC"]) is not None
            ]
        if means.height > MOST_KEPT:
            notes.append(f"Of {means.height:,} categories, each buyer has their likeliest {MOST_KEPT}.")
        return Summary(figures, notes)

    @classmethod
    def from_format_1(cls, stored: dict[str, Any]) -> dict[str, Any]:
        predictor = stored | {"name": stored["model"]}
        if stored["model"] == "tutorial":
            predictor["network"] = stored
        elif stored["model"] == "lstm":
            predictor["learner"] = stored["weights"] | {"network": stored["weights"]}
        elif stored["model"] == "boosting":
            predictor["learner"] = {"trees": stored["weights"] | {"features": FEATURES[: stored["weights"]["width"]]}}
        return stored | {"predictor": predictor}


def _buyers(data: Dataset) -> Dataset:
    """A bounded sample of them."""
    return data.only(activity(data, "frequency") > 0).at_most(MOST_USERS, MOST_EVENTS)


def _choose(data: Dataset) -> tuple[str, list[Comparison], list[str]]:
    """Boosting if it wins on held-back orders, the evidence, and what to tell the user.

    The LSTM is no candidate: it does no better, and the choice would depend on whether PyTorch is installed.
    """
    try:
        held = NextOrders.latest(data, FEWEST_RETURNING)
        boosting = ByHabits.fit(held.past, "boosting")
    except NotPossible:
        return BASELINE, [], ["Used each buyer's own frequency: there are too few repeat orders to test a model."]
    judged = judge(held.cases(boosting.as_rule(BASELINE), {"boosting": boosting}), held.description, "boosting")
    if judged["beats_baseline"]:
        return "boosting", [judged], []
    rule = "each buyer's own frequency" if judged["baseline"] == BASELINE else OVERALL
    return judged["baseline"], [judged], [f"Used {rule}, as boosting did not clearly beat it on held-back orders."]


def _judged_by_head(cases: pl.DataFrame, split: str, heads: list[str]) -> list[Comparison]:
    return [judge(cases.filter(category=head), split, "tutorial", f"{head} in the next order") for head in heads]


def _fit_tutorial(data: Dataset, settings: NextOrder) -> tuple[Tutorial, list[Comparison]]:
    """As in the tutorial, a fifth of the users are only tested on, at every one of their orders."""
    heads = tutorial.heads(data, settings)
    data = data.only(activity(data, "frequency") > 1).at_most(tutorial.MOST_USERS, tutorial.MOST_EVENTS)
    tested = np.argsort(np.argsort(data.user_hashes, kind="stable")) < int(TESTED * data.users.height)
    taught, test = data.only(~tested), data.only(tested)
    network = Tutorial.fit(taught, heads)
    if test.users.is_empty():
        return network, []
    truth, habits = Baskets.of(test, heads), ByHabits.frequency(taught, heads).habits
    features = category_features(habits, truth)
    orders = runs(truth.first_orders[features.buyer], features.lengths)
    category = np.repeat(features.category, features.lengths)
    odds = features.values[:, 0].astype(float)
    cases = pl.DataFrame(
        {
            "user": np.repeat(features.buyer, features.lengths),
            "category": pl.Series(heads).gather(category),
            "bought": features.bought_next,
            BASELINE: odds / (1 + odds),
            "tutorial": network.outputs(test, last_only=False)[orders, category],
        }
    ).filter(pl.col("bought") != UNKNOWN)
    split = "Fitted on four fifths of the buyers, judged on every order of the rest"
    return network, _judged_by_head(cases, split, heads)
