"""Writing SQL that a person can read and edit."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from analytics.db import values
from analytics.db.database import Database
from analytics.discovery import names
from analytics.discovery.catalog import Column, Table

LINE_WIDTH = 100
NUMERIC = ("integer", "number")
#: Reserved somewhere, and absent from SQLAlchemy's lists or short enough to be made as an alias.
RESERVED = {"returning", "nothing", "window", "offset", "as", "at", "by", "do", "go", "if", "in", "is", "no"}
RESERVED |= {"of", "on", "or", "to", "add", "all", "and", "any", "end", "not", "set"}


class Dialect:
    """The few spellings that differ between the three databases."""

    def __init__(self, db: Database):
        self.db, self.backend = db, db.url.get_backend_name()
        self.reserved = RESERVED | set(db.connection.dialect.identifier_preparer.reserved_words)

    def name(self, name: str) -> str:
        plain = re.fullmatch(r"[a-z_][a-z0-9_]*", name) and name not in self.reserved
        return name if plain else self.db.quote(name)

    def table(self, table: Table) -> str:
        name = self.name(table.name) if table.on_path else f"{self.name(table.schema)}.{self.name(table.name)}"
        if derived := [f"{each.expression} as {self.name(each.name)}" for each in table.columns if each.expression]:
            real = ", ".join(self.name(each.name) for each in table.columns if not each.expression)
            terms = ",\n         ".join([real, *derived])
            return f"(\n  select {terms}\n  from {name}\n)"
        return name

    def alone(self, table: Table) -> str:
        """The table for a FROM clause that gives it no alias, which a subquery must have."""
        return self.table(table) + " t" * any(each.expression for each in table.columns)

    def listed(self, items: Iterable[Any]) -> str:
        return f"({', '.join(self.db.literal(item).strip() for item in items)})"

    def text(self, expression: str) -> str:
        return f"cast({expression} as {'char' if self.backend == 'mysql' else 'text'})"

    def decimal(self, expression: str) -> str:
        kind = {"sqlite": "real", "postgresql": "numeric", "mysql": "decimal(30, 8)"}[self.backend]
        return f"cast({expression} as {kind})"

    def among(self, expression: str, items: Iterable[Any]) -> str:
        """Like IN, and None among the items stands for NULL."""
        items = list(items)
        present = [item for item in items if item is not None]
        test = f"{expression} = {self.listed(present)[1:-1]}" if len(present) == 1 else ""
        test = test or (f"{expression} in {self.listed(present)}" if present else "")
        if len(present) == len(items):
            return test or "1 = 0"
        return f"({test} or {expression} is null)" if test else f"{expression} is null"

    def outside(self, expression: str, items: Iterable[Any]) -> str:
        return f"({expression} is null or {expression} not in {self.listed(items)})"

    def comparable(self, expression: str, column: Column, other: Column) -> str:
        """PostgreSQL compares no text with a number or a UUID, which the other two do unasked."""
        alike = column.kind == other.kind or {column.kind, other.kind} <= set(NUMERIC)
        if alike or self.backend != "postgresql":
            return expression
        if column.kind == "text":
            return rf"regexp_replace({expression}, '\.0+$', '')" if other.kind in NUMERIC else expression
        return self.text(expression)

    def number(self, expression: str, column: Column, spellings: pl.Series) -> str:
        """The column as a number, given the values that it holds as text. Refuses what is no number."""
        if spellings.is_empty():
            return self.decimal(expression) if column.declared == "money" or column.kind == "text" else expression
        parsed = values.numbers(spellings.str.strip_suffix("%"), str(column))
        written = spellings.filter(parsed.is_not_null())
        for blank in sorted(spellings.filter(parsed.is_null())):
            expression = f"nullif({expression}, {self.db.literal(blank).strip()})"
        marks = written.str.extract_all(r"[A-Z]{3}|[^\d.eE+-]").explode().drop_nulls().unique()
        changes = dict.fromkeys(sorted(marks), "") | {"(": "-", "−": "-"}
        changes = {old: new for old, new in changes.items() if old in marks}
        if "," in marks and values.has_decimal_comma(written.str.strip_suffix("%")):
            changes = {".": ""} | changes | {",": "."}
        for old, new in changes.items():
            expression = f"replace({expression}, {self.listed([old, new])[1:-1]})"
        return self.decimal(expression)

    def is_set(self, expression: str, column: Column, sample: pl.Series) -> tuple[str, str]:
        """Tests for a flag or a date being set, and for its not being set."""
        if column.kind == "boolean" and self.backend == "postgresql" and column.declared == "boolean":
            return f"{expression} is true", f"{expression} is not true"
        if column.kind == "time" and self.backend == "postgresql":
            real = f"{expression} > '1970-01-02' and {expression} < '9000-01-01'"
            odd = sample.drop_nulls().str.contains(r"^(1970-01-01|[09]|-?inf)").any()
            return (
                (f"({real})", f"({real}) is not true")
                if odd
                else (f"{expression} is not null", f"{expression} is null")
            )
        if column.kind in (*NUMERIC, "boolean") and sample.dtype != pl.String:
            flag = f"coalesce({expression}, 0)" if column.declared != "bit" else f"coalesce({expression}::int, 0)"
            return f"{flag} <> 0", f"{flag} = 0"
        seen = values.text(sample).drop_nulls().unique().sort()
        unset = seen.filter(
            seen.str.contains(r"(?i)^(|0|0\.0|f|false|n|no|null|none|nan|(000[01]|1970-01-01|9999).*)$")
        )
        if column.kind != "time" and not column.called(".*(at|on|date|time)"):
            lowered = f"lower(coalesce({self.text(expression)}, ''))"
            spelled = self.listed(sorted({"", "0", "f", "false", "n", "no", *unset.str.to_lowercase()}))
            return f"{lowered} not in {spelled}", f"{lowered} in {spelled}"
        if unset.is_empty():
            return f"{expression} is not null", f"{expression} is null"
        as_text = self.text(expression)
        return f"{as_text} not in {self.listed(unset)}", self.among(as_text, [*unset, None])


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
