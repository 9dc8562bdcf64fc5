"""A SELECT kept as structure, and printed so that a person can read and edit it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from analytics.db.dialect import Dialect
from analytics.discovery.formulas import Expression, Formula, Operand
from analytics.discovery.schema import names
from analytics.discovery.schema.catalog import Column, Table

LINE_WIDTH = 100
JoinKind = Literal["join", "left join"]
#: Printed SQL. It is indented a line at a time, so a newline within a literal stays as it is.
Lines = list[str]


def _indented(lines: Lines) -> Lines:
    return [f"  {line}" for line in lines]


def _between(before: str, lines: Lines, after: str = "") -> Lines:
    opened = [before + lines[0], *lines[1:]]
    return [*opened[:-1], opened[-1] + after]


@dataclass(frozen=True)
class Source:
    """A table or a subquery in a FROM clause. Only a table that is alone there can do without an alias."""

    rows: "Table | Select"
    alias: str = ""

    def lines(self, sql: Dialect, operands: Iterable[Operand]) -> Lines:
        """Those of the `operands` that this table holds as text are parsed here, once, however often they are used."""
        if isinstance(self.rows, Select):
            return ["(", *_indented(self.rows.lines()), f") {self.alias}"]
        table, parsed = self.rows.in_sql(sql, self.alias), []
        for each in operands:
            if each.parsed_as and each.column.table is self.rows:
                parsed.append(_between("", list(each.parsing), f" as {sql.name(each.parsed_as)}"))
        if not parsed:
            return [table]
        lines = _column_lines(sql, "select", {each.name: sql.name(each.name) for each in self.rows.columns})
        for parsing in parsed:
            lines = [*_between("", lines, ","), *_indented(parsing)]
        return ["(", *_indented([*lines, f"from {table}"]), f") {self.alias}"]


@dataclass(frozen=True)
class Join:
    kind: JoinKind
    source: Source
    on: str
    #: Whether it only adds figures, grouped to one row for each match, and so changes no count of rows.
    is_summary: bool = False
    #: Whether an inner join's rows are looked up for those that come before it.
    is_lookup: bool = False

    def lines(self, sql: Dialect, operands: Iterable[Operand]) -> Lines:
        kind = sql.lookup_join if self.is_lookup else self.kind
        return _between(f"{kind} ", self.source.lines(sql, operands), f" on {self.on}")


@dataclass(frozen=True, eq=False)
class Condition:
    """`why` completes 'Left out 12 rows …'. The reader repeats, and counts, those marked `rechecked`."""

    test: str
    why: str
    rechecked: bool = False
    #: The one table that it tests, where that matters to a query built from this one.
    table: Table | None = None
    #: What follows a test that ends in IN.
    subquery: "Select | None" = None
    #: A join that only this test needs. Beside an OR, PostgreSQL would scan a large subquery once for every row.
    join: Join | None = None

    def lines(self) -> Lines:
        if self.subquery is None:
            return [self.test]
        inner = self.subquery.lines()
        if len(one_line := f"{self.test} ({' '.join(inner)})") <= LINE_WIDTH and len(inner) <= 3:
            return [one_line]
        return [f"{self.test} (", *_indented(_indented(inner)), "  )"]

    @property
    def sql(self) -> str:
        return "\n".join(self.lines())


@dataclass
class Select:
    """One SELECT under construction. A table appears in it once, so a column knows its alias."""

    sql: Dialect
    source: Source
    aliases: dict[Table | str, str] = field(default_factory=dict)
    joins: list[Join] = field(default_factory=list)
    #: Joins as the file of a known application spells them.
    written_joins: list[str] = field(default_factory=list)
    #: Joins that may refer to the written ones.
    late_joins: list[Join] = field(default_factory=list)
    columns: dict[str, Expression] = field(default_factory=dict)
    conditions: list[Condition] = field(default_factory=list)
    #: Whether there are several rows for each value of the first column, to be folded into one.
    grouped: bool = False
    distinct: bool = False
    group_by: list[str] = field(default_factory=list)
    having: str | None = None
    limit: int | None = None

    @classmethod
    def of(cls, sql: Dialect, table: Table, alias: str | None = None) -> "Select":
        alias = alias or _free_alias(table, sql.reserved)
        return cls(sql, Source(table, alias), {table: alias})

    @property
    def table(self) -> Table:
        rows = self.source.rows
        return rows if isinstance(rows, Table) else rows.table

    def alias(self, subject: Table | str) -> str:
        if subject not in self.aliases:
            self.aliases[subject] = _free_alias(subject, {*self.aliases.values(), *self.sql.reserved})
        return self.aliases[subject]

    def ref(self, column: Column) -> str:
        return f"{self.alias(column.table)}.{self.sql.name(column.name)}"

    def equal(self, one: Column, other: Column, other_ref: str | None = None) -> str:
        theirs = self.sql.comparable(other_ref or self.ref(other), other.type, one.type)
        return f"{theirs} = {self.sql.comparable(self.ref(one), one.type, other.type)}"

    def join_to(self, known: Column, new: Column, kind: JoinKind = "left join") -> Join:
        return Join(kind, Source(new.table, self.alias(new.table)), self.equal(known, new))

    def join(self, known: Column, new: Column, kind: JoinKind = "left join") -> None:
        if new.table not in self.aliases:
            self.joins.append(self.join_to(known, new, kind))

    def join_summary(self, name: str, summary: "Select", keys: dict[str, tuple[Column, Column]]) -> str:
        """Join `summary` grouped by `keys`, each a column of ours and one of its own. Gives its alias."""
        alias = self.alias(name)
        grouping = {key: summary.ref(theirs) for key, (_, theirs) in keys.items()}
        rows = summary.selecting({**grouping, **summary.columns}, group_by=grouping.values())
        on = " and ".join(self.equal(ours, theirs, f"{alias}.{key}") for key, (ours, theirs) in keys.items())
        self.joins.append(Join("left join", Source(rows, alias), on, is_summary=True))
        return alias

    def keep_unmatched(self, table: Table) -> None:
        """Keep the rows that have no match in this joined table."""
        self.joins = [replace(each, kind="left join") if each.source.rows is table else each for each in self.joins]

    def where(
        self,
        test: str,
        why: str,
        *,
        rechecked: bool = False,
        table: Table | None = None,
        subquery: "Select | None" = None,
    ) -> Condition:
        self.conditions.append(Condition(test, why, rechecked, table, subquery))
        return self.conditions[-1]

    def selecting(
        self,
        columns: Mapping[str, Expression],
        *,
        distinct: bool = False,
        group_by: Iterable[str] = (),
        having: str | None = None,
        limit: int | None = None,
    ) -> "Select":
        """Another query on these rows, as they are now. Changing either leaves the other alone."""
        rows = Select(self.sql, self.source, dict(self.aliases), list(self.joins), list(self.written_joins))
        rows.late_joins, rows.columns, rows.conditions = list(self.late_joins), dict(columns), list(self.conditions)
        return replace(rows, distinct=distinct, group_by=list(group_by), having=having, limit=limit)

    def without_rechecked(self) -> "Select":
        return replace(self, conditions=[each for each in self.conditions if not each.rechecked])

    @property
    def tables(self) -> str:
        """What follows FROM."""
        return "\n".join(self._table_lines([]))

    def text(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> Lines:
        columns, group_by = {name: str(value) for name, value in self.columns.items()}, self.group_by
        if self.grouped:
            key = next(iter(columns.values()))
            columns = {name: value if value == key else f"min({value})" for name, value in columns.items()}
            group_by = [key]
        formulas = [value for value in self.columns.values() if isinstance(value, Formula)]
        operands = list(dict.fromkeys(operand for each in formulas for operand in each.operands))
        guards = dict.fromkeys(operand.guard for each in formulas if not each.stands_alone for operand in each.operands)
        lines = _column_lines(self.sql, "select distinct" if self.distinct else "select", columns)
        lines += _between("from ", self._table_lines(operands))
        tests = [*(condition.lines() for condition in self.conditions), *([guard] for guard in guards if guard)]
        for place, test in enumerate(tests):
            lines += _between("  and " if place else "where ", test)
        endings = {"group by": ", ".join(group_by), "having": self.having, "limit": self.limit}
        return lines + [f"{clause} {value}" for clause, value in endings.items() if value not in (None, "")]

    def _table_lines(self, operands: list[Operand]) -> Lines:
        joined = (line for join in self.joins for line in join.lines(self.sql, operands))
        last = [*self.late_joins, *(each.join for each in self.conditions if each.join)]
        late = (line for join in last for line in join.lines(self.sql, operands))
        return [*self.source.lines(self.sql, operands), *joined, *self.written_joins, *late]


def _column_lines(sql: Dialect, opening: str, columns: Mapping[str, str]) -> Lines:
    lines = [opening]
    for place, (name, value) in enumerate(columns.items(), 1):
        alias = sql.name(name)
        term = value if re.fullmatch(rf"(\w+\.)?{re.escape(alias)}", value) else f"{value} as {alias}"
        if place > 1 and len(lines[-1]) + len(term) > LINE_WIDTH:
            lines.append(" " * 6)
        lines[-1] += f" {term}{',' if place < len(columns) else ''}"
    return lines


def _free_alias(subject: Table | str, taken: set[str]) -> str:
    parts = [word for word in names.words(str(subject)) if word not in names.PACKAGING]
    initials = re.sub(r"[^a-z]", "", "".join(word[0] for word in parts))[-2:] or "t"
    tries = (initials, *(f"{initials}{number}" for number in range(2, len(taken) + 3)))
    return next(each for each in tries if each not in taken)
