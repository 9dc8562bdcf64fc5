"""From a PostgreSQL URL to the driver's arguments."""

import os
import re
from typing import Any

import sqlalchemy as sa

from analytics.db import urls


def make_engine(url: sa.URL, options: dict[str, Any]) -> sa.Engine:
    # The arguments go straight to the driver, because SQLAlchemy refuses lists of hosts that libpq accepts.
    arguments = {
        "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT") or urls.CONNECT_SECONDS,
        "application_name": "userlore",
        **url.translate_connect_args(username="user", database="dbname"),
        **url.query,
        **_hosts_with_ports(url),
        "client_encoding": "utf8",
        "prepare_threshold": None,
    }
    return sa.create_engine(f"{url.drivername}://", connect_args=arguments, use_native_hstore=False, **options)


def _hosts_with_ports(url: sa.URL) -> dict[str, str]:
    """SQLAlchemy's own spelling: ?host=a:5432&host=b:5433."""
    hosts = url.normalized_query.get("host", ())
    if len(hosts) > 1 or (hosts and re.fullmatch(r"[\w.-]*:\d*", hosts[0])):
        names, _, ports = zip(*(host.rpartition(":") for host in hosts), strict=True)
        return {"host": ",".join(names), "port": ",".join(ports)}
    return {}
