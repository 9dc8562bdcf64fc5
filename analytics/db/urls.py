"""Database URLs as applications write them."""

import os
import re
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from analytics.errors import AnalyticsError

DRIVERS = {
    **dict.fromkeys(("postgres", "postgresql", "postgis", "pgsql", "psql"), "postgresql+psycopg"),
    **dict.fromkeys(("mysql", "mysql2", "mariadb", "trilogy"), "mysql+pymysql"),
}
DEFAULT_PORTS = {"postgresql": 5432, "mysql": 3306}
#: Options for the application's own pool or ORM, which mean nothing to a driver.
FRAMEWORK_OPTIONS = (
    *("pool", "timeout", "checkout_timeout", "reaping_frequency", "idle_timeout", "reconnect", "encoding"),
    *("prepared_statements", "advisory_locks", "conn_max_age", "connection_limit", "pgbouncer", "charset"),
    *("collation", "serverVersion", "pool_timeout"),
)
SEARCH_PATH_OPTIONS = ("schema", "currentSchema", "schema_search_path")
SECRET_OPTIONS = ("password", "passwd", "sslpassword", "ssl_key_password")
EXAMPLE = "Write it as postgres://user@host/name, mysql://user@host/name or the path of a SQLite file."


def parse(text: str, folder: Path = Path()) -> URL:
    """The URL for our own driver. A relative SQLite path starts at `folder`."""
    text = text.strip().removeprefix("jdbc:")
    if sqlite := re.match(r"(?:sqlite3?(?:\+\w+)?|file):(.*)", text, re.IGNORECASE):
        path, _, options = sqlite[1].partition("?")
        return _sqlite(folder, _sqlite_path(unquote(path), folder), dict(parse_qsl(options)).get("mode"))
    if not re.search(r"://|:.*@|password=|^(postgres|mysql|mariadb)\w*:", text):
        return _sqlite(folder, text, None)

    scheme, _, rest = text.partition("://")
    driver = DRIVERS.get(scheme.partition("+")[0].lower())
    if driver is None:
        # The text itself is never repeated: it may hold a password.
        kind = f"'{scheme}' databases are not supported" if scheme.isalnum() else "That is not a database URL"
        raise AnalyticsError(f"{kind}. {EXAMPLE}")
    try:
        url = make_url(f"{driver}://{_escape_password(rest)}")
    except (ArgumentError, ValueError):
        raise AnalyticsError(f"The database URL cannot be read. {EXAMPLE}") from None
    for option in SEARCH_PATH_OPTIONS:
        if option in url.query and "postgresql" in driver:
            url = url.update_query_dict({"options": f"-csearch_path={url.query[option]}"})
    return url.difference_update_query([*FRAMEWORK_OPTIONS, *SEARCH_PATH_OPTIONS])


def _escape_password(rest: str) -> str:
    # Unescaped, the end of a password with an @ in it would be taken for the host, and printed.
    match = re.fullmatch(r"([^:/?]*):((?!\d+/[^@]*\?).*)@([^@]*)", rest)
    return f"{match[1]}:{quote(unquote(match[2]), safe='')}@{match[3]}" if match else rest


def _sqlite_path(path: str, folder: Path) -> str:
    if not path.startswith("///"):
        return path.removeprefix("//")
    # After three slashes SQLAlchemy and Django mean a relative path, and Rails an absolute one.
    relative, absolute = path[3:], path[2:]
    return absolute if not (folder / relative).exists() and Path(absolute).is_file() else relative


def _sqlite(folder: Path, path: str, mode: str | None) -> URL:
    if path in ("", ":memory:"):
        raise AnalyticsError(f"The database URL names no file. {EXAMPLE}")
    file = (folder / Path(path.removeprefix("file:")).expanduser()).resolve()
    return URL.create("sqlite", database=str(file), query={"mode": "ro"} if mode == "ro" else {})


def with_known_password(url: URL) -> URL:
    """Config files hold no password, so take it from DATABASE_URL if that is the same server and user."""
    if url.password or url.get_backend_name() == "sqlite":
        return url
    try:
        other = parse(os.environ.get("DATABASE_URL", ""))
    except AnalyticsError:
        other = url
    if other.password and _account(other) == _account(url):
        return url.set(password=other.password)
    return url.set(password=os.environ.get("MYSQL_PWD")) if url.get_backend_name() == "mysql" else url


def _account(url: URL) -> tuple[object, ...]:
    return url.drivername, url.username, url.host, url.port or DEFAULT_PORTS.get(url.get_backend_name())


def public(url: URL) -> str:
    """The URL without any secret, for output, files and the ledger."""
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    options = url.difference_update_query(SECRET_OPTIONS).query
    bare = URL.create(url.get_backend_name(), url.username, None, url.host, url.port, url.database, options)
    return bare.render_as_string()


def for_config(url: URL, folder: Path) -> str:
    """A SQLite file in or below the config's folder is named relative to it, so that the two can move."""
    label = public(url)
    if url.get_backend_name() != "sqlite":
        return label
    path = os.path.relpath(label, folder.resolve()) if Path(label).is_relative_to(folder.resolve()) else label
    if url.query or ":" in path or "password=" in path:
        return f"sqlite:{quote(path)}" + ("?mode=ro" if url.query else "")
    return f"./{path}" if path.startswith(("~", " ")) else path
