"""Spelling the SQL of a query that a person will read and edit. A subclass holds what its database does otherwise."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, NamedTuple

import polars as pl

from analytics.db import values
from analytics.db.schema_rows import ColumnType

#: Reserved somewhere, and absent from SQLAlchemy's lists or short enough to be made as an alias.
RESERVED = {"returning", "nothing", "window", "offset", "as", "at", "by", "do", "go", "if", "in", "is", "no"}
RESERVED |= {"of", "on", "or", "to", "add", "all", "and", "any", "end", "not", "set"}
NOT_A_NUMBER = "Not a number in"
#: The column and the value, within whatever the database says around them.
REFUSAL = re.compile(rf"{NOT_A_NUMBER} (?P<where>.+?): (?P<value>.*)", re.DOTALL)


class Refused(NamedTuple):
    where: str
    value: str | None


class FlagTests(NamedTuple):
    is_set: str
    is_unset: str


class Dialect(ABC):
    text_type: ClassVar[str] = "text"
    decimal_type: ClassVar[str]
    #: An inner join to a subquery whose rows are to be looked up, not looped over.
    lookup_join: ClassVar[str] = "join"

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

    def group_key(self, expression: str) -> str:
        """What a subquery is grouped by, as the column that it is joined on."""
        return expression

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

    def json_at(self, document: str, path: list[str]) -> str:
        """The value at the end of a path of plain words and, for arrays, digits."""
        steps = "".join(f"[{step}]" if step.isdigit() else f".{step}" for step in path)
        return self.json_member_if_any(document, steps.removeprefix("."))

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

    def needs_parsing(self, column: ColumnType, spellings: pl.Series) -> bool:
        """Whether a column that holds these values as text has to be parsed."""
        return column.kind == "text"

    def guard(self, expression: str, where: str) -> str | None:
        """A condition that stops the query at text in a column of numbers; None if the database keeps text out."""
        return None

    @abstractmethod
    def parsed(self, expression: str, notation: values.Notation, where: str) -> list[str]:
        """The lines of an expression that gives what `values.numbers` would for this text, or stops the query."""

    @abstractmethod
    def contains(self, expression: str, pattern: str) -> str:
        """A test for a pattern, of letters, [classes], `.*` and a closing `$`, anywhere in the text."""

    @abstractmethod
    def refusal(self, expression: str, where: str) -> str:
        """An expression that fails with an error in which `refused` finds the column and the value."""

    @abstractmethod
    def unquoted(self, ending: str) -> str:
        """The refused value, given the error from the value on."""

    def refused(self, message: str) -> Refused | None:
        found = REFUSAL.search(message)
        return Refused(found["where"], self.unquoted(found["value"])) if found else None

    def _complaint(self, where: str) -> str:
        return self.literal(f"{NOT_A_NUMBER} {where}: ")

    def _replaced(self, expression: str, changes: Mapping[str, str]) -> str:
        for old, new in changes.items():
            expression = f"replace({expression}, {self.literal(old)}, {self.literal(new)})"
        return expression

    def _bare(self, expression: str, notation: values.Notation) -> str:
        minus = {values.MINUS_SIGN: "-"} if notation.has_minus_sign else {}
        return self._replaced(expression, dict.fromkeys(notation.ignored, "") | minus)

    def _with_decimal_point(self, expression: str, notation: values.Notation) -> str:
        mark = notation.decimal_mark
        changes = {values.THOUSANDS_MARK[mark]: ""} if mark else {}
        return self._replaced(expression, changes | ({",": "."} if mark == "," else {}))

    def _case(self, expression: str, notation: values.Notation, where: str, tests: list[str], number: str) -> list[str]:
        """`number` if the tests hold, null for a blank, and else a refusal."""
        first, *others = [*tests, *(f"not {self.contains(expression, each)}" for each in notation.misplaced)]
        return [
            f"case when {first}",
            *(f"      and {test}" for test in others),
            f"     then {number}",
            f"     when lower(trim({expression})) not in {self.listed(notation.blanks)}",
            f"     then {self.refusal(expression, where)} end",
        ]


class RegexDialect(Dialect):
    """A database that can match the very patterns that `values.numbers` does."""

    regex_operator: ClassVar[str]
    #: A type that holds any number that a float does.
    parsed_type: ClassVar[str]

    def contains(self, expression: str, pattern: str) -> str:
        return f"({expression} {self.regex_operator} {self.literal(pattern)})"

    def parsed(self, expression: str, notation: values.Notation, where: str) -> list[str]:
        bare = self._bare(expression, notation)
        digits = self._replaced(self._with_decimal_point(bare, notation), {"(": "-", ")": ""})
        tests = [self.contains(bare, notation.pattern)]
        return self._case(expression, notation, where, tests, f"cast({digits} as {self.parsed_type})")
