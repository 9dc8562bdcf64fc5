"""From a MySQL URL to a connection."""

import configparser
import ssl
from os.path import expanduser
from typing import Any

import pymysql
import sqlalchemy as sa
from pymysql.constants import CLIENT, CR
from pymysql.optionfile import Parser

from analytics.db import mysql_tls, mysql_url, urls
from analytics.errors import AnalyticsError


def make_engine(url: sa.URL, options: dict[str, Any]) -> sa.Engine:
    if not url.database:
        raise AnalyticsError(f"{urls.public(url)} names no database. Add it to the URL: mysql://user@host/name")
    given = {name: str(value) for name, value in url.query.items()}
    arguments = {
        "connect_timeout": urls.CONNECT_SECONDS,
        **url.translate_connect_args(username="user"),
        **mysql_url.driver_arguments(given),
        "charset": "utf8mb4",
    }
    arguments |= mysql_tls.driver_arguments(_tls_of_option_file(arguments) | given)
    arguments["client_flag"] = arguments.get("client_flag", 0) | CLIENT.FOUND_ROWS  # As SQLAlchemy expects.
    arguments["password"] = arguments.get("password", "").encode()  # The driver would send Latin-1.
    return sa.create_engine(f"{url.drivername}://", creator=lambda: _connect(arguments, urls.public(url)), **options)


def _tls_of_option_file(arguments: dict[str, Any]) -> dict[str, str]:
    """The driver reads this file too, but passes over ssl-mode."""
    if not {"read_default_file", "read_default_group"} & arguments.keys():
        return {}
    file, group = arguments.get("read_default_file", "/etc/my.cnf"), arguments.get("read_default_group", "client")
    parser = Parser()
    try:
        with open(expanduser(file)) as lines:
            parser.read_file(lines)
    except (OSError, UnicodeError, configparser.Error):  # The parser's message quotes a line, such as the password's.
        raise AnalyticsError(f"Cannot read the MySQL option file {file}. Check its path and its lines.") from None
    written = dict(parser.items(group)) if parser.has_section(group) else {}
    tls = {name: (value or "true").strip("'\"") for name, value in written.items() if name.startswith(("ssl", "tls"))}
    if unknown := [name for name in tls if not mysql_tls.is_option(name)]:
        raise AnalyticsError(f"{file} has the option '{unknown[0]}', which is not supported. See docs/connecting.md.")
    return tls


def _connect(arguments: dict[str, Any], label: str) -> Any:
    # The driver's connect_timeout ends once the port accepts. Only a read timeout covers the greeting.
    seconds = arguments["connect_timeout"]
    connection = pymysql.connect(**arguments | {"read_timeout": seconds}, defer_connect=True)
    if not connection.user:
        raise AnalyticsError(f"{label} names no user. Add one to the URL: mysql://user@host/name")
    try:
        connection.connect()
    except pymysql.OperationalError as error:
        if reason := _reason(error, seconds):
            raise AnalyticsError(f"Cannot open {label}: {reason}") from None
        raise
    connection._read_timeout = arguments.get("read_timeout")  # There is no public way to lift it.
    return connection


def _reason(error: Exception, seconds: float) -> str | None:
    cause = error.__context__
    if isinstance(cause, TimeoutError):
        return f"no answer in {seconds:g} seconds. Check the address, and that the server is running."
    if isinstance(cause, ssl.SSLCertVerificationError):
        return (
            f"its TLS certificate was refused: {cause.verify_message.rstrip('.')}. Give the server's CA as "
            "ssl_ca=FILE, and use the host name that is in its certificate."
        )
    if error.args[0] == CR.CR_SSL_CONNECTION_ERROR:
        return "the URL asks for TLS, and the server offers none. Turn it on there."
    return None
