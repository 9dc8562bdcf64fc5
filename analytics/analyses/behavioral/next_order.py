"""The next-order analysis: the chance of each category in each buyer's next order."""

from importlib import import_module

import numpy as np
import polars as pl

from analytics.analyses.behavioral import category_features as tracks
from analytics.analyses.behavioral import next_models
from analytics.analyses.behavioral.baskets import Baskets, names_in, runs
from analytics.analyses.behavioral.holdout import predictions, split_off
from analytics.analyses.behavioral.next_models import BASELINE, OVERALL
from analytics.config.settings import NextOrder
from analytics.dataset import Dataset, Frames, Scored, State, Summary
from analytics.errors import AnalyticsError, NotPossible
from analytics.modelling.features import activity
from analytics.modelling.judging import compare_chances
from analytics.modelling.verdicts import Comparison
from analytics.wording import listed

MOST_USERS, MOST_EVENTS = 40_000, 1_500_000
#: The share of buyers that the tutorial tests on.
TESTED = 0.2
#: Chances are written in steps of one in so many, and never as 0 or 1.
STEPS = 10_000


def fit(data: Dataset, settings: NextOrder) -> State:
    data = _usable(data)
    if settings.model == "tutorial":
        return _fit_tutorial(data, settings)
    chosen, validation, notes = (settings.model, [], []) if settings.model != "auto" else _choose(data)
    fitted = next_models.fit(data, [chosen] if chosen in next_models.LEARNERS else [])
    if settings.target or settings.auxiliary:
        notes.append("--target and --auxiliary were not used: they are for --model tutorial.")
    return fitted.get(chosen, fitted[BASELINE]) | {
        "model": chosen,
        "dated": data.dated,
        "validation": validation,
        "notes": notes,
    }


def _usable(data: Dataset) -> Dataset:
    """A bounded sample of the buyers."""
    if data.purchases.is_empty():
        raise NotPossible("There are no orders to predict the next one from. Check the [events] query.")
    if not names_in(data) or data.items["category"].gather(data.purchases["item"]).is_null().all():
        raise NotPossible(
            "Nothing that was bought has a category. Select item_id in [events], and category in [items]."
        )
    return data.only(activity(data, "frequency") > 0).at_most(MOST_USERS, MOST_EVENTS)


def _choose(data: Dataset) -> tuple[str, list[Comparison], list[str]]:
    """The model that does best on held-back orders, the evidence, and what to tell the user."""
    try:
        split, learners = split_off(data), _learners()
        fitted = next_models.fit(split.past, learners)
    except NotPossible:
        return BASELINE, [], ["Used each buyer's own frequency: there are too few repeat orders to test a model."]
    cases = predictions(fitted, split)
    best = min(learners, key=lambda name: ((cases[name] - cases["bought"]) ** 2).to_numpy().mean())
    judged = _judged(cases, split.description, best)
    if judged["beats_baseline"]:
        return best, [judged], []
    rule = "each buyer's own frequency" if judged["baseline"] == BASELINE else OVERALL
    return (
        judged["baseline"],
        [judged],
        [f"Used {rule}, as {listed(learners)} did not clearly beat it on held-back orders."],
    )


def _learners() -> list[str]:
    try:
        import_module("analytics.analyses.behavioral.lstm")
    except AnalyticsError:
        return ["boosting"]
    return ["boosting", "lstm"]


def _judged(cases: pl.DataFrame, split: str, model: str, task: str = "categories in the next order") -> Comparison:
    chances = {column.name: column.to_numpy() for column in cases.drop("user", "category", "bought")}
    happened, users = cases["bought"].to_numpy(), cases["user"].to_numpy()
    rules = [rule for rule in (BASELINE, OVERALL) if rule in chances]
    baseline = min(rules, key=lambda rule: ((chances[rule] - happened) ** 2).mean())
    return compare_chances(task, split, happened, users, chances, model, baseline)


def _judged_by_head(cases: pl.DataFrame, split: str, heads: list[str]) -> list[Comparison]:
    return [_judged(cases.filter(category=head), split, "tutorial", f"{head} in the next order") for head in heads]


def _fit_tutorial(data: Dataset, settings: NextOrder) -> State:
    """As in the tutorial, a fifth of the users are only tested on, at every one of their orders."""
    from analytics.analyses.behavioral import tutorial

    heads = tutorial.heads(data, settings)
    data = data.only(activity(data, "frequency") > 1).at_most(tutorial.MOST_USERS, tutorial.MOST_EVENTS)
    if data.users.is_empty():
        raise NotPossible("The tutorial model needs buyers with two orders or more. Use --model frequency.")
    tested = np.argsort(np.argsort(data.user_hashes, kind="stable")) < int(TESTED * data.users.height)
    taught, test = data.only(~tested), data.only(tested)
    state = tutorial.fit(taught, heads) | {"model": "tutorial", "validation": [], "notes": []}
    if test.users.is_empty():
        return state
    truth, habits = Baskets.of(test, heads), next_models.fit_frequency(taught, heads)["habits"]
    followed = tracks.follow(habits, truth)
    orders = runs(truth.first_orders[followed.buyer], followed.lengths)
    category = np.repeat(followed.category, followed.lengths)
    odds = followed.features[:, 0].astype(float)
    cases = pl.DataFrame(
        {
            "user": np.repeat(followed.buyer, followed.lengths),
            "category": pl.Series(heads).gather(category),
            "bought": followed.bought_next,
            BASELINE: odds / (1 + odds),
            "tutorial": tutorial.chances(state, test, last_only=False)[orders, category],
        }
    ).filter(pl.col("bought") != tracks.UNKNOWN)
    split = "Fitted on four fifths of the buyers, judged on every order of the rest"
    return state | {"validation": _judged_by_head(cases, split, heads)}


def is_compatible(state: State, data: Dataset, settings: NextOrder) -> bool:
    names = set(names_in(data))
    if state["model"] == "tutorial":
        return names >= set(state["categories"]) and not set(names_in(data, state["label"])).isdisjoint(state["aisles"])
    return names == set(state["categories"]) and state["dated"] == data.dated


def score(state: State, data: Dataset, settings: NextOrder) -> Scored:
    chances = next_models.chances(state, data)
    places, names = chances["category"].to_numpy(), pl.Series(state["categories"], dtype=pl.String)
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


def summarise(state: State, tallies: Frames) -> Summary:
    users = int(tallies["buyers"]["users"].sum())
    means = (
        tallies["categories"]
        .group_by("category")
        .agg(probability=(pl.col("steps").sum() / (STEPS * max(users, 1))).round(4))
        .sort("probability", "category", descending=[True, False])
    )
    figures = {
        "model": state["model"],
        "users": users,
        "categories": means.head(next_models.MOST_KEPT).to_dicts(),
        "validation": state["validation"],
    }
    notes = list(state["notes"])
    if state["model"] == "tutorial":
        notes += [
            f"ROC AUC for {each['task']}, on a fifth of the buyers: {auc:.3f}."
            for each in state["validation"]
            if (auc := each["models"]["tutorial"]["AUC"]) is not None
        ]
    if means.height > next_models.MOST_KEPT:
        notes.append(f"Of {means.height:,} categories, each buyer has their likeliest {next_models.MOST_KEPT}.")
    return Summary(figures, notes)


def backtest(data: Dataset, settings: NextOrder) -> list[Comparison]:
    split = split_off(_usable(data))
    state = fit(split.past, settings)
    baseline = next_models.fit_frequency(split.past, state["categories"])
    cases = predictions({BASELINE: baseline, state["model"]: state}, split)
    if state["model"] == "tutorial":
        return _judged_by_head(cases, split.description, state["categories"])
    return [_judged(cases, split.description, state["model"])]
