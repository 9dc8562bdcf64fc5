"""Taking a server's URL apart, so that no piece of an unescaped password is taken for something that is printed."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import unquote

from analytics.errors import PASSWORD_SETTING, AnalyticsError

EXAMPLE = "Write it as postgres://user@host/name, mysql://user@host/name or the path of a SQLite file."
ESCAPING = "In a password or a name, write @ as %40, / as %2F, ? as %3F and & as %26."
SECRET_NAME = re.compile(r"passw|passphrase|pwd|secret|token|scram_|^pass$", re.IGNORECASE)
#: Options whose value may well end like an address, as in user=me@server.
FREE_TEXT = ("user", "username", "dbname", "application_name", "options", "host")
ADDRESS = r"(?:\[([\w:.%-]+)\]|([\w.%~-]*))(?::(\d{0,5}))?"
ADDRESSES = rf"{ADDRESS}(?:,{ADDRESS})*"


@dataclass(frozen=True)
class Parts:
    user: str | None
    password: str | None
    #: Hosts with their ports. Either may be empty.
    addresses: list[tuple[str, str]]
    database: str | None
    #: Names and values. How a value is escaped depends on the dialect, so it is still as written.
    options: list[tuple[str, str]]


def unreadable() -> AnalyticsError:
    # The text itself is never repeated: it may hold a password.
    return AnalyticsError(f"The database URL cannot be read. {EXAMPLE} {ESCAPING}")


def split(text: str, is_option: Callable[[str], bool]) -> Parts:
    """`text` is what follows the scheme's two slashes."""
    account, rest = _account_and_rest(text, is_option)
    location, _, query = rest.partition("?")
    addresses, slash, database = location.partition("/")
    if not re.fullmatch(ADDRESSES, addresses) or PASSWORD_SETTING.search(unquote(database)):
        raise unreadable()
    options = _options(query, is_option)
    # Only in host:port/name?user=me@server is what follows the colon clearly no password.
    is_clear = bool(slash) and ":" not in (account or "")
    if ":" in text.partition("?")[0] and any(_may_hold_the_host(*option, is_clear) for option in options):
        raise unreadable()
    user, _, password = (account or "").partition(":")
    matches = [re.findall(ADDRESS, address)[0] for address in addresses.split(",")]
    return Parts(
        user=None if account is None else unquote(user),
        password=unquote(password) or None,
        addresses=[(unquote(ipv6 or host), port) for ipv6, host, port in matches],
        database=unquote(database) if slash else None,
        options=options,
    )


def _account_and_rest(text: str, is_option: Callable[[str], bool]) -> tuple[str | None, str]:
    """The account ends at the last @ before the options, since a password may hold any character."""
    names = re.compile(r"[?&]([\w%-]+)=").finditer(text, (text + "?").index("?"))
    known = (name.start() for name in names if is_option(unquote(name[1])) or SECRET_NAME.search(unquote(name[1])))
    head = text[: next(known, len(text))]
    authority = re.split(r"[/?]", head)[0]
    end = (head if ":" in authority else authority).rfind("@")
    if end < 0:
        return None, text
    # In app:a@b/c@d, the host may be b or d. A wrong guess would print the password, or send it to a stranger.
    if end > len(authority) and "/" not in head[end:] and re.fullmatch(ADDRESSES, authority.rpartition("@")[2]):
        raise unreadable()
    return text[:end], text[end + 1 :]


def _may_hold_the_host(name: str, value: str, is_clear: bool) -> bool:
    """As it does if what looks like options is the end of a password."""
    sign = f"@{ADDRESSES}/" if is_clear and name in FREE_TEXT else "@"
    return not SECRET_NAME.search(name) and bool(re.search(sign, value))


def _options(query: str, is_option: Callable[[str], bool]) -> list[tuple[str, str]]:
    options: list[tuple[str, str]] = []
    for pair in filter(None, query.split("&")):
        name, equals, value = pair.partition("=")
        name = unquote(name)
        if not (equals and is_option(name)):
            if any(SECRET_NAME.search(earlier) or PASSWORD_SETTING.search(text) for earlier, text in options):
                raise AnalyticsError(f"An option after the password in the database URL is not known. {ESCAPING}")
            if not equals or "@" in query or not re.fullmatch(r"[\w.\[\]-]+", name):
                raise unreadable()
            raise AnalyticsError(
                f"The database URL has the option '{name}', which is not supported. See docs/connecting.md."
            )
        options.append((name, value))
    return options
