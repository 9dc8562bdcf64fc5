"""How each database spells names, values and tests."""

import re
from collections.abc import Iterable
from typing import Any

import polars as pl

from analytics.db import values
from analytics.db.database import Database
from analytics.discovery.schema.catalog import Column, Table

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
