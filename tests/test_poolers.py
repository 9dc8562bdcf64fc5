"""Through a pooler, and over connections that are cut: nothing is left behind, and two runs never interleave."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

import analytics
from analytics import AnalyticsError
from analytics.db import postgres, urls
from analytics.db.postgres_options import split_settings
from analytics.engine.job import Job
from tests.hosting import USERS, add_people, name_of, on_postgresql, on_servers, slow
from tests.pooler import CLEAN, STATE, left_behind, pooled  # noqa: F401


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(postgres, "SPARE_SECONDS", 0.2)


@pytest.fixture
def through(pooled):  # noqa: F811
    return pooled


def during_the_fit(monkeypatch, happening):
    compute = Job.compute

    def computing(job, analysis):
        monkeypatch.setattr(Job, "compute", compute)
        result = compute(job, analysis)
        happening()
        return result

    monkeypatch.setattr(Job, "compute", computing)


def cut_connections(database, server):
    name = name_of(database)
    if database.kind == "postgresql":
        server.execute(f"select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = '{name}'")
        return
    for (session,) in server.execute(f"select id from information_schema.processlist where db = '{name}'"):
        with suppress(AnalyticsError):
            server.execute(f"kill {session}")


@on_postgresql
@pytest.mark.parametrize("size", [1, *slow(3)])
def test_every_command_works_and_leaves_nothing_on_the_connection(database, through, userlore, size):
    add_people(database).execute("create schema shop", "create schema ours", "alter table users set schema shop")
    pool = through(database, default_pool_size=size)
    Path("analytics.toml").unlink()
    userlore("init", "--db", f"{pool.url}?schema=shop")
    for command in ("gender", "gender --cluster serial", "forget 3", "show 4", "report"):
        userlore(*command.split())
        assert left_behind(pool) == CLEAN
    assert database.execute("select count(*) from shop.analytics_genders") == [(19,)]
    database.execute("create view shop.mine as select * from shop.analytics_genders")
    assert "'mine' depends on" in userlore("clean", "--yes", status=1).stderr
    database.execute("drop view shop.mine")
    userlore("clean", "--yes")

    pool.configure(users="select * from shop.users", output={"schema": "ours"})
    userlore("gender")
    assert database.execute("select count(*) from ours.analytics_genders") == [(20,)]
    pool.configure(users="select id, first_name from shop.users where 1 / (id - 7) < 9")
    userlore("gender", status=1)
    assert left_behind(pool) == CLEAN


@on_postgresql
def test_a_query_cannot_end_its_transaction_or_change_a_setting(database, through, userlore):
    pool = through(add_people(database), default_pool_size=1)
    escape = "select * from users) q; commit; delete from users; commit; select * from (select * from users"
    pool.configure(users=escape)
    for command in ("gender", "gender --cluster serial"):
        assert "multiple commands" in userlore(*command.split(), status=1).stderr
    with analytics.connect().databases.source() as db, pytest.raises(db.driver_error, match="multiple commands"):
        db.read(f"{USERS}) q) to stdout; commit; delete from users; copy (select * from ({USERS}", {"id": "integer"})
    pool.configure(users=f"{USERS} where set_config('work_mem', '77MB', false) <> ';'")
    userlore("gender")
    assert (database.execute("select count(*) from users"), left_behind(pool)) == ([(20,)], CLEAN)


@on_postgresql
def test_the_lock_keeps_a_second_run_out_and_holds_no_snapshot(database, through, userlore):
    add_people(database).execute(
        f"alter database {name_of(database)} set default_transaction_isolation = 'repeatable read'"
    )
    through(database, default_pool_size=2).configure(users=USERS, output={"lock_timeout": 0.1})
    with analytics.connect().databases.locked_store():
        others = "from pg_stat_activity where datname = current_database() and state = 'idle in transaction'"
        assert database.execute(f"select backend_xmin, backend_xid {others}") == [(None, None)]
        assert "Another userlore run" in userlore("gender", status=1).stderr
    userlore("gender")


@on_postgresql
@pytest.mark.slow
@pytest.mark.parametrize("signal", ["SIGKILL", "SIGINT"])
def test_a_run_that_is_killed_leaves_neither_its_lock_nor_its_tables(database, through, userlore, signal):
    pool = through(add_people(database), default_pool_size=2)
    pool.configure(users=USERS)
    dying = f"""import analytics, os, signal
from analytics.results.ledger import Ledger
signal.signal(signal.SIGINT, signal.default_int_handler)
Ledger.finish = lambda *_: os.kill(os.getpid(), signal.{signal})
analytics.connect().run(['gender'])"""
    package = Path(analytics.__file__).parents[1]
    ended = subprocess.run([sys.executable, "-c", dying], env={"PYTHONPATH": str(package)}, capture_output=True)
    assert ended.returncode < 0 and database.tables() == {"users"}
    userlore("gender")
    assert left_behind(pool) == CLEAN


@on_postgresql
def test_with_one_connection_the_run_that_is_overtaken_stops(database, through, userlore, monkeypatch):
    through(add_people(database), default_pool_size=1).configure(users=USERS)
    during_the_fit(monkeypatch, lambda: analytics.connect().run(["gender"]))
    assert userlore("run", status=1).stderr.count("since this one began") == 1
    assert database.execute("select analysis from analytics_runs") == [("gender",)]


@on_postgresql
def test_a_session_pool_of_one_is_refused(database, through, userlore, monkeypatch):
    monkeypatch.setattr(postgres, "POOL_SECONDS", 0.2)
    pool = through(add_people(database), default_pool_size=1, pool_mode="session")
    pool.configure(users=USERS, output={"lock_timeout": 0.1})
    assert "no second connection" in userlore("gender", status=1).stderr


@on_servers
def test_a_connection_that_is_cut_during_a_fit_is_opened_again(database, servers, userlore, monkeypatch):
    add_people(database)
    during_the_fit(monkeypatch, lambda: cut_connections(database, servers(database.kind)))
    userlore("gender")
    assert database.execute("select count(*) from analytics_genders") == [(20,)]


@on_postgresql
def test_the_servers_idle_timeouts_do_not_end_the_lock(database, userlore, monkeypatch):
    add_people(database, output={"lock_timeout": 0.1})
    for timeout in ("idle_session_timeout", "idle_in_transaction_session_timeout"):
        database.execute(f"alter database {name_of(database)} set {timeout} = 300")

    def wait():
        time.sleep(0.5)
        with pytest.raises(AnalyticsError, match="is writing"):
            analytics.connect().forget(3)

    during_the_fit(monkeypatch, wait)
    userlore("gender")


@on_servers
@pytest.mark.parametrize("other", ["has written", "is writing"])
def test_a_run_that_lost_its_lock_to_another_says_so_once(database, servers, userlore, monkeypatch, request, other):
    add_people(database, output={"lock_timeout": 0.3})
    userlore("gender")

    def overtake():
        cut_connections(database, servers(database.kind))
        if other == "has written":
            analytics.connect().forget(3)
        else:
            lock = analytics.connect().databases.locked_store()
            lock.__enter__()
            request.addfinalizer(lambda: lock.__exit__(None, None, None))

    during_the_fit(monkeypatch, overtake)
    assert userlore("run", status=1).stderr.count(f"Another userlore run {other}") == 1
    assert database.execute("select analysis from analytics_runs where analysis <> 'forget'") == [("gender",)]


@on_postgresql
def test_a_connection_that_cannot_be_opened_again_is_reported_once(database, servers, userlore, monkeypatch):
    def shut():
        servers("postgresql").execute(f"alter database {name_of(database)} allow_connections false")
        cut_connections(database, servers("postgresql"))

    add_people(database)
    during_the_fit(monkeypatch, shut)
    assert userlore("run", status=1).stderr.count("cannot be opened again") == 1


def test_only_settings_are_taken_out_of_the_options():
    url = urls.parse("postgres://db/shop").set(query={"options": r"endpoint=e-c1 -c search_path=a,\ b --work-mem=8MB"})
    rest, settings = split_settings(url)
    assert (rest.query, settings) == ({"options": "endpoint=e-c1"}, {"search_path": "a, b", "work_mem": "8MB"})
