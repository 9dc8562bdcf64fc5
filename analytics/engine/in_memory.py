"""Where an analysis gets its users from: here, all of them at once, in memory."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Protocol

import polars as pl

from analytics.analyses.registry import ANALYSES
from analytics.config.settings import Run, Settings
from analytics.dataset import Dataset, Frames, Scored, Staged, State
from analytics.engine.reading import Reading
from analytics.errors import AnalyticsError

MOST_RESULT_ROWS = 100_000_000


class Feed(Protocol):
    """Implemented by `InMemory`, and by `cluster.ranges.InRanges` for data that one process cannot hold."""

    reading: Reading

    def admit(self, rows_a_user: int) -> None:
        """Refuse a result that could not be held."""

    def sample(self, name: str) -> Dataset:
        """The users that the model of this analysis is fitted on."""

    def survey(self, name: str, state: State) -> pl.DataFrame: ...

    def score(self, name: str, state: State, settings: Settings) -> tuple[Scored, Staged]:
        """The scores of all users, less any rows that went straight to staging."""


def sample_share(users: int, events: int, run: Run) -> float:
    return min(1, run.fit_users / max(users, 1), run.fit_events / max(events, 1))


def stacked(parts: Iterable[Frames]) -> Frames:
    parts = list(parts)
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: pl.concat([part[name] for part in parts if name in part], how="vertical_relaxed") for name in names}


class InMemory:
    def __init__(self, reading: Reading, run: Run, stored: Callable[[Iterable[str]], Frames]):
        self.reading, self._stored = reading, stored
        data = reading.data
        self._sample = data.share(sample_share(data.users.height, data.events.height, run))
        self._earlier: Frames = {}

    def _with_earlier(self, data: Dataset, name: str) -> Dataset:
        wanted = ANALYSES[name].builds_on
        if not wanted:
            return data
        self._earlier |= self._stored(table for table in wanted if table not in self._earlier)
        return replace(data, earlier={table: self._earlier[table] for table in wanted if table in self._earlier})

    def admit(self, rows_a_user: int) -> None:
        rows = self.reading.data.users.height * rows_a_user
        if rows > MOST_RESULT_ROWS:
            raise AnalyticsError(
                f"That would be {rows:,} rows, past the limit of {MOST_RESULT_ROWS:,} in memory. "
                "Lower --count, or work through the users in ranges with --cluster serial."
            )

    def sample(self, name: str) -> Dataset:
        return self._with_earlier(self._sample, name)

    def survey(self, name: str, state: State) -> pl.DataFrame:
        surveyed: pl.DataFrame = ANALYSES[name].module.survey(state, self.reading.data)
        return surveyed

    def score(self, name: str, state: State, settings: Settings) -> tuple[Scored, Staged]:
        scored: Scored = ANALYSES[name].module.score(state, self._with_earlier(self.reading.data, name), settings)
        self._earlier |= {table: rows for table, rows in scored.tables.items() if table == "locations"}
        return scored, Staged()
