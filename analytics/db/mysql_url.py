"""What the options of a MySQL URL mean, apart from those of TLS."""

from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import unquote_plus

from analytics.db import mysql_tls
from analytics.db.url_parts import Parts
from analytics.errors import AnalyticsError

#: The longest wait that the driver accepts.
FOREVER = 365 * 24 * 3600


def _seconds(text: str, per_second: int = 1) -> float:
    seconds = float(text) / per_second
    if not 0 <= seconds <= FOREVER:
        raise ValueError(text)
    return seconds or FOREVER  # Zero means no limit.


#: By an option's name, the driver's argument and how to read it. The driver itself takes any text for true.
ARGUMENTS: dict[str, tuple[str, Callable[[str], object]]] = {
    **{name: (name, str) for name in ("host", "user", "password", "database", "bind_address", "program_name")},
    **{name: (name, str) for name in ("init_command", "sql_mode", "read_default_file", "read_default_group")},
    **{name: (name, int) for name in ("port", "client_flag", "max_allowed_packet")},
    **{name: (name, _seconds) for name in ("connect_timeout", "read_timeout", "write_timeout")},
    **dict.fromkeys(("socket", "unix_socket"), ("unix_socket", lambda path: path.strip("()"))),  # Prisma's brackets.
    "local_infile": ("local_infile", lambda text: mysql_tls.BOOLEANS[text.lower()]),
    "connectTimeout": ("connect_timeout", lambda text: _seconds(text, per_second=1000)),
    "username": ("user", str),
    "passwd": ("password", str),
    "db": ("database", str),
}
#: How values and transactions travel is ours to settle.
IGNORED = ("autocommit", "use_unicode", "binary_prefix", "compress")


def is_option(name: str) -> bool:
    return name.replace("-", "_") in (*ARGUMENTS, *IGNORED) or mysql_tls.is_option(name)


def query(parts: Parts) -> dict[str, str | list[str]]:
    if len(parts.addresses) > 1:
        raise AnalyticsError("A MySQL URL can name only one host. Keep the one to use.")
    given: dict[str, str | list[str]] = {}
    for name, value in parts.options:
        if given.setdefault(name, unquote_plus(value)) != unquote_plus(value):
            raise AnalyticsError(f"The database URL gives '{name}' twice, with different values. Keep one.")
    return given


def driver_arguments(options: Mapping[str, str]) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for name, value in options.items():
        if meaning := ARGUMENTS.get(name.replace("-", "_")):
            argument, read = meaning
            try:
                arguments[argument] = read(value)
            except (ValueError, KeyError):
                kind = "true or false" if argument == "local_infile" else "a number, from 0 up"
                raise AnalyticsError(f"{name}={value} in the database URL cannot be read. Give {kind}.") from None
    if arguments.get("host", "").startswith("/"):
        arguments["unix_socket"] = arguments.pop("host")
    return arguments
