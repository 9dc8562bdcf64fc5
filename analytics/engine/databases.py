"""A project's two databases, with flags, file and environment settled."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from sqlalchemy import URL, inspect

from analytics.config.file import Config
from analytics.config.settings import Output, Source
from analytics.db import urls
from analytics.db.connect import open_database
from analytics.db.database import Database
from analytics.errors import AnalyticsError
from analytics.results.store import Store


@dataclass(frozen=True)
class Databases:
    """Holds no connection, so that it can be sent to a worker."""

    source_url: URL
    output_url: URL
    output: Output

    @classmethod
    def settle(cls, config: Config, db: str | Path | None, output_db: str | Path | None) -> "Databases":
        """A flag wins over the file, and the file over DATABASE_URL."""

        def chosen(flag: str | Path | None, written: str | None) -> URL | None:
            if flag is not None:
                return urls.with_known_password(urls.parse(str(flag)))
            return None if written is None else urls.with_known_password(urls.parse(written, config.folder))

        output = config.section("output", Output)
        source = chosen(db, config.section("database", Source).url)
        if source is None and os.environ.get("DATABASE_URL"):
            source = urls.with_known_password(urls.parse(os.environ["DATABASE_URL"]))
        if source is None:
            raise AnalyticsError(
                "No database was given. Pass --db URL or set DATABASE_URL; or try a sample with: userlore demo"
            )
        return cls(source, chosen(output_db, output.url) or source, output)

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

    def published(self, table: str, columns: tuple[str, ...], ids: pl.Series | None = None) -> pl.DataFrame | None:
        with self.store_if_any() as store:
            return store.published(table, columns, ids) if store else None
