"""The SQL of MySQL and MariaDB."""

from analytics.db.dialect import Dialect


class MySQLDialect(Dialect):
    text_type = "char"
    decimal_type = "decimal(30, 8)"

    def json_member(self, document: str, key: str) -> str:
        return f"json_unquote(json_extract({document}, '$.{key}'))"

    def json_member_if_any(self, document: str, key: str) -> str:
        return f"json_value({document}, '$.{key}')"
