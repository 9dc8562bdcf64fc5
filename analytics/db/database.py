"""One connection, and the operations that every dialect provides."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from copy import copy
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import polars as pl
import sqlalchemy as sa

from analytics.db import urls
from analytics.db.advice import advice_on
from analytics.db.dialect import NOT_A_NUMBER, Dialect, Refused
from analytics.db.schema_rows import Rows, SchemaRows
from analytics.db.traits import Reference, SourceTraits
from analytics.errors import AnalyticsError


def subquery(sql: str) -> str:
    """A user's SELECT in brackets, safe from a closing semicolon or comment."""
    return "(\n" + re.sub(r";[\s;]*(--[^\n']*\s*)*$", "", sql.strip()) + "\n)"


class CannotContinue(AnalyticsError):
    """The connection or the lock is gone for good, so every later analysis of the run would fail alike."""


class Temporary(NamedTuple):
    name: str
    definition: str
    rows: pl.DataFrame


class Watcher(Protocol):
    """Takes part in each writing transaction of a connection."""

    def begun(self) -> None: ...

    def ending(self) -> None: ...

    def committed(self) -> None: ...


class Database(ABC):
    """A connection in autocommit mode; transactions are explicit. Between them, one that was cut is opened anew.

    Columns have a kind: integer, decimal, real, boolean, text, uuid, binary or time. `read` gives times
    as text, since no database keeps them all within what a datetime can hold. An `instant` is a time that comes
    in UTC without saying so, as MySQL's TIMESTAMP does.
    """

    #: SQL types by kind. `key` is text that is part of a primary key.
    types: ClassVar[dict[str, str]]
    dialect_class: ClassVar[type[Dialect]]
    driver_error: ClassVar[type[Exception]]
    placeholder: ClassVar[str] = "%s"
    begin_snapshot: ClassVar[str]
    begin_writing: ClassVar[str] = "begin"
    temporary_schema: ClassVar[str | None] = None
    #: Whether staging tables have their primary key.
    keys_staging: ClassVar[bool] = True
    drop_temporary: ClassVar[str] = "drop table"
    #: End a SELECT so that it keeps its rows from being referred to, and so that it sees the newest rows.
    for_update: ClassVar[str] = "for update"
    newest_rows: ClassVar[str] = ""
    #: Left-joined to a page of users, a view of joins is built whole by SQLite, and often half by PostgreSQL.
    #: One with a subquery for each column is not. On MySQL it is the other way round.
    views_join: ClassVar[bool] = False

    def __init__(self, url: sa.URL, *, writable: bool, create: bool, schema: str | None, timeout: float):
        self.url, self.writable, self.create = url, writable, create
        self.schema, self.timeout = schema, timeout
        self.label = urls.public(url)
        self.accepts_row_security = False
        self.watchers: list[Watcher] = []
        #: None until the queries have been looked at.
        self.source_traits: SourceTraits | None = None
        #: For `user` and `item`, the collation of text ids in new tables, if not our usual one.
        self.id_collations: dict[str, str] = {}
        #: The roles that lost a default grant, by table.
        self.withdrawn: dict[str, set[str]] = {}
        self._pinned = False
        with self.explained(f"Cannot open {self.label}"):
            self.engine = self.make_engine({"isolation_level": "AUTOCOMMIT", "poolclass": sa.NullPool})
            self._connect()

    def _connect(self) -> None:
        self.connection = self.engine.connect()
        self.driver: Any = self.connection.connection.driver_connection
        with self.pinned():
            for statement in self.session_statements():
                self.execute(statement)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.invalidate()

    @abstractmethod
    def make_engine(self, options: dict[str, Any]) -> sa.Engine: ...

    @abstractmethod
    def session_statements(self) -> list[str]: ...

    @abstractmethod
    def kinds_of(self, description: Sequence[Any], cursor: Any) -> list[str]: ...

    @abstractmethod
    def read_columns(self, source: str, kinds: dict[str, str]) -> pl.DataFrame:
        """These columns of `source`, a FROM clause, without making a Python object of each value."""

    @abstractmethod
    def fill(self, table: str, frame: pl.DataFrame) -> None:
        """Append the frame, whose columns are in the table's order."""

    @abstractmethod
    def literal(self, value: Any) -> str: ...

    @abstractmethod
    def exclusive(self, name: str) -> AbstractContextManager[None]:
        """Keep other userlore runs out, by a lock that ends with this process. Refuses if it is held.

        Each `transaction` within first makes sure of the lock. Another run may have had it in between.
        """

    @abstractmethod
    def references_to(self, table: str) -> list[Reference]:
        """The foreign keys to this table of our schema, as far as this user can know of them."""

    @abstractmethod
    def differs(self, one: str, other: str, kind: str) -> str:
        """A test for two values not being the very same, where null is a value."""

    @abstractmethod
    def tables_ending(self, ending: str) -> Rows:
        """The schema, or None for the default one, and the name of each table in any schema whose name ends so."""

    @abstractmethod
    def schema_rows(self) -> SchemaRows:
        """Every table and view that we may read, except partitions, in a few queries however many there are."""

    @cached_property
    def dialect(self) -> Dialect:
        return self.dialect_class(self.quote, self.literal, self.connection.dialect.identifier_preparer.reserved_words)

    def refused(self, message: str) -> Refused | None:
        """The column and the value, if this error is a query's refusal of text that is no number."""
        return self.dialect.refused(message)

    def busy(self) -> AnalyticsError:
        return CannotContinue(f"Another userlore run is writing to {self.label}. Try again when it has finished.")

    def confirm_lock(self) -> None:  # noqa: B027
        """Within `exclusive` and a transaction: hold the lock until the transaction ends, or refuse."""

    def quote(self, name: str) -> str:
        mark = self.connection.dialect.identifier_preparer.initial_quote
        return mark + name.replace(mark, mark * 2) + mark

    def in_schema(self, schema: str | None) -> Self:
        """The same connection, with our tables in another schema."""
        other = copy(self)
        other.schema = schema
        return other

    def qualified(self, name: str) -> str:
        return f"{self.quote(self.schema)}.{self.quote(name)}" if self.schema else self.quote(name)

    def temporary(self, name: str) -> str:
        return f"{self.temporary_schema}.{self.quote(name)}" if self.temporary_schema else self.qualified(name)

    def sql_type(self, kind: str) -> str:
        return self.types[kind]

    def id_type(self, kind: str, role: str) -> str:
        """The SQL type of the ids of a `user` or an `item`."""
        return self.sql_type(kind)

    def table_options(self, key_kinds: Sequence[str]) -> str:
        return ""

    def staging_table(self) -> str:
        """The kind of table that workers fill."""
        return "table"

    def prepare_comparing(self, staging: str, key: Sequence[str]) -> None:  # noqa: B027
        """Call within a transaction, before joining a staging table to a whole table."""

    def update_rows(self, table: str, staging: str, columns: Sequence[str], where: str) -> None:
        """Copy columns from the staged rows `s` to the rows `t` of a table of our schema."""
        changes = ", ".join(f"{name} = s.{name}" for name in map(self.quote, columns))
        self.execute(f"update {self.qualified(table)} as t set {changes} from {staging} s where {where}")

    def delete_rows(self, table: str, key: Mapping[str, str], where: str) -> None:
        """Delete the rows `t` of a table of our schema. `key` has the kind of each column of its key."""
        self.execute(f"delete from {self.qualified(table)} as t where {where}")

    def storable(self, text: pl.Series) -> pl.Series:
        """Text for people, in the letters that this database can hold. Never for ids."""
        return text

    def traits_of(self, queries: Collection[str], ids: Mapping[str, tuple[str, str]]) -> SourceTraits:
        """`ids` has the query and the column of the ids of a `user` and of an `item`."""
        return SourceTraits()

    def shares_row_security(self) -> bool:
        """Whether our tables stand beside source tables that have it. If those are not known: beside any that has."""
        return False

    def withdraw_default_grants(self, tables: Collection[str]) -> dict[str, set[str]]:
        """Once in each table's life. Gives the roles that lost a grant, by table."""
        return {}

    def collations(self, table: str) -> dict[str, str]:
        """By column, where ids of unlike collations cannot be joined."""
        return {}

    def has_collation(self, name: str) -> bool:
        return False

    def collate(self, table: str, collations: Mapping[str, str]) -> None:  # noqa: B027
        """Change those of some id columns. Only ever needed where `collations` gives any."""

    def equates_spellings(self, sql: str, column: str) -> bool:
        """Whether this text column of a query may equal text that is spelled otherwise."""
        return False

    def spelling(self, text: str) -> str:
        """An expression that is equal only for text that is the same letter for letter."""
        return f"hex({text})"

    def other_spellings(self, own: tuple[str, str], referring: tuple[str, str]) -> pl.DataFrame:
        """Each `spelling` in one query's column, with the `id` in the other's that it equals but is not."""
        (ids, key), (rows, column) = own, referring
        given, known = f"q.{self.quote(column)}", f"k.{self.quote(key)}"
        spellings = f"select distinct {given} as spelling, {self.spelling(given)} as letters from {subquery(rows)} q"
        return self.read(
            f"select s.spelling, {known} as id from ({spellings}) s join {subquery(ids)} k "
            f"on {known} = s.spelling where {self.spelling(known)} <> s.letters",
            {"spelling": "text", "id": "text"},
        )

    def replace_view(self, name: str, select: str) -> None:
        self.execute(f"create or replace view {name} as {select}")

    def require_alter(self, table: str) -> None:  # noqa: B027
        """Where changes to tables cannot be rolled back, refuse beforehand if this user may not make them."""

    def wipe_deleted_rows(self) -> None:  # noqa: B027
        """Overwrite what this connection deletes, where the database can."""

    def cautions(self) -> list[str]:
        """What the application may notice while we work."""
        return []

    def execute(self, sql: str, values: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        """Run one statement, with a `?` for each value, and give its rows."""
        with self.statement(sql):
            cursor = self.driver.cursor()
            if values:
                escaped = sql if self.placeholder == "?" else sql.replace("%", "%%")
                cursor.execute(escaped.replace("?", self.placeholder), values)
            else:
                cursor.execute(sql)
            return list(cursor.fetchall()) if cursor.description else []

    @contextmanager
    def statement(self, sql: str) -> Iterator[None]:
        """Goes around every use of the driver."""
        yield

    def describe(self, sql: str) -> dict[str, str]:
        """The kind of each column of a query."""
        with self.statement(nothing := f"select * from {subquery(sql)} q limit 0"):
            cursor = self.driver.cursor()
            cursor.execute(nothing)
        names = [column[0] for column in cursor.description]
        folded = [re.sub(r":\d+$", "", name).lower() for name in names]  # SQLite renames a second id to id:1.
        if repeated := [name for name in folded if folded.count(name) > 1]:
            raise AnalyticsError(f"The query gives two columns called '{repeated[0]}'. Keep one of them.")
        return dict(zip(names, self.kinds_of(cursor.description, cursor), strict=True))

    def read(self, sql: str, kinds: dict[str, str] | None = None, where: str | None = None) -> pl.DataFrame:
        """The rows of a query; only the columns in `kinds`, if given."""
        source = f"{subquery(sql)} q" + (f" where {where}" if where else "")
        return self.read_columns(source, kinds or self.describe(sql))

    @abstractmethod
    def relations(self) -> set[str]:
        """The names of the tables and views in our schema."""

    def has_schema(self, name: str) -> bool:
        return sa.inspect(self.connection).has_schema(name)

    def snapshot(self) -> AbstractContextManager[None]:
        """A read-only transaction: every query in it sees the database as of one moment."""
        return self._transaction(self.begin_snapshot, "rollback")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._transaction(self.begin_writing, "commit"):
            self.confirm_lock()
            for watcher in self.watchers:
                watcher.begun()
            yield
            for watcher in self.watchers:
                watcher.ending()
        for watcher in self.watchers:
            watcher.committed()

    @contextmanager
    def transaction_with(self, temporaries: Sequence[Temporary]) -> Iterator[None]:
        """A transaction in which these tables exist. They are filled before it, so that it is short."""
        with self.statement("create temporary table"), self.pinned(), ExitStack() as stack:
            for table in temporaries:
                stack.enter_context(self.filled(table))
            with self.transaction():
                yield

    @contextmanager
    def filled(self, table: Temporary) -> Iterator[None]:
        """Call within a transaction, unless through `transaction_with`."""
        self.execute(f"create temporary table {table.name} {table.definition}")
        try:
            self.fill(table.name, table.rows)
            yield
        finally:
            with suppress(self.driver_error):  # It ends with the failed transaction, or else with the connection.
                self.execute(f"{self.drop_temporary} {table.name}")

    def resume_transaction(self) -> None:  # noqa: B027
        """Call after DDL, which ends the transaction on MySQL."""

    def begin(self, statement: str) -> None:
        self.execute(statement)

    @contextmanager
    def _transaction(self, begin: str, end: str) -> Iterator[None]:
        try:
            self.begin(begin)
            with self.pinned():
                yield
                self.execute(end)
        except BaseException:
            with suppress(self.driver_error), self.pinned():  # A broken connection has rolled back already.
                self.execute("rollback")
            raise

    @contextmanager
    def pinned(self) -> Iterator[None]:
        """While the connection holds something that a new one would lack, it is not replaced."""
        before, self._pinned = self._pinned, True
        try:
            yield
        finally:
            self._pinned = before

    def reconnecting(self, harmless: Callable[[], object]) -> None:
        """Do something that can be done twice, on a new connection if this one was cut while it was idle."""
        try:
            harmless()
        except self.driver_error:
            if self._pinned:
                raise
            self.connection.invalidate()
            try:
                with self.explained(f"The connection to {self.label} was lost, and cannot be opened again"):
                    self._connect()
            except AnalyticsError as error:
                raise CannotContinue(str(error)) from None
            harmless()

    @contextmanager
    def explained(self, doing: str, advice: str = "") -> Iterator[None]:
        """Turn a driver's error into one of ours, which says what was being done and what to try."""
        try:
            yield
        except (self.driver_error, sa.exc.SQLAlchemyError) as error:
            cause = getattr(error, "orig", None) or error
            message = str(cause.args[-1] if cause.args and cause.args[-1] else "the connection is closed")
            if NOT_A_NUMBER in message and (refused := self.refused(message)):
                value = "a value" if refused.value is None else repr(refused.value[:60])
                raise AnalyticsError(
                    f"{doing}: {refused.where} holds {value}, which the query cannot read as a number. Correct the "
                    "value, or fit the query to the column as it is now with: userlore init --force"
                ) from None
            message = message.strip().splitlines()[0].rstrip(".")
            for secret in (self.url.password, *map(self.url.query.get, urls.SECRET_OPTIONS)):
                if secret:
                    message = re.sub(rf"(?<!\w){re.escape(str(secret))}(?!\w)", "***", message)
            raise AnalyticsError(f"{doing}: {message}. {advice_on(message) or advice}".strip()) from None
