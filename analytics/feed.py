"""Where an analysis gets its users from: here, all of them at once, in memory."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Protocol

import polars as pl

from analytics.analyses import ANALYSES
from analytics.dataset import Dataset, Frames, Scored, State
from analytics.db.read import Reading
from analytics.settings import Run, Settings


class Feed(Protocol):
    """Implemented by `WholeFeed`, and by `cluster.RangeFeed` for data that one process cannot hold."""

    reading: Reading

    def sample(self, name: str) -> Dataset:
        """The users that the model of this analysis is fitted on."""

    def survey(self, name: str, state: State) -> pl.DataFrame: ...

    def score(self, name: str, state: State, settings: Settings) -> tuple[Scored, dict[str, int]]:
        """The scores of all users, and the row counts of any tables that went straight to staging."""


def sample_share(users: int, events: int, run: Run) -> float:
    return min(1, run.fit_users / max(users, 1), run.fit_events / max(events, 1))


def stacked(parts: Iterable[Frames]) -> Frames:
    parts = list(parts)
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: pl.concat([part[name] for part in parts if name in part], how="vertical_relaxed") for name in names}


class WholeFeed:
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

    def sample(self, name: str) -> Dataset:
        return self._with_earlier(self._sample, name)

    def survey(self, name: str, state: State) -> pl.DataFrame:
        surveyed: pl.DataFrame = ANALYSES[name].module.survey(state, self.reading.data)
        return surveyed

    def score(self, name: str, state: State, settings: Settings) -> tuple[Scored, dict[str, int]]:
        scored: Scored = ANALYSES[name].module.score(state, self._with_earlier(self.reading.data, name), settings)
        self._earlier |= {table: rows for table, rows in scored.tables.items() if table == "locations"}
        return scored, {}
