"""From format 1 to today's, on every database."""

import re
from itertools import count

import pytest
import sqlalchemy

import analytics
from analytics.db.database import Database
from analytics.results.migration import migrate
from tests.conftest import MYSQL
from tests.format_1 import downgrade
from tests.nightly import SOME, Shop

pytestmark = pytest.mark.slow_on_servers

SEGMENTS = "select user_id, segment_id, segment from analytics_users order by 1"


@pytest.fixture
def old(database, userlore):
    shop = Shop(database)
    userlore("run", *SOME)
    userlore("forget", 5)
    downgrade(database)
    shop.execute(
        "create view audience as select user_id, segment from analytics_users",
        "create index by_segment on analytics_user_segments (segment_id)",
    )
    return shop


def test_show_and_report_read_format_1_as_it_is(old, userlore):
    stored = old.stored()
    assert userlore("show", 4, "--json")["gender"]["gender"] == "female"
    userlore("report")
    userlore("run", *SOME, "--dry-run")
    assert old.stored() == stored


def test_the_first_run_keeps_views_indexes_grants_segments_and_the_forgotten(old, userlore):
    segments, audience = old.execute(SEGMENTS), old.execute("select * from audience order by 1")
    if old.database.kind == "postgresql":
        old.execute("grant select on analytics_users, analytics_runs to public")
    userlore("gender")
    assert old.execute(SEGMENTS) == segments and old.execute("select * from audience order by 1") == audience
    assert old.execute("select count(*), count(churn_probability) from analytics_users") == [(299, 0)]
    assert not userlore("segment", "--json")["refitted"] and old.execute(SEGMENTS) == segments
    with old.database.open() as db:
        indexes = sqlalchemy.inspect(db.connection).get_indexes("analytics_user_segments")
    assert "by_segment" in [index["name"] for index in indexes]
    if old.database.kind == "postgresql":
        granted = "select table_name from information_schema.table_privileges where grantee = 'PUBLIC'"
        assert {("analytics_users",), ("analytics_runs",)} <= set(old.execute(granted))
    assert old.execute("select count(*) from analytics_runs where analysis = 'migration'") == [(1,)]


class Killed(BaseException):
    pass


def test_it_survives_a_kill_at_every_statement_that_changes_anything(database, monkeypatch):
    shop = Shop(database)
    app = analytics.connect()
    app.run(["gender", "segment"])
    segments, execute = shop.execute(SEGMENTS), Database.execute
    for fatal in count(1):
        downgrade(database)
        changes = count(1)

        def dying(db, sql, *values, fatal=fatal, changes=changes):
            rows = execute(db, sql, *values)
            if re.match("create|alter|drop|insert|update", sql) and next(changes) == fatal:
                db.connection.invalidate()
                raise Killed
            return rows

        with monkeypatch.context() as patch:
            patch.setattr(Database, "execute", dying)
            try:
                with app.databases.locked_store() as store:
                    migrate(store, app.source)
                break
            except Killed:
                pass
        assert shop.execute(SEGMENTS) == segments and app.show(4)["segment"]
        assert not app.run("gender").failed
        assert shop.execute(SEGMENTS) == segments
        assert shop.execute("select count(*), count(churn_probability) from analytics_users") == [(300, 0)]
    assert fatal > 8


@pytest.mark.parametrize("database", ["mariadb", MYSQL], indirect=True)
def test_a_mysql_role_without_alter_is_told_the_grant_and_nothing_changes(old, userlore):
    name = old.database.url.rpartition("/")[2]
    account = f"'{name}'@'127.0.0.1'"
    allowed = "select, insert, update, delete, create, drop, index, create view, create temporary tables"
    old.execute(f"create user {account}", f"grant {allowed} on * to {account}")
    url, stored = old.database.url.replace("//root@", f"//{name}@"), old.stored()
    told = " ".join(userlore("run", "--db", url, status=1).stderr.split())
    assert old.stored() == stored
    old.execute(re.search("grant alter .*?;", told)[0])
    userlore("gender", "--db", url)
