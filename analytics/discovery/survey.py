"""One database being looked through: its schema, the answers given, and what is found so far."""

from analytics.db import values
from analytics.db.database import Database
from analytics.discovery.findings import Choices, Discovery, Guess, OpenChoice
from analytics.discovery.formulas import Formula, Operand
from analytics.discovery.query import Select
from analytics.discovery.schema.catalog import Column, Table, read_catalog
from analytics.discovery.schema.joins import Links
from analytics.discovery.schema.samples import Samples
from analytics.errors import AnalyticsError, suggest


class Survey:
    def __init__(self, db: Database, choices: Choices):
        self.db, self.choices, self.sql = db, choices, db.dialect
        self.tables = read_catalog(db)
        self.samples = Samples(db)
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
