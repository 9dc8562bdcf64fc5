"""SQLite's SQL. Any column there can hold a value of any type."""

from collections.abc import Iterable

from analytics.db.dialect import Dialect
from analytics.db.schema_rows import ColumnType


class SQLiteDialect(Dialect):
    decimal_type = "real"

    def number_outside(self, expression: str, numbers: Iterable[int]) -> str:
        return f"{super().number_outside(expression, numbers)} and {expression} <> ''"

    def can_coalesce(self, one: ColumnType, other: ColumnType | None) -> bool:
        return True

    def json_member(self, document: str, key: str) -> str:
        return f"json_extract({document}, '$.{key}')"

    def json_member_if_any(self, document: str, key: str) -> str:
        return f"case when json_valid({document}) then {self.json_member(document, key)} end"

    def holds_text(self, expression: str, column: ColumnType) -> str:
        return f"typeof({expression}) = 'text'"
