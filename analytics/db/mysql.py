"""MySQL and MariaDB. The driver is pure Python, so rows cross the wire as ready-made text."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from hashlib import sha256
from io import BytesIO
from itertools import groupby
from math import ceil
from typing import Any, ClassVar

import polars as pl
import pymysql
import sqlalchemy as sa
from pymysql.constants import ER, FIELD_TYPE, FLAG

from analytics.db import csv_rows
from analytics.db.database import Database, subquery
from analytics.db.dialect import Refused
from analytics.db.mysql_connection import make_engine
from analytics.db.mysql_dialect import MySQLDialect
from analytics.db.schema_rows import Rows, SchemaRows
from analytics.db.traits import Reference, SourceTraits
from analytics.errors import AnalyticsError

KINDS = {
    getattr(FIELD_TYPE, name): kind
    for kind, names in {
        "integer": "TINY SHORT LONG INT24 LONGLONG YEAR BIT",
        "decimal": "DECIMAL NEWDECIMAL",
        "real": "FLOAT DOUBLE",
        "time": "DATE NEWDATE DATETIME",
        "instant": "TIMESTAMP",
        "text": "JSON TIME NULL",
    }.items()
    for name in names.split()
}
BINARY_CHARSET = 63
CSV_FIELDS = {
    "integer": "{} + 0",
    "binary": "hex({})",
    "text": """concat('"', replace(convert({} using utf8mb4), '"', '""'), '"')""",
}
STATEMENT_BYTES = 1_000_000

VIEWS = "select table_name from information_schema.views where table_schema = database()"
COLUMNS = """
    select table_name, column_name, column_type from information_schema.columns
    where table_schema = database() order by table_name, ordinal_position"""
UNIQUE_KEYS = """
    select '', table_name, min(column_name), index_name = 'PRIMARY' from information_schema.statistics
    where table_schema = database() and non_unique = 0 group by table_name, index_name having count(*) = 1"""
FOREIGN_KEYS = """
    select '', table_name, min(column_name), '', min(referenced_table_name), min(referenced_column_name)
    from information_schema.key_column_usage
    where table_schema = database() and referenced_table_schema = database()
    group by table_name, constraint_name having count(*) = 1"""
REFERENCES = """
    select table_schema, table_name, constraint_name, column_name, referenced_column_name
    from information_schema.key_column_usage
    where referenced_table_schema = coalesce(?, database()) and referenced_table_name = ?
    order by table_schema, table_name, constraint_name, ordinal_position"""
SEES_EVERY_TABLE = """
    select 1 from information_schema.user_privileges
    where privilege_type = 'SELECT' and replace(grantee, '''', '') = current_user()"""
OUR_TABLE = "table_schema = coalesce(?, database()) and table_name = ?"
#: A value of the same type that no key is likely to have.
OTHER_NUMBER = "{0} + if({0} < 0, 1, -1) * 4611686018427380001"
OTHER_TEXT = "concat('~', crc32({0}), '~', crc32(reverse({0})))"


class MySQL(Database):
    types: ClassVar = {
        "integer": "bigint",
        "decimal": "decimal(39)",
        "real": "double",
        "text": "longtext",
        "uuid": "char(36)",
        "binary": "varbinary(255)",
        "blob": "longblob",
        "time": "datetime",
    }
    dialect_class = MySQLDialect
    driver_error = pymysql.Error
    begin_snapshot = "start transaction with consistent snapshot, read only"

    drop_temporary = "drop temporary table"
    views_join = True
    newest_rows = "lock in share mode"
    _lock_key: str | None = None

    def make_engine(self, options: dict[str, Any]) -> sa.Engine:
        engine = make_engine(self.url, options)
        if self.writable:
            # Strict mode refuses a value that does not fit, instead of cutting it. It is set before SQLAlchemy
            # looks how names are quoted. A reader keeps the server's mode, for which the queries were written.
            strict = "set sql_mode = 'STRICT_ALL_TABLES'"
            sa.event.listen(engine, "connect", lambda driver, _: driver.query(strict), insert=True)
        return engine

    def session_statements(self) -> list[str]:
        seconds = ceil(self.timeout)
        return [
            f"set time_zone = '+00:00', lock_wait_timeout = {seconds}, innodb_lock_wait_timeout = {seconds}",
            "set wait_timeout = 86400",  # The lock is held on an idle connection while models are fitted.
            "set session transaction isolation level repeatable read",
            "set sql_safe_updates = 0" if self.writable else "set session transaction read only",
        ]

    @contextmanager
    def statement(self, sql: str) -> Iterator[None]:
        if not self._pinned:
            self.reconnecting(lambda: self.driver.ping(reconnect=False))
        yield

    def quote(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"  # These are quotes in every sql_mode.

    def kinds_of(self, description: Sequence[Any], cursor: Any) -> list[str]:
        # The DB-API description tells neither bytes from text nor unsigned from signed.
        return [
            "decimal"
            if field.type_code == FIELD_TYPE.LONGLONG and field.flags & FLAG.UNSIGNED
            else KINDS.get(field.type_code, "binary" if field.charsetnr == BINARY_CHARSET else "text")
            for field in cursor._result.fields
        ]

    def read_columns(self, source: str, kinds: dict[str, str]) -> pl.DataFrame:
        fields = [CSV_FIELDS.get(kind, "{}").format(f"q.{self.quote(name)}") for name, kind in kinds.items()]
        line = ", ".join(f"ifnull(concat({field}), '')" for field in fields)
        rows = BytesIO()
        sql = f"select cast(concat_ws(',', '0', {line}) as binary) from {source}"
        with self.statement(sql), self.driver.cursor(pymysql.cursors.SSCursor) as cursor:
            cursor.execute(sql)
            try:
                while batch := cursor.fetchmany(50_000):
                    rows.write(b"\n".join([row for (row,) in batch]) + b"\n")
            finally:
                if not self.driver.open:  # Closing the cursor would read on, and hide the error behind one of its own.
                    cursor._result.unbuffered_active = False
        return csv_rows.parse(rows, kinds)

    def fill(self, table: str, frame: pl.DataFrame) -> None:
        values = [_literals(column).fill_null("null") for column in frame]
        rows = frame.select(row="(" + pl.concat_str(values, separator=",") + ")")
        statement = (pl.col("row").str.len_bytes().cast(pl.Int64).cum_sum() // STATEMENT_BYTES).alias("number")
        for text in rows.group_by(statement, maintain_order=True).agg(pl.col("row").str.join(","))["row"]:
            self.execute(f"insert into {table} values {text}")

    def literal(self, value: Any) -> str:
        return f"x'{value.hex()}'" if isinstance(value, bytes) else str(self.driver.cursor().mogrify("%s", [value]))

    def sql_type(self, kind: str) -> str:
        if kind != "key":
            return self.types[kind]
        # Ids that differ only in case or trailing space stay different, and still join to any _ci collation.
        mariadb = "mariadb" in self.driver.get_server_info().lower()
        return f"varchar(255) collate {'utf8mb4_nopad_bin' if mariadb else 'utf8mb4_0900_bin'}"

    def id_type(self, kind: str, role: str) -> str:
        collation = self.id_collations.get(role)
        return f"varchar(255) collate {collation}" if collation and kind == "key" else self.sql_type(kind)

    def traits_of(self, queries: Collection[str], ids: Mapping[str, tuple[str, str]]) -> SourceTraits:
        # Two binary collations of one character set cannot be compared. Any other pair can.
        found = {role: self._collation_of(sql, column) for role, (sql, column) in ids.items()}
        clashing = {role: name for role, name in found.items() if name.startswith("utf8mb4_") and name.endswith("_bin")}
        return SourceTraits(collations=clashing)

    def _collation_of(self, sql: str, column: str) -> str:
        nothing = f"select q.{self.quote(column)} as id from {subquery(sql)} q limit 0"
        return str(self.execute(f"select collation(max(id)) from ({nothing}) n")[0][0])

    def collations(self, table: str) -> dict[str, str]:
        listing = "select column_name, collation_name from information_schema.columns where data_type = 'varchar'"
        return dict(self.execute(f"{listing} and {OUR_TABLE}", [self.schema, table]))

    def has_collation(self, name: str) -> bool:
        return bool(self.execute("select 1 from information_schema.collations where collation_name = ?", [name]))

    def collate(self, table: str, collations: Mapping[str, str]) -> None:
        changes = (f"modify {self.quote(name)} varchar(255) collate {each}" for name, each in collations.items())
        self.execute(f"alter table {self.qualified(table)} {', '.join(changes)}")

    def equates_spellings(self, sql: str, column: str) -> bool:
        return not self._collation_of(sql, column).endswith(("nopad_bin", "0900_bin"))

    def spelling(self, text: str) -> str:
        return f"cast(convert({text} using utf8mb4) as binary)"

    def other_spellings(self, own: tuple[str, str], referring: tuple[str, str]) -> pl.DataFrame:
        try:
            return super().other_spellings(own, referring)
        except pymysql.Error as error:
            if error.args[0] != ER.CANT_AGGREGATE_2COLLATIONS:
                raise
            return pl.DataFrame(schema={"spelling": pl.String, "id": pl.String})  # The database equates none.

    def differs(self, one: str, other: str, kind: str) -> str:
        exact = "cast({} as binary)" if kind in ("text", "key", "uuid") else "{}"
        return f"not ({exact.format(one)} <=> {exact.format(other)})"

    def references_to(self, table: str) -> list[Reference]:
        found = []
        for (schema, holder, name), rows in groupby(
            self.execute(REFERENCES, [self.schema, table]), lambda row: row[:3]
        ):
            theirs, ours = zip(*(row[3:] for row in rows), strict=True)
            in_sql, readable = f"{self.quote(schema)}.{self.quote(holder)}", True
            try:
                self.execute(f"select {', '.join(map(self.quote, theirs))} from {in_sql} limit 0")
            except pymysql.Error as error:
                if error.args[0] not in (ER.TABLEACCESS_DENIED_ERROR, ER.COLUMNACCESS_DENIED_ERROR):
                    raise
                readable = False
            found.append(Reference(name, f"{schema}.{holder}", in_sql, theirs, ours, readable))
        return found

    def update_rows(self, table: str, staging: str, columns: Sequence[str], where: str) -> None:
        changes = ", ".join(f"t.{name} = s.{name}" for name in map(self.quote, columns))
        update = f"update {self.qualified(table)} t straight_join {staging} s set {changes} where {where}"
        indexes = f"select 1 from information_schema.statistics where index_name <> 'PRIMARY' and {OUR_TABLE}"
        if self.execute(indexes, [self.schema, table]):
            self._past_unseen_keys(update, [update])
        else:  # Nothing can refer to a column that has no index.
            self.execute(update)

    def delete_rows(self, table: str, key: Mapping[str, str], where: str) -> None:
        name, (first, kind) = self.qualified(table), next(iter(key.items()))
        column = f"t.{self.quote(first)}"
        other = (OTHER_NUMBER if kind in ("integer", "decimal") else OTHER_TEXT).format(column)
        delete = f"delete t from {name} t where {where}"
        self._past_unseen_keys(delete, [delete, f"update {name} t set {column} = {other} where {where}"])

    @cached_property
    def _sees_every_table(self) -> bool:
        return bool(self.execute(SEES_EVERY_TABLE))

    def _past_unseen_keys(self, statement: str, trials: Sequence[str]) -> None:
        """The catalogue hides keys on tables that this user has no grant on.

        Trials, which are undone, let the server refuse for such a key. One that would cascade instead is not let to.
        """
        if self._sees_every_table:
            self.execute(statement)
            return
        self.execute("savepoint trial")
        for trial in trials:
            self.execute(trial)
            self.execute("rollback to savepoint trial")
        try:
            self.execute("set foreign_key_checks = 0")
            self.execute(statement)
        finally:
            with suppress(pymysql.Error):
                self.execute("set foreign_key_checks = 1")

    def relations(self) -> set[str]:
        listing = "select table_name from information_schema.tables where table_schema = coalesce(?, database())"
        return {name for (name,) in self.execute(f"{listing} and table_type <> 'TEMPORARY'", [self.schema])}

    def table_options(self, key_kinds: Sequence[str]) -> str:
        return "engine = InnoDB default charset = utf8mb4"

    def tables_ending(self, ending: str) -> Rows:
        listing = "select nullif(table_schema, database()), table_name from information_schema.tables"
        return self.execute(f"{listing} where table_name like ?", [f"%{ending}"])

    def schema_rows(self) -> SchemaRows:
        views = {name for (name,) in self.execute(VIEWS)}
        columns = [("", name, True, name in views, *rest) for name, *rest in self.execute(COLUMNS)]
        return SchemaRows(columns, self.execute(UNIQUE_KEYS), self.execute(FOREIGN_KEYS))

    def refused(self, message: str) -> Refused | None:
        # The error names the column. The value is in a warning, unless the server has cleared those since.
        with suppress(pymysql.Error), self.pinned():
            for level, _, warning in self.execute("show warnings"):
                if level == "Warning" and (refused := self.dialect.refused(warning)):
                    return refused
        refused = self.dialect.refused(message)
        return refused and refused._replace(value=None)

    def require_alter(self, table: str) -> None:
        try:
            self.execute(f"alter table {table}")  # With no change named, this only checks the privilege.
        except pymysql.OperationalError as error:
            if error.args[0] != ER.TABLEACCESS_DENIED_ERROR:
                raise
            user, _, host = self.execute("select current_user()")[0][0].rpartition("@")
            schema = self.quote(self.schema or str(self.url.database))
            raise AnalyticsError(
                f"The results in {self.label} are in an earlier format, and upgrading them takes a privilege that "
                f"this user lacks. Nothing was changed. Have an administrator run: "
                f"grant alter on {schema}.* to {self.literal(user)}@{self.literal(host)};"
            ) from None

    def resume_transaction(self) -> None:
        self.execute(self.begin_writing)

    @contextmanager
    def exclusive(self, name: str) -> Iterator[None]:
        key = "userlore " + sha256(f"{self.schema or self.url.database}.{name}".encode()).hexdigest()[:32]
        try:
            self._lock_key = key
            self.confirm_lock()
            yield
        finally:
            self._lock_key = None
            with suppress(pymysql.Error), self.pinned():
                self.execute("select release_lock(?)", [key])

    def confirm_lock(self) -> None:
        taking = "select if(is_used_lock(?) <=> connection_id(), 1, get_lock(?, ?))"
        if self._lock_key and self.execute(taking, [self._lock_key, self._lock_key, self.timeout]) != [(1,)]:
            raise self.busy()


def _literals(column: pl.Series) -> pl.Expr:
    value = pl.col(column.name)
    if column.dtype == pl.Binary:
        return "x'" + value.bin.encode("hex") + "'"
    if column.dtype.is_numeric():
        return value.cast(pl.String)
    return "'" + value.cast(pl.String).str.replace_many(["\\", "'", "\x00"], ["\\\\", "''", "\\0"]) + "'"
