"""What a worker does with one range of users. Each task reads its range afresh, so it can be run again."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

import polars as pl

from analytics.analyses.registry import ANALYSES
from analytics.config.settings import Settings
from analytics.dataset import Dataset, Scored, State
from analytics.engine import reading as read
from analytics.engine.reader import Reader, earlier_results
from analytics.results import publish

#: A range's number and its ids.
Part = tuple[int, read.IdRange]
#: What becomes of the rows: they go to staging, come back to the caller, or are only counted.
Delivery = Literal["stage", "return", "count"]


@dataclass(frozen=True)
class Census:
    users: int
    events: int
    latest: datetime | None
    #: Whether the events have a column of times, and whether any row has one.
    has_times: bool
    timed: bool
    user_kind: str | None
    strays: list[Any]


def census(reader: Reader, dated: bool, part: Part) -> Census:
    reading = reader.unbounded(part[1], dated)
    data = reading.data
    counted = data.before(reader.run.as_of or reader.started_at) if data.dated else data
    return Census(
        data.users.height,
        counted.events.height,
        read.latest_past_event(data, reader.started_at),
        has_times=bool(reading.left_out["event", read.UNDATED]) or (data.dated and data.events.height > 0),
        timed=data.dated and data.events.height > 0,
        user_kind=reading.id_kinds["user"] if data.users.height else None,
        strays=reading.strays,
    )


@dataclass(frozen=True)
class RangeReader:
    """Reads a range as of the moment that was settled for all of them."""

    reader: Reader
    dated: bool
    as_of: datetime | None

    def reading(self, part: Part, names: tuple[str, ...]) -> read.Reading:
        unbounded = replace(self.reader, names=names).unbounded(part[1], self.dated)
        return read.until(unbounded, self.as_of, self.reader.started_at)

    def with_earlier(self, data: Dataset, tables: tuple[str, ...]) -> Dataset:
        if not tables:
            return data
        with self.reader.databases.store_if_any() as store:
            return replace(data, earlier=earlier_results(store, tables, data.users["id"]))

    def sample(self, share: float, part: Part) -> read.Reading:
        reading = self.reading(part, self.reader.names)
        segmenting = ("user_segments",) if "segment" in self.reader.names else ()
        data = self.with_earlier(reading.data.share(share), segmenting)
        if part[0] == 0:
            return replace(reading, data=data)
        # Every range reads the whole catalogue, and one account of it is enough.
        own = Counter({key: count for key, count in reading.left_out.items() if key[0] != "item"})
        return replace(reading, data=data, left_out=own)

    def survey(self, name: str, state: State, part: Part) -> pl.DataFrame | None:
        data = self.reading(part, (name,)).data
        return ANALYSES[name].module.survey(state, data) if data.users.height else None

    def score(
        self, name: str, state: State, settings: Settings, delivery: Delivery, staging: str, part: Part
    ) -> tuple[Scored, dict[str, int]]:
        data = self.reading(part, (name,)).data
        if data.users.is_empty():
            return Scored(), {}
        scored: Scored = ANALYSES[name].module.score(state, self.with_earlier(data, ANALYSES[name].builds_on), settings)
        if delivery == "return":
            return scored, {}
        if delivery == "stage":
            with self.reader.databases.store(writable=True) as store:
                publish.stage(store, staging, part[0], scored.tables)
        return Scored(tallies=scored.tallies), {table: rows.height for table, rows in scored.tables.items()}
