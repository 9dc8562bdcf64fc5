"""One database being looked through: its schema, the answers given, and what is found so far."""

import shlex

import polars as pl
from iso4217 import Currency

from analytics.dataset import Zones
from analytics.db import values
from analytics.db.database import Database
from analytics.discovery.findings import Choices, Discovery, Guess, OpenChoice
from analytics.discovery.formulas import Formula, Operand
from analytics.discovery.query import Select
from analytics.discovery.schema.catalog import Column, Table, read_catalog
from analytics.discovery.schema.joins import Links
from analytics.discovery.schema.samples import Samples
from analytics.errors import AnalyticsError, suggest

CENTS = 100


def is_currency(value: object) -> bool:
    return any(each.code == str(value).upper() for each in Currency)


class Survey:
    def __init__(self, db: Database, choices: Choices, zones: Zones):
        self.db, self.sql, self.zones = db, db.dialect, zones
        self.tables = read_catalog(db)
        self.samples = Samples(db)
        self.links = Links(self.tables, self.samples)
        self.begin(choices)

    def begin(self, choices: Choices) -> None:
        """Start afresh with these answers. What is known of the schema and its values stays."""
        self.choices, self.found = choices, Discovery()

    def guess(self, relation: str, what: str, why: str = "", subject: str = "") -> None:
        self.found.guesses.append(Guess(relation, what, why, subject))

    def ask(self, option: str, question: str, assumed: str, example: str, answer: str | None = None) -> None:
        """`answer` is the option's value for what is `assumed`, unless `example` starts with that."""
        answer = answer or shlex.split(example)[0]
        self.found.open_choices.append(OpenChoice(option, question, assumed, example, answer))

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

    @property
    def minor_units(self) -> int:
        """How many there are to a unit of the sales' currency: 100 cents, 1,000 fils, or 1 yen."""
        exponent = next(
            (each.exponent for each in Currency if self.found.currency in (each.code, str(each.number))), None
        )
        return CENTS if exponent is None else int(10**exponent)

    def local_times(self, stored: pl.Series) -> pl.Series:
        """On the clock by which days and months are cut."""
        moments = values.times(stored, "events.occurred_at", self.zones.stored, day_zone=self.zones.days)
        return moments.dt.replace_time_zone("UTC").dt.convert_time_zone(self.zones.days).dt.replace_time_zone(None)

    def number(self, select: Select, column: Column) -> Formula:
        """The column as a number. Refuses one that holds something else."""
        ref = select.ref(column)
        if parsing := self.parsing(ref, column):
            name = f"{column.name}_as_number"
            parsed = f"{select.alias(column.table)}.{self.sql.name(name)}"
            return Formula(parsed, (Operand(column, name, tuple(parsing)),), stands_alone=True)
        return self.unparsed(ref, column)

    def parsing(self, ref: str, column: Column) -> list[str] | None:
        """The lines that parse the column, if it holds its numbers as text."""
        spellings = self.samples.spellings(column)
        if not self.sql.needs_parsing(column.type, spellings):
            return None
        return self.sql.parsed(ref, values.notation(spellings, str(column)), str(column))

    def unparsed(self, ref: str, column: Column) -> Formula:
        operand = Operand(column, guard=self.sql.guard(ref, str(column)))
        return Formula(self.sql.arithmetical(ref, column.type), (operand,), stands_alone=True)
