"""Writing SQL that a person can read and edit."""

import re
from dataclasses import dataclass, field

from analytics.discovery.schema import names
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.schema.spelling import Dialect

LINE_WIDTH = 100


@dataclass
class Condition:
    """`why` completes 'Left out 12 rows …'. The reader repeats, and counts, those marked `rechecked`."""

    sql: str
    why: str
    rechecked: bool = False
    #: The one table that it tests, where that matters to a query built from this one.
    table: Table | None = None


@dataclass
class Select:
    """One SELECT under construction. A table appears in it once, so a column knows its alias."""

    sql: Dialect
    source: str = ""
    aliases: dict[Table | str, str] = field(default_factory=dict)
    joins: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    conditions: list[Condition] = field(default_factory=list)
    #: Whether there are several rows for each value of the first column, to be folded into one.
    grouped: bool = False

    @classmethod
    def of(cls, sql: Dialect, table: Table, alias: str | None = None) -> "Select":
        select = cls(sql)
        select.aliases[table] = alias or select.alias(table)
        select.source = f"{sql.table(table)} {select.aliases[table]}"
        return select

    def alias(self, subject: Table | str) -> str:
        if subject not in self.aliases:
            parts = [word for word in names.words(str(subject)) if word not in names.PACKAGING]
            initials = re.sub(r"[^a-z]", "", "".join(word[0] for word in parts))[-2:] or "t"
            taken = {*self.aliases.values(), *self.sql.reserved}
            tries = (initials, *(f"{initials}{number}" for number in range(2, len(self.aliases) + 3)))
            self.aliases[subject] = next(each for each in tries if each not in taken)
        return self.aliases[subject]

    def ref(self, column: Column) -> str:
        return f"{self.alias(column.table)}.{self.sql.name(column.name)}"

    def equal(self, one: Column, other: Column, other_ref: str | None = None) -> str:
        compare = self.sql.comparable
        return f"{compare(other_ref or self.ref(other), other, one)} = {compare(self.ref(one), one, other)}"

    def join_clause(self, known: Column, new: Column, kind: str = "left join") -> str:
        return f"{kind} {self.sql.table(new.table)} {self.alias(new.table)} on {self.equal(known, new)}"

    def join(self, known: Column, new: Column, kind: str = "left join") -> None:
        if new.table not in self.aliases:
            self.joins.append(self.join_clause(known, new, kind))

    def join_summary(self, name: str, summary: "Select", keys: dict[str, tuple[Column, Column]]) -> str:
        """Join `summary` grouped by `keys`, each a column of ours and one of its own. Gives its alias."""
        alias = self.alias(name)
        grouping = {key: summary.ref(theirs) for key, (_, theirs) in keys.items()}
        body = f"{summary.text(grouping | summary.columns)}\ngroup by {', '.join(grouping.values())}"
        on = " and ".join(self.equal(ours, theirs, f"{alias}.{key}") for key, (ours, theirs) in keys.items())
        self.join_query(body, alias, on)
        return alias

    def join_query(self, body: str, alias: str, on: str, kind: str = "left join") -> None:
        indented = re.sub(r"('[^']*'|\"[^\"]*\"|`[^`]*`)|\n", lambda found: found[1] or "\n  ", body)
        self.joins.append(f"{kind} (\n  {indented}\n) {alias} on {on}")

    def where(self, sql: str, why: str, *, rechecked: bool = False, table: Table | None = None) -> None:
        self.conditions.append(Condition(sql, why, rechecked, table))

    @property
    def tables(self) -> str:
        return "\n".join([self.source, *self.joins])

    def text(self, columns: dict[str, str] | None = None, *, rechecked: bool = True) -> str:
        chosen = dict(columns or self.columns)
        key = next(iter(chosen.values()))
        grouped = self.grouped and columns is None
        if grouped:
            chosen = {name: value if value == key else f"min({value})" for name, value in chosen.items()}
        lines = ["select"]
        for place, (name, value) in enumerate(chosen.items(), 1):
            alias = self.sql.name(name)
            term = value if re.fullmatch(rf"\w+\.{re.escape(alias)}", value) else f"{value} as {alias}"
            if place > 1 and len(lines[-1]) + len(term) > LINE_WIDTH:
                lines.append(" " * 6)
            lines[-1] += f" {term}{',' if place < len(chosen) else ''}"
        lines.append(f"from {self.tables}")
        if tests := [each.sql for each in self.conditions if rechecked or not each.rechecked]:
            lines.append("where " + "\n  and ".join(tests))
        return "\n".join([*lines, f"group by {key}"] if grouped else lines)
