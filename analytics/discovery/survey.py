"""One database being looked through: its schema, the answers given, and what is found so far."""

from analytics.db.database import Database
from analytics.discovery.findings import Choices, Discovery, Guess, OpenChoice
from analytics.discovery.query import Select
from analytics.discovery.schema.catalog import Column, Table, read_catalog
from analytics.discovery.schema.joins import Links
from analytics.discovery.schema.samples import Samples
from analytics.discovery.schema.spelling import Dialect
from analytics.errors import AnalyticsError, suggest


class Survey:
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
