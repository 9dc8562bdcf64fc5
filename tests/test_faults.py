import sys
import threading

import pytest

import analytics
from tests import faults


@pytest.mark.skipif(sys.platform != "linux", reason="a full disk is imitated with prlimit")
@pytest.mark.slow
def test_no_fault_tears_or_loses_a_result(database, servers):
    server = None if database.kind == "sqlite" else servers(database.kind)
    counts = faults.survive(database, server, count=7, seed=0)
    assert sum(stopped for _, stopped in counts.values()) >= 2


def test_two_runs_at_once_never_mix_and_the_application_goes_on_writing(database):
    database.create("users", "id integer, a integer, b integer", [(n, n % 5, n % 7) for n in range(200)])
    database.execute(*["pragma journal_mode = wal"] * (database.kind == "sqlite"), "create table pings (n integer)")
    database.configure(users="select * from users")
    outcomes = []

    def run(count):
        outcomes.append(analytics.connect().run({"segment": {"count": count}, "similar": {"count": count}}))

    runs = [threading.Thread(target=run, args=[count]) for count in (2, 3)]
    for thread in runs:
        thread.start()
    pings = 0
    with database.open() as db:
        while any(thread.is_alive() for thread in runs):
            db.execute("insert into pings values (1)")
            db.execute("update users set a = a where id = 1")
            pings += 1
            runs[0].join(0.005)
    assert [list(outcome.results) for outcome in outcomes] == [["segment", "similar"]] * 2
    assert (
        database.execute("select analysis from analytics_runs where status = 'done' order by id")
        == [("segment",), ("similar",)] * 2
    )
    assert database.execute("select count(*) from analytics_segments") == database.execute(
        "select max(position) from analytics_similar_users"
    )
    assert database.execute("select count(*) from pings") == [(pings,)]


def test_a_read_only_sqlite_file_points_to_output_db(shop, userlore):
    assert "--output-db" in userlore("gender", "--db", f"sqlite:{shop.url}?mode=ro", status=1).stderr
    userlore("gender", "--db", f"sqlite:{shop.url}?mode=ro", "--output-db", "results.db")


def test_the_journal_mode_is_never_changed(shop, userlore):
    shop.execute("pragma journal_mode = delete")
    assert "not in WAL mode" in userlore("gender").stderr
    assert shop.execute("pragma journal_mode") == [("delete",)]
