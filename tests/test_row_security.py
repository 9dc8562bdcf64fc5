"""PostgreSQL's row-level security: results are not opened beyond it, and not computed from what it leaves."""

import re
from pathlib import Path

import pytest

from analytics.results import publish
from tests.format_1 import downgrade
from tests.hosting import USERS, add_people, new_account, on_postgresql

pytestmark = on_postgresql
SECURE = "alter table users enable row level security"


@pytest.fixture
def api(database):
    """A role that is granted every new table."""
    role, _ = new_account(add_people(database))
    database.execute(f"alter default privileges in schema public grant all on tables to {role}")
    return role


def open_to(database, role):
    ours = "select relname from pg_class where relname like 'analytics%' and relkind in ('r', 'v')"
    rows = database.execute(f"{ours} and has_table_privilege('{role}', oid, 'select, insert, update, delete')")
    return {name for (name,) in rows}


def test_default_grants_come_off_once_and_a_deliberate_one_stays(database, api, userlore, monkeypatch):
    database.execute(SECURE)
    seen, stage = [], publish.stage
    monkeypatch.setattr(publish, "stage", lambda *given: (seen.append(open_to(database, api)), stage(*given)))
    told = " ".join(userlore("gender", "--cluster", "serial").stderr.split())
    userlore("forget", 3)
    assert seen == [set()] and not open_to(database, api)

    database.execute(re.search(r"grant select on .*?;", told)[0])
    granted = open_to(database, api)
    assert granted >= {"analytics_users", "analytics_genders"}
    assert "grant" not in userlore("gender").stderr
    assert open_to(database, api) == granted


def test_they_come_off_when_security_is_switched_on_later(database, api, userlore):
    reporter, _ = new_account(database)
    database.execute("create table unrelated (id int)", "alter table unrelated enable row level security")
    userlore("gender")
    userlore("forget", 3)
    assert open_to(database, api) >= {"analytics_users", "analytics_runs"}
    database.execute(
        SECURE, f"grant select on analytics_users to {reporter}", "comment on view analytics_users is 'Hi'"
    )
    assert "grant select" in userlore("gender").stderr
    assert (open_to(database, api), open_to(database, reporter)) == (set(), {"analytics_users"})
    assert database.execute("select obj_description('analytics_users'::regclass) like 'Hi%'") == [(True,)]


def test_they_come_off_the_tables_of_format_1(database, api, userlore):
    userlore("gender")
    userlore("segment", "--count", 2)
    downgrade(database)
    database.execute(SECURE)
    assert open_to(database, api) >= {"analytics_users", "analytics_genders", "analytics_runs"}
    assert "grant select" in userlore("gender").stderr
    assert not open_to(database, api)


@pytest.mark.parametrize(
    "setup",
    [
        f"{SECURE}; create view people as select * from users",
        f"{SECURE}; create materialized view people as select * from users",
        """create table whole (like users) partition by range (id); alter table whole enable row level security;
           create table people partition of whole default; insert into whole select * from users""",
    ],
    ids=["view", "materialized view", "partition"],
)
def test_security_is_found_behind_other_relations(database, api, userlore, setup):
    database.execute(setup)
    database.configure(users="select * from people")
    userlore("gender")
    assert not open_to(database, api)


def test_a_schema_of_our_own_keeps_its_default_grants(database, api, userlore):
    database.execute(SECURE, "create schema ours")
    database.execute(f"alter default privileges in schema ours grant select on tables to {api}")
    database.configure(users=USERS, output={"schema": "ours"})
    userlore("gender")
    userlore("forget", 3)
    assert open_to(database, api) >= {"analytics_users", "analytics_forgotten"}


def test_a_policy_that_hides_rows_stops_the_read_unless_it_is_accepted(database, userlore):
    role, url = new_account(add_people(database))
    database.execute(SECURE, "create policy few on users using (id <= 5)")
    database.execute(f"grant select on users to {role}", f"grant all on schema public to {role}")
    for command in ("init --force", "gender", "gender --cluster serial"):
        assert "row_security = true" in " ".join(userlore(*command.split(), "--db", url, status=1).stderr.split())
    assert database.tables() == {"users"}

    Path("analytics.toml").write_text(f'[database]\nurl = "{url}"\nrow_security = true\n')
    userlore("init", "--force", "--db", url)
    userlore("gender")
    assert database.execute("select count(*) from analytics_genders") == [(5,)]
