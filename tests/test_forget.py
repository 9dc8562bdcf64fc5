"""Whoever has been forgotten stays so, wherever the results go."""

import pytest

from tests.conftest import TestDatabase


@pytest.fixture
def three(database):
    database.create("users", "id integer, first_name varchar(9)", [(1, "Ann"), (2, "Tom"), (3, "Eve")])
    database.configure(users="select * from users")
    return database


def published(database, prefix="analytics_"):
    return [user for (user,) in database.execute(f"select user_id from {prefix}genders order by 1")]


def test_it_fails_where_there_is_neither_a_ledger_nor_a_list(three, userlore):
    userlore("gender", "--output-db", "results.db")
    for dry_run in ([], ["--dry-run"]):
        assert "--output-db" in userlore("forget", 2, *dry_run, status=1).stderr
    assert three.tables() == {"users"}


def test_moving_the_results_brings_nobody_back(three, userlore):
    elsewhere = TestDatabase("sqlite", "results.db")
    userlore("gender")
    userlore("forget", 2)
    userlore("clean", "--yes")
    three.configure(users="select * from users", output={"prefix": "lore_"})
    userlore("gender")
    assert published(three, "lore_") == [1, 3]

    userlore("gender", "--output-db", elsewhere.url)
    assert published(elsewhere, "lore_") == [1, 3]
    three.execute("drop table analytics_forgotten", "drop table lore_forgotten")
    userlore("forget", 3, "--output-db", elsewhere.url)
    three.configure(users="select * from users", output={"prefix": "third_", "url": elsewhere.url})
    userlore("gender")
    assert published(elsewhere, "third_") == [1]


def test_results_that_stayed_behind_are_pointed_out(three, userlore):
    userlore("gender")
    userlore("gender", "--output-db", "results.db")
    assert "still mention" in " ".join(userlore("forget", 2, "--output-db", "results.db").stderr.split())
    userlore("clean", "--yes")
    assert "still_in" not in userlore("forget", 3, "--output-db", "results.db", "--json")


def test_another_applications_list_is_not_ours(three, userlore):
    other = TestDatabase("sqlite", "other.db")
    other.create("users", "id integer, first_name text", [(1, "Ann"), (2, "Tom")])
    other.configure(users="select * from users", output={"url": "results.db", "prefix": "other_"})
    userlore("gender")
    userlore("forget", 2)
    TestDatabase("sqlite", "results.db").execute("update other_runs set format_version = 99")
    three.configure(users="select * from users", output={"url": "results.db"})
    userlore("gender")
    assert published(TestDatabase("sqlite", "results.db")) == [1, 2, 3]


def test_the_list_survives_a_change_of_id_type(three, userlore):
    userlore("gender")
    userlore("forget", 2)
    userlore("clean", "--yes")
    three.create("people", "id varchar(9), first_name varchar(9)", [("1", "Ann"), ("2", "Tom"), ("x", "Eve")])
    three.configure(users="select * from people")
    userlore("gender")
    assert published(three) == ["1", "x"]
    userlore("forget", "x")
    userlore("gender")
    assert published(three) == ["1"]
    userlore("clean", "--yes")
    three.configure(users="select * from users")
    userlore("gender")
    assert published(three) == [1, 3]


@pytest.mark.slow_on_servers
def test_an_address_is_one_person_in_any_case_and_padding(database, userlore):
    addresses = ["ann@example.org", "Éve@Example.org", "Tom@example.org", "TOM@example.org ", "Joe", "joe"]
    rows = [(address, "Ann", place, place % 3) for place, address in enumerate(addresses)]
    database.create("users", "id varchar(30), first_name varchar(9), height integer, visits integer", rows)
    database.configure(users="select * from users")
    userlore("gender")
    for typed, stored in {" ANN@example.org ": addresses[0], "éve@example.org": addresses[1]}.items():
        assert userlore("show", typed, "--json")["user_id"] == stored
        assert userlore("similar", "--user", typed, "--json")["user_id"] == stored

    userlore("forget", "tom@EXAMPLE.org", "Ann@Example.org", "Joe")
    assert sorted(published(database)) == ["joe", "Éve@Example.org"]
    assert "has been forgotten" in userlore("show", "tom@example.org", status=1).stderr
    database.execute("update users set id = 'ANN@EXAMPLE.ORG' where height = 0")
    userlore("gender")
    assert sorted(published(database)) == ["joe", "Éve@Example.org"]
