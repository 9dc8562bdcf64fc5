"""The database that `load csv` fills. It replaces only the tables that it made, and puts them back on a failure."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import polars as pl

from analytics.db import urls
from analytics.db.connect import open_database
from analytics.db.database import Database
from analytics.errors import AnalyticsError
from analytics.files import read_text, replacing
from analytics.load.exports import Tables
from analytics.load.target import OUR_MARK, RESULTS, Target
from analytics.results.ledger import Ledger

#: SQLite keeps a table's definition with its comments.
OUR_TABLE = "/* userlore load csv */"
TYPES = {pl.Int64: "integer", pl.Float64: "real", pl.Boolean: "boolean", pl.Date: "date", pl.Datetime: "datetime"}
#: As discovery alone wrote it; with the user's answers in it; or not as `load csv` left it.
ConfigState = Literal["discovered", "answered", "edited"]


@dataclass(frozen=True)
class ExportTarget(Target):
    def refuse_stranger(self) -> None:
        if not self.database.exists():
            return
        with suppress(AnalyticsError), _opened(self.database) as db:
            if db.execute("pragma application_id") == [(OUR_MARK,)] and _our_tables(db):
                return
        raise AnalyticsError(f"{self.database} exists, and this command did not make it. Name a new file with --db.")

    def config_state(self) -> ConfigState:
        """The database's header holds a checksum of the config, which is negative if that has answers."""
        if not self.database.exists():
            return "edited"
        with _opened(self.database) as db:
            [(noted,)] = db.execute("pragma user_version")
        return "edited" if abs(noted) != self._checksum() else "answered" if noted < 0 else "discovered"

    def note_config(self, answered: bool) -> None:
        with _opened(self.database, writable=True) as db:
            db.execute(f"pragma user_version = {-self._checksum() if answered else self._checksum()}")

    def _checksum(self) -> int:
        return zlib.crc32(read_text(self.config).encode()) // 2

    @contextmanager
    def trial(self, tables: Tables) -> Iterator[Path]:
        """A temporary database that is what this one would become."""
        with self._copy() as file:
            self._refill(file, tables)
            yield file

    @contextmanager
    def filled(self, tables: Tables) -> Iterator[Path]:
        """Refilled in place, so that results and the list of forgotten users survive."""
        if self.database.exists():
            with self._copy() as before:
                self._refill(self.database, tables)
                try:
                    yield self.database
                except BaseException:
                    self._put_back(before)
                    raise
            return
        with replacing(self.database) as draft:
            self._refill(draft, tables)
        try:
            yield self.database
        except BaseException:
            self.database.unlink()
            raise

    def earlier_rows(self) -> dict[str, int]:
        if not self.database.exists():
            return {}
        with _opened(self.database) as db:
            return {name: db.execute(f"select count(*) from {db.quote(name)}")[0][0] for name in _our_tables(db)}

    @contextmanager
    def _copy(self) -> Iterator[Path]:
        with TemporaryDirectory(prefix="userlore-") as folder:
            file = Path(folder, self.database.name)
            if self.database.exists():
                with _opened(self.database, writable=True) as db:
                    db.execute("vacuum into ?", [str(file)])
            else:
                file.touch()
            yield file

    def _refill(self, file: Path, tables: Tables) -> None:
        with _opened(file, writable=True) as db, db.explained(f"Cannot write {self.database}"):
            with db.transaction():
                db.execute(f"pragma application_id = {OUR_MARK}")
                _drop_ours(db)
                for name in db.relations() & tables.frames.keys():
                    raise AnalyticsError(
                        f"{self.database} has a table {name} that this command did not make. "
                        "Rename it, or name a new file with --db."
                    )
                for name, frame in tables.frames.items():
                    keys = tables.keys(name)
                    columns = (
                        f"{db.quote(each.name)} {_type(each)} {keys.get(each.name, '')}".strip() for each in frame
                    )
                    db.execute(f"create table {db.quote(name)} ({OUR_TABLE} {', '.join(columns)})")
                    db.fill(db.quote(name), pl.DataFrame(map(_stored, frame)))
                Ledger(db, RESULTS).drop_baseline()  # This history was changed on purpose.
            db.execute("pragma journal_mode = wal")

    def _put_back(self, before: Path) -> None:
        with _opened(self.database, writable=True) as db:
            db.execute("attach ? as earlier", [str(before)])
            with db.transaction():
                _drop_ours(db)
                for name, definition in _our_tables(db, "earlier").items():
                    db.execute(definition)
                    db.execute(f"insert into main.{db.quote(name)} select * from earlier.{db.quote(name)}")


@contextmanager
def _opened(file: Path, writable: bool = False) -> Iterator[Database]:
    with open_database(urls.parse(str(file)), writable=writable) as db, db.explained(f"Cannot use {file}"):
        yield db


def _our_tables(db: Database, schema: str = "main") -> dict[str, str]:
    listing = f"select name, sql from {schema}.sqlite_master where type = 'table' and instr(sql, ?)"
    return dict(db.execute(listing, [OUR_TABLE]))


def _drop_ours(db: Database) -> None:
    for name in _our_tables(db):
        db.execute(f"drop table main.{db.quote(name)}")


def _type(column: pl.Series) -> str:
    return next((name for kind, name in TYPES.items() if column.dtype == kind), "text")


def _stored(column: pl.Series) -> pl.Series:
    """A moment that had a zone says that it is UTC, so that `[database] time_zone` does not move it again."""
    if not column.dtype.is_temporal():
        return column
    zone = "+00:00" if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone else ""
    distinct = column.unique()
    spelled = distinct.dt.to_string("%F" if column.dtype == pl.Date else f"%F %T%.f{zone}")
    return column.replace_strict(distinct, spelled)
