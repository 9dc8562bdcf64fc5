"""Spelling the SQL of a query that a person will read and edit. A subclass holds what its database does otherwise."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NamedTuple

import polars as pl

from analytics.db import values
from analytics.db.schema_rows import ColumnType

#: Reserved somewhere, and absent from SQLAlchemy's lists or short enough to be made as an alias.
RESERVED = {"returning", "nothing", "window", "offset", "as", "at", "by", "do", "go", "if", "in", "is", "no"}
RESERVED |= {"of", "on", "or", "to", "add", "all", "and", "any", "end", "not", "set"}


class FlagTests(NamedTuple):
    is_set: str
    is_unset: str


class Dialect(ABC):
    text_type: ClassVar[str] = "text"
    decimal_type: ClassVar[str]

    def __init__(self, quote: Callable[[str], str], literal: Callable[[Any], str], reserved: Iterable[str]):
        self._quote, self._literal = quote, literal
        self.reserved = RESERVED | set(reserved)

    def name(self, name: str) -> str:
        plain = re.fullmatch(r"[a-z_][a-z0-9_]*", name) and name not in self.reserved
        return name if plain else self._quote(name)

    def literal(self, value: Any) -> str:
        return self._literal(value).strip()

    def listed(self, items: Iterable[Any]) -> str:
        return f"({', '.join(map(self.literal, items))})"

    def text(self, expression: str) -> str:
        return f"cast({expression} as {self.text_type})"

    def decimal(self, expression: str) -> str:
        return f"cast({expression} as {self.decimal_type})"

    def among(self, expression: str, items: Iterable[Any]) -> str:
        """Like IN, and None among the items stands for NULL."""
        items = list(items)
        present = [item for item in items if item is not None]
        test = f"{expression} = {self.literal(present[0])}" if len(present) == 1 else ""
        test = test or (f"{expression} in {self.listed(present)}" if present else "")
        if len(present) == len(items):
            return test or "1 = 0"
        return f"({test} or {expression} is null)" if test else f"{expression} is null"

    def outside(self, expression: str, items: Iterable[Any]) -> str:
        return f"({expression} is null or {expression} not in {self.listed(items)})"

    def number_outside(self, expression: str, numbers: Iterable[int]) -> str:
        """A test that a numeric column holds a number, and none of these."""
        return f"{expression} not in {self.listed(numbers)}"

    def comparable(self, expression: str, own: ColumnType, other: ColumnType) -> str:
        """The expression in a form that can be compared with a column of the other type."""
        return expression

    def can_coalesce(self, one: ColumnType, other: ColumnType | None) -> bool:
        """Whether one expression can give values of both types. None is a type that is not known."""
        return other is not None and one.kind == other.kind

    @abstractmethod
    def json_member(self, document: str, key: str) -> str:
        """The value of a top-level key, a plain word, in a column that always holds JSON."""

    @abstractmethod
    def json_member_if_any(self, document: str, key: str) -> str:
        """The same for a column that may be empty instead."""

    def holds_text(self, expression: str, column: ColumnType) -> str | None:
        """A test for the column's value being text; None if it never is."""
        return f"{expression} is not null" if column.kind == "text" else None

    def flag_tests(self, expression: str, column: ColumnType, sample: pl.Series) -> FlagTests | None:
        """Tests for a flag or a date by its type; None if its spellings must tell."""
        if (column.is_numeric or column.kind == "boolean") and sample.dtype != pl.String:
            return FlagTests(f"coalesce({expression}, 0) <> 0", f"coalesce({expression}, 0) = 0")
        return None

    def arithmetical(self, expression: str, column: ColumnType) -> str:
        """A numeric column in a form that any arithmetic accepts."""
        return expression

    def number(self, expression: str, column: ColumnType, spellings: pl.Series, where: str) -> str:
        """The column as a number, given the values that it holds as text. Refuses what is no number."""
        if spellings.is_empty():
            return self.decimal(expression) if column.kind == "text" else self.arithmetical(expression, column)
        parsed = values.numbers(spellings.str.strip_suffix("%"), where)
        written = spellings.filter(parsed.is_not_null())
        for blank in sorted(spellings.filter(parsed.is_null())):
            expression = f"nullif({expression}, {self.literal(blank)})"
        marks = written.str.extract_all(r"[A-Z]{3}|[^\d.eE+-]").explode().drop_nulls().unique()
        changes = dict.fromkeys(sorted(marks), "") | {"(": "-", "−": "-"}
        changes = {old: new for old, new in changes.items() if old in marks}
        if "," in marks and values.has_decimal_comma(written.str.strip_suffix("%")):
            changes = {".": ""} | changes | {",": "."}
        for old, new in changes.items():
            expression = f"replace({expression}, {self.literal(old)}, {self.literal(new)})"
        return self.decimal(expression)
