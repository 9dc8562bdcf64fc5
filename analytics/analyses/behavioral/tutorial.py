"""The network of Deeplearning4j's Instacart tutorial: aisles in, two departments out."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import polars as pl

from analytics.analyses.behavioral import NextOrder, recurrence
from analytics.analyses.behavioral.baskets import Baskets, by_popularity, chance_rows, names_in
from analytics.dataset import Array, Dataset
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


@dataclass(frozen=True)
class Tutorial:
    name: ClassVar[str] = "tutorial"
    #: The outputs.
    categories: list[str]
    #: The column of the items that gives the inputs, and those inputs.
    label: str
    aisles: list[str]
    network: recurrence.TutorialNetwork

    @classmethod
    def fit(cls, data: Dataset, categories: list[str]) -> Self:
        """On buyers who all have two orders or more."""
        from analytics.analyses.behavioral import lstm

        label = "subcategory" if names_in(data, "subcategory") else "category"
        aisles = by_popularity(data, label)[0][:MOST_INPUTS]
        inputs, targets = Baskets.of(data, aisles, label), Baskets.of(data, categories)
        marks = inputs.marks(len(aisles)), targets.marks(len(categories))
        return cls(categories, label, aisles, lstm.train_tutorial(*marks, inputs.lengths, data.seed))

    def is_compatible(self, data: Dataset) -> bool:
        same_outputs = set(names_in(data)) >= set(self.categories)
        return same_outputs and not set(names_in(data, self.label)).isdisjoint(self.aisles)

    def chances(self, data: Dataset, *, trimmed: bool = True) -> pl.DataFrame:
        users, table = data.orders["user"].unique().sort().to_numpy(), self.outputs(data)
        heads = np.arange(table.shape[1])
        return chance_rows(np.repeat(users, len(heads)), np.tile(heads, len(users)), table.ravel())

    def outputs(self, data: Dataset, *, last_only: bool = True) -> Array:
        """A column for each head, and a row for each buyer, or else for what follows each of their orders."""
        from scipy.special import expit

        baskets, heads = Baskets.of(data, self.aisles, self.label), self.network.heads
        parts = []
        for buyers in baskets.in_blocks(20_000):
            some = baskets.of_buyers(buyers)
            marks = some.marks(len(self.aisles))
            hidden = recurrence.hidden_states(self.network.layer, marks, some.lengths, last_only=last_only)
            parts.append((hidden[:, None] * heads.weights).sum(axis=2) + heads.bias)
        return np.asarray(expit(np.concatenate(parts).astype(float)))
