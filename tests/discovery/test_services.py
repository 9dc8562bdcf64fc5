"""Courses, stays, tickets and subscriptions: sales that are not a shop's orders."""

import pytest

from tests.discovery.miniatures import check
from tests.discovery.test_money import BARE_LINES, BASE, ORDERS

USERS = "[users] *id, email\n 1, a@example.com / 2, b@example.com\n"
COURSES = "[courses] *id, title, price\n 1, Latin, 90.0 / 2, Greek, 80.0\n"


def test_instalments_are_traced_through_the_enrolment(database):
    tables = """
    [enrollments] *id, user_id, course_id, enrolled_at
    1, 1, 1, 2020-01-01 / 2, 2, 2, 2020-01-01
    [payments] *id, enrollment_id, amount, paid_at
    1, 1, 30.5, 2020-01-01 / 2, 1, 30.5, 2020-02-01 / 3, 2, 10.0, 2020-01-01
    """
    check(database, USERS + COURSES + tables, revenue=71, names=["Latin", "Greek"])


def test_a_priced_enrolment_is_a_sale_with_states(sqlite):
    enrolments = """
    [enrollments] *id, user_id, course_id, price_paid, status, enrolled_at
    1, 1, 1, 45.5, active, 2020-01-01 / 2, 2, 2, 80.0, refunded, 2020-01-01
    """
    check(sqlite, USERS + COURSES + enrolments, revenue=45.5)


def test_an_invoice_is_for_the_plan_of_its_subscription(database):
    tables = """
    [plans] *id, name
    1, Basic / 2, Pro
    [subscriptions] *id, user_id, plan_id
    1, 1, 1 / 2, 1, 2
    [invoices] *id, subscription_id, status, total, issued_at
    1, 1, paid, 9.5, 2020-01-01 / 2, 2, past_due, 20.0, 2020-01-01 / 3, 2, uncollectible, 20.0, 2020-02-01
    """
    check(database, USERS + tables, revenue=29.5, names=["Basic", "Pro"])


def test_invoices_come_before_list_prices(sqlite):
    invoices = "[invoices] *id, order_id, total, status\n 1, 1, 12.5, paid / 2, 2, 3.0, void"
    check(sqlite, BASE + ORDERS + BARE_LINES + invoices, revenue=12.5)


@pytest.mark.parametrize(
    ("columns", "revenue"),
    [
        ("nights, nightly_rate", 151.5),
        ("nights, floor", 120),
        ("adults, nightly_rate", None),
        ("nights, price", 50.5),
        ("num_tickets, ticket_price", 151.5),
        ("amount, final_amount", 50.5),
    ],
)
def test_a_rate_is_multiplied_by_its_own_count(sqlite, columns, revenue):
    rooms = "[rooms] *id, name, price_per_night\n 1, Attic, 40.0\n"
    bookings = f"[bookings] *id, user_id, room_id, {columns}, created_at\n 1, 1, 1, 3, 50.5, 2020-01-01"
    unused_money = columns in ("nights, floor", "adults, nightly_rate", "amount, final_amount")
    check(sqlite, USERS + rooms + bookings, ["money"] * unused_money, revenue=revenue)


def test_a_ticket_costs_what_its_type_does(sqlite):
    tables = (
        "[ticket_types] *id, name, price\n 1, Stalls, 9.5\n[tickets] *id, order_id, ticket_type_id\n 1, 1, 1 / 2, 1, 1"
    )
    check(sqlite, USERS + ORDERS + tables, revenue=19, names=["Stalls"])


def test_a_pledge_is_no_rival_to_a_gift(sqlite):
    rows = "*id, user_id, amount, created_at\n 1, 1, 9.5, 2020-01-01\n"
    check(sqlite, f"{USERS}[gifts] {rows}[pledges] {rows}", revenue=9.5)


@pytest.mark.parametrize(("currency", "asks", "revenue"), [("USD", ["money-unit"], 37), ("INR", [], 3700)])
def test_round_hundreds_of_dollars_may_be_cents(sqlite, currency, asks, revenue):
    orders = f"[orders] *id, user_id, currency, total\n 1, 1, {currency}, 1200 / 2, 1, {currency}, 2500"
    check(sqlite, USERS + orders, asks=asks, revenue=revenue)


def test_the_sku_of_an_export_is_its_item(sqlite):
    export = """
    [sales_export] order_id, customer_id, sku, quantity, unit_price
    1, 7, TEA, 1, 2.5 / 1, 7, JAM, 1, 4.0 / 2, 8, TEA, 2, 2.5
    """
    check(sqlite, export, items=2, revenue=11.5)


@pytest.mark.parametrize("declared", ["text", "json"])
def test_items_and_money_in_json_properties(database, declared):
    events = f"""
    [events] *id, user_id, event_name, properties:{declared}, created_at
    1, 1, view, "{{""product_id"": 1, ""price"": 3.5}}", 2020-01-01
    2, 1, purchase, "{{""product_id"": 2, ""price"": 4.5, ""quantity"": 2}}", 2020-01-02
    3, 2, view, , 2020-01-02
    """
    check(database, BASE + events, events=3, revenue=9, names=["Tea", "Jam"])


def test_a_few_logins_beside_the_customers_are_no_question(sqlite):
    customers = "[customers] *id, name\n" + " / ".join(f"{each}, Ann" for each in range(1, 11))
    sales = "\n[sales] *id, user_id, customer_id, total\n 1, 1, 9, 2.5 / 2, 2, 3, 4.0"
    check(sqlite, USERS + customers + sales, users=10, revenue=6.5)
