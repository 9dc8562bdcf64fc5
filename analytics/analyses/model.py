"""The steps of an analysis, as the engine calls them: `check`, `fit`, `scorer`, `score` and `summarise`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, Self

import polars as pl

from analytics.analyses.declaration import ItsFigures, ItsSettings
from analytics.dataset import Dataset, Frames
from analytics.errors import NotPossible
from analytics.modelling.comparison import Comparison


@dataclass(frozen=True)
class Context:
    """What a model can ask of the run that it is part of."""

    #: Calls a function on all users, a range at a time if need be, and stacks what it gives.
    survey: Callable[[Callable[[Dataset], pl.DataFrame]], pl.DataFrame]
    #: Whether the rows that stand were made with other settings.
    settings_changed: bool = False

    @classmethod
    def of(cls, data: Dataset) -> Self:
        """Where these are all the users."""
        return cls(lambda question: question(data))


@dataclass
class Scored:
    """What `score` gives for some users: their rows, and small tallies that `summarise` adds up."""

    tables: Frames = field(default_factory=dict)
    tallies: Frames = field(default_factory=dict)


@dataclass
class Summary(Generic[ItsFigures]):
    """What `summarise` says of all users. `tables` are the result tables that have no row per user."""

    figures: ItsFigures
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    tables: Frames = field(default_factory=dict)
    #: By id, the items that the tables mention, so that `show` need not ask the application.
    item_names: dict[str, str] | None = None


@dataclass(frozen=True)
class Erasure(Generic[ItsFigures]):
    """What else must change when some users' own rows are erased."""

    #: Changed rows of the tables that have no row per user.
    rows: Frames = field(default_factory=dict)
    #: Applied to the figures of every earlier run.
    amend: Callable[[ItsFigures], ItsFigures] | None = None
    drop_model: bool = False


class Scorer(ABC, Generic[ItsFigures]):
    """A model, ready for this run's data. It is sent to the workers."""

    @abstractmethod
    def score(self, data: Dataset) -> Scored:
        """Rows for these users, which do not depend on who else is scored with them."""

    @abstractmethod
    def summarise(self, tallies: Frames) -> Summary[ItsFigures]:
        """From the stacked tallies of all users."""


class Model(ABC, Generic[ItsSettings, ItsFigures]):
    """A frozen dataclass. If it is stored, its fields are arrays, JSON values and further such dataclasses."""

    @classmethod
    def has_anyone(cls, data: Dataset) -> bool:
        """Whether there is anybody to fit on or to score. For most analyses, guests are not."""
        return not data.users.is_empty()

    @classmethod
    def check(cls, data: Dataset, settings: ItsSettings) -> None:
        """Raise `NotPossible` if no model can be fitted to this data. `init` asks this as `run` does."""

    @classmethod
    @abstractmethod
    def fit(cls, data: Dataset, settings: ItsSettings) -> Self:
        """Learn from a bounded sample of the users, which has passed `check`."""

    @abstractmethod
    def scorer(self, data: Dataset, settings: ItsSettings, context: Context) -> Scorer[ItsFigures]:
        """The cheap part of fitting, done again on every run. `data` is the sample."""

    @classmethod
    def backtest(cls, data: Dataset, settings: ItsSettings) -> list[Comparison]:
        """Fit on the past, and judge on the latest data."""
        raise NotPossible("This analysis predicts nothing, so there is nothing to test.")

    def is_compatible(self, data: Dataset, settings: ItsSettings) -> bool:
        """Whether a stored model can be applied to this data."""
        return True

    def still_fits(self, data: Dataset) -> bool:
        """Whether a stored model can tell that it is still good, although the queries changed."""
        return False

    def outdated(self, data: Dataset) -> str | None:
        """Why a stored model that applies to this data must be fitted anew all the same."""
        return None

    def refitted(self, data: Dataset, settings: ItsSettings) -> Self:
        """The successor of an outdated model."""
        return self.fit(data, settings)

    def without(self, user_ids: set[str]) -> Self:
        """A stored model, less what it keeps about these users."""
        return self

    @classmethod
    def erasure(cls, theirs: Frames, shared: Frames) -> Erasure[ItsFigures]:
        """Given the rows of users who are being erased, and the tables that have no row per user."""
        return Erasure()

    @classmethod
    def may_single_out(cls, figures: ItsFigures, users: int) -> bool:
        """Whether the model that was fitted with these figures may describe just a group of so many users."""
        return False

    @classmethod
    def from_format_1(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """This class's fields, from what the first release stored."""
        return stored


class ScoringModel(Model[ItsSettings, ItsFigures], Scorer[ItsFigures]):
    """A model that scores as it is."""

    def scorer(self, data: Dataset, settings: ItsSettings, context: Context) -> Self:
        return self


AnyModel = Model[Any, Any]
