"""Database URLs as applications write them."""

import os
import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from urllib.parse import parse_qsl, quote, unquote, urlencode

from sqlalchemy import URL

from analytics.db.url_parts import EXAMPLE, SECRET_NAME, split, unreadable
from analytics.errors import PASSWORD_SETTING, AnalyticsError, may_hold_password, missing_extra

DRIVERS = {
    **dict.fromkeys(("postgres", "postgresql", "postgis", "pgsql", "psql"), "postgresql+psycopg"),
    **dict.fromkeys(("mysql", "mysql2", "mariadb", "trilogy"), "mysql+pymysql"),
}
DEFAULT_PORTS = {"postgresql": 5432, "mysql": 3306}
#: Options for the application's own pool or ORM, which mean nothing to a driver.
FRAMEWORK_OPTIONS = (
    *("pool", "timeout", "checkout_timeout", "reaping_frequency", "idle_timeout", "reconnect", "encoding"),
    *("prepared_statements", "advisory_locks", "conn_max_age", "connection_limit", "pgbouncer", "charset"),
    *("collation", "serverVersion", "pool_timeout", "socket_timeout", "statement_cache_size", "conn_health_checks"),
    *("max_connection_lifetime", "max_idle_connection_lifetime", "useUnicode", "characterEncoding", "serverTimezone"),
    *("autoReconnect", "allowPublicKeyRetrieval", "zeroDateTimeBehavior", "rewriteBatchedStatements", "schema"),
)
SECRET_OPTIONS = ("password", "passwd", "sslpassword", "ssl_key_password")
#: Options that say which server or account is meant.
ACCOUNT_OPTIONS = ("user", "username", "host", "hostaddr", "port", "service", "socket", "unix_socket", "unix-socket")
CONNECT_SECONDS = 10
KEYWORDS = re.compile(r"(?=\w+\s*=)(.*\s)?(host|hostaddr|port|dbname|user|password|service)\s*=", re.DOTALL)


class _ServerURL(URL):
    """SQLAlchemy hides the password when it prints a URL, but not the secrets among the options."""

    def __repr__(self) -> str:
        return public(self)


def parse(text: str, folder: Path = Path()) -> URL:
    """The URL for our own driver. A relative SQLite path starts at `folder`."""
    text = text.strip().removeprefix("jdbc:")
    if sqlite := re.match(r"(?:sqlite3?(?:\+\w+)?|file):(.*)", text, re.IGNORECASE | re.DOTALL):
        path, _, options = sqlite[1].partition("?")
        if re.match(r"//[^/]*:.*@", sqlite[1], re.DOTALL) or PASSWORD_SETTING.search(path):
            raise unreadable()
        return _sqlite(folder, _sqlite_path(unquote(path), folder), dict(parse_qsl(options)).get("mode"))
    if not (KEYWORDS.match(text) or may_hold_password(text) or re.search(r"://|^(postgres|mysql|mariadb)\w*:", text)):
        return _sqlite(folder, text, None)

    if re.search(r"[\0\ud800-\udfff]|%00", text):
        raise unreadable()
    url = _from_keywords(text) if KEYWORDS.match(text) else _from_server_url(text)
    # After a wrong separator, as in /shop;password=x, a password is part of some other value.
    shown = [url.username, url.host, url.database, *(v for k, v in url.query.items() if not SECRET_NAME.search(k))]
    if any(PASSWORD_SETTING.search(str(value)) or re.search(r"://.*:.*@", str(value)) for value in shown):
        raise unreadable()
    password = url.query.get("password") or url.query.get("passwd") or url.password
    url = url.difference_update_query(["password", "passwd"]).set(password=str(password) if password else None)
    return _ServerURL(*url)


def _from_keywords(text: str) -> URL:
    given = _dialect("postgresql").keywords(text)
    return URL.create(DRIVERS["postgres"], given.pop("user", None), database=given.pop("dbname", None), query=given)


def _from_server_url(text: str) -> URL:
    scheme, slashes, rest = text.partition("://")
    driver = DRIVERS.get(scheme.partition("+")[0].lower())
    if driver is None or not slashes:
        # The text itself is never repeated: it may hold a password.
        kind = f"'{scheme}' databases are not supported" if scheme.isalnum() else "That is not a database URL"
        raise AnalyticsError(f"{kind}. {EXAMPLE}")
    dialect = _dialect(driver.partition("+")[0])
    parts = split(rest, lambda name: name in FRAMEWORK_OPTIONS or dialect.is_option(name))
    meant = [(name, value) for name, value in parts.options if value and dialect.is_option(name)]
    query = dialect.query(replace(parts, options=meant))
    hosts, ports = (",".join(each) for each in zip(*parts.addresses, strict=True))
    if any(int(port or 0) > 65535 or re.match(r"(?![/@])(.*\.)?(\.|[^.]{64})", host) for host, port in parts.addresses):
        raise unreadable()
    if re.search(r"[,/@%]", hosts):  # Several hosts, or a socket: a SQLAlchemy URL holds those only as options.
        query = {"host": hosts, **({"port": ports} if ports.strip(",") else {}), **query}
        hosts = ports = ""
    port = int(ports) if ports else None
    return URL.create(driver, parts.user, parts.password, hosts or None, port, parts.database, query)


def _dialect(backend: str) -> ModuleType:
    """The module that knows this kind of URL's options. PostgreSQL's asks the driver, which may not be installed."""
    try:
        return import_module("analytics.db.mysql_url" if backend == "mysql" else "analytics.db.postgres_url")
    except ImportError:
        raise missing_extra(f"A {backend} database", "postgres") from None


def _sqlite_path(path: str, folder: Path) -> str:
    if not path.startswith("///"):
        return path.removeprefix("//")
    # After three slashes SQLAlchemy and Django mean a relative path, and Rails an absolute one.
    relative, absolute = path[3:], path[2:]
    return absolute if not (folder / relative).exists() and Path(absolute).is_file() else relative


def _sqlite(folder: Path, path: str, mode: str | None) -> URL:
    if path in ("", ":memory:"):
        raise AnalyticsError(f"The database URL names no file. {EXAMPLE}")
    file = (folder / os.path.expanduser(path.removeprefix("file:"))).resolve()
    return URL.create("sqlite", database=str(file), query={"mode": "ro"} if mode == "ro" else {})


def with_known_password(url: URL) -> URL:
    """Config files hold no password, so take it from DATABASE_URL if that is the same server and user."""
    if url.get_backend_name() == "sqlite":
        return url
    try:
        other = parse(os.environ.get("DATABASE_URL", ""))
    except AnalyticsError:
        other = url
    if _account(other) == _account(url):
        url = url.set(password=url.password or other.password)
        if _without_secrets(other).query == url.query:  # Then the password of the client's key is the same too.
            url = url.set(query=other.query)
    if url.password or url.get_backend_name() != "mysql":
        return url
    return url.set(password=os.environ.get("MYSQL_PWD"))


def _account(url: URL) -> tuple[object, ...]:
    port = url.port or DEFAULT_PORTS.get(url.get_backend_name())
    return url.drivername, url.username, url.host, port, *map(url.query.get, ACCOUNT_OPTIONS)


def _without_secrets(url: URL) -> URL:
    options = {name: value for name, value in url.query.items() if not SECRET_NAME.search(name)}
    return URL.create(url.get_backend_name(), url.username, None, url.host, url.port, url.database, options)


def public(url: URL) -> str:
    """The URL without any secret, for output, files and the ledger."""
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    return _without_secrets(url).render_as_string()


def for_config(url: URL, folder: Path) -> str:
    """A SQLite file in or below the config's folder is named relative to it, so that the two can move."""
    if url.get_backend_name() != "sqlite":
        # SQLAlchemy writes a space as +, which libpq keeps. Some releases do not escape the database's name.
        bare = _without_secrets(url)
        server = URL.create(bare.drivername, url.username, None, url.host, url.port).render_as_string()
        options = urlencode(sorted(bare.query.items()), doseq=True, quote_via=quote)
        return server + ("" if url.database is None else f"/{quote(url.database)}") + (options and f"?{options}")
    label = public(url)
    path = os.path.relpath(label, folder.resolve()) if Path(label).is_relative_to(folder.resolve()) else label
    if url.query or ":" in path or PASSWORD_SETTING.search(path) or KEYWORDS.match(path):
        return f"sqlite:{quote(path)}" + ("?mode=ro" if url.query else "")
    return f"./{path}" if path.startswith(("~", " ")) else path
