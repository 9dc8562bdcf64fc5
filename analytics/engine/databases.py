"""A project's two databases, with flags, file and environment settled."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from sqlalchemy import URL

from analytics.config.file import Config
from analytics.config.settings import Output, Source
from analytics.db import urls
from analytics.db.connect import open_database
from analytics.db.database import Database
from analytics.db.traits import SourceTraits
from analytics.engine.extract import id_columns
from analytics.errors import AnalyticsError
from analytics.results import collations
from analytics.results.fence import Fence
from analytics.results.grants import GrantKeeper
from analytics.results.store import Store


@dataclass(frozen=True)
class Databases:
    """Holds no connection, so that it can be sent to a worker."""

    source_url: URL
    output_url: URL
    output: Output
    #: Whether a read that a row-level security policy filters is accepted.
    row_security: bool = False
    #: That of the source's times which have none.
    time_zone: str = "UTC"

    @classmethod
    def settle(cls, config: Config, db: str | Path | None, output_db: str | Path | None) -> "Databases":
        """A flag wins over the file, and the file over DATABASE_URL."""

        def chosen(flag: str | Path | None, written: str | None) -> URL | None:
            if flag is not None:
                return urls.with_known_password(urls.parse(str(flag)))
            return None if written is None else urls.with_known_password(urls.parse(written, config.folder))

        database, output = config.section("database", Source), config.section("output", Output)
        source = chosen(db, database.url)
        if source is None and os.environ.get("DATABASE_URL"):
            source = urls.with_known_password(urls.parse(os.environ["DATABASE_URL"]))
        if source is None:
            raise AnalyticsError(
                "No database was given. Pass --db URL or set DATABASE_URL; or try a sample with: userlore demo"
            )
        return cls(source, chosen(output_db, output.url) or source, output, database.row_security, database.time_zone)

    @property
    def are_separate(self) -> bool:
        return self.output_url != self.source_url

    def source(self) -> Database:
        db = open_database(self.source_url, timeout=self.output.lock_timeout)
        db.accepts_row_security = self.row_security
        return db

    def suit(self, store: Store, queries: dict[str, str]) -> None:
        """Tell a locked store what its tables must take after in the source. Call before `migrate`."""
        if self.source_url.get_backend_name() != self.output_url.get_backend_name():
            store.db.source_traits = SourceTraits()
            return
        # A query that fails is reported when it is read. If none needs it, the store errs on the safe side.
        with self.source() as db, suppress(db.driver_error, AnalyticsError):
            db.accepts_row_security = True  # No row is read.
            store.db.source_traits = db.traits_of(queries.values(), id_columns(queries))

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
            db.accepts_row_security = self.row_security
            if db.schema and not db.has_schema(db.schema):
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
            store.db.watchers += [Fence(store), GrantKeeper(store)]
            store.db.id_collations = collations.current(store)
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

    def published(self, table: str, columns: tuple[str, ...], ids: pl.Series | None = None) -> pl.DataFrame | None:
        with self.store_if_any() as store:
            return store.published(table, columns, ids) if store else None
