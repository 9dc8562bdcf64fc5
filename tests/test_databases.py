"""The design's promises, on SQLite, PostgreSQL and MariaDB."""

import re
import socket
import sqlite3
import threading
import uuid
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest

import analytics
from analytics import AnalyticsError
from analytics.db import urls
from analytics.results import ledger
from analytics.results.ledger import Ledger
from analytics.sample_db import demo_folder
from analytics.sample_db.shop import build
from tests.conftest import SERVER_KINDS

NAMES = ["Susan", "Peter", "Olga", None]


@pytest.fixture
def people(database):
    rows = [(number, NAMES[number % 4], number % 7, number * number % 11) for number in range(1, 41)]
    database.create("users", "id integer, first_name varchar(40), posts integer, likes integer", rows)
    database.configure(users="select * from users")
    return database


def results(database):
    """Every row of every result table."""
    tables = sorted(name for name in database.tables() if name.startswith("analytics_") and name != "analytics_runs")
    return {name: database.execute(f"select * from {name} order by 1, 2") for name in tables}


@pytest.mark.slow_on_servers
def test_the_sample_shop_runs_whole_and_its_own_tables_are_only_read(database, shop_template, userlore):
    totals = build(database.url, users=250, seed=3)
    Path("analytics.toml").write_text(demo_folder.CONFIG.replace("sample-geo", f"{shop_template}/sample-geo"))
    before = {name: database.execute(f"select * from {name} order by 1") for name in database.tables()}
    done = userlore("run", "--db", database.url, "--json")
    assert not done["skipped"]
    assert sum(row["revenue"] for row in done["results"]["segment"]["segments"]) == pytest.approx(
        totals["revenue"] - totals["guest_revenue"]
    )
    assert database.execute("select count(*), count(segment) from analytics_users") == [(totals["users"],) * 2]

    first = results(database)
    userlore("run", "--db", database.url, "--jobs", 1)
    assert results(database) == first
    userlore("clean", "--db", database.url, "--yes")
    assert {name: database.execute(f"select * from {name} order by 1") for name in database.tables()} == before


def test_a_plain_users_table_needs_no_config_and_no_primary_key(people, userlore):
    Path("analytics.toml").unlink()
    done = userlore("run", "--db", people.url, "--json")
    assert done["results"].keys() >= {"gender", "segment", "similar"}
    assert people.execute("select gender from analytics_genders where user_id = 4") == [("female",)]


@pytest.mark.parametrize("name", ["analytics_genders", "analytics_runs", "analytics_users", "analytics_forgotten"])
def test_a_strangers_table_stops_the_run(people, userlore, name):
    people.create(name, "user_id integer", [(1,)])
    assert f"'{name}' already exists" in userlore("run", status=1).stderr
    assert people.tables() == {"users", name}
    assert people.execute(f"select * from {name}") == [(1,)]


def test_clean_spares_strangers_and_refuses_to_strand_a_view(people, userlore):
    userlore("gender")
    people.create("analytics_next_orders", "id integer", [])
    people.execute("create view women as select user_id from analytics_genders where gender = 'female'")
    assert "'women' depends on analytics_genders" in userlore("clean", "--yes", status=1).stderr
    people.execute("drop view women")
    assert "--yes" in userlore("clean", status=1).stderr
    userlore("clean", "--yes")
    assert people.tables() == {"users", "analytics_next_orders"}


def test_views_indexes_and_grants_survive_a_rerun(people, userlore):
    userlore("gender")
    people.execute(
        "create view women as select user_id from analytics_users where gender = 'female'",
        "create index by_chance on analytics_genders (probability_female)",
        "update users set first_name = 'Susan'",
        *(["grant select on analytics_genders, analytics_users to public"] if people.kind == "postgresql" else []),
    )
    userlore("run")
    assert people.execute("select count(*) from women") == [(40,)]
    people.execute("drop index by_chance" + " on analytics_genders" * (people.dialect == "mysql"))
    if people.kind == "postgresql":
        granted = "has_table_privilege('public', '{}', 'select')"
        assert people.execute(
            f"select {granted.format('analytics_genders')} and {granted.format('analytics_users')}"
        ) == [(True,)]


def test_a_failure_at_the_last_moment_leaves_the_old_rows_and_ledger(people, userlore, monkeypatch):
    userlore("segment", "--count", 2)
    before = results(people), people.execute("select * from analytics_runs")
    monkeypatch.setattr(Ledger, "store_model", lambda self, *_: self.db.execute("select * from nowhere"))
    assert "the earlier results stand" in userlore("segment", "--count", 3, status=1).stderr
    assert (results(people), people.execute("select * from analytics_runs")) == before


def test_a_polling_reader_sees_only_whole_results(people):
    app = analytics.connect()
    versions = [app.segment(count=count) for count in (2, 5)]
    app.write(versions[0])
    seen, stop = set(), threading.Event()

    def poll():
        sizes = "(select count(*) from analytics_segments), count(distinct segment_id), count(*)"
        with people.open() as db:
            while not stop.wait(0.001):
                seen.update(db.execute(f"select {sizes} from analytics_user_segments"))

    reader = threading.Thread(target=poll)
    reader.start()
    try:
        for turn in range(20):
            app.write(versions[turn % 2])
    finally:
        stop.set()
        reader.join()
    assert seen == {(2, 2, 40), (5, 5, 40)}


def test_a_second_run_is_refused_while_one_holds_the_lock(people, userlore):
    people.configure(users="select * from users", output={"lock_timeout": 0.1})
    with analytics.connect().databases.locked_store():
        assert "Another userlore run" in userlore("gender", status=1).stderr
    userlore("gender")


def test_dry_run_and_output_db_leave_the_source_alone(people, userlore):
    userlore("run", "--dry-run", "--output-db", "results.db")
    userlore("run", "--dry-run")
    assert not Path("results.db").exists()
    assert userlore("gender", "--output-db", "results.db", "--json")["database"].endswith("results.db")
    assert people.tables() == {"users"}
    assert Path("results.db").stat().st_size


def test_a_query_cannot_write(people, userlore, monkeypatch):
    def with_a_function_that_writes(*arguments, connect=sqlite3.connect, **keywords):
        connection = connect(*arguments, **keywords)
        connection.create_function("wipe", 0, lambda: connection.execute("delete from tally") and 1)
        return connection

    monkeypatch.setattr(sqlite3, "connect", with_a_function_that_writes)
    people.execute(
        *{
            "sqlite": ["create table tally (n int)"],
            "postgresql": ["create function wipe() returns int language sql as 'delete from users; select 1'"],
            "mysql": [
                "create table tally (n int)",
                "create function wipe() returns int begin insert tally value (1); return 1; end",
            ],
        }[people.dialect]
    )
    for sql in ("delete from users returning id, first_name", "select id, first_name from users where wipe() = 1"):
        people.configure(users=sql)
        assert "The [users] query failed" in userlore("gender", status=1).stderr
    assert people.execute("select count(*) from users") == [(40,)]


def test_the_source_refuses_writes_outside_a_snapshot_too(people):
    with analytics.connect().databases.source() as db, pytest.raises(db.driver_error, match=r"(?i)read.?only"):
        db.execute("delete from users")


def test_the_three_queries_see_one_snapshot(people, monkeypatch):
    people.execute(
        *(["pragma journal_mode = wal"] if people.kind == "sqlite" else []), "create table visits (user_id integer)"
    )
    people.configure(users="select id from users", events="select user_id from visits")
    with people.open() as db:
        dialect, read_columns = type(db), type(db).read_columns

    def read_then_write(self, *arguments):
        frame = read_columns(self, *arguments)
        people.execute("insert into visits values (1)")
        return frame

    monkeypatch.setattr(dialect, "read_columns", read_then_write)
    assert analytics.connect().dataset().events.is_empty()


@pytest.mark.parametrize(
    ("types", "ids"),
    [
        (["bigint"] * 3, [-5, 0, 2**53 + 1, 2**63 - 1]),
        (
            ["text", "text", "varchar(40) collate utf8mb4_nopad_bin"],
            ["007", "7", "a", "A", "a ", "o'; --\\", 'x,"y"\n%s?', "🙂"],
        ),
        (["text", "uuid", "char(36)"], [str(uuid.UUID(int=number * 7**40)) for number in range(3)]),
        (["blob", "bytea", "varbinary(16)"], [b"\x00\x01", b"\xff'\\", b"abc"]),
        (["text", "numeric(20)", "bigint unsigned"], ["1", "18446744073709551615"]),
    ],
)
def test_ids_keep_their_type_and_value(database, userlore, types, ids):
    column = types[["sqlite", "postgresql", "mysql"].index(database.dialect)]
    if database.kind == "mysql":
        column = column.replace("utf8mb4_nopad_bin", "utf8mb4_0900_bin")
    database.create("users", f"id {column}, a integer, b integer", [(each, n + 1, n * n) for n, each in enumerate(ids)])
    database.configure(users="select * from users", segment={"count": 2})
    userlore("run")
    assert userlore("segment", "--json")["moved"] == 0
    joined = (
        "select count(distinct u.a), count(distinct v.a) from analytics_similar_users s join users u on u.id = "
        "s.user_id"
    )
    assert database.execute(f"{joined} join users v on v.id = s.similar_user_id") == [(len(ids),) * 2]
    assert set(database.execute("select user_id from analytics_user_segments")) == set(
        database.execute("select id from users")
    )


def test_values_arrive_as_they_are(database):
    rows = [(n, None if n < 3000 else 2.5, "2024-03-01 12:00:00", "") for n in range(3001)]
    database.create("users", "id integer, score decimal(5, 2), signed_up_at timestamp null, first_name text", rows)
    database.configure(users="select * from users where first_name not like '%x:y?%'; -- everyone")
    with analytics.connect().databases.source() as db:
        assert db.read("select score from users")["score"].null_count() == 3000
    users = analytics.connect().dataset().users
    assert users.row(-1, named=True) == {
        "id": 3000,
        "score": 2.5,
        "signed_up_at": datetime(2024, 3, 1, 12),
        "first_name": "",
    }


def test_changed_id_types_are_refused(people, userlore):
    userlore("gender")
    people.configure(users="select first_name as id, first_name from users group by first_name")
    assert "holds integer user ids" in userlore("gender", status=1).stderr


def test_a_long_model_is_stored_in_parts(people, monkeypatch):
    monkeypatch.setattr(ledger, "MODEL_PART_BYTES", 700)
    app = analytics.connect()
    app.run(["segment"])
    first = app.run(["segment"], refit=True).results["segment"]
    assert people.execute("select count(model) > 2 from analytics_runs") == [(True,)]
    again = app.segment()
    assert not again.summary["refitted"]
    assert again["user_segments"].equals(first["user_segments"])


def test_a_damaged_model_or_a_newer_ledger_is_explained(people, userlore):
    userlore("segment")
    people.execute("update analytics_runs set model = substr(model, 1, 500)")
    failed = userlore("run", "--json", status=1)
    assert "segment --refit" in failed["failed"]["segment"]
    assert "similar" in failed["results"]
    userlore("forget", 1)
    assert userlore("segment", "--json")["refitted"]
    userlore("segment", "--refit")
    people.execute("update analytics_runs set format_version = 99")
    assert "Upgrade userlore" in userlore("gender", status=1).stderr


@pytest.mark.parametrize("database", SERVER_KINDS, indirect=True)
@pytest.mark.parametrize("output", [[], ["--output-db", "results.db"]], ids=["beside the data", "in sqlite"])
def test_a_password_appears_nowhere(people, userlore, output):
    user, secret = f"u{uuid.uuid4().hex[:8]}", "s3cr@t/pw"
    people.execute(
        *[f"create user {user} superuser password '{secret}'"]
        if people.kind == "postgresql"
        else [f"create user {user}@'127.0.0.1' identified by '{secret}'", f"grant all on *.* to {user}@'127.0.0.1'"]
    )
    url = people.url.replace("postgres@", f"{user}:{secret}@").replace("root@", f"{user}:{secret}@")
    told = repr(analytics.connect(url))
    for command in (["run"], ["report"], ["init", "--force"]):
        told += userlore(*command, "--db", url, "--verbose", *output).output
    told += userlore("run", "--db", url + "_absent", "--verbose", *output, status=1).output
    ledger = Path("results.db").read_bytes() if output else people.execute("select * from analytics_runs")
    written = [Path(name).read_text() for name in ("analytics.toml", "report.html")]
    assert all(user in str(text) for text in (told, ledger, written))
    assert not re.search(r"s3cr|t(/|%2F)pw", str([told, ledger, written]))


def test_nothing_leaves_the_machine_and_gender_feeds_no_model(shop, userlore, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("A connection was opened."))
    userlore("run")
    before = results(shop)
    shop.execute("update users set first_name = 'Peter'")
    userlore("run", "--refit")
    assert [name for name, rows in results(shop).items() if rows != before[name]] == ["analytics_genders"]
    assert all(
        model.startswith(b"PK") for (model,) in shop.execute("select model from analytics_runs where model is not null")
    )


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("postgres://app:pw@db/shop?pool=5&sslmode=require", "postgresql://app@db/shop?sslmode=require"),
        ("postgresql+psycopg2:///shop?password=pw", "postgresql:///shop"),
        ("jdbc:postgresql://db:6432/shop", "postgresql://db:6432/shop"),
        ("mysql2://app:p@ss@db/shop?encoding=utf8mb4&reconnect=true", "mysql://app@db/shop"),
        ("sqlite3:db/dev.sqlite3?timeout=5000", "{here}/db/dev.sqlite3"),
        ("sqlite:///app.db", "{here}/app.db"),
        ("sqlite:////srv/app.db", "/srv/app.db"),
        ("my shop #1.db", "{here}/my shop #1.db"),
    ],
)
def test_urls_as_applications_write_them(written, meant):
    assert urls.public(urls.parse(written)) == meant.format(here=Path.cwd())


@pytest.mark.parametrize(
    "written", ["oracle://app:hunter2@db/x", "postgres:/app:hunter2@db", "postgres://a:hunter2@db:port/x"]
)
def test_a_wrong_url_is_refused_without_repeating_it(written):
    with pytest.raises(AnalyticsError, match="Write it as") as refusal:
        urls.parse(written)
    assert "hunter2" not in str(refusal.value)


def test_a_config_borrows_a_password_only_from_the_same_account(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://app:pw@db:5432/shop")
    assert urls.with_known_password(urls.parse("postgresql://app@db/shop")).password == "pw"
    assert urls.with_known_password(urls.parse("postgresql://app@other/shop")).password is None


def test_frames_come_back_with_native_ids(people):
    assert analytics.connect().gender()["genders"].schema["user_id"] == pl.Int64


def test_a_strangers_view_in_place_of_ours_is_not_ours(people, userlore):
    userlore("gender")
    people.execute("drop view analytics_users", "create view analytics_users as select id as user_id from users")
    assert "did not make it" in userlore("gender", status=1).stderr
    userlore("clean", "--yes")
    assert people.execute("select count(*) from analytics_users") == [(40,)]
