"""The ledger: which tables are ours, what ran, and the stored models."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib.metadata import version
from typing import Any

from analytics.analyses.declaration import Analysis, ItsFigures, ItsSettings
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
ITEM_NAMES = "item-names"
JSON_COLUMNS = ("settings", "versions", "tables", "id_kinds", "summary", "notes", "warnings")


@dataclass(frozen=True)
class StoredModel:
    row: int
    settings: dict[str, Any]
    seen_until: datetime | None
    #: The moment that its data describes: the as-of, or for data without times, when it was read.
    dated: datetime


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("userlore", "numpy", "polars", "scipy", "scikit-learn")}


def _moment(value: Any) -> datetime | None:
    return None if value is None else datetime.fromisoformat(str(value))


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
            source=source,
            as_of=result.as_of,
            settings=result.settings,
            versions=_versions(),
            tables=tables,
            summary=result.summary,
            notes=result.notes,
            warnings=result.warnings,
            seen_until=result.seen_until,
        )
        if result.model is not None:
            self.store_model(result.analysis, row, result.model)
        if result.item_names is not None:
            self.drop_model(ITEM_NAMES)
            self._append_parts(ITEM_NAMES, archive.dump({"names": list(result.item_names.items())}))

    def item_names(self) -> dict[str, str]:
        stored = self._stored_bytes(ITEM_NAMES)
        try:
            return dict(archive.load(stored)["names"])
        except Exception:  # Missing or damaged. Ids will do until the next run.
            return {}

    def latest(self) -> dict[str, dict[str, Any]]:
        """The last finished run of each analysis."""
        if not self.exists():
            return {}
        names = ["analysis", "finished_at", "as_of", "source", *JSON_COLUMNS]
        rows = self.db.execute(
            f"select {', '.join(map(self.db.quote, names))} from {self.table} where id in "
            f"(select max(id) from {self.table} where status = 'done' group by analysis) order by id"
        )
        return {
            analysis: {"finished_at": _moment(finished_at), "as_of": _moment(as_of), "source": source}
            | dict(zip(JSON_COLUMNS, map(json.loads, documents), strict=True))
            for analysis, finished_at, as_of, source, *documents in rows
        }

    def summaries(self, analysis: str) -> list[tuple[int, dict[str, Any]]]:
        listing = f"select id, summary from {self.table} where analysis = ? and status = 'done'"
        return [(row, json.loads(summary)) for row, summary in self.db.execute(listing, [analysis])]

    def stored_model(self, analysis: str) -> StoredModel | None:
        if not self.exists():
            return None
        rows = self.db.execute(
            f"select id, settings, seen_until, coalesce(as_of, started_at) from {self.table} "
            "where analysis = ? and status = 'done' and model is not null",
            [analysis],
        )
        for row, given, seen_until, dated in rows:
            return StoredModel(row, json.loads(given), _moment(seen_until), datetime.fromisoformat(str(dated)))
        return None

    def _stored_bytes(self, name: str) -> bytes:
        listing = f"select model from {self.table} where analysis = ? and model is not null order by id"
        return b"".join(part for (part,) in self.db.execute(listing, [name]))

    def load_model(self, analysis: Analysis[ItsSettings, ItsFigures]) -> Model[ItsSettings, ItsFigures]:
        kind, stored = analysis.model(), self._stored_bytes(analysis.name)
        try:
            return archive.load_model(kind, stored)
        except Exception as error:  # Damaged bytes can fail in the zip, NumPy or JSON layer, in any of their ways.
            raise AnalyticsError(
                f"The stored {analysis.name} model is damaged. Fit a new one with: userlore {analysis.name} --refit"
            ) from error

    def store_model(self, analysis: str, row: int, model: AnyModel) -> None:
        """Only the newest model of an analysis is kept."""
        self.drop_model(analysis)
        stored = archive.dump_model(model)
        self.update(row, model=stored[:MODEL_PART_BYTES])
        self._append_parts(analysis, stored[MODEL_PART_BYTES:])

    def _append_parts(self, analysis: str, stored: bytes) -> None:
        for start in range(0, len(stored), MODEL_PART_BYTES):
            self._insert(analysis=analysis, status="model", model=stored[start : start + MODEL_PART_BYTES])

    def drop_model(self, analysis: str) -> None:
        self.db.execute(f"delete from {self.table} where analysis = ? and status = 'model'", [analysis])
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
