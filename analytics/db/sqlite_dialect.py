"""SQLite's SQL. Any column there can hold a value of any type."""

import re
from collections.abc import Iterable

import polars as pl

from analytics.blanks import BLANKS
from analytics.db import values
from analytics.db.dialect import Dialect
from analytics.db.schema_rows import ColumnType


class SQLiteDialect(Dialect):
    decimal_type = "real"
    lookup_join = "cross join"  # Else the planner may take the subquery for small, and scan a table for each row of it.

    def number_outside(self, expression: str, numbers: Iterable[int]) -> str:
        return (
            f"{super().number_outside(expression, numbers)} and lower(trim({expression})) not in {self.listed(BLANKS)}"
        )

    def can_coalesce(self, one: ColumnType, other: ColumnType | None) -> bool:
        return True

    def json_member(self, document: str, key: str) -> str:
        return f"json_extract({document}, '$.{key}')"

    def json_member_if_any(self, document: str, key: str) -> str:
        return f"case when json_valid({document}) then {self.json_member(document, key)} end"

    def holds_text(self, expression: str, column: ColumnType) -> str:
        return f"typeof({expression}) = 'text'"

    def needs_parsing(self, column: ColumnType, spellings: pl.Series) -> bool:
        return not spellings.is_empty()

    def guard(self, expression: str, where: str) -> str:
        return f"case when typeof({expression}) in ('text', 'blob') then {self.refusal(expression, where)} end is null"

    def contains(self, expression: str, pattern: str) -> str:
        glob = f"*{pattern}*".replace(".*", "*").replace("$*", "")
        return f"{expression} glob {self.literal(glob)}"

    def parsed(self, expression: str, notation: values.Notation, where: str) -> list[str]:
        # There are no regexes. Text is a number if it equals its own cast, and is grouped rightly if printf agrees.
        digits = self._with_decimal_point("signed", notation)
        tests = [f"cast({digits} as numeric) = {digits}"]
        if mark := notation.decimal_mark:
            thousands = values.THOUSANDS_MARK[mark]
            whole = f"printf('%,d', abs(cast({digits} as integer)))"
            whole = whole if thousands == "," else self._replaced(whole, {",": thousands})
            ungrouped = f"signed not glob '*{thousands}*'"
            tests.append(f"({ungrouped} or ltrim(signed, '+-') || '{mark}' glob {whole} || '{mark}*')")
            tests.append(f"({ungrouped} or signed not glob '*{mark}*[^0-9]*')")
        if not notation.has_exponents:
            tests.append("signed not glob '*[eE]*'")
        if mark == ",":
            tests.append("signed not glob '*,' and ltrim(signed, '+-') not glob ',*'")
        signed = "case when bare glob '(*)' then '-' || substr(bare, 2, length(bare) - 2) else bare end"
        return [
            f"case when typeof({expression}) in ('integer', 'real') then {expression} else (",
            "  select",
            *(f"    {line}" for line in self._case(expression, notation, where, tests, self.decimal(digits))),
            f"  from (select {signed} as signed",
            f"        from (select {self._bare(self.text(expression), notation)} as bare))",
            ") end",
        ]

    def refusal(self, expression: str, where: str) -> str:
        # Only a trigger can raise an error, but that of a bad JSON path repeats the path.
        return f"json_extract('{{}}', {self._complaint(where)} || quote({expression}))"

    def unquoted(self, ending: str) -> str:
        return re.sub("'+", "'", ending.strip("'"))
