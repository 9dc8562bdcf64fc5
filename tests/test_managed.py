"""Servers as hosts set them up, and ids and text in the collations and encodings that they have."""

import re
from contextlib import suppress
from pathlib import Path

import polars as pl
import pymysql
import pytest

import analytics
from analytics import AnalyticsError
from analytics.db.database import Database
from analytics.db.encodings import nearest
from analytics.results.publish import publish
from analytics.results.result import Result
from tests.conftest import TestDatabase
from tests.format_1 import downgrade
from tests.hosting import USERS, add_people, name_of, on_mysql, on_postgresql, slow

NO_PADDING = {"mariadb": "utf8mb4_nopad_bin", "mysql": "utf8mb4_0900_bin"}


@on_mysql
@pytest.mark.parametrize("mode", [*slow("ANSI_QUOTES"), "ANSI,NO_BACKSLASH_ESCAPES"])
def test_mysql_as_managed_services_set_it(database, userlore, request, mode):
    ids = ["o'; --\\", 'x"y', *"abcdef"]
    database.create("users", "id varchar(20) primary key, first_name text", [(each, "Susan") for each in ids])
    keys = "innodb_force_primary_key" if database.kind == "mariadb" else "sql_require_primary_key"
    request.addfinalizer(lambda: database.execute(f"set global sql_mode = default, global {keys} = off"))
    database.execute(f"set global sql_mode = '{mode}', global {keys} = on")
    userlore("init", "--db", database.url)
    database.configure(users='select "id", "first_name" from "users"', run={"range_users": 2})
    for command in (["gender"], ["gender", "--cluster", "serial"], ["forget", ids[0]], ["show", ids[1]], ["report"]):
        userlore(*command)
    assert {each for (each,) in database.execute("select user_id from analytics_genders")} == set(ids[1:])
    database.execute("create view mine as select * from analytics_genders")
    assert "'mine' depends on" in userlore("clean", "--yes", status=1).stderr
    database.execute("drop view mine")
    userlore("clean", "--yes")


@on_postgresql
def test_ranges_on_a_postgresql_that_publishes_all_tables(database, userlore):
    add_people(database, run={"range_users": 8}).execute("create publication everything for all tables")
    userlore("gender", "--cluster", "serial")
    database.execute("delete from users where id = 1", "update users set first_name = 'Susan'")
    userlore("gender", "--cluster", "serial")
    assert database.execute("select gender, count(*) from analytics_genders group by 1") == [("female", 19)]


@on_postgresql
@pytest.mark.parametrize("published", ["", "all tables", "tables in schema public", "table users"])
def test_staging_is_unlogged_only_where_it_would_be_published(database, published):
    add_people(database).execute(f"create publication some_ for {published}" if published else "select 1")
    with database.open() as db:
        assert ("unlogged" in db.staging_table()) == ("tables" in published)


@on_mysql
def test_a_connection_that_is_lost_among_the_rows_is_explained(database, monkeypatch):
    add_people(database)
    with database.open() as db:
        [(session,)] = db.execute("select connection_id()")
        fetch = pymysql.cursors.SSCursor.fetchmany

        def cut_first(cursor, size):
            database.execute(f"kill {session}")
            return fetch(cursor, size)

        monkeypatch.setattr(pymysql.cursors.SSCursor, "fetchmany", cut_first)
        with pytest.raises(AnalyticsError, match="Lost connection"), db.explained("Cannot read"):
            db.read("select repeat('x', 100000) as wide from users a, users b")


def text_users(database, collation):
    rows = [(f"u{number}", "Susan", number, number % 2) for number in range(4)]
    database.create("users", f"id varchar(20) collate {collation} primary key, first_name text, a int, b int", rows)
    database.configure(users=USERS)


def joined(database):
    return database.execute("select count(gender) from users u join analytics_users a on a.user_id = u.id")[0][0]


@on_mysql
@pytest.mark.parametrize("collation", ["utf8mb4_bin", *slow("utf8mb4_unicode_ci", "latin1_bin", None)])
def test_text_ids_join_to_their_source(database, userlore, collation):
    text_users(database, collation or NO_PADDING[database.kind])
    userlore("gender")
    userlore("forget", "u1")
    userlore("gender", "--cluster", "serial")
    assert joined(database) == 3


@on_mysql
def test_the_ids_of_format_1_come_to_join(database, userlore):
    text_users(database, NO_PADDING[database.kind])
    userlore("gender")
    userlore("segment", "--count", 2)
    downgrade(database)
    database.execute("alter table users modify id varchar(20) collate utf8mb4_bin")
    with pytest.raises(Exception, match="1267"):
        joined(database)
    userlore("gender")
    assert joined(database) == 4


@on_mysql
@pytest.mark.parametrize("every", [False, *slow(True)], ids=["one", "every"])
def test_earlier_tables_take_the_collation_though_the_run_is_killed(database, userlore, monkeypatch, every):
    text_users(database, NO_PADDING[database.kind])
    execute, left = Database.execute, []

    def dying(db, sql, *values):
        rows = execute(db, sql, *values)
        if sql.startswith(("alter", "create or replace", "insert", "update")) and left and not left.pop():
            raise KeyboardInterrupt
        return rows

    userlore("gender")
    userlore("forget", "u1")
    monkeypatch.setattr(Database, "execute", dying)
    for turn, statements in enumerate(range(12) if every else [4]):
        collation = NO_PADDING[database.kind] if turn % 2 else "utf8mb4_bin"
        database.execute(f"alter table users modify id varchar(20) collate {collation}")
        left += [False] + [True] * statements
        with suppress(KeyboardInterrupt):
            analytics.connect().run(["gender"])
        assert not left
        assert userlore("show", "u2", "--json")["gender"]
        userlore("gender")
        assert joined(database) == 3
        assert "collate" not in database.execute("show create view analytics_users")[0][1]


def test_events_match_users_and_items_as_the_database_matches_them(database):
    loose = {"sqlite": "text collate nocase", "postgresql": "citext"}.get(database.kind, "varchar(9)")
    if database.kind == "postgresql":
        database.execute("create extension citext")
    database.create("users", f"id {loose} primary key", [("ann",), ("Bob",)])
    database.create("items", f"id {loose} primary key", [("tea",)])
    events = [("ANN", "TEA"), ("ann", "tea"), ("bob", "Tea"), ("nobody", "tea")]
    database.create("orders", f"user_id {loose}, item_id {loose}", events)
    database.configure(users=USERS, events="select * from orders", items="select * from items")
    data = analytics.connect().dataset()
    assert data.users["id"].gather(data.events["user"]).to_list() == ["Bob", "ann", "ann"]
    assert data.items["id"].to_list() == ["tea"]


def test_ids_that_the_database_tells_apart_stay_apart(database):
    exact = "varchar(9) collate utf8mb4_bin" if database.kind in NO_PADDING else "text"
    database.create("users", f"id {exact} primary key", [("ann",)])
    database.create("orders", f"user_id {exact}", [("ANN",), ("ann",)])
    database.configure(users=USERS, events="select * from orders")
    assert analytics.connect().dataset().events.height == 1


def test_long_ids_stored_as_floats_keep_their_digits(sqlite):
    ids = [7, 1234567890123456, 1234567890123457, 9234567890123456, 9234567890123458]
    sqlite.create("users", "id real", [(each,) for each in ids])
    sqlite.create("orders", "user_id real", [(each,) for each in ids])
    sqlite.configure(users=USERS, events="select * from orders")
    data = analytics.connect().dataset()
    assert (data.users["id"].to_list(), data.events["user"].to_list()) == (ids, [0, 1, 2, 3, 4])


@pytest.mark.parametrize(("encoding", "stored"), [("LATIN1", "Györ Gyor"), ("SQL_ASCII", "Györ Győr")])
def test_text_is_stored_as_nearly_as_the_encoding_allows(servers, sqlite, userlore, encoding, stored):
    server = servers("postgresql")
    server.execute(f"create database {encoding} encoding '{encoding}' template template0")
    output = TestDatabase("postgresql", server.url(encoding.lower()))
    source = TestDatabase("sqlite", str(Path("Győr.db").resolve()))
    add_people(source, output={"url": output.url})
    app = analytics.connect()
    result = app.gender()
    result.tables["genders"] = result["genders"].with_columns(source=pl.lit("Györ Győr"))
    result.notes.append("Győr")
    app.write(result)
    userlore("forget", 3)
    assert output.execute("select distinct source from analytics_genders") == [(stored,)]
    if encoding == "LATIN1":
        userlore("clean", "--yes")
        source.configure(users="select 'Győr' as id, 'Susan' as first_name", output={"url": output.url, "prefix": "b_"})
        assert "ids are never altered" in " ".join(userlore("gender", status=1).stderr.split())


@on_mysql
def test_a_latin1_mysql_database_holds_any_text(database):
    add_people(database).execute(f"alter database {name_of(database)} character set latin1")
    app = analytics.connect()
    rows = app.gender()["genders"].with_columns(source=pl.lit("Győr"))
    with app.databases.locked_store() as store:
        publish(store, Result("gender", {"genders": rows}, {}, id_kinds={"user": "integer"}), "Győr")
    assert database.execute("select distinct g.source, r.source from analytics_genders g, analytics_runs r") == [
        ("Győr", "Győr")
    ]


def test_letters_lose_their_accents_before_they_are_given_up():
    assert nearest("Łódź, Győr, 東京 – café", "latin1") == "Lódz, Gyor, ?? - café"


@pytest.mark.parametrize("beside", [2.5, *slow(None)], ids=["numbers", "text"])
def test_an_infinite_amount_is_named(database, userlore, beside):
    add_people(database)
    holds_it = beside and database.kind not in NO_PADDING
    column = "double precision" if holds_it or database.kind == "sqlite" else "varchar(20)"
    amounts = [float("inf") if column != "varchar(20)" else "1e999", beside or "$2.50"]
    rows = [(number, number % 20 + 1, f"2024-01-{number % 28 + 1:02}", amounts[number > 0]) for number in range(40)]
    columns = f"id integer primary key, user_id integer references users (id), created_at date, total {column}"
    database.create("orders", columns, rows)
    database.configure(users=USERS, events="select user_id, created_at as occurred_at, total as amount from orders")
    assert re.search("events.amount is not a (finite )?number in 1 row", userlore("segment", status=1).stderr)
    # Init only warns of it, unless it has to learn how the column's text is written.
    assert "number in 1 row" in userlore("init", "--force", status=int(column == "varchar(20)")).stderr
