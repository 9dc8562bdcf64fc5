"""Every spelling of a missing value is missing in the written queries too, even one that `init` did not see."""

import pytest

from analytics.blanks import BLANKS
from tests.discovery.miniatures import build, check, dataset, proposed

SPELLINGS = [*BLANKS, *(f" {blank.upper()} " for blank in BLANKS)]


def insert(database, table, rows):
    with database.open() as db, db.transaction():
        for row in rows:
            db.execute(f"insert into {table} values {db.dialect.listed(row)}")


@pytest.mark.parametrize(("column", "value"), [("is_deleted", "yes"), ("deleted_at:text", "2020-01-01")])
def test_a_blank_flag_is_not_set(database, column, value):
    build(database, f"[users] *id, email, {column}\n 1, a@example.com, {value}")
    queries = proposed(database).queries
    insert(database, "users", [(key, "b@example.com", blank) for key, blank in enumerate(SPELLINGS, 2)])
    assert dataset(database, queries).users["id"].to_list() == list(range(2, len(SPELLINGS) + 2))


def guests_are_no_users(database, customer):
    build(database, f"[orders] customer_id, total, created_at\n {customer}, 2.5, 2020-01-01")
    queries = proposed(database).queries
    insert(database, "orders", [(blank, 1, "2020-01-02") for blank in SPELLINGS])
    assert dataset(database, queries).users.height == 1
    assert proposed(database).totals["guest_revenue"] == len(SPELLINGS)


def test_a_blank_id_is_a_guest(database):
    guests_are_no_users(database, "ann")


def test_a_blank_among_sqlite_integers_is_a_guest(sqlite):
    guests_are_no_users(sqlite, 7)


def test_a_blank_amount_is_no_money(database):
    build(database, "[orders] customer_id, total, created_at\n 7, $2.50, 2020-01-01")
    queries = proposed(database).queries
    insert(database, "orders", [(7, blank, "2020-01-02") for blank in SPELLINGS])
    assert dataset(database, queries).events["amount"].null_count() == len(SPELLINGS)


def test_nat_is_a_name(sqlite):
    check(sqlite, "[users] *id, name\n 1, Nat", full_name=["Nat"])
