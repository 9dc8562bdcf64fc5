"""All the users of a run, wherever they are held."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

import polars as pl

from analytics.analyses.declaration import AnyAnalysis, ItsFigures
from analytics.analyses.model import Scored, Scorer
from analytics.config.settings import Run
from analytics.dataset import Dataset, Frames
from analytics.engine.reading import Reading
from analytics.results.outline import Outline
from analytics.results.result import Staged

#: Gives some columns of a published table, with at least these users' rows; None if there is no such table.
PublishedRows = Callable[[str, tuple[str, ...], pl.Series], pl.DataFrame | None]
ForUsers = Callable[[Dataset], pl.DataFrame]


@dataclass(frozen=True)
class Earlier:
    """The tables that analyses build on: as this run computed them, whether or not it publishes; else as published."""

    published: PublishedRows
    computed: Mapping[str, ForUsers] = field(default_factory=dict)

    def given_to(self, analysis: AnyAnalysis, data: Dataset) -> Dataset:
        @cache
        def rows(table: str) -> pl.DataFrame | None:
            columns = analysis.builds_on[table]
            if table in self.computed:
                return self.computed[table](data).select(columns)
            return self.published(table, columns, data.users["id"])

        return replace(data, earlier=rows) if analysis.builds_on else data

    def after(self, computed: Mapping[str, ForUsers]) -> "Earlier":
        return replace(self, computed={**self.computed, **computed})


class Population(ABC):
    #: Its `data` is everyone, or where they are not all in memory, the sample.
    reading: Reading
    earlier: Earlier
    #: The users that models are fitted on.
    fitted_on: Dataset

    def sample(self, analysis: AnyAnalysis) -> Dataset:
        return self.earlier.given_to(analysis, self.fitted_on)

    @abstractmethod
    def outline(self, *, with_events: bool) -> Outline: ...

    @abstractmethod
    def admit(self, rows_a_user: int) -> None:
        """Refuse a result that could not be held."""

    @abstractmethod
    def survey(self, analysis: AnyAnalysis, question: ForUsers) -> pl.DataFrame: ...

    @abstractmethod
    def score(self, analysis: AnyAnalysis, scorer: Scorer[ItsFigures]) -> tuple[Scored, Staged]:
        """The scores of all users, less any rows that went straight to staging."""


def sample_share(users: int, events: int, run: Run) -> float:
    return min(1, run.fit_users / max(users, 1), run.fit_events / max(events, 1))


def stacked(parts: Iterable[Frames]) -> Frames:
    parts = list(parts)
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: pl.concat([part[name] for part in parts if name in part], how="vertical_relaxed") for name in names}
