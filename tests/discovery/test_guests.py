"""Whose an order is: a user's by id or by address, or a guest's."""

import pytest

from tests.discovery.miniatures import check

pytestmark = pytest.mark.slow_on_servers

USERS = "[users] *id, email, is_staff\n 1, Ann@example.com, false / 2, b@example.com, false / 3, s@example.com, true\n"


@pytest.mark.parametrize("nobody", ["", "0"])
def test_a_guest_with_an_accounts_address_is_that_user(database, nobody):
    orders = f"""
    [orders] *id, user_id, email, total, created_at
    1, 2, ann@example.com, 1.5, 2020-01-01 / 2, {nobody}, " ann@EXAMPLE.com", 10.0, 2020-01-02
    3, {nobody}, new@example.com, 100.0, 2020-01-03 / 4, {nobody}, , 1000.0, 2020-01-03
    """
    proposal = check(database, USERS + orders, users=2, revenue=1111.5, guest_revenue=1100)
    spent = database.execute(f"select amount from ({proposal.queries['events']}) q where user_id = 1")
    assert [float(amount) for (amount,) in spent] == [10]


def test_orders_that_name_their_user_only_by_address(database):
    orders = """
    [orders] *id, user_email, total, created_at
    1, Ann@example.com, 1.5, 2020-01-01 / 2, b@example.com, 4.0, 2020-01-02 / 3, b@example.com, 4.0, 2020-01-02
    """
    tables = (
        USERS + orders.replace("user_email", "user_email>users.email") if database.kind == "sqlite" else USERS + orders
    )
    check(database, tables, users=2, revenue=9.5, guest_revenue=0)


def test_case_and_padding_split_nobody(database):
    orders = """
    [orders] *order_id, email, total, created_at
    1, ann@example.com, 1.5, 2020-01-01 / 2, " Ann@example.com ", 2.0, 2020-01-02 / 3, b@example.com, 4.0, 2020-01-02
    4, , 8.0, 2020-01-03
    """
    check(database, orders, id=["ann@example.com", "b@example.com"], revenue=15.5, guest_revenue=8)


def test_in_an_export_a_row_without_an_id_belongs_to_the_person_with_its_address(database):
    payments = """
    [payments] *id, customer_id, customer_email, amount, created_at
    1, cus_A, ann@example.com, 1.5, 2020-01-01 / 2, , ANN@example.com, 2.0, 2020-01-02
    3, , b@example.com, 4.0, 2020-01-02 / 4, , B@example.com, 4.0, 2020-01-03 / 5, , , 8.0, 2020-01-03
    """
    check(database, payments, id=["b@example.com", "cus_A"], revenue=19.5, guest_revenue=8)


def test_guests_have_no_owner_type(sqlite):
    orders = """
    [orders] *id, user_id, user_type, total, created_at
    1, 1, User, 1.5, 2020-01-01 / 2, , , 2.0, 2020-01-02 / 3, 1, Team, 4.0, 2020-01-02
    """
    check(sqlite, USERS + orders, revenue=3.5, guest_revenue=2)


def test_the_accounts_are_the_sellers_where_each_sells_to_many_addresses(sqlite):
    rows = "\n".join(f"{n}, 1, buyer{n % 20}@example.com, 2.5, 2020-01-01" for n in range(40))
    check(sqlite, f"{USERS}[orders] *id, user_id, email, total, created_at\n{rows}", users=20, revenue=100)
