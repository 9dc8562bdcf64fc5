"""Refunds are subtracted wherever they are kept, and only once."""

import pytest

from tests.discovery.miniatures import build, check, proposed
from tests.discovery.test_money import BARE_LINES, BASE, ORDERS

pytestmark = pytest.mark.slow_on_servers

STATED = """
[orders] *id, user_id, status, created_at
1, 1, paid, 2020-01-01 / 2, 2, refunded, 2020-01-02
"""
LINES = """
[order_items] *id, order_id, product_id, quantity, unit_price
1, 1, 1, 2, 10.0 / 2, 1, 2, 1, 5.0 / 3, 2, 1, 1, 8.0
"""


@pytest.mark.parametrize(
    "refunds",
    [
        "[refunds] *id, order_id, amount, created_at\n 1, 1, 1.5, 2020-02-01 / 2, 1, 1.0, / 3, 2, 8.0, 2020-02-01",
        "[refunds] *id, order_id, amount_cents, status\n 1, 1, -250, succeeded / 2, 1, -900, pending",
        "[returns] *id, order_item_id, refund_amount, status\n 1, 2, 2.5, approved / 2, 1, 9.0, rejected",
        "[payments] *id, order_id, amount\n 7, 1, 25.0 / 8, 2, 8.0\n[refunds] *id, payment_id, amount\n 1, 7, 2.5",
        "[payments] *id, order_id, amount, amount_refunded\n 7, 1, 25.0, 2.5 / 8, 2, 8.0, 8.0",
        "[transactions] *id, order_id, kind, amount\n 7, 1, sale, 25.0 / 8, 1, refund, 2.5",
    ],
)
def test_refunds_of_the_orders_that_count_are_subtracted(database, refunds):
    check(database, BASE + STATED + LINES + refunds, revenue=22.5, orders=1)


def test_a_refunded_sum_on_the_order_is_subtracted_once(database):
    orders = "[orders] *id, user_id, refunded_amount, created_at\n 1, 1, 2.5, 2020-01-01 / 2, 2, 0, 2020-01-02"
    check(database, BASE + orders + LINES, revenue=30.5, orders=2)


def test_a_refunded_sum_on_the_line_is_subtracted(database):
    lines = "[order_items] order_id, product_id, price_cents, refunded_cents\n 1, 1, 1000, 250 / 2, 1, 500,"
    check(database, BASE + ORDERS + lines, revenue=12.5)


def test_a_refund_in_both_a_column_and_a_table_counts_once(sqlite):
    tables = """
    [charges] *id, user_id, amount, amount_refunded, created_at
    1, 1, 9.5, 2.0, 2020-01-01
    [refunds] *id, charge_id, amount
    1, 1, 2.0
    """
    check(sqlite, BASE + tables, revenue=7.5)


@pytest.mark.parametrize(
    ("refunds", "revenue"),
    [("payment_id, amount\n 1, 7, 1.0 / 2, 8, 4.5", 5.5), ("order_id, amount\n 1, 2, 4.5", 6.5)],
)
def test_a_payment_that_is_left_out_is_not_refunded_too(database, refunds, revenue):
    payments = "[payments] *id, order_id, amount, status\n 7, 1, 6.5, paid / 8, 2, 4.5, refunded\n"
    check(database, f"{BASE}{ORDERS}{payments}[refunds] *id, {refunds}", revenue=revenue)


def test_refunds_in_unknown_states_leave_the_money_open(sqlite):
    refunds = "[refunds] *id, order_id, amount, status\n 1, 1, 2.5, 0 / 2, 1, 2.5, 1"
    proposal = check(sqlite, BASE + ORDERS + LINES + refunds, ["money"], revenue=33)
    assert "rows in refunds" in proposal.open_choices[0].question


def test_refunds_where_users_have_no_table(database):
    tables = """
    [orders] *id, customer_id, total, created_at
    1, 5, 9.5, 2020-01-01 / 2, , 4.0, 2020-01-01 / 3, 5, 1.0, 2020-01-02
    [refunds] *id, order_id, amount
    1, 1, 2.0 / 2, 2, 1.0
    """
    check(database, tables, users=1, revenue=11.5, guest_revenue=3)


def test_an_authorisation_and_its_capture_are_one_payment(database):
    payments = """
    [transactions] *id, order_id, kind, amount
    1, 1, authorization, 9.5 / 2, 1, capture, 9.5 / 3, 1, refund, 2.0
    """
    check(database, BASE + ORDERS + BARE_LINES + payments, revenue=7.5)


@pytest.mark.parametrize(
    ("kinds", "asks", "revenue"), [(("deposit", "purchase"), [], 4.5), (("deposit", "payment"), ["money"], 14)]
)
def test_filling_a_wallet_is_no_sale_but_a_part_payment_is(sqlite, kinds, asks, revenue):
    ledger = "[transactions] *id, user_id, type, amount, day\n 1, 1, {}, 9.5, 2020-01-01 / 2, 1, {}, 4.5, 2020-01-02"
    check(sqlite, BASE + ledger.format(*kinds), asks, revenue=revenue)


def test_a_newline_in_a_state_survives_in_a_subquery(database):
    tables = """
    [payments] *id, order_id, amount, status
    1, 1, 9.5, paid
    [refunds] *id, payment_id, amount
    1, 1, 2.0
    """
    build(database, BASE + ORDERS + tables)
    database.execute("update payments set status = 'paid\n'")
    assert proposed(database).totals["revenue"] == 7.5
