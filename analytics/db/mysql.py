"""MySQL and MariaDB. The driver is pure Python, so rows cross the wire as ready-made text."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from io import BytesIO
from math import ceil
from typing import Any, ClassVar

import polars as pl
import pymysql
import sqlalchemy as sa
from pymysql.constants import ER, FIELD_TYPE, FLAG

from analytics.db import csv_rows
from analytics.db.database import Database
from analytics.db.dialect import Refused
from analytics.db.mysql_connection import make_engine
from analytics.db.mysql_dialect import MySQLDialect
from analytics.db.schema_rows import Rows, SchemaRows
from analytics.errors import AnalyticsError

KINDS = {
    getattr(FIELD_TYPE, name): kind
    for kind, names in {
        "integer": "TINY SHORT LONG INT24 LONGLONG YEAR BIT",
        "decimal": "DECIMAL NEWDECIMAL",
        "real": "FLOAT DOUBLE",
        "time": "DATE NEWDATE DATETIME TIMESTAMP",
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

    def make_engine(self, options: dict[str, Any]) -> sa.Engine:
        return make_engine(self.url, options)

    def session_statements(self) -> list[str]:
        seconds = ceil(self.timeout)
        return [
            f"set time_zone = '+00:00', lock_wait_timeout = {seconds}, innodb_lock_wait_timeout = {seconds}",
            "set wait_timeout = 86400",  # The lock is held on an idle connection while models are fitted.
            "set session transaction isolation level repeatable read",
            # Strict mode refuses a value that does not fit, instead of cutting it.
            "set sql_mode = 'STRICT_ALL_TABLES'" if self.writable else "set session transaction read only",
        ]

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
        with self.driver.cursor(pymysql.cursors.SSCursor) as cursor:
            cursor.execute(f"select cast(concat_ws(',', '0', {line}) as binary) from {source}")
            while batch := cursor.fetchmany(50_000):
                rows.write(b"\n".join([row for (row,) in batch]) + b"\n")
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
        # Ids that differ only in case or trailing space stay different, and still join to any collation.
        mariadb = "mariadb" in self.driver.get_server_info().lower()
        return f"varchar(255) collate {'utf8mb4_nopad_bin' if mariadb else 'utf8mb4_0900_bin'}"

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
        with suppress(pymysql.Error):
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
        if self.execute("select get_lock(?, ?)", [key, self.timeout]) != [(1,)]:
            raise self.busy()
        try:
            yield
        finally:
            with suppress(pymysql.Error):
                self.execute("select release_lock(?)", [key])


def _literals(column: pl.Series) -> pl.Expr:
    value = pl.col(column.name)
    if column.dtype == pl.Binary:
        return "x'" + value.bin.encode("hex") + "'"
    if column.dtype.is_numeric():
        return value.cast(pl.String)
    return "'" + value.cast(pl.String).str.replace_many(["\\", "'", "\x00"], ["\\\\", "''", "\\0"]) + "'"
