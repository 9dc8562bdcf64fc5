"""Money wherever it lives, counted once."""

import pytest

from analytics.errors import AnalyticsError
from tests.discovery.miniatures import build, check, proposed

pytestmark = pytest.mark.slow_on_servers

BASE = """
[users] *id, email
1, a@example.com / 2, b@example.com
[products] *id, name, price
1, Tea, 3.5 / 2, Jam, 4.0
"""
ORDERS = "[orders] *id, user_id, created_at\n 1, 1, 2020-01-01 / 2, 2, 2020-01-02\n"
BARE_LINES = "[order_items] order_id, product_id, quantity\n 1, 1, 2 / 1, 2, 1 / 1, 2, 1 / 2, 1, 1\n"


def totalled(first, second):
    return f"[orders] *id, user_id, total, created_at\n 1, 1, {first}, 2020-01-01 / 2, 2, {second}, 2020-01-02\n"


def test_an_order_total_is_shared_among_lines_and_survives_without_any(database):
    orders = totalled(10, 7) + "3, 2, 5, 2020-01-03\n"
    check(database, BASE + orders + BARE_LINES, revenue=22, orders=3)


def test_payments_are_not_multiplied_by_lines(database):
    payments = "[payments] *id, order_id, amount, status\n 1, 1, 6.0, paid / 2, 1, 4.0, paid / 3, 2, 9.0, failed"
    check(database, BASE + ORDERS + BARE_LINES + payments, revenue=10, events=4)


def test_list_prices_are_the_last_resort(sqlite):
    check(sqlite, BASE + ORDERS + BARE_LINES, revenue=18.5)


def test_payments_by_user_alone(database):
    payments = "[payments] *id, user_id, amount, paid_at\n 1, 1, 6.5, 2020-01-05"
    check(database, BASE + ORDERS + payments, revenue=6.5)


@pytest.mark.parametrize(
    ("columns", "rows", "orders", "revenue"),
    [
        ("price, quantity, discount_percent", "10.0, 2, 10 / 5.0, 1,", ORDERS, 23),
        ("price, quantity, discount_amount", "10.0, 2, 3 / 5.0, 1, 0", ORDERS, 22),
        ("price, quantity, discount", "10.0, 2, 10 / 5.0, 1, 0", totalled(18, 5), 23),
        ("price, quantity, discount", "10.0, 2, 3 / 5.0, 1, 0", totalled(14, 5), 19),
        ("price, quantity, discount", "10.0, 2, 0.5 / 5.0, 1, 0", totalled(19.5, 5), 24.5),
        ("price, quantity, discount", "10.0, 2, 10% / 5.0, 1, 0%", ORDERS, 23),
        ("price_cents, quantity, discount_cents", "1000, 2, 300 / 500, 1, 0", ORDERS, 22),
        ("price, quantity", "20.0, 2 / 5.0, 1", totalled(20, 5), 25),
        ("price, amount", "10.5, 2 / 5.0, 1", ORDERS, 26),
        ("price, quantity, discount, line_total", "10.0, 2, 3, 17.0 / 5.0, 1, 0, 5.0", ORDERS, 22),
        ("price, quantity, tax, total", "10.0, 2, 4.0, 24.0 / 5.0, 1, 1.0, 6.0", ORDERS, 25),
        ("price, quantity, status", "10.0, 2, shipped / 5.0, 1, cancelled", ORDERS, 20),
        ("unit_cost, price, quantity", "1.0, 10.0, 2 / 1.0, 5.0, 1", ORDERS, 25),
    ],
)
def test_line_amounts(sqlite, columns, rows, orders, revenue):
    first, second = rows.split(" / ")
    lines = f"[order_items] order_id, product_id, {columns}\n 1, 1, {first}\n 2, 2, {second}"
    check(sqlite, BASE + orders + lines, revenue=revenue)


@pytest.mark.parametrize("prices", [('"$1,234.50"', "($4.50)", "n/a"), ('"1.234,50 €"', '"-4,50 €"', "''")])
def test_money_as_text(database, prices):
    rows = "\n".join(f"1, 1, 2, {price}" for price in prices)
    check(database, f"{BASE}{ORDERS}[order_items] order_id, product_id, quantity:text, price\n{rows}", revenue=2460)


@pytest.mark.parametrize(("price", "message"), [("call us", r"order_items\.price .*'call us'"), ("€3", "currencies")])
def test_text_that_is_no_money_is_named_however_rare(sqlite, price, message):
    rows = "1, 1, 2, $5\n" * 2500
    build(sqlite, f"{BASE}{ORDERS}[order_items] order_id, product_id, quantity, price:real\n{rows}1, 1, 2, {price}")
    with pytest.raises(AnalyticsError, match=message):
        proposed(sqlite)


def test_repeated_order_rows_are_refused_rather_than_multiplied(sqlite):
    orders = "[orders] id, user_id, created_at\n 1, 1, 2020-01-01 / 1, 1, 2020-01-01 / 2, 2, 2020-01-02\n"
    build(sqlite, BASE + orders + BARE_LINES)
    with pytest.raises(AnalyticsError, match=r"orders\.id has values on more than one row, such as 1"):
        proposed(sqlite)


def test_repeated_product_rows_multiply_nothing(database):
    tables = BASE.replace("*id, name", "id, name") + "1, Tea, 3.5\n" + ORDERS
    check(database, tables + "[order_items] order_id, product_id, price\n 1, 1, 2.5 / 2, 2, 4.0", revenue=6.5, items=2)


def test_a_ledger_with_positive_refunds(sqlite):
    ledger = """
    [transactions] *id, user_id, type, amount, created_at
    1, 1, sale, 9.5, 2020-01-01 / 2, 1, refund, 2.0, 2020-01-02
    """
    check(sqlite, BASE + ledger, revenue=7.5)


def test_refunds_written_as_negative_orders_lower_revenue(sqlite):
    orders = """
    [orders] *id, user_id, status, total, created_at
    1, 1, paid, 9.5, 2020-01-01 / 2, 1, refunded, -2.0, 2020-01-02
    """
    check(sqlite, BASE + orders, revenue=7.5)


def test_yen_have_no_cents(sqlite):
    orders = "[orders] *id, user_id, total_cents, currency, created_at\n 1, 1, 1200, JPY, 2020-01-01"
    check(sqlite, BASE + orders, revenue=1200)


@pytest.mark.parametrize(("discount", "total", "revenue"), [(4, 41, 36), (25, 35, 30), (-4, 41, 36)])
def test_a_discount_on_the_whole_order_follows_its_total(database, discount, total, revenue):
    tables = f"""
    [orders] *id, user_id, discount, shipping_fee, total, created_at
    1, 1, {discount}, 5.0, {total}, 2020-01-01
    [order_items] order_id, product_id, quantity, unit_price
    1, 1, 3, 10.0 / 1, 2, 1, 10.0
    """
    check(database, BASE + tables, revenue=revenue)


def test_charges_of_a_polymorphic_owner_less_their_refunds(database):
    tables = """
    [pay_customers] *id, owner_type, owner_id
    7, User, 1 / 8, Team, 2
    [pay_charges] *id, customer_id, processor_id, amount, amount_refunded, created_at
    1, 7, ch_1, 1500, 500, 2020-01-01 / 2, 8, ch_2, 9000, 0, 2020-01-01
    """
    check(database, BASE + tables, choices={"money_unit": "cents"}, users=2, revenue=10)


def test_a_currency_that_belongs_to_the_store(sqlite):
    tables = """
    [stores] *id, currency
    1, SEK / 2, NOK
    [orders] *id, user_id, store_id, total, created_at
    1, 1, 1, 5.5, 2020-01-01 / 2, 1, 1, 1.0, 2020-01-01 / 3, 1, 2, 70.0, 2020-01-01
    """
    check(sqlite, BASE + tables, asks=["currency"], revenue=6.5)
