"""Reading the users of one run, here or on a worker."""

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from hashlib import sha256

import polars as pl

from analytics.analyses.declaration import Reads
from analytics.config.settings import Run
from analytics.dataset import Zones
from analytics.db.database import subquery
from analytics.engine.bounds import until
from analytics.engine.databases import Databases
from analytics.engine.extract import IdRange, extract
from analytics.engine.reading import Reading, assemble

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reader:
    databases: Databases
    queries: dict[str, str]
    reads: tuple[Reads, ...]
    run: Run
    forgotten: pl.Series
    started_at: datetime
    #: Whether the queries were discovered for this run, so that a change in them is no edit of the user's.
    discovered: bool = False
    amounts_in_doubt: str | None = None

    @property
    def reads_events(self) -> bool:
        """Whether a reading has all the events that there are."""
        return any(each.events for each in self.reads) or "events" not in self.queries

    @property
    def cores(self) -> int:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.run.jobs or usable or 1

    def unbounded(self, ids: IdRange | None = None, dated: bool | None = None) -> Reading:
        """Events of any date, future ones included."""
        limits = {"users": self.run.max_users, "events": self.run.max_events}
        with self.databases.source() as db, db.explained(f"Cannot read {db.label}"), db.snapshot():
            found = extract(db, self.queries, self.reads, limits, ids)
        log.info("Read %s", {relation: rows.height for relation, rows in found.frames.items()})
        reading = assemble(found, self.forgotten, dated, Zones(self.databases.time_zone, self.run.time_zone))
        data = replace(reading.data, seed=self.run.seed, jobs=self.cores, started_at=self.started_at)
        return replace(reading, data=replace(data, amounts_in_doubt=self.amounts_in_doubt), queries=self.queries)

    def user_kind(self) -> str:
        """The kind of the user ids, from the first few."""
        firsts = {name: f"select * from {subquery(sql)} q limit 1000" for name, sql in self.queries.items()}
        return replace(self, queries=firsts).unbounded().id_kinds["user"]

    def whole(self) -> Reading:
        reading = self.unbounded()
        if self.run.as_of and not reading.data.dated and reading.data.totals.events:
            reading.warnings.append("--as-of has no effect, as the events have no occurred_at.")
        return until(reading, self.run.as_of, self.started_at)


def digest(queries: Iterable[str]) -> str:
    """Changes when they do, white space aside."""
    return sha256(" ".join(" ".join(queries).split()).encode()).hexdigest()[:16]
