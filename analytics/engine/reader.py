"""A project's two databases and its queries, with flags, file and environment settled."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from hashlib import sha256
from pathlib import Path

import polars as pl
from sqlalchemy import URL, inspect

from analytics.analyses.registry import ANALYSES
from analytics.config.file import Config
from analytics.config.settings import Output, Run
from analytics.dataset import Frames
from analytics.db import urls
from analytics.db.connect import open_database
from analytics.db.database import Database, subquery
from analytics.engine import reading as read
from analytics.errors import AnalyticsError
from analytics.results.store import Store

#: What later analyses use of each earlier result.
EARLIER_COLUMNS = {"locations": ("user_id", "country_code")}


@dataclass(frozen=True)
class Databases:
    """Holds no connection, so that it can be sent to a worker."""

    source_url: URL
    output_url: URL
    output: Output

    @classmethod
    def settle(cls, config: Config, db: str | Path | None, output_db: str | Path | None) -> "Databases":
        """A flag wins over the file, and the file over DATABASE_URL."""

        def chosen(flag: str | Path | None, section: str) -> URL | None:
            if flag is not None:
                return urls.with_known_password(urls.parse(str(flag)))
            written = config.section(section).url
            return None if written is None else urls.with_known_password(urls.parse(written, config.folder))

        source = chosen(db, "database")
        if source is None and os.environ.get("DATABASE_URL"):
            source = urls.with_known_password(urls.parse(os.environ["DATABASE_URL"]))
        if source is None:
            raise AnalyticsError(
                "No database was given. Pass --db URL or set DATABASE_URL; or try a sample with: userlore demo"
            )
        return cls(source, chosen(output_db, "output") or source, config.section("output"))

    def source(self) -> Database:
        return open_database(self.source_url, timeout=self.output.lock_timeout)

    @contextmanager
    def store(self, *, writable: bool = False, create: bool = False) -> Iterator[Store]:
        with (
            open_database(
                self.output_url,
                writable=writable,
                create=create and self.output_url != self.source_url,
                schema=self.output.schema_name,
                timeout=self.output.lock_timeout,
            ) as db,
            db.explained(f"Cannot use {db.label}"),
        ):
            if db.schema and not inspect(db.connection).has_schema(db.schema):
                raise AnalyticsError(
                    f"There is no schema '{db.schema}' in {db.label}. Create it, or correct [output] schema."
                )
            yield Store(db, self.output.prefix)

    @contextmanager
    def locked_store(self, *, create: bool = False) -> Iterator[Store]:
        with (
            self.store(writable=True, create=create) as store,
            store.db.exclusive(self.output.prefix + "runs"),
        ):
            yield store

    @contextmanager
    def store_if_any(self) -> Iterator[Store | None]:
        """For reading earlier results. A separate SQLite file that is still to be made has none."""
        url = self.output_url
        if url != self.source_url and url.get_backend_name() == "sqlite" and not Path(str(url.database)).exists():
            yield None
        else:
            with self.store() as store:
                yield store


@dataclass(frozen=True)
class Reader:
    """Everything that it takes to read the users of one run, here or on a worker."""

    databases: Databases
    queries: dict[str, str]
    names: tuple[str, ...]
    run: Run
    forgotten: pl.Series
    started_at: datetime

    @property
    def cores(self) -> int:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.run.jobs or usable or 1

    def unbounded(self, ids: read.IdRange | None = None, dated: bool | None = None) -> read.Reading:
        """Events of any date, future ones included."""
        limits = {"users": self.run.max_users, "events": self.run.max_events}
        with self.databases.source() as db:
            found = read.extract(db, self.queries, [ANALYSES[name] for name in self.names], limits, ids)
        reading = read.assemble(found, self.forgotten, dated)
        digest = sha256(" ".join(" ".join(self.queries.values()).split()).encode()).hexdigest()[:16]
        data = replace(
            reading.data, queries_digest=digest, seed=self.run.seed, jobs=self.cores, started_at=self.started_at
        )
        return replace(reading, data=data)

    def user_kind(self) -> str:
        """The kind of the user ids, from the first few."""
        firsts = {name: f"select * from {subquery(sql)} q limit 1000" for name, sql in self.queries.items()}
        return replace(self, queries=firsts).unbounded().id_kinds["user"]

    def whole(self) -> read.Reading:
        reading = self.unbounded()
        if self.run.as_of and reading.data.events.height and not reading.data.dated:
            reading.warnings.append("--as-of has no effect, as the events have no occurred_at.")
        return read.until(reading, self.run.as_of, self.started_at)


def earlier_results(store: Store | None, tables: Iterable[str], ids: pl.Series | None = None) -> Frames:
    """Those of the tables that have been published; only the rows of `ids`, if given."""
    wanted = list(tables)
    if store is None or not wanted:
        return {}
    owned = store.owned()
    return {
        table: store.read(table, EARLIER_COLUMNS.get(table))
        if ids is None
        else store.read_for(table, ids, EARLIER_COLUMNS.get(table))
        for table in wanted
        if table in owned
    }
