"""What the tests of life in someone else's database share."""

import re
import uuid

import pytest

from tests.conftest import SERVER_KINDS

USERS = "select * from users"
on_postgresql = pytest.mark.parametrize("database", ["postgresql"], indirect=True)
on_mysql = pytest.mark.parametrize("database", SERVER_KINDS[1:], indirect=True)
on_servers = pytest.mark.parametrize("database", SERVER_KINDS, indirect=True)


def slow(*cases):
    return [pytest.param(case, marks=pytest.mark.slow) for case in cases]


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


def name_of(database):
    return database.url.rpartition("/")[2]
