"""From a URL to the class that speaks its dialect."""

from sqlalchemy import URL

from analytics.db.database import Database
from analytics.errors import missing_extra


def open_database(
    url: URL, *, writable: bool = False, create: bool = False, schema: str | None = None, timeout: float = 15
) -> Database:
    """Connect. Unless `writable`, the session cannot change anything. Only `create` makes a SQLite file."""
    backend = url.get_backend_name()
    dialect: type[Database]
    try:
        if backend == "postgresql":
            from analytics.db.postgres import PostgreSQL as dialect
        elif backend == "mysql":
            from analytics.db.mysql import MySQL as dialect
        else:
            from analytics.db.sqlite import SQLite as dialect
    except ImportError:
        raise missing_extra(f"A {backend} database", "mysql" if backend == "mysql" else "postgres") from None
    return dialect(url, writable=writable, create=create, schema=schema, timeout=timeout)
