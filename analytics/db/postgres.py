"""PostgreSQL: COPY in both directions.

Behind a pooler, the application gets our server connection after each transaction. So every statement is in one,
and settings, locks and temporary tables all end with it.
"""

import codecs
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cached_property
from io import BytesIO
from typing import Any, ClassVar
from zlib import crc32

import polars as pl
import psycopg
import psycopg.sql
import sqlalchemy as sa

from analytics.db import csv_rows, encodings, postgres_catalog
from analytics.db.database import Database, Temporary, subquery
from analytics.db.postgres_connection import make_engine
from analytics.db.postgres_dialect import PostgreSQLDialect
from analytics.db.postgres_lock import SPARE_SECONDS, SideConnection, has_spare_connection
from analytics.db.postgres_options import split_settings
from analytics.db.schema_rows import Rows, SchemaRows
from analytics.db.traits import Reference, SourceTraits
from analytics.errors import AnalyticsError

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

SETTINGS = {
    "datestyle": "ISO, YMD",
    "timezone": "UTC",
    "bytea_output": "hex",
    "extra_float_digits": "3",
    "idle_in_transaction_session_timeout": "0",  # Rows are parsed between two queries of one snapshot.
}
NEVER_IN_TRANSACTION = re.compile(r"\s*(begin|vacuum|(create|drop) database|alter system)\b", re.IGNORECASE)
#: In a table's comment. Grants that it has since are someone's own decision.
WITHDRAWN = "userlore took the default grants off, as the source has row-level security."
#: However short the lock's timeout, a pooler may need this long to open a connection.
POOL_SECONDS = 3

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
    begin_writing = "begin isolation level read committed"
    temporary_schema = "pg_temp"
    keys_staging = False
    # No publication includes such a table. A crash empties it, which the count of its rows then shows.
    _lock_key: int | None = None
    _lock_holder: SideConnection | None = None

    def make_engine(self, options: dict[str, Any]) -> sa.Engine:
        url, self._url_settings = split_settings(self.url)
        return make_engine(url, options)

    def session_statements(self) -> list[str]:
        return []

    def begin(self, statement: str) -> None:
        settings = self._url_settings | SETTINGS
        settings["lock_timeout"] = str(max(round(self.timeout * 1000), 1))
        settings["row_security"] = "on" if self.accepts_row_security else "off"

        def begin() -> None:
            calls = (
                f"set_config({self.literal(name)}, {self.literal(value)}, true)" for name, value in settings.items()
            )
            self.driver.execute(f"{statement}{'' if self.writable else ' read only'}; select {', '.join(calls)}")

        self.reconnecting(begin)

    @contextmanager
    def statement(self, sql: str) -> Iterator[None]:
        begun = self._pinned or self.driver.info.transaction_status == psycopg.pq.TransactionStatus.INTRANS
        bare = begun or (self.writable and NEVER_IN_TRANSACTION.match(sql))
        with (
            nullcontext() if bare else self._transaction(self.begin_writing, "commit" if self.writable else "rollback")
        ):
            if not self.writable and ";" in sql:
                # A second statement could end the read-only transaction. Preparing refuses one, and runs nothing.
                parsed = self.driver.pgconn.prepare(b"", sql.encode())
                if parsed.status == psycopg.pq.ExecStatus.FATAL_ERROR:
                    raise psycopg.errors.error_from_result(parsed)
            yield

    @contextmanager
    def transaction_with(self, temporaries: Sequence[Temporary]) -> Iterator[None]:
        with self.transaction(), ExitStack() as stack:
            for table in temporaries:
                stack.enter_context(self.filled(table))
            yield

    @contextmanager
    def filled(self, table: Temporary) -> Iterator[None]:
        self.execute(f"create temporary table {table.name} {table.definition} on commit drop")
        self.fill(table.name, table.rows)
        yield

    def kinds_of(self, description: Sequence[Any], cursor: Any) -> list[str]:
        return [KINDS_BY_OID.get(column.type_code, "text") for column in description]

    def read_columns(self, source: str, kinds: dict[str, str]) -> pl.DataFrame:
        columns = ", ".join(f"q.{self.quote(name)}{CASTS.get(kind, '')}" for name, kind in kinds.items())
        rows = BytesIO()
        sql = f"copy (select 0, {columns} from {source}) to stdout (format csv)"
        with self.statement(sql), self.driver.cursor().copy(sql) as copy:
            rows.writelines(copy)
        return csv_rows.parse(rows, kinds)

    def fill(self, table: str, frame: pl.DataFrame) -> None:
        frame = frame.with_columns(
            pl.col(pl.String).str.replace_all("\x00", "", literal=True),
            *[("\\x" + ids.bin.encode("hex")).alias(ids.name) for ids in frame if ids.dtype == pl.Binary],
        )
        sql = f"copy {table} from stdin (format csv)"
        with self.statement(sql), self.driver.cursor().copy(sql) as copy:
            for rows in frame.iter_slices(100_000):
                copy.write(rows.write_csv(include_header=False))

    def staging_table(self) -> str:
        # A subscriber would stop at a table that it lacks. But an unlogged one is a last resort, since PostgreSQL 15
        # can fail to recover from a crash that comes as one is made or dropped.
        takes_in_new_tables = self.execute(
            "select 1 from pg_publication p where puballtables or exists (select 1 from pg_depend d "
            "where d.refobjid = p.oid and d.classid::regclass::text = 'pg_publication_namespace')"
        )
        return "unlogged table" if takes_in_new_tables else "table"

    def prepare_comparing(self, staging: str, key: Sequence[str]) -> None:
        # A plan made for a table that was empty a moment ago could compare every row with every other.
        self.execute("set local enable_nestloop = off; set local jit = off; set local work_mem = '128MB'")
        self.execute(f"analyze {staging} ({', '.join(map(self.quote, key))})")

    def differs(self, one: str, other: str, kind: str) -> str:
        return f"{one} is distinct from {other}"

    @cached_property
    def _codec(self) -> str | None:
        """None if any text can be stored."""
        encoding = self.driver.info.parameter_status("server_encoding") or "UTF8"
        try:
            return None if encoding in ("UTF8", "SQL_ASCII") else codecs.lookup(encoding.replace("WIN", "cp")).name
        except LookupError:
            return "ascii"

    def storable(self, text: pl.Series) -> pl.Series:
        if not self._codec or text.dtype != pl.String:
            return text
        foreign = text.filter(text.str.len_bytes() > text.str.len_chars()).unique()
        return text.replace({each: encodings.nearest(each, self._codec) for each in foreign})

    def references_to(self, table: str) -> list[Reference]:
        return [
            Reference(name, holder, in_sql, tuple(theirs), tuple(ours), *flags)
            for name, holder, in_sql, theirs, ours, *flags in self.execute(
                postgres_catalog.REFERENCES, [self.qualified(table)]
            )
        ]

    def traits_of(self, queries: Collection[str], ids: Mapping[str, tuple[str, str]]) -> SourceTraits:
        with self.snapshot():
            for sql in queries:
                self.describe(sql)
            return SourceTraits(relations=frozenset(self.execute(postgres_catalog.RELATIONS_READ)))

    def shares_row_security(self) -> bool:
        secured = set(self.execute(postgres_catalog.SECURED))
        if self.source_traits is None:
            return any(self.schema in (None, schema) for schema, _ in secured)
        read = self.source_traits.relations
        # The default schema is the application's too. Only one that was set apart for us has grants meant for us.
        return bool(secured & read) and any(self.schema in (None, schema) for schema, _ in read)

    def withdraw_default_grants(self, tables: Collection[str]) -> dict[str, set[str]]:
        withdrawn = {}
        for table, is_view, comment, owned, grants in self.execute(
            postgres_catalog.DEFAULT_GRANTS, [list(tables), self.schema]
        ):
            if WITHDRAWN in (comment or "") or not (owned or grants):
                continue
            marked = self.literal(f"{comment}\n{WITHDRAWN}" if comment else WITHDRAWN)
            self.execute(f"comment on {'view' if is_view else 'table'} {self.qualified(table)} is {marked}")
            for role in (roles := {role for role, _ in grants}):
                privileges = ", ".join(privilege for holder, privilege in grants if holder == role)
                self.execute(f"revoke {privileges} on {self.qualified(table)} from {role} cascade")
            withdrawn[table] = roles
        return {table: roles for table, roles in withdrawn.items() if roles}

    def equates_spellings(self, sql: str, column: str) -> bool:
        nothing = f"(select q.{self.quote(column)} from {subquery(sql)} q limit 0)"
        loose = f"""select pg_typeof({nothing})::text ~ 'citext$' or exists (
            select from pg_collation where not collisdeterministic and collname = trim('"' from
            substring(pg_collation_for({nothing}::text) from '"[^"]+"$|[^.]+$')))"""
        return bool(self.execute(loose)[0][0])

    def spelling(self, text: str) -> str:
        return f'({text}::text collate "C")'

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
        if not has_spare_connection(self.engine, max(self.timeout, POOL_SECONDS)):
            raise AnalyticsError(
                f"{self.label} gives no second connection, and a run needs two. Allow this user more, "
                "or use a pooler in transaction mode."
            )
        try:
            self._lock_key, self._lock_holder = key, SideConnection(self.engine)
            if not self._lock_holder.take(key, self.timeout):
                raise self.busy()
            if not has_spare_connection(self.engine, SPARE_SECONDS):
                self._let_go()  # The run needs this connection. Each of its transactions takes the lock instead.
            yield
        finally:
            self._let_go()
            self._lock_key = None

    def _let_go(self) -> None:
        if self._lock_holder:
            self._lock_holder.close()
        self._lock_holder = None

    def confirm_lock(self) -> None:
        if self._lock_key is None:
            return
        if self._lock_holder and not self._lock_holder.answers(max(self.timeout, POOL_SECONDS)):
            self._let_go()
        try:
            if not self._lock_holder:
                self.execute(f"select pg_advisory_xact_lock({self._lock_key})")
            # The holder may yet be cut. This one cannot end before what we write does.
            self.execute(f"select pg_advisory_xact_lock({self._lock_key + 2**32})")
        except psycopg.errors.LockNotAvailable:
            raise self.busy() from None
