"""Orders and lines that are no sales, though no state of their own says so."""

import pytest

from tests.discovery.miniatures import check
from tests.discovery.test_money import BASE, ORDERS

LINES = "[order_items] order_id, product_id, quantity, unit_price\n 1, 1, 2, 10.0 / 2, 1, 1, 8.0\n"


@pytest.mark.parametrize(
    "record",
    [
        "[order_status_history] *id, order_id, status\n 1, 1, placed / 2, 2, placed / 3, 2, cancelled",
        "[payments] *id, order_id, status\n 1, 1, failed / 2, 1, paid / 3, 2, failed / 4, , failed",
    ],
)
def test_an_order_that_came_to_nothing_is_left_out(database, record):
    check(database, BASE + ORDERS + LINES + record, revenue=20)


@pytest.mark.parametrize(
    ("column", "first", "second", "revenue"),
    [
        ("is_cart", "false", "true", 20),
        ("test_mode", 0, 1, 20),
        ("order_type", "sale", "quote", 20),
        ("coupon_discount_amount", 2.5, 0, 25.5),
    ],
)
def test_columns_of_the_order(sqlite, column, first, second, revenue):
    orders = f"[orders] *id, user_id, {column}\n 1, 1, {first} / 2, 2, {second}\n"
    check(sqlite, BASE + orders + LINES, revenue=revenue)


@pytest.mark.parametrize(
    ("columns", "rows", "revenue"),
    [
        ("price, line_type", "10.0, product / 1, , 1, 4.0, shipping", 20),
        ("price, returned_quantity", "10.0, 1 / 2, 1, 1, 4.0,", 14),
        ("cost_price, unit_price_snapshot", "1.0, 10.0", 20),
    ],
)
def test_columns_of_the_line(database, columns, rows, revenue):
    lines = f"[order_items] order_id, product_id, quantity, {columns}\n 1, 1, 2, {rows}"
    check(database, BASE + ORDERS + lines, revenue=revenue)


@pytest.mark.parametrize("column", ["amount_charged", "gross_amount"])
def test_an_amount_comes_before_a_fee(sqlite, column):
    check(sqlite, BASE + f"[orders] *id, user_id, fee, {column}\n 1, 1, 0.3, 9.5", revenue=9.5)


def test_the_lines_of_an_order_may_stay_in_its_cart(database):
    tables = """
    [carts] *id
    7 / 8
    [cart_items] *id, cart_id, product_id, quantity, price
    1, 7, 1, 2, 3.5 / 2, 7, 2, 1, 4.0 / 3, 8, 2, 1, 4.0
    [orders] *id, user_id, cart_id
    1, 1, 7
    """
    check(database, BASE + tables, revenue=11, orders=1)


def test_unmatched_payments_are_found_without_a_scan_for_each(sqlite):
    orders = ORDERS.replace("*id", "id")
    payments = "[payments] id, order_id, user_id, amount, paid_at\n 1, 1, 1, 6.5, 2020-01-01 / 2, , 2, 3.0, 2020-01-02"
    proposal = check(sqlite, BASE + orders + payments, revenue=9.5)
    plan = sqlite.execute(f"explain query plan {proposal.queries['events']}")
    assert "CORRELATED" not in str(plan)
