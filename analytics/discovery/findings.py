"""What discovery is told, what it works with, and what it finds."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from analytics.config.settings import Settings
from analytics.db.database import Database
from analytics.discovery.catalog import Column, Table, read_catalog
from analytics.discovery.links import Links
from analytics.discovery.samples import Samples
from analytics.discovery.sql import Dialect, Select
from analytics.errors import AnalyticsError, suggest


def _texts(value: object) -> object:
    parts = value.split(",") if isinstance(value, str) else value
    return [str(part).strip() for part in parts] if isinstance(parts, list | tuple) else parts


class Choices(Settings):
    """The answers to what discovery cannot decide."""

    users: str | None = None
    events: str | None = None
    states: Annotated[list[str], BeforeValidator(_texts), Field(min_length=1)] | None = None
    currency: str | None = None
    money_unit: Literal["whole", "cents"] | None = None
    discount: Literal["amount", "per-unit", "percent", "fraction", "none"] | None = None


@dataclass(frozen=True)
class Guess:
    relation: str
    what: str
    why: str = ""

    def __str__(self) -> str:
        return f"{self.what}: {self.why}." if self.why else f"{self.what}."


@dataclass(frozen=True)
class OpenChoice:
    """Two readings that give different answers. The queries follow `assumed` until it is settled."""

    option: str
    question: str
    assumed: str
    example: str

    def __str__(self) -> str:
        return f"{self.question} Settle it with: userlore init --{self.option} {self.example}"


@dataclass(frozen=True)
class Tally:
    """A column whose values decide which rows count, to be counted for the evidence."""

    subject: str
    source: str
    expression: str
    counted: list[object]


@dataclass
class Discovery:
    selects: dict[str, Select] = field(default_factory=dict)
    #: Further events: refunds, and payments that belong to no order.
    further_events: list[Select] = field(default_factory=list)
    #: Whether the events' money is net of refunds already.
    refunded: bool = False
    applications: list[str] = field(default_factory=list)
    guesses: list[Guess] = field(default_factory=list)
    open_choices: list[OpenChoice] = field(default_factory=list)
    tallies: list[Tally] = field(default_factory=list)
    currency: str | None = None
    #: The orders' key and their own total, as expressions in the events query, and that total's name.
    order_total: tuple[str, str, str] | None = None
    #: A query that counts the orders that have no lines.
    lineless_orders: str | None = None

    @property
    def queries(self) -> dict[str, str]:
        """For a run, which drops the events of guests and of unknown users itself, and counts them."""
        return self._queries(rechecked=False)

    @property
    def written_queries(self) -> dict[str, str]:
        """For a config file: each query alone gives the totals."""
        return self._queries(rechecked=True)

    def _queries(self, rechecked: bool) -> dict[str, str]:
        queries = {name: select.text(rechecked=rechecked) for name, select in self.selects.items()}
        for loose in self.further_events:
            padded = {name: loose.columns.get(name, "null") for name in self.selects["events"].columns}
            queries["events"] += f"\nunion all\n{loose.text(padded, rechecked=rechecked)}"
        return queries

    @property
    def notes(self) -> list[str]:
        return [f"{guess.what}." for guess in self.guesses]

    def require_settled(self) -> None:
        if self.open_choices:
            listed = "\n".join(f"- {choice}" for choice in self.open_choices)
            raise AnalyticsError(
                f"The database can be read in more than one way.\n{listed}\n"
                "Give init your --db and all the answers at once, or write the queries in analytics.toml."
            )


class Survey:
    """One database being looked through."""

    def __init__(self, db: Database, prefix: str, choices: Choices):
        self.db, self.choices, self.sql = db, choices, Dialect(db)
        self.tables = read_catalog(db, prefix)
        self.samples = Samples(db, self.sql)
        self.links = Links(self.tables, self.samples)
        self.found = Discovery()
        self.used_choices: set[str] = set()

    def guess(self, relation: str, what: str, why: str = "") -> None:
        self.found.guesses.append(Guess(relation, what, why))

    def ask(self, option: str, question: str, assumed: str, example: str) -> None:
        self.found.open_choices.append(OpenChoice(option, question, assumed, example))

    def table(self, name: str, option: str) -> Table:
        for spelling in (str, lambda table: str(table).lower(), lambda table: table.name.lower()):
            if fitting := [table for table in self.tables if spelling(table) in (name, name.lower())]:
                return fitting[0]
        raise AnalyticsError(f"--{option}: there is no table '{name}'. {suggest(name, map(str, self.tables))}")

    def table_and_column(self, name: str, option: str) -> tuple[Table, Column | None]:
        """What TABLE or TABLE.COLUMN names."""
        start, _, end = name.rpartition(".")
        known = {spelling.lower() for table in self.tables for spelling in (str(table), table.name)}
        if name.lower() in known or start.lower() not in known:
            return self.table(name, option), None
        table = self.table(start, option)
        if column := table.column(end):
            return table, column
        others = (each.name for each in table.columns)
        raise AnalyticsError(f"--{option}: {table} has no column '{end}'. {suggest(end, others)}")

    def number(self, select: Select, column: Column) -> str:
        return self.sql.number(select.ref(column), column, self.samples.spellings(column))

    def flag_tests(self, select: Select, column: Column) -> tuple[str, str]:
        return self.sql.is_set(select.ref(column), column, self.samples.of(column))

    def is_flag_or_date(self, column: Column) -> bool:
        seen = self.samples.filled(column)
        if column.kind in ("boolean", "time") or seen.is_empty() or self.samples.holds_times(column):
            return column.kind != "other"
        spelled = {str(value).lower() for value in seen.unique()}
        return spelled <= {"0", "1", "0.0", "1.0", "t", "f", "true", "false", "y", "n", "yes", "no"}

    def leave_out_flagged(self, select: Select, table: Table, pattern: str) -> list[str]:
        """Keep only rows where no such flag or date is set. Gives the names of those columns."""
        flags = [column for column in table.named(pattern) if self.is_flag_or_date(column)]
        for column in flags:
            select.where(self.flag_tests(select, column)[1], f"with {column} set", table=table)
        return [column.name for column in flags]
