"""The database and config that `load` makes. It replaces only what it made, and only as it left them."""

import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import tomlkit

from analytics.dataset import Frames
from analytics.db import urls
from analytics.db.connect import open_database
from analytics.errors import AnalyticsError
from analytics.files import read_text, replacing
from analytics.results.ledger import Ledger

#: In the SQLite file's header, as its application id.
OUR_MARK = int.from_bytes(b"ulor")
HEADING = "# Written by userlore load."
RESULTS = "analytics_"


@dataclass
class Layout:
    """Tables as frames, the column definitions for each, and the config's sections."""

    frames: Frames
    definitions: dict[str, str]
    config: str
    totals: dict[str, int]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Target:
    database: Path
    config: Path

    @classmethod
    def settle(cls, db: str, config: Path) -> Self:
        url = urls.parse(db)
        if url.get_backend_name() != "sqlite":
            raise AnalyticsError("load makes a SQLite database. Give --db the path of a new file.")
        target = cls(Path(urls.public(url)), config.expanduser())
        if target.database == target.config.resolve():
            raise AnalyticsError("--db and --config name the same file. Give each its own.")
        return target

    def config_text(self, sections: str) -> str:
        path = os.path.relpath(self.database, self.config.resolve().parent)
        return f"{HEADING}\n\n{tomlkit.dumps({'database': {'url': path}})}{sections}"

    def refuse_strangers(self, sections: str, tables: set[str]) -> None:
        if self.database.exists() and not self._is_ours(tables):
            raise AnalyticsError(
                f"{self.database} exists, and holds more than this command put there. Name a new file with --db."
            )
        if self.config.exists() and read_text(self.config) != self.config_text(sections):
            raise AnalyticsError(
                f"{self.config} exists, and is not the one that this command writes. Name a new file with --config."
            )

    def _is_ours(self, tables: set[str]) -> bool:
        try:
            with closing(sqlite3.connect(f"{self.database.as_uri()}?mode=ro", uri=True)) as db:
                mark = db.execute("pragma application_id").fetchone()[0]
                held = {name for (name,) in db.execute("select name from sqlite_master where type = 'table'")}
        except sqlite3.Error:
            return False
        return mark == OUR_MARK and all(name in tables or name.startswith(RESULTS) for name in held)

    def write(self, layout: Layout) -> None:
        """A second load refills the tables in place, so results and the list of forgotten users survive."""
        with replacing(self.config) as config:
            config.write_text(self.config_text(layout.config), encoding="utf-8")
            if self.database.exists():
                self._fill(self.database, layout)
            else:
                with replacing(self.database) as draft:
                    self._fill(draft, layout)

    def _fill(self, file: Path, layout: Layout) -> None:
        with (
            open_database(urls.parse(str(file)), writable=True) as db,
            db.explained(f"Cannot write {self.database}"),
        ):
            with db.transaction():
                db.execute(f"pragma application_id = {OUR_MARK}")
                for table, frame in layout.frames.items():
                    db.execute(f"drop table if exists {table}")
                    db.execute(f"create table {table} ({layout.definitions[table]})")
                    db.fill(table, frame)
                Ledger(db, RESULTS).drop_baseline()  # This history was changed on purpose.
            db.execute("pragma journal_mode = wal")
