"""SQLite, through the standard library's driver alone: a second one in the process would drop its locks."""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

import polars as pl
import sqlalchemy as sa

from analytics.db.database import Database, subquery
from analytics.db.schema_rows import Rows, SchemaRows
from analytics.db.sqlite_dialect import SQLiteDialect
from analytics.db.traits import Reference
from analytics.errors import AnalyticsError

#: JSON cannot hold bytes, so they travel as hexadecimal text behind this character.
BYTES_MARK = "\x01"
VALUES_A_STATEMENT = 2000
#: Ends the name under which `load csv` keeps an export that it has rewritten. Discovery does not see such a table.
AS_EXPORTED = "_as_exported"
#: JSON gives a float 15 digits, which would merge long ids, and has no word for infinity.
LARGE_FLOAT = re.compile(r"[\[,]-?(\d\.\d+e\+\d+|Inf)[,\]]")
EXACT_FLOAT = """when typeof({0}) = 'real' and {0} = cast({0} as integer) then cast({0} as integer)
    when typeof({0}) = 'real' and abs({0}) >= 1e15 then quote({0})"""


class SQLite(Database):
    types: ClassVar = {
        "integer": "integer",
        "decimal": "text",
        "real": "real",
        "text": "text",
        "key": "text",
        "uuid": "text",
        "binary": "blob",
        "blob": "blob",
        "time": "datetime",
    }
    dialect_class = SQLiteDialect
    driver_error = sqlite3.Error
    placeholder = "?"
    begin_snapshot = "begin"
    begin_writing = "begin immediate"
    temporary_schema = "temp"
    for_update = ""

    def make_engine(self, options: dict[str, Any]) -> sa.Engine:
        path = Path(self.label)
        if self.schema:
            raise AnalyticsError("SQLite has no schemas. Remove [output] schema, or use --output-db.")
        if not (path.is_file() or (self.create and path.parent.is_dir())):
            raise AnalyticsError(f"There is no SQLite file at {path}. Check the path.")
        self.made_file = not path.exists()
        # Even a reader opens the file for writing if it may: only then can it undo a killed writer's journal.
        mode = self.url.query.get("mode", "rwc" if self.create else "rw")

        def connect() -> sqlite3.Connection:
            return sqlite3.connect(f"{path.as_uri()}?mode={mode}", uri=True, timeout=self.timeout)

        return sa.create_engine("sqlite://", creator=connect, **options)

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        if self.made_file and not Path(self.label).stat().st_size:
            Path(self.label).unlink()

    def session_statements(self) -> list[str]:
        self.driver.text_factory = lambda text: text.decode(errors="replace")
        # Changed pages wait in this cache, so without WAL readers are shut out only during the commit.
        return ["pragma cache_size = -262144", f"pragma query_only = {not self.writable}"]

    def kinds_of(self, description: Sequence[Any], cursor: Any) -> list[str]:
        return ["any"] * len(description)  # Values have types here; columns do not.

    def read_columns(self, source: str, kinds: dict[str, str]) -> pl.DataFrame:
        # One JSON array for each column is several times as fast as a tuple for each row.
        def arrays(exact: Sequence[bool]) -> tuple[str, ...]:
            listed = ", ".join(
                f"json_group_array(case when {column} >= x'' then char(1) || hex({column}) "
                f"{EXACT_FLOAT.format(column) * exactly} else {column} end)"
                for column, exactly in zip((f"q.{self.quote(name)}" for name in kinds), exact, strict=True)
            )
            return self.execute(f"select {listed} from {source}")[0]

        columns = arrays([False] * len(kinds))
        if any(rounded := [bool(("+" in each or "Inf" in each) and LARGE_FLOAT.search(each)) for each in columns]):
            columns = arrays(rounded)
        return pl.DataFrame([_column(name, array) for name, array in zip(kinds, columns, strict=True)])

    def fill(self, table: str, frame: pl.DataFrame) -> None:
        frame = frame.with_columns(
            pl.col(pl.Datetime).dt.to_string("%Y-%m-%d %H:%M:%S"), pl.col(pl.Int128).cast(pl.String)
        )
        # Binding values is what takes the time, so a column of nothing but nulls is not bound.
        bound = [column.name for column in frame if column.null_count() < frame.height]
        row = f"({','.join('?' if name in bound else 'null' for name in frame.columns)})"
        width, batch = len(bound), VALUES_A_STATEMENT // frame.width
        for rows in frame.select(bound).iter_slices(batch * 40):
            values: list[Any] = [None] * (rows.height * width)
            for place, column in enumerate(rows):
                values[place::width] = column.to_list()
            for start in range(0, len(values), batch * width):
                some = values[start : start + batch * width]
                self.driver.execute(f"insert into {table} values {row}{f',{row}' * (len(some) // width - 1)}", some)

    def literal(self, value: Any) -> str:
        too_large = isinstance(value, int) and not -(2**63) <= value < 2**63  # `fill` stores these as text.
        return str(self.execute("select quote(?)", [str(value) if too_large else value])[0][0])

    def table_options(self, key_kinds: Sequence[str]) -> str:
        return "" if list(key_kinds) in ([], ["integer"]) else "without rowid"

    def differs(self, one: str, other: str, kind: str) -> str:
        return f"{one} is not {other}"

    def references_to(self, table: str) -> list[Reference]:
        listing = """select m.name, k.id, k."from", coalesce(k."to", (
                         select name from pragma_table_info(k."table") where pk = k.seq + 1))
                     from sqlite_master m, pragma_foreign_key_list(m.name) k
                     where m.type = 'table' and m.sql like '%references%' and k."table" = ? collate nocase
                     order by m.name, k.id, k.seq"""
        keys = defaultdict(list)
        for holder, key, theirs, ours in self.execute(listing, [table]):
            keys[holder, key].append((theirs, ours and ours.lower()))
        return [
            Reference(None, holder, self.quote(holder), tuple(theirs for theirs, _ in pairs), ours)
            for (holder, _), pairs in keys.items()
            if all(ours := tuple(name for _, name in pairs))
        ]

    def equates_spellings(self, sql: str, column: str) -> bool:
        key = f"q.{self.quote(column)}"
        loose = f"{key} = {key} || ' ' or ({key} = upper({key}) and {key} = lower({key}) and {key} glob '*[a-zA-Z]*')"
        return bool(self.execute(f"select 1 from {subquery(sql)} q where typeof({key}) = 'text' and ({loose}) limit 1"))

    def replace_view(self, name: str, select: str) -> None:
        self.execute(f"drop view if exists {name}")
        self.execute(f"create view {name} as {select}")

    def relations(self) -> set[str]:
        return {name for (name,) in self.execute("select lower(name) from sqlite_master")}

    def tables_ending(self, ending: str) -> Rows:
        return self.execute("select null, name from sqlite_master where type = 'table' and name like ?", [f"%{ending}"])

    def schema_rows(self) -> SchemaRows:
        columns: Rows = []
        unique: Rows = []
        foreign: Rows = []
        listing = "select name, type from sqlite_master where type in ('table', 'view') and name not glob 'sqlite_*'"
        for name, kind in sorted(self.execute(f"{listing} and name not glob '*{AS_EXPORTED}'")):
            described: Rows = []
            with suppress(self.driver_error):  # A view of a dropped table, or a virtual table without its module.
                described = self.execute("select name, type, pk from pragma_table_xinfo(?) where hidden <> 1", [name])
            columns += [("", name, True, kind == "view", column, declared) for column, declared, _ in described]
            primary = [column for column, _, place in described if place]
            unique += [("", name, column, True) for column in primary if len(primary) == 1]
            if not described:
                continue
            indexes = """select min(c.name) from pragma_index_list(?) i, pragma_index_info(i.name) c
                         where i."unique" and not i.partial group by i.name having count(*) = 1"""
            unique += [("", name, column, False) for (column,) in self.execute(indexes, [name])]
            keys = defaultdict(list)
            for key, *ends in self.execute('select id, "from", "table", "to" from pragma_foreign_key_list(?)', [name]):
                keys[key].append(("", name, ends[0], "", *ends[1:]))
            foreign += [parts[0] for parts in keys.values() if len(parts) == 1]
        return SchemaRows(columns, unique, foreign)

    def wipe_deleted_rows(self) -> None:
        self.execute("pragma secure_delete = on")

    def cautions(self) -> list[str]:
        if self.execute("pragma journal_mode") == [("wal",)]:
            return []
        return ["This SQLite file is not in WAL mode, so other writers wait while userlore reads or publishes."]

    @contextmanager
    def exclusive(self, name: str) -> Iterator[None]:
        import filelock

        path = Path(f"{self.label}-{name}.lock")
        with ExitStack() as stack:
            try:
                stack.enter_context(filelock.FileLock(path, timeout=self.timeout))
            except filelock.Timeout:
                raise self.busy() from None
            except OSError as error:
                raise AnalyticsError(
                    f"Cannot write beside {self.label}: {error.strerror}. Send results elsewhere with --output-db."
                ) from None
            try:
                yield
            finally:
                # filelock tells whoever was waiting on a file that has gone to start again.
                with suppress(OSError):
                    path.unlink()


def _column(name: str, array: str) -> pl.Series:
    if array == "[]":
        return pl.Series(name, dtype=pl.Null)
    if '"' not in array and array.count("[") == 1:
        dtype = pl.Float64 if "." in array or "I" in array else pl.Int64
        lines = array[1:-1].encode()
        numbers = pl.read_csv(
            lines, has_header=False, separator=";", eol_char=",", schema={name: dtype}, null_values="null"
        )[name]
        if dtype == pl.Int64 or not (numbers.abs() >= 2**53).any():
            return numbers.cast(pl.Null) if numbers.null_count() == len(numbers) else numbers
    # Text, or a mixture. Numbers keep their digits, and whoever needs them parses them.
    column = pl.Series(name, json.loads(array, parse_int=str, parse_float=str), dtype=pl.String, strict=False)
    if column.str.starts_with(BYTES_MARK).all():
        return column.str.slice(1).str.decode("hex", strict=False)
    return column
