"""The SQL of MySQL and MariaDB."""

from analytics.db.dialect import RegexDialect


class MySQLDialect(RegexDialect):
    text_type = "char"
    decimal_type = "decimal(30, 8)"
    parsed_type = "double"
    regex_operator = "regexp"

    def group_key(self, expression: str) -> str:
        # Joined on the key itself, MariaDB runs the subquery, and all those within it, again for each row.
        return f"min({expression})"

    def json_member(self, document: str, key: str) -> str:
        return f"json_unquote(json_extract({document}, '$.{key}'))"

    def json_member_if_any(self, document: str, key: str) -> str:
        return f"json_value({document}, '$.{key}')"

    def refusal(self, expression: str, where: str) -> str:
        # A bad cast only warns, with the value. An overflow is an error, which quotes the expression.
        return f"exp(999 + concat({self._complaint(where)}, {expression}))"

    def unquoted(self, ending: str) -> str:
        return ending.removesuffix("'")
