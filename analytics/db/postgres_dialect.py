"""PostgreSQL's SQL, which converts no type unasked."""

import polars as pl

from analytics.db.dialect import FlagTests, RegexDialect
from analytics.db.schema_rows import ColumnType


class PostgreSQLDialect(RegexDialect):
    decimal_type = parsed_type = "numeric"
    regex_operator = "~"

    def comparable(self, expression: str, own: ColumnType, other: ColumnType) -> str:
        if own.kind == other.kind or (own.is_numeric and other.is_numeric):
            return expression
        if own.kind == "text":
            return rf"regexp_replace({expression}, '\.0+$', '')" if other.is_numeric else expression
        return self.text(expression)

    def json_member(self, document: str, key: str) -> str:
        return f"cast({document} as jsonb) ->> '{key}'"

    def json_member_if_any(self, document: str, key: str) -> str:
        return f"nullif({document}::text, '')::jsonb ->> '{key}'"

    def json_at(self, document: str, path: list[str]) -> str:
        return f"jsonb_extract_path_text(cast({document} as jsonb), {', '.join(map(self.literal, path))})"

    def flag_tests(self, expression: str, column: ColumnType, sample: pl.Series) -> FlagTests | None:
        if column.declared == "boolean":
            return FlagTests(f"{expression} is true", f"{expression} is not true")
        if column.kind != "time":
            return super().flag_tests(f"{expression}::int" if column.declared == "bit" else expression, column, sample)
        if sample.drop_nulls().str.contains(r"^(1970-01-01|[09]|-?inf)").any():
            real = f"({expression} > '1970-01-02' and {expression} < '9000-01-01')"
            return FlagTests(real, f"{real} is not true")
        return FlagTests(f"{expression} is not null", f"{expression} is null")

    def arithmetical(self, expression: str, column: ColumnType) -> str:
        return self.decimal(expression) if column.declared == "money" else expression

    def refusal(self, expression: str, where: str) -> str:
        return self.decimal(f"{self._complaint(where)} || {expression}")

    def unquoted(self, ending: str) -> str:
        return ending.rpartition('"')[0]
