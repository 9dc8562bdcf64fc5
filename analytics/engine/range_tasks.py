"""What a worker does with one range of users. Each task reads its range afresh, so it can be run again."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Literal

import polars as pl

from analytics.analyses.declaration import AnyAnalysis, ItsFigures, Reads
from analytics.analyses.model import Scored, Scorer
from analytics.dataset import Dataset
from analytics.engine.bounds import Bounds, Spread
from analytics.engine.extract import IdRange
from analytics.engine.population import Earlier, ForUsers
from analytics.engine.reader import Reader
from analytics.engine.reading import UNDATED, Reading
from analytics.results import publish
from analytics.results.outline import Outline

#: A range's number and its ids.
Part = tuple[int, IdRange]
#: What becomes of the rows: they go to staging, come back to the caller, or are only counted.
Delivery = Literal["stage", "return", "count"]


@dataclass(frozen=True)
class Census:
    users: int
    spread: Spread
    #: Whether the events have a column of times, and whether any row has one.
    has_times: bool
    timed: bool
    user_kind: str | None
    strangers: list[Any]


def census(reader: Reader, dated: bool, part: Part) -> Census:
    reading = reader.unbounded(part[1], dated)
    data = reading.data
    timed = data.dated and data.events.height + data.guests.height > 0
    return Census(
        data.users.height,
        Spread.of(data, reader.run.as_of, reader.started_at),
        has_times=bool(reading.left_out["event", UNDATED]) or timed,
        timed=timed,
        user_kind=reading.id_kinds["user"] if data.users.height else None,
        strangers=reading.strangers,
    )


@dataclass(frozen=True)
class RangeReader:
    """Reads a range within the bounds that were settled for all of them."""

    reader: Reader
    dated: bool
    bounds: Bounds

    def reading(self, part: Part, reads: tuple[Reads, ...]) -> Reading:
        unbounded = replace(self.reader, reads=reads).unbounded(part[1], self.dated)
        return self.bounds.applied_to(unbounded)

    def sample(self, share: float, part: Part) -> tuple[Reading, Outline]:
        """The outline is of the whole range."""
        reading = self.reading(part, self.reader.reads)
        # Every range reads the whole catalogue, and one account of it is enough.
        own = Counter({key: count for key, count in reading.left_out.items() if key[0] != "item" or part[0] == 0})
        data = replace(reading.data.share(share), recorded=None)
        return replace(reading, data=data, left_out=own), Outline.of(reading.data, with_events=self.reader.reads_events)


@dataclass(frozen=True)
class RangeWork:
    """One analysis's work on any range. `reads` covers the analyses that it builds on too."""

    ranges: RangeReader
    analysis: AnyAnalysis
    reads: tuple[Reads, ...]
    earlier: Earlier

    def data(self, part: Part) -> Dataset:
        return self.earlier.given_to(self.analysis, self.ranges.reading(part, self.reads).data)

    def survey(self, question: ForUsers, part: Part) -> pl.DataFrame | None:
        data = self.data(part)
        return question(data) if data.users.height else None

    def rows_again(self, scorer: Scorer[ItsFigures], table: str, data: Dataset) -> pl.DataFrame:
        """For a later analysis. Nothing keeps a range's rows, and in a dry run they are not published."""
        return scorer.score(self.earlier.given_to(self.analysis, data)).tables[table]

    def score(
        self, scorer: Scorer[ItsFigures], delivery: Delivery, staging: str, part: Part
    ) -> tuple[Scored, dict[str, int]]:
        data = self.data(part)
        if not self.analysis.model().has_anyone(data):
            return Scored(), {}
        scored = scorer.score(data)
        if delivery == "return":
            return scored, {}
        if delivery == "stage":
            with self.ranges.reader.databases.store(writable=True) as store:
                publish.stage(store, staging, part[0], scored.tables)
        return Scored(tallies=scored.tallies), {table: rows.height for table, rows in scored.tables.items()}
