"""Ranges give the rows of a plain run: in process, and on a real scheduler with worker processes."""

import os
import signal
import subprocess
import sys
import threading
import time
import tomllib
from pathlib import Path

import maxminddb
import pytest

import analytics
from analytics.engine.range_tasks import RangeWork
from analytics.sample_db import demo_folder
from analytics.sample_db.shop import build
from tests.conftest import TestDatabase
from tests.test_databases import results

pytestmark = pytest.mark.slow_on_servers

QUICK = {"recommend": {"epochs": 2}, "next-order": {"model": "boosting"}}


def configure(database, geo_folder, **run):
    sections = tomllib.loads(demo_folder.CONFIG)
    del sections["database"]
    database.configure(**sections | QUICK | {"locate": {"geoip": f"{geo_folder}/sample-geo.mmdb"}, "run": run})


def published(database, userlore, *options):
    """The rows and the figures of a run from scratch."""
    done = userlore("run", "--json", *options)
    assert not done["skipped"]
    assert not [name for name in database.tables() if "staging" in name]
    rows = results(database)
    userlore("clean", "--yes")
    return rows, done["results"], done["notes"]


def test_ranges_in_process_equal_a_plain_run_even_when_models_see_a_sample(database, shop_template, userlore):
    build(database.url, users=500, seed=2)
    configure(database, shop_template, range_users=130, fit_users=400)
    assert published(database, userlore, "--cluster", "serial") == published(database, userlore)


@pytest.mark.parametrize("kind", ["text", "uuid"])
def test_ranges_of_text_and_uuid_ids(database, userlore, kind):
    column = "uuid" if kind == "uuid" and database.kind in ("postgresql", "mariadb") else "varchar(40)"
    ids = [
        f"{n * 2654435761 % 2**32:08x}-0000-4000-8000-{n:012x}" if kind == "uuid" else "aB'éZ_"[n % 6] + str(n)
        for n in range(60)
    ]
    database.create(
        "visits",
        f"user_id {column}, item varchar(9)",
        [(ids[n % 60], f"i{n * n % 23}") for n in range(400)] + [(None, "i1")],
    )
    database.configure(events="select user_id, item as item_id from visits", run={"range_users": 7})
    plain, ranged = (
        analytics.connect(cluster=cluster).run(["segment", "similar"], refit=True) for cluster in (None, "serial")
    )
    assert ranged.notes == plain.notes and not ranged.failed
    assert ranged.results["segment"].summary["moved"] == 0
    assert (
        analytics.connect(cluster="serial").similar()["similar_users"].equals(plain.results["similar"]["similar_users"])
    )


@pytest.mark.parametrize("dry_run", [True, False])
def test_gender_builds_on_this_runs_places_in_ranges_too(sqlite, shop_template, dry_run):
    """Andrea is a man in Italy. The places that an earlier run published say otherwise."""
    italy = next(ip for ip in (f"198.18.{n}.1" for n in range(256)) if country_of(shop_template, ip) == "IT")
    sqlite.create("users", "id integer, first_name text, ip text", [(n, "Andrea", "198.18.1.1") for n in range(9)])
    geo = {"geoip": f"{shop_template}/sample-geo.mmdb"}
    sqlite.configure(users="select * from users", locate=geo, run={"range_users": 4})
    assert analytics.connect().run().results["gender"].summary["counts"]["female"] == 9
    sqlite.execute(f"update users set ip = '{italy}'")
    for cluster in ("serial", None):
        assert analytics.connect(cluster=cluster).run(dry_run=dry_run).results["gender"].summary["counts"]["male"] == 9


def country_of(folder, ip):
    with maxminddb.open_database(folder / "sample-geo.mmdb") as reader:
        return (reader.get(ip) or {}).get("country", {}).get("iso_code")


def test_ids_that_sort_differently_are_refused(sqlite, userlore):
    sqlite.create("users", "id integer", [(n,) for n in range(30)])
    sqlite.create("visits", "user_id text", [(str(n),) for n in range(30)])
    sqlite.configure(users="select id from users", events="select user_id from visits", run={"range_users": 8})
    assert "do not sort alike" in userlore("segment", "--cluster", "serial", status=1).stderr


def test_a_task_that_runs_twice_leaves_its_rows_once(shop, shop_template, userlore, monkeypatch):
    configure(shop, shop_template, range_users=200)
    once = RangeWork.score
    monkeypatch.setattr(RangeWork, "score", lambda *arguments: once(*arguments) and once(*arguments))
    users = userlore("gender", "--cluster", "serial", "--json")["users"]
    assert shop.execute("select count(*) from analytics_genders") == [(users,)]


def test_past_the_limit_it_refuses_and_ranges_still_work(shop, shop_template, userlore):
    configure(shop, shop_template, max_events=8000, range_users=100)
    assert "more than 8,000 events" in userlore("segment", status=1).stderr
    userlore("segment", "--cluster", "serial")


def test_a_local_cluster_on_sqlite(shop, shop_template, userlore):
    configure(shop, shop_template, range_users=100)
    userlore("similar")
    plain = results(shop)
    shop.execute("delete from analytics_similar_users")
    command = [sys.executable, "-m", "analytics", "similar", "--cluster", "local"]
    with Path("analytics.toml").open("a") as config:
        config.write("max_users = 500\n")  # Too few for everyone at once.
    subprocess.run(command, check=True)
    assert results(shop) == plain


@pytest.fixture
def dask(tmp_path):
    """The address of a scheduler, and its two workers."""

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        return subprocess.Popen([*command, "--scheduler-file", "scheduler.json"], stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0")]
    processes += [start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", tmp_path) for _ in range(2)]
    try:
        from distributed import Client

        with Client(scheduler_file="scheduler.json", timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_real_workers_on_postgresql_equal_a_plain_run_though_one_is_killed(servers, dask, shop_template, userlore):
    database = TestDatabase("postgresql", servers("postgresql").new_database())
    build(database.url, users=500, seed=2)
    configure(database, shop_template, range_users=60)
    address, workers = dask
    killed, over = threading.Event(), threading.Event()

    def kill_once_recommendations_are_being_staged():
        with database.open() as db:
            while not over.is_set():
                for table in [
                    name for name in db.relations() if "staging" in name and name.endswith("recommendations")
                ]:
                    if db.execute(f"select 1 from {table} limit 1"):
                        os.kill(workers[0].pid, signal.SIGKILL)
                        return killed.set()
                time.sleep(0.005)
        return None

    killer = threading.Thread(target=kill_once_recommendations_are_being_staged)
    killer.start()
    try:
        on_cluster = published(database, userlore, "--cluster", address)
    finally:
        over.set()
        killer.join()
    assert killed.is_set()
    assert on_cluster == published(database, userlore)


def test_a_missing_extra_or_scheduler_is_explained(shop, userlore, monkeypatch):
    assert "no Dask scheduler" in userlore("gender", "--cluster", "nonsense://x", status=1).stderr
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "'.[cluster]'" in userlore("gender", "--cluster", "local", status=1).stderr
    assert not list(Path().glob("*.lock"))


def test_columns_that_are_all_null_in_one_range(sqlite):
    rows = [(n, n % 5, None if n < 20 else n % 3, None if n < 40 else "hello") for n in range(60)]
    sqlite.create("users", "id integer, a integer, b integer, note text", rows)
    sqlite.configure(users="select * from users", run={"range_users": 20})
    plain, ranged = (analytics.connect(cluster=cluster).segment()["user_segments"] for cluster in (None, "serial"))
    assert ranged.equals(plain)
