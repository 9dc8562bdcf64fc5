"""What the options of a PostgreSQL URL mean. libpq decides which there are."""

import re
from urllib.parse import unquote

from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict

from analytics.db.url_parts import Parts
from analytics.errors import AnalyticsError

SEARCH_PATH_OPTIONS = ("schema", "currentSchema", "schema_search_path")


def is_option(name: str) -> bool:
    try:
        return name in ("ssl", *SEARCH_PATH_OPTIONS) or (name.isidentifier() and bool(conninfo_to_dict(f"{name}=1")))
    except ProgrammingError:
        return False


def keywords(text: str) -> dict[str, str]:
    """A connection string such as `host=db dbname=shop`."""
    try:
        return {name: str(value) for name, value in conninfo_to_dict(text).items()}
    except ProgrammingError:  # Its message quotes the text.
        raise AnalyticsError(
            "The connection string cannot be read. Write it as host=db dbname=shop password='two words'."
        ) from None


def query(parts: Parts) -> dict[str, str | list[str]]:
    given = {name: _decoded(name, value) for name, value in parts.options}
    if (ssl := given.pop("ssl", None)) not in (None, "true"):
        raise AnalyticsError("In a PostgreSQL URL, ssl can only be true. Use sslmode instead.")
    if ssl and not given.get("sslmode", "").startswith("verify"):
        given["sslmode"] = "require"
    for name in SEARCH_PATH_OPTIONS:
        if path := given.pop(name, None):
            escaped = re.sub(r"[\\\s]", r"\\\g<0>", path)
            given["options"] = f"{given.get('options', '')} -csearch_path={escaped}".lstrip()
    # libpq keeps the last of a repeated option, but SQLAlchemy lists hosts that way.
    hosts = [unquote(value) for name, value in parts.options if name == "host"]
    return {**given, "host": hosts} if len(hosts) > 1 and all(":" in host for host in hosts) else {**given}


def _decoded(name: str, value: str) -> str:
    # A + is no space to libpq. But other tools write one between the words of `options`, where it can only be that.
    return unquote(re.sub(r"(?<=-c)\+|\+(?=-)", " ", value) if name == "options" else value)
