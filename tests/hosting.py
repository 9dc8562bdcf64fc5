"""What the tests of life in someone else's database share."""

import re
import uuid

import pytest

from tests.servers import SERVERS

USERS = "select * from users"
on_postgresql = pytest.mark.parametrize("database", ["postgresql"], indirect=True)
on_mysql = pytest.mark.parametrize("database", [kind for kind in SERVERS if kind != "postgresql"], indirect=True)
on_servers = pytest.mark.parametrize("database", list(SERVERS), indirect=True)


def add_people(database, **sections):
    rows = [(number, ["Susan", "Peter"][number % 2], number % 7, number * number % 11) for number in range(1, 21)]
    database.create("users", "id integer primary key, first_name varchar(40), posts integer, likes integer", rows)
    database.configure(users=USERS, **sections)
    return database


def new_account(database):
    """Its name in a GRANT, and its URL."""
    name = f"u{uuid.uuid4().hex[:8]}"
    account = name if database.kind == "postgresql" else f"{name}@'127.0.0.1'"
    database.execute(f"create user {account}")
    return account, re.sub(r"//\w+@", f"//{name}@", database.url)


def back_to_format_1(database):
    """After `gender`: no list of users, no baseline, and a view over the one table."""
    database.execute(
        "drop view analytics_users",
        *(
            f"drop table analytics_{name}"
            for name in ("user_ids", "locations", "forecasts", "segments", "user_segments")
        ),
        "create view analytics_users as select user_id, gender, probability_female from analytics_genders",
        "alter table analytics_runs drop column baseline",
        """update analytics_runs set format_version = 1, tables = '{"genders": 4, "users": null}'""",
    )


def name_of(database):
    return database.url.rpartition("/")[2]
