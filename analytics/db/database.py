"""One connection, and the operations that every dialect provides."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import copy
from functools import cached_property
from typing import Any, ClassVar, Self

import polars as pl
import sqlalchemy as sa

from analytics.db import urls
from analytics.db.dialect import NOT_A_NUMBER, Dialect, Refused
from analytics.db.schema_rows import Rows, SchemaRows
from analytics.errors import AnalyticsError

#: What to do next, by what the driver's message says.
ADVICE = {
    r"password|access denied for user .*using|authentication": "Check the user and the password. A config "
    "file holds none: give it in --db, DATABASE_URL, PGPASSWORD or MYSQL_PWD.",
    r"read.?only|permission denied|denied|must be owner": "Check this user's privileges. To keep the "
    "application's database read-only, send results elsewhere with --output-db.",
    r"locked|lock timeout|lock wait": "Another program holds a lock. Try again, or raise [output] lock_timeout.",
    r"is full|no space|disk full|disk i/o|too large": "Free some disk space and run again.",
    r"blob too big": "A column is past SQLite's limit of 1 GB at once. Read in ranges, with --cluster serial.",
    r"not a database|malformed$": "Check that the path is that of a sound SQLite file.",
    r"database .* does not exist|unknown database|schema .* does not exist": "Check the name, or create it.",
    r"connect|gone away|terminat|shutdown|closed": "Check the address, and that the server is running.",
}


def subquery(sql: str) -> str:
    """A user's SELECT in brackets, safe from a closing semicolon or comment."""
    return "(\n" + re.sub(r";[\s;]*(--[^\n']*\s*)*$", "", sql.strip()) + "\n)"


class Database(ABC):
    """A connection in autocommit mode; transactions are explicit.

    Columns have a kind: integer, decimal, real, boolean, text, uuid, binary or time. `read` gives times
    as text, since no database keeps them all within what a datetime can hold.
    """

    #: SQL types by kind. `key` is text that is part of a primary key.
    types: ClassVar[dict[str, str]]
    dialect_class: ClassVar[type[Dialect]]
    driver_error: ClassVar[type[Exception]]
    placeholder: ClassVar[str] = "%s"
    begin_snapshot: ClassVar[str]
    begin_writing: ClassVar[str] = "begin"
    temporary_schema: ClassVar[str | None] = None

    def __init__(self, url: sa.URL, *, writable: bool, create: bool, schema: str | None, timeout: float):
        self.url, self.writable, self.create = url, writable, create
        self.schema, self.timeout = schema, timeout
        self.label = urls.public(url)
        with self.explained(f"Cannot open {self.label}"):
            options = {"isolation_level": "AUTOCOMMIT", "poolclass": sa.NullPool}
            self.connection = self.make_engine(options).connect()
            self.driver: Any = self.connection.connection.driver_connection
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
        """Keep other userlore runs out, by a lock that ends with this process. Refuses if it is held."""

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
        return AnalyticsError(f"Another userlore run is writing to {self.label}. Try again when it has finished.")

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

    def table_options(self, key_kinds: Sequence[str]) -> str:
        return ""

    def replace_rows(self, table: str, staging: str, columns: Sequence[str], key: Sequence[str]) -> None:
        """Make the table hold the rows of `staging`. Call within a transaction."""
        listed = ", ".join(map(self.quote, columns))
        self.execute(f"delete from {table}")
        self.execute(f"insert into {table} ({listed}) select {listed} from {staging}")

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
        cursor = self.driver.cursor()
        if values:
            escaped = sql if self.placeholder == "?" else sql.replace("%", "%%")
            cursor.execute(escaped.replace("?", self.placeholder), values)
        else:
            cursor.execute(sql)
        return list(cursor.fetchall()) if cursor.description else []

    def describe(self, sql: str) -> dict[str, str]:
        """The kind of each column of a query."""
        cursor = self.driver.cursor()
        cursor.execute(f"select * from {subquery(sql)} q limit 0")
        names = [column[0] for column in cursor.description]
        folded = [re.sub(r":\d+$", "", name).lower() for name in names]  # SQLite renames a second id to id:1.
        if repeated := [name for name in folded if folded.count(name) > 1]:
            raise AnalyticsError(f"The query gives two columns called '{repeated[0]}'. Keep one of them.")
        return dict(zip(names, self.kinds_of(cursor.description, cursor), strict=True))

    def read(self, sql: str, kinds: dict[str, str] | None = None, where: str | None = None) -> pl.DataFrame:
        """The rows of a query; only the columns in `kinds`, if given."""
        source = f"{subquery(sql)} q" + (f" where {where}" if where else "")
        return self.read_columns(source, kinds or self.describe(sql))

    def relations(self) -> set[str]:
        """The names of the tables and views in our schema."""
        inspector = sa.inspect(self.connection)
        return {*inspector.get_table_names(self.schema), *inspector.get_view_names(self.schema)}

    def snapshot(self) -> AbstractContextManager[None]:
        """A read-only transaction: every query in it sees the database as of one moment."""
        return self._transaction(self.begin_snapshot, "rollback")

    def transaction(self) -> AbstractContextManager[None]:
        return self._transaction(self.begin_writing, "commit")

    def resume_transaction(self) -> None:  # noqa: B027
        """Call after DDL, which ends the transaction on MySQL."""

    @contextmanager
    def _transaction(self, begin: str, end: str) -> Iterator[None]:
        try:
            self.execute(begin)
            yield
            self.execute(end)
        except BaseException:
            with suppress(self.driver_error):  # A broken connection has rolled back already.
                self.execute("rollback")
            raise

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
            if not re.search(r"syntax|column|no such|relation .* not exist", message, re.IGNORECASE):
                advice = next((tip for sign, tip in ADVICE.items() if re.search(sign, message, re.I)), advice)
            raise AnalyticsError(f"{doing}: {message}. {advice}".strip()) from None
