"""From a PostgreSQL URL to the driver's arguments."""

from typing import Any

import sqlalchemy as sa


def make_engine(url: sa.URL, options: dict[str, Any]) -> sa.Engine:
    defaults = {"connect_timeout": "10", "application_name": "userlore"}
    url = url.set(query={**defaults, **url.query, "client_encoding": "utf8"})
    return sa.create_engine(url, connect_args={"prepare_threshold": None}, use_native_hstore=False, **options)
