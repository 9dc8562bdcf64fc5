"""The ledger: which tables are ours, what ran, and the stored models."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib.metadata import version
from typing import Any

import polars as pl

from analytics.analyses.declaration import Analysis, AnyAnalysis, ItsFigures, ItsSettings
from analytics.analyses.model import AnyModel, Model
from analytics.dataset import now
from analytics.db.database import Database
from analytics.errors import AnalyticsError
from analytics.results import archive
from analytics.results.result import Result
from analytics.results.tables import FORGOTTEN, RUNS, definition

FORMAT_VERSION = 2
#: A model longer than this goes on in further rows, to stay within MySQL's packet size.
MODEL_PART_BYTES = 4_000_000
MOST_SHELVED = 20
#: Among the settings of a run that was published for a date out of its turn: in the past or the future.
OUT_OF_TURN = "out_of_turn"
JSON_COLUMNS = ("settings", "versions", "tables", "id_kinds", "summary", "notes", "warnings")
#: Rows that keep the books, and stand for no published analysis.
BOOKKEEPING = ("forget", "migration")


@dataclass(frozen=True)
class StoredModel:
    #: The analysis's name, with a number after it if the model is put aside.
    name: str
    row: int
    settings: dict[str, Any]
    seen_until: datetime | None
    #: The moment that its data describes: the as-of, or for data without times, when it was read.
    dated: datetime

    @property
    def fitted_in(self) -> int:
        """The row of the run that fitted it."""
        return int(self.name.partition(" ")[2] or self.row)


@dataclass(frozen=True)
class LastRun:
    """The newest published run of an analysis."""

    row: int
    started_at: datetime
    finished_at: datetime
    as_of: datetime | None
    source: str
    settings: dict[str, Any]
    summary: dict[str, Any]
    notes: list[str]
    warnings: list[str]


def same_settings(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """The ledger records a digest of the queries among them, which is no setting."""
    return all(one.get(key) == other.get(key) for key in one.keys() & other.keys() - {"queries"} | {OUT_OF_TURN})


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("userlore", "numpy", "polars", "scipy", "scikit-learn")}


def _names_of(analysis: str) -> str:
    """Where its item names are kept. Format 1 had one such place, which recommend still has."""
    return "item-names" if analysis == "recommend" else f"item-names of {analysis}"


def _time(value: Any) -> datetime:
    return datetime.fromisoformat(str(value))


def _moment(value: Any) -> datetime | None:
    return None if value is None else _time(value)


class Ledger:
    """The `runs` table.

    A row is 'started' from before its tables are made, so that they are known as ours even after a crash,
    and 'done' in the transaction that publishes them. Rows of status 'model' continue a long model, or hold item names.
    """

    def __init__(self, db: Database, prefix: str):
        self.db, self.prefix = db, prefix
        self.table = db.qualified(f"{prefix}runs")

    def exists(self) -> bool:
        """Whether there is a ledger. One that is a stranger's, or too new for us, is refused."""
        if f"{self.prefix}runs" not in self.db.relations():
            return False
        columns = self.db.describe(f"select * from {self.table}").keys()
        if "format_version" in columns:
            [(newest,)] = self.db.execute(f"select max(format_version) from {self.table}")
            if isinstance(newest, int) and newest > FORMAT_VERSION:
                raise AnalyticsError(
                    f"{self.prefix}runs is in format version {newest}, from a newer userlore; this one reads "
                    f"up to version {FORMAT_VERSION}. Upgrade userlore."
                )
        if not RUNS.fits(columns):
            raise stranger(f"{self.prefix}runs")
        return True

    def claims(self) -> dict[str, dict[str, str]]:
        """The tables that we made, oldest first, each with the kinds of its ids."""
        claims: dict[str, dict[str, str]] = {}
        if self.exists():
            listing = f"select {self.db.quote('tables')}, id_kinds from {self.table} where status <> 'model'"
            for tables, id_kinds in self.db.execute(f"{listing} order by id"):
                claims |= dict.fromkeys(json.loads(tables), json.loads(id_kinds))
        return claims

    def finished_tables(self) -> set[str]:
        """Those that a finished run made or wrote."""
        listing = f"select distinct {self.db.quote('tables')} from {self.table} where status = 'done'"
        return {table for (tables,) in self.db.execute(listing) for table in json.loads(tables)}

    def awaits(self, migration: str) -> bool:
        """Whether there are rows of an earlier format, and no finished migration since."""
        newest = f"select coalesce(max(id), 0) from {self.table} where"
        [(older,)] = self.db.execute(f"{newest} format_version < {FORMAT_VERSION}")
        [(migrated,)] = self.db.execute(f"{newest} analysis = ? and status = 'done'", [migration])
        return bool(older > migrated)

    def start(self, analysis: str, tables: list[str], id_kinds: dict[str, str]) -> int:
        if not self.exists():
            self.db.execute(f"create table {self.table} {definition(self.db, RUNS, {})}")
        claim = {"tables": dict.fromkeys(tables), "id_kinds": id_kinds}
        return self._insert(analysis=analysis, status="started", started_at=now(), **claim)

    def finish(self, row: int, result: Result, source: str, tables: dict[str, int | None]) -> None:
        self.update(
            row,
            status="done",
            started_at=result.started_at,
            finished_at=now(),
            source=self.db.storable(pl.Series([source])).item(),  # The other text is JSON, in ASCII.
            as_of=result.as_of,
            settings=result.settings,
            versions=_versions(),
            tables=tables,
            summary=result.summary,
            notes=result.notes,
            warnings=result.warnings,
            seen_until=result.seen_until,
        )
        if result.shelves_model:
            self._shelve(result.analysis, result.settings)
        if result.model is not None:
            self.store_model(result.analysis, row, result.model)
        if result.item_names is not None:
            self.drop_model(_names_of(result.analysis))
            self._append_parts(_names_of(result.analysis), archive.dump({"names": list(result.item_names.items())}))

    def item_names(self, analysis: str) -> dict[str, str]:
        stored = self._stored_bytes(_names_of(analysis))
        try:
            return dict(archive.load(stored)["names"])
        except Exception:  # Missing or damaged. Ids will do until the next run.
            return {}

    def latest(self) -> dict[str, LastRun]:
        """Of each analysis whose results stand."""
        if not self.exists():
            return {}
        rows = self.db.execute(
            "select analysis, id, started_at, finished_at, as_of, source, settings, summary, notes, warnings "
            f"from {self.table} where status = 'done' and id in "
            f"(select max(id) from {self.table} where status in ('done', 'emptied') group by analysis) order by id"
        )
        return {
            name: LastRun(row, _time(started), _time(finished), _moment(as_of), source, *map(json.loads, documents))
            for name, row, started, finished, as_of, source, *documents in rows
            if name not in BOOKKEEPING
        }

    def sources(self) -> set[str]:
        """Every database that a result here has come from. This may be another's ledger, in any format."""
        if f"{self.prefix}runs" not in self.db.relations():
            return set()
        return {source for (source,) in self.db.execute(f"select distinct source from {self.table}") if source}

    def has_been_past(self, as_of: datetime) -> bool:
        """Whether anything was ever published for a later moment that is not in the future."""
        later = f"select 1 from {self.table} where status = 'done' and as_of > ? and as_of <= ? limit 1"
        return self.exists() and bool(self.db.execute(later, _stored({"after": as_of, "until": now()})))

    def withdraw(self, analysis: AnyAnalysis) -> None:
        """Record that its rows were removed, and drop what else is kept for it."""
        self._insert(analysis=analysis.name, status="emptied", finished_at=now(), tables={}, id_kinds={})
        kept = [analysis.name, *(each.name for each in self.shelved_models(analysis.name))]
        for name in [*kept, _names_of(analysis.name)]:
            self.drop_model(name)

    def baseline(self) -> dict[str, Any] | None:
        if not self._keeps_baselines():
            return None
        rows = self.db.execute(f"select baseline from {self.table} where baseline is not null")
        return next((json.loads(text) for (text,) in rows), None)

    def set_baseline(self, row: int, baseline: Mapping[str, Any]) -> None:
        self.drop_baseline()
        self.update(row, baseline=json.dumps(baseline))

    def drop_baseline(self) -> None:
        if self._keeps_baselines():
            self.db.execute(f"update {self.table} set baseline = null where baseline is not null")

    def _keeps_baselines(self) -> bool:
        return self.exists() and "baseline" in self.db.describe(f"select * from {self.table}")

    def summaries(self, analysis: str) -> list[tuple[int, dict[str, Any]]]:
        listing = f"select id, summary from {self.table} where analysis = ? and status = 'done'"
        return [(row, json.loads(summary)) for row, summary in self.db.execute(listing, [analysis])]

    def stored_model(self, analysis: str) -> StoredModel | None:
        return next(iter(self._models("analysis = ? and status = 'done'", analysis)), None)

    def shelved_models(self, analysis: str) -> list[StoredModel]:
        """Those of settings that were used earlier, the latest first."""
        return self._models("analysis like ? and settings is not null", f"{analysis} %")

    def _models(self, where: str, name: str) -> list[StoredModel]:
        if not self.exists():
            return []
        listing = f"select analysis, id, settings, seen_until, coalesce(as_of, started_at) from {self.table}"
        return [
            StoredModel(name, row, json.loads(settings), _moment(seen_until), _time(dated))
            for name, row, settings, seen_until, dated in self.db.execute(
                f"{listing} where {where} and model is not null order by id desc", [name]
            )
        ]

    def _shelve(self, analysis: str, new_settings: Mapping[str, Any]) -> None:
        for place, shelved in enumerate(self.shelved_models(analysis), 1):
            if place >= MOST_SHELVED or same_settings(shelved.settings, new_settings):
                self.drop_model(shelved.name)
        if (old := self.stored_model(analysis)) and not same_settings(old.settings, new_settings):
            name, stored = f"{analysis} {old.row}", self._stored_bytes(analysis)
            about = {"settings": old.settings, "seen_until": old.seen_until, "as_of": old.dated}
            self._store_bytes(name, self._insert(analysis=name, status="model", **about), stored)

    def _stored_bytes(self, name: str) -> bytes:
        listing = f"select model from {self.table} where analysis = ? and model is not null order by id"
        return b"".join(part for (part,) in self.db.execute(listing, [name]))

    def load_model(
        self, analysis: Analysis[ItsSettings, ItsFigures], which: StoredModel | None = None
    ) -> Model[ItsSettings, ItsFigures]:
        """By default, the one in use."""
        kind, stored = analysis.model(), self._stored_bytes(which.name if which else analysis.name)
        try:
            return archive.load_model(kind, stored)
        except Exception as error:  # Damaged bytes can fail in the zip, NumPy or JSON layer, in any of their ways.
            raise AnalyticsError(
                f"The stored {analysis.name} model is damaged. Fit a new one with: userlore {analysis.name} --refit"
            ) from error

    def store_model(self, name: str, row: int, model: AnyModel) -> None:
        """It takes the place of any other of this name."""
        self._store_bytes(name, row, archive.dump_model(model))

    def _store_bytes(self, name: str, row: int, stored: bytes) -> None:
        self.drop_model(name, keep_row=row)
        self.update(row, model=stored[:MODEL_PART_BYTES])
        self._append_parts(name, stored[MODEL_PART_BYTES:])

    def _append_parts(self, analysis: str, stored: bytes) -> None:
        for start in range(0, len(stored), MODEL_PART_BYTES):
            self._insert(analysis=analysis, status="model", model=stored[start : start + MODEL_PART_BYTES])

    def drop_model(self, analysis: str, keep_row: int = 0) -> None:
        parts = f"analysis = ? and status = 'model' and id <> {keep_row}"
        self.db.execute(f"delete from {self.table} where {parts}", [analysis])
        self.db.execute(f"update {self.table} set model = null where analysis = ? and model is not null", [analysis])

    def next_row(self) -> int:
        return int(self.db.execute(f"select coalesce(max(id), 0) + 1 from {self.table}")[0][0])

    def _insert(self, **values: Any) -> int:
        row = self.next_row()
        values |= {"id": row, "format_version": FORMAT_VERSION}
        columns, marks = ", ".join(map(self.db.quote, values)), ", ".join("?" * len(values))
        self.db.execute(f"insert into {self.table} ({columns}) values ({marks})", _stored(values))
        return row

    def update(self, row: int, **values: Any) -> None:
        changes = ", ".join(f"{self.db.quote(name)} = ?" for name in values)
        self.db.execute(f"update {self.table} set {changes} where id = {row}", _stored(values))


def our_tables(db: Database, columns: Iterable[tuple[str, str, str]]) -> set[tuple[str, str]]:
    """From every schema, table and column of a database: what any ledger there claims, under any prefix."""
    by_table = defaultdict(set)
    for schema, table, column in columns:
        by_table[schema, table].add(column)
    ours = set()
    for (schema, table), has in by_table.items():
        if table.endswith(FORGOTTEN.name) and FORGOTTEN.fits(has):  # It outlives its ledger.
            ours.add((schema, table))
        elif table.endswith(RUNS.name) and RUNS.fits(has):
            ledger = Ledger(db.in_schema(schema or None), table.removesuffix(RUNS.name))
            ours |= {(schema, ledger.prefix + name) for name in (RUNS.name, *ledger.claims())}
    return ours


def _stored(values: dict[str, Any]) -> list[Any]:
    return [
        json.dumps(value, default=str)
        if name in JSON_COLUMNS
        else value.isoformat(" ", "seconds")
        if isinstance(value, datetime)
        else value
        for name, value in values.items()
    ]


def stranger(table: str) -> AnalyticsError:
    return AnalyticsError(
        f"'{table}' already exists, and userlore did not make it. Nothing was changed. "
        "Set another [output] prefix, or use --output-db."
    )
