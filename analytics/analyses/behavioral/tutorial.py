"""The network of Deeplearning4j's Instacart tutorial: aisles in, two departments out."""

import numpy as np
from scipy.special import expit

from analytics.analyses.behavioral import recurrence
from analytics.analyses.behavioral.baskets import Baskets, by_popularity, names_in
from analytics.config.settings import NextOrder
from analytics.dataset import Array, Dataset, State
from analytics.errors import AnalyticsError, suggest

MOST_INPUTS = 500
#: The tutorial's own data.
MOST_USERS, MOST_EVENTS = 5000, 1_500_000


def heads(data: Dataset, settings: NextOrder) -> list[str]:
    """The target category and, unless it is 'none', the auxiliary one."""
    names = names_in(data)
    chosen = [_named(names, "target", settings.target, "breakfast")]
    if (settings.auxiliary or "").lower() != "none":
        chosen.append(_named(names, "auxiliary", settings.auxiliary, "dairy"))
    if len(set(chosen)) < len(chosen):
        raise AnalyticsError(
            f"'{chosen[0]}' is both the target and the auxiliary category. Give another --auxiliary, or 'none'."
        )
    return chosen


def _named(names: list[str], option: str, asked: str | None, usual: str) -> str:
    wanted = asked or usual
    matches = [name for name in names if name == wanted]
    matches += [name for name in names if name.lower() == wanted.lower()]
    if asked is None:  # Instacart's department is "dairy eggs".
        matches += [name for name in names if usual in name.lower()]
    if matches:
        return matches[0]
    if asked:
        raise AnalyticsError(f"There is no category '{asked}' for --{option}. {suggest(asked, names)}")
    raise AnalyticsError(f"There is no {usual} category, so the tutorial model needs --{option}. {suggest('', names)}")


def fit(data: Dataset, categories: list[str]) -> State:
    """On buyers who all have two orders or more."""
    from analytics.analyses.behavioral import lstm

    label = "subcategory" if names_in(data, "subcategory") else "category"
    aisles = by_popularity(data, label)[0][:MOST_INPUTS]
    inputs, targets = Baskets.of(data, aisles, label), Baskets.of(data, categories)
    network = lstm.train_tutorial(inputs.marks(len(aisles)), targets.marks(len(categories)), inputs.lengths, data.seed)
    return network | {"label": label, "aisles": aisles, "categories": categories}


def chances(model: State, data: Dataset, *, last_only: bool = True) -> Array:
    """A column for each head, and a row for each buyer, or else for what follows each of their orders."""
    baskets = Baskets.of(data, model["aisles"], model["label"])
    parts = []
    for buyers in baskets.in_blocks(20_000):
        some = baskets.of_buyers(buyers)
        marks = some.marks(len(model["aisles"]))
        hidden = recurrence.hidden_states(model["layer"], marks, some.lengths, last_only=last_only)
        parts.append((hidden[:, None] * model["heads"]["weights"]).sum(axis=2) + model["heads"]["bias"])
    return np.asarray(expit(np.concatenate(parts).astype(float)))
