"""From a MySQL URL to the driver's arguments."""

from typing import Any

import pymysql
import sqlalchemy as sa

from analytics.db import urls
from analytics.errors import AnalyticsError


def make_engine(url: sa.URL, options: dict[str, Any]) -> sa.Engine:
    if not url.database:
        raise AnalyticsError(f"{urls.public(url)} names no database. Add it to the URL: mysql://user@host/name")
    renamed = {"socket": "unix_socket", "sslca": "ssl_ca", "sslcert": "ssl_cert", "sslkey": "ssl_key"}
    given = {renamed.get(key, key).replace("-", "_"): value for key, value in url.query.items()}
    tls = str(given.pop("ssl_mode", "")).upper()
    arguments: dict[str, Any] = {"ssl": {"check_hostname": False}} if tls == "REQUIRED" else {}
    if tls.startswith("VERIFY"):
        arguments = {"ssl_verify_cert": True, "ssl_verify_identity": tls == "VERIFY_IDENTITY"}
        arguments |= {key: given.pop(key) for key in ("ssl_ca", "ssl_cert", "ssl_key") if key in given}
    known = pymysql.connections.Connection.__init__.__code__.co_varnames
    if unknown := [key for key in given if key not in known and not key.startswith("ssl_")]:
        raise AnalyticsError(f"The MySQL driver has no option '{unknown[0]}'. Remove it from the URL.")
    url = url.set(query={**given, "charset": "utf8mb4"})
    return sa.create_engine(url, connect_args=arguments, **options)
