"""The application's foreign keys to our tables."""

import re
import threading

import pytest

import analytics
from analytics.results import references
from tests.hosting import add_people, name_of, new_account, on_mysql, on_postgresql, on_servers, slow

TO_GENDERS = "foreign key (user_id) references analytics_genders (user_id)"


@pytest.fixture
def people(database, userlore):
    add_people(database)
    userlore("gender")
    return database


def state(database, theirs="notes"):
    finished = "analytics_runs where status = 'done'"
    return [database.execute(f"select * from {name} order by 1") for name in (theirs, "analytics_genders", finished)]


@pytest.mark.parametrize("action", ["on delete cascade", *slow("on delete set null", "")])
def test_referenced_rows_are_updated_in_place_and_never_deleted(people, userlore, action):
    people.create("notes", f"id integer primary key, user_id bigint, {TO_GENDERS} {action}", [(1, 4), (2, None)])
    people.execute("update users set first_name = 'Peter'", "delete from users where id = 5")
    people.execute("insert into users values (21, 'Susan', 0, 0)")
    userlore("gender")
    genders = people.execute("select gender, count(*) from analytics_genders group by 1 order by 1")
    assert (genders, state(people)[0]) == ([("female", 1), ("male", 19)], [(1, 4), (2, None)])

    before = state(people)
    people.execute("delete from users where id = 4")
    for command in ("gender", "forget 4", "clean gender --yes"):
        told = " ".join(userlore(*command.split(), status=1).stderr.split())
        assert "user_id = 4 would be deleted" in told and "notes (user_id)" in told
    assert "notes (user_id), so nothing was dropped" in " ".join(userlore("clean", "--yes", status=1).stderr.split())
    assert state(people) == before


def test_only_rows_that_differ_are_written(people, userlore):
    people.execute("create table log (user_id bigint)")
    note = "insert into log values (old.user_id);"
    body = f"begin {note} end"
    if people.kind == "postgresql":
        people.execute(f"create function note() returns trigger language plpgsql as 'begin {note} return old; end'")
        body = "execute function note()"
    people.execute("update analytics_genders set gender = upper(gender) where user_id = 2")
    people.execute("update analytics_genders set probability_female = null where user_id = 3")
    for event in ("update", "delete"):
        people.execute(f"create trigger on_{event} after {event} on analytics_genders for each row {body}")
    userlore("gender")
    assert people.execute("select user_id from log order by 1") == [(2,), (3,)]


def test_a_composite_key_to_other_columns_keeps_them_from_changing(people, userlore):
    people.execute("create unique index chances on analytics_genders (probability_female, user_id)")
    key = "foreign key (chance, who) references analytics_genders (probability_female, user_id) on update cascade"
    rows = people.execute("select user_id, probability_female from analytics_genders where user_id = 4")
    people.create("notes", f"who bigint, chance double precision, {key}", rows)
    people.execute("update users set first_name = 'Peter' where id = 2")
    userlore("gender")
    before = state(people)
    people.execute("update users set first_name = 'Peter'")
    assert "would be changed" in userlore("gender", status=1).stderr
    assert state(people) == before


def test_a_first_order_is_recorded_in_place(people, userlore):
    people.create("notes", "user_id bigint, foreign key (user_id) references analytics_user_ids (user_id)", [(4,)])
    people.create("orders", "user_id integer, occurred_at date", [(4, "2024-01-02")])
    people.configure(users="select * from users", events="select * from orders")
    userlore("segment", "--count", 2)
    assert people.execute("select user_id from analytics_user_ids where first_order_at is not null") == [(4,)]


def test_a_sqlite_key_need_not_name_its_column(sqlite, userlore):
    add_people(sqlite)
    userlore("gender")
    sqlite.create("notes", "who text REFERENCES Analytics_Genders", [("4",)])
    assert "notes (who)" in userlore("forget", 4, status=1).stderr


def hidden_notes(database, userlore, action):
    """A table in another schema, of which our role is told nothing. Gives its name, and that role's URL."""
    account, url = new_account(add_people(database))
    schema, ours = f"other_{name_of(database)}", f"results_{name_of(database)}"
    database.execute(f"create schema {schema}", f"create schema {ours}", f"grant select on users to {account}")
    database.execute(f"grant all on {f'schema {ours}' if database.kind == 'postgresql' else f'{ours}.*'} to {account}")
    database.configure(users="select * from users", output={"schema": ours})
    userlore("gender", "--db", url)
    key = TO_GENDERS.replace("analytics_", f"{ours}.analytics_")
    database.execute(
        f"create table {schema}.notes (user_id bigint, constraint noted {key} {action})",
        f"insert into {schema}.notes values (4)",
    )
    return f"{schema}.notes", url


@on_servers
@pytest.mark.parametrize("action", ["on delete cascade", *slow("on update cascade")])
def test_a_key_on_a_table_that_we_cannot_see_still_stops_us(database, userlore, action):
    notes, url = hidden_notes(database, userlore, action)
    userlore("gender", "--db", url)
    if action == "on update cascade" or database.kind != "postgresql":
        userlore("forget", 5, "--db", url)
    database.execute("delete from users where id = 4")
    for command in ("gender", "forget 4"):
        assert "foreign key" in userlore(*command.split(), "--db", url, status=1).stderr
    assert database.execute(f"select * from {notes}") == [(4,)]


@on_mysql
def test_a_key_that_nothing_reveals_does_not_cascade(database, userlore):
    notes, url = hidden_notes(database, userlore, "on delete cascade on update cascade")
    userlore("forget", 4, "--db", url)
    assert database.execute(f"select * from {notes}") == [(4,)]


@on_servers
def test_reading_the_other_table_is_all_that_it_takes_to_name_the_row(database, userlore):
    notes, url = hidden_notes(database, userlore, "on delete cascade on update cascade")
    schema, role = notes.partition(".")[0], re.findall(r"//(\w+)@", url)[0]
    if database.kind == "postgresql":
        database.execute(f"grant usage on schema {schema} to {role}", f"grant select on {notes} to {role}")
    else:
        database.execute(f"grant select on {schema}.* to {role}@'127.0.0.1'")
    userlore("forget", 5, "--db", url)
    assert f"noted on {notes} (user_id)" in " ".join(userlore("forget", 4, "--db", url, status=1).stderr.split())


@on_postgresql
def test_a_policy_cannot_hide_the_rows_that_refer_to_ours(database, userlore):
    notes, url = hidden_notes(database, userlore, "on delete cascade")
    database.execute(
        f"grant usage on schema {notes.partition('.')[0]} to public",
        f"grant select on {notes} to public",
        f"alter table {notes} enable row level security",
    )
    assert "may refer to them" in " ".join(userlore("forget", 4, "--db", url, status=1).stderr.split())


@on_servers
def test_a_row_that_is_committed_during_the_check_is_seen(people):
    people.create("notes", f"user_id bigint, {TO_GENDERS} on delete cascade", [])
    with people.open() as application, analytics.connect().databases.locked_store() as store:
        application.execute("begin")
        application.execute("insert into notes values (4)")
        commit = threading.Timer(0.2, application.execute, ["commit"])
        commit.start()
        with pytest.raises(analytics.AnalyticsError, match="refers to it"), store.db.transaction():
            references.delete(store, "genders", "user_id = 4")
        commit.join()
