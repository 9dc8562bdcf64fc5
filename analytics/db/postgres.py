"""PostgreSQL: COPY in both directions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BytesIO
from typing import Any, ClassVar
from zlib import crc32

import polars as pl
import psycopg
import psycopg.sql
import sqlalchemy as sa

from analytics.db import csv_rows
from analytics.db.database import Database
from analytics.db.postgres_connection import make_engine
from analytics.db.postgres_dialect import PostgreSQLDialect
from analytics.db.schema_rows import Rows, SchemaRows

KINDS = {
    **dict.fromkeys(("int2", "int4", "int8", "oid"), "integer"),
    **dict.fromkeys(("float4", "float8"), "real"),
    **dict.fromkeys(("numeric", "money"), "decimal"),
    **dict.fromkeys(("date", "timestamp", "timestamptz"), "time"),
    "bool": "boolean",
    "uuid": "uuid",
    "bytea": "binary",
    "bpchar": "padded",
}
KINDS_BY_OID = {psycopg.postgres.types[name].oid: kind for name, kind in KINDS.items()}
#: Money would print with its currency sign, and char(n) with its padding.
CASTS = {"decimal": "::numeric", "padded": "::text"}

OUR_SCHEMAS = r"n.nspname !~ '^(pg_|information_schema$|_timescaledb)'"
COLUMNS = f"""
    select n.nspname, c.relname, pg_table_is_visible(c.oid), c.relkind in ('v', 'm'), a.attname,
           format_type(coalesce(nullif(t.typbasetype, 0), t.oid), null)
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    join pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
    join pg_type t on t.oid = a.atttypid
    where c.relkind in ('r', 'p', 'v', 'm', 'f') and not c.relispartition and {OUR_SCHEMAS}
      and has_schema_privilege(n.oid, 'usage') and has_column_privilege(c.oid, a.attnum, 'select')
      and not exists (select from pg_inherits i where i.inhrelid = c.oid and c.relname ~ '[0-9]')
    order by 1, 2, a.attnum"""
UNIQUE_KEYS = f"""
    select n.nspname, c.relname, a.attname, i.indisprimary
    from pg_index i join pg_class c on c.oid = i.indrelid join pg_namespace n on n.oid = c.relnamespace
    join pg_attribute a on a.attrelid = c.oid and a.attnum = i.indkey[0]
    where i.indisunique and i.indnkeyatts = 1 and i.indpred is null and {OUR_SCHEMAS}"""
FOREIGN_KEYS = """
    select n.nspname, c.relname, a.attname, fn.nspname, f.relname, fa.attname
    from pg_constraint k join pg_class c on c.oid = k.conrelid join pg_namespace n on n.oid = c.relnamespace
    join pg_class f on f.oid = k.confrelid join pg_namespace fn on fn.oid = f.relnamespace
    join pg_attribute a on a.attrelid = c.oid and a.attnum = k.conkey[1]
    join pg_attribute fa on fa.attrelid = f.oid and fa.attnum = k.confkey[1]
    where k.contype = 'f' and cardinality(k.conkey) = 1 and not f.relispartition"""


class PostgreSQL(Database):
    types: ClassVar = {
        "integer": "bigint",
        "decimal": "numeric(39)",
        "real": "double precision",
        "text": "text",
        "key": "text",
        "uuid": "uuid",
        "binary": "bytea",
        "blob": "bytea",
        "time": "timestamp",
    }
    dialect_class = PostgreSQLDialect
    driver_error = psycopg.Error
    begin_snapshot = "begin isolation level repeatable read read only"
    temporary_schema = "pg_temp"

    def make_engine(self, options: dict[str, Any]) -> sa.Engine:
        return make_engine(self.url, options)

    def session_statements(self) -> list[str]:
        return [
            "set datestyle = 'ISO, YMD'; set timezone = 'UTC'; set bytea_output = 'hex'",
            f"set extra_float_digits = 3; set lock_timeout = {max(round(self.timeout * 1000), 1)}",
            *([] if self.writable else ["set default_transaction_read_only = on"]),
        ]

    def kinds_of(self, description: Sequence[Any], cursor: Any) -> list[str]:
        return [KINDS_BY_OID.get(column.type_code, "text") for column in description]

    def read_columns(self, source: str, kinds: dict[str, str]) -> pl.DataFrame:
        columns = ", ".join(f"q.{self.quote(name)}{CASTS.get(kind, '')}" for name, kind in kinds.items())
        rows = BytesIO()
        with self.driver.cursor().copy(f"copy (select 0, {columns} from {source}) to stdout (format csv)") as copy:
            rows.writelines(copy)
        return csv_rows.parse(rows, kinds)

    def fill(self, table: str, frame: pl.DataFrame) -> None:
        frame = frame.with_columns(
            pl.col(pl.String).str.replace_all("\x00", "", literal=True),
            *[("\\x" + ids.bin.encode("hex")).alias(ids.name) for ids in frame if ids.dtype == pl.Binary],
        )
        with self.driver.cursor().copy(f"copy {table} from stdin (format csv)") as copy:
            for rows in frame.iter_slices(100_000):
                copy.write(rows.write_csv(include_header=False))

    def replace_rows(self, table: str, staging: str, columns: Sequence[str], key: Sequence[str]) -> None:
        # Rows that have not changed stay. Rewriting one is slow here, and leaves a dead copy to be vacuumed.
        listed = ", ".join(map(self.quote, columns))
        same_key = " and ".join(f"t.{name} = s.{name}" for name in map(self.quote, key))
        old, new = (", ".join(f"{side}.{self.quote(name)}" for name in columns) for side in ("t", "s"))
        same_row = f"{same_key} and ({old}) is not distinct from ({new})"
        # A plan made for a table that was empty a moment ago could compare every row with every other.
        self.execute("set local enable_nestloop = off; set local jit = off; set local work_mem = '128MB'")
        self.execute(f"analyze {staging} ({', '.join(map(self.quote, key))})")
        self.execute(f"delete from {table} t where not exists (select 1 from {staging} s where {same_row})")
        missing = f"not exists (select 1 from {table} t where {same_key})"
        self.execute(f"insert into {table} ({listed}) select {listed} from {staging} s where {missing}")

    def literal(self, value: Any) -> str:
        return psycopg.sql.Literal(value).as_string(self.driver)

    def tables_ending(self, ending: str) -> Rows:
        listing = """select nullif(nspname, current_schema()), relname
                     from pg_class c join pg_namespace n on n.oid = c.relnamespace
                     where relkind = 'r' and relname like ? and has_schema_privilege(n.oid, 'usage')"""
        return self.execute(listing, [f"%{ending}"])

    def schema_rows(self) -> SchemaRows:
        return SchemaRows(self.execute(COLUMNS), self.execute(UNIQUE_KEYS), self.execute(FOREIGN_KEYS))

    def relations(self) -> set[str]:
        listing = """select relname from pg_class c join pg_namespace n on n.oid = c.relnamespace
                     where nspname = coalesce(?, current_schema())"""
        return {name for (name,) in self.execute(listing, [self.schema])}

    @contextmanager
    def exclusive(self, name: str) -> Iterator[None]:
        [(schema,)] = self.execute("select coalesce(?, current_schema())", [self.schema])
        key = crc32(f"userlore {schema}.{name}".encode())
        try:
            self.execute(f"select pg_advisory_lock({key})")
        except psycopg.errors.LockNotAvailable:
            raise self.busy() from None
        try:
            yield
        finally:
            with suppress(psycopg.Error):
                self.execute(f"select pg_advisory_unlock({key})")
