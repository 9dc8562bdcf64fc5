"""Money is proved, mended by a total, or left open with the doubt named."""

import pytest

from tests.discovery.miniatures import build, check, proposed
from tests.discovery.test_money import BASE

pytestmark = pytest.mark.slow_on_servers

ORDERS = """
[orders] *id, user_id, created_at{}
1, 1, 2020-01-01{} / 2, 1, 2020-01-02{} / 3, 2, 2020-02-03{}
"""
LINES = """
[order_items] *id, order_id, product_id, quantity, price
1, 1, 1, 2, 10.5 / 2, 1, 2, 1, 4.0 / 3, 2, 1, 1, 10.5 / 4, 3, 2, 3, 4.0
"""
#: The lines come to 25, 10.5 and 12.
ALL_LINES = 47.5


def shop(columns="", rows=" / / ", more="", lines=LINES):
    cells = [f", {each.strip()}" * bool(columns) for each in (columns, *rows.split("/"))]
    return BASE + ORDERS.format(*cells) + lines + more


@pytest.mark.parametrize(
    ("columns", "rows", "more", "revenue"),
    [
        ("", " / / ", "", ALL_LINES),
        ("tax, freight, total", "2.5, 4, 31.5 / 1.05, 4, 15.55 / 1.2, 0, 13.2", "", ALL_LINES),
        ("coupons_amount, total", "5, 20 / 0, 10.5 / 0, 12", "", 42.5),
        ("nachlass, tip, total", "5.5, 1, 20.5 / 0.5, 0, 10 / 0, 2, 14", "", 41.5),
        ("subtotal, promo, amount_paid", "25, 10, 22.5 / 10.5, 0, 10.5 / 12, 50, 6", "", 39),
        ("total", "23 / 10.5 / 15", "[order_totals] order_id, code, value\n 1, coupon, -2.0 / 3, shipping, 3.0", 45.5),
        ("discount", "5 / 0 / 0", "[payments] order_id, amount\n 1, 15.0 / 1, 5.0 / 2, 10.5 / 3, 12.0", 42.5),
        ("total", "25 / 10.5 / 12", "[order_notes] order_id, body\n 1, Ring twice", ALL_LINES),
    ],
)
def test_a_total_proves_the_reading_or_shows_how_to_mend_it(database, columns, rows, more, revenue):
    proposal = check(database, shop(columns, rows, more), revenue=revenue, money="proved", events=4)
    assert not proposal.receipts


def test_a_price_that_is_already_for_the_whole_line(sqlite):
    purchases = """
    [purchases] *id, user_id, product_id, created_at, quantity, price_cents, total_transaction_cents
    1, 1, 1, 2024-01-01, 3, 3000, 3000 / 2, 1, 2, 2024-01-02, 1, 1000, 1000
    """
    check(sqlite, BASE + purchases, revenue=40, money="proved")


#: Each with what the doubt must name, and the right revenue.
DOUBTFUL = {
    "a total that is less": ("total", "21 / 10.5 / 12", "", "orders.total", 43.5),
    "a total of the lines alone": ("discount, total", "4, 25 / 0, 10.5 / 0, 12", "", "orders.discount", 43.5),
    "unused money": ("nachlass", "5.5 / 0 / 0", "", "orders.nachlass", 42),
    "a numeric state": ("total, payment_stage", "25, 1 / 10.5, 1 / 12, 4", "", "payment_stage", 35.5),
    "a test order": ("total, mode", "25, live / 10.5, test / 12, live", "", "orders.mode is test", 37),
    "a chargeback": ("total, chargeback_date", "25, / 10.5, 2020-03-01 / 12,", "", "chargeback_date", 37),
    "a reason to cancel": ("total, void_reason", "25, / 10.5, Typed twice / 12,", "", "void_reason", 37),
    "a declined card": ("total, result", "25, ok / 10.5, declined / 12, ok", "", "result is declined", 37),
    "two currencies": ("total, devise", "25, USD / 10.5, JPY / 12, USD", "", "several currencies", None),
    "a cancellation in a note": (
        "total",
        "25 / 10.5 / 12",
        "[order_events] order_id, message\n 1, Order cancelled by Ann / 2, Packed",
        "order_events.message is cancelled (",
        None,
    ),
    "a cancellation that names its order by type and id": (
        "total",
        "25 / 10.5 / 12",
        "[state_changes] stateful_type, stateful_id, next_state\n Shop::Order, 1, cancelled / Payout, 2, cancelled",
        "next_state is cancelled",
        22.5,
    ),
    "a refund and its reversal": (
        "",
        " / / ",
        "[refunds] *id, order_id, amount\n 1, 1, 4.5 / 2, 1, -4.5",
        "sign",
        ALL_LINES,
    ),
    "another stream of sales": (
        "",
        " / / ",
        "[subscription_payments] *id, user_id, amount, created_at\n 1, 1, 9.5, 2020-01-01",
        "subscription_payments",
        None,
    ),
    "a return that is a code": ("total, return_order", "25, 0 / 10.5, 2 / 12, 0", "", "return_order", 37),
    "a sub-order": ("total, parent_id", "25, / 10.5, 1 / 12,", "", "orders.parent_id", 37),
    "a pending order": ("status", "shipped / pending / shipped", "", "status is pending", 37),
    "a partial refund": (
        "total, status",
        "25, paid / 10.5, partially_refunded / 12, paid",
        "",
        "partially_refunded",
        None,
    ),
    "a cancellation in a history": (
        "total",
        "25 / 10.5 / 12",
        "[order_history] order_id, status\n 1, placed / 2, placed / 3, placed / 1, cancelled",
        "order_history.status is cancelled",
        22.5,
    ),
    "money that went back in another language": (
        "total",
        "25 / 10.5 / 12",
        "[avoirs] *id, order_id, montant\n 1, 3, 4.25",
        "avoirs",
        43.25,
    ),
    "a negative payment": (
        "total",
        "25 / 10.5 / 12",
        "[payments] order_id, amount\n 1, 25.0 / 2, 10.5 / 3, 12.0 / 1, -4.0",
        "payments.amount",
        43.5,
    ),
    "a payment that failed": (
        "total",
        "25 / 10.5 / 12",
        "[payments] order_id, amount, status\n 1, 25.0, paid / 2, 10.5, paid / 3, 12.0, pending",
        "payments.amount",
        35.5,
    ),
    "a refund beyond its sale": ("", " / / ", "[refunds] *id, order_id, amount\n 1, 2, 30.5", "below zero", ALL_LINES),
    "refunds of no known sale": (
        "",
        " / / ",
        "[refunds] *id, user_id, amount, created_at\n 1, 2, 3.25, 2020-03-01",
        "refunds",
        44.25,
    ),
}


@pytest.mark.parametrize("case", DOUBTFUL)
def test_a_doubt_is_named_and_the_revenue_then_finds_the_reading(database, case):
    columns, rows, more, named, right = DOUBTFUL[case]
    proposal = check(database, shop(columns, rows, more), ["money"], money="open")
    assert named in proposal.open_choices[0].question
    assert proposal.receipts
    if right:
        fitted = proposed(database, revenue=right)
        assert (fitted.money, fitted.totals["revenue"], fitted.open_choices) == ("confirmed", right, [])


def test_what_touches_little_revenue_is_no_objection(sqlite):
    orders = "\n".join(f"{n}, 1, 10.5, {'test' if n == 7 else 'live'}, 2020-01-01" for n in range(1, 201))
    check(sqlite, f"{BASE}[orders] *id, user_id, total, mode, created_at\n{orders}", money="proved")


@pytest.mark.parametrize(
    ("orders", "named"),
    [
        ("*id, user_id, total, created_at\n 1, 1, 0.0, 2020-01-01", "has any money"),
        ("*id, user_id:int, total, created_at\n 1, , 4.5, 2020-01-01", "belongs to a user"),
        (
            "*id, user_id, product_id, total\n 1, 1, 1, 4.5 / 2, 1, , 1.5 / 3, 1, , 1.5",
            "no item",
        ),
        ("*id, user_id, total, total_amt_usd, created_at\n 1, 1, 2, 20.5, 2020-01-01", "total_amt_usd"),
    ],
)
def test_sales_that_lack_money_users_or_items(sqlite, orders, named):
    assert named in check(sqlite, f"{BASE}[orders] {orders}", ["money"]).open_choices[0].question


def test_a_gift_card_is_not_counted_twice_unasked(sqlite):
    lines = "[order_lines] order_id, product_id, gift_card, price\n 1, 1, true, 50.5 / 2, 2, false, 50.5"
    assert "gift_card" in check(sqlite, shop(lines=lines), ["money"]).open_choices[0].question


def test_nor_is_one_that_is_known_by_its_name(sqlite):
    tables = shop().replace("Jam", "Gift Card")
    assert "Gift cards" in check(sqlite, tables, ["money"]).open_choices[0].question
    assert proposed(sqlite, revenue=31.5).totals["revenue"] == 31.5


@pytest.mark.parametrize(
    ("columns", "is_for_all", "named"),
    [("quantity, price", True, "for the whole line"), ("seats, price", False, "for one")],
)
def test_an_items_prices_show_whether_they_are_for_one_or_for_all(sqlite, columns, is_for_all, named):
    rows = "\n".join(f"{n}, 1, 1, 2020-01-01, {n % 3 + 1}, {10.5 * (n % 3 + 1 if is_for_all else 1)}" for n in range(6))
    proposal = check(sqlite, f"{BASE}[bookings] *id, user_id, product_id, created_at, {columns}\n{rows}", ["money"])
    assert named in proposal.open_choices[0].question
    assert proposed(sqlite, revenue=126).money == "confirmed"


@pytest.mark.parametrize(
    ("total", "named"),
    [(lambda goods: goods * 1.2, "20.0% of it"), (lambda goods: goods + 4.5 * (goods < 100), "0.00 or 4.50")],
)
def test_a_total_may_hold_a_charge_that_no_column_records(sqlite, total, named):
    orders = "\n".join(f"{n}, 1, 2020-01-01, {total(12.5 * n):.2f}" for n in range(1, 13))
    lines = "\n".join(f"{n}, 1, {n}, 12.5" for n in range(1, 13))
    tables = f"[orders] *id, user_id, created_at, total\n{orders}\n"
    tables += f"[order_items] order_id, product_id, quantity, price\n{lines}"
    assert named in check(sqlite, BASE + tables, money="proved", revenue=975).found.grounds[0]


@pytest.mark.parametrize(
    ("column", "rows"), [("approved", "true / 2, 2, 3.5, false"), ("rejected_at", " / 2, 2, 3.5, 2020-03-01")]
)
def test_a_refund_that_was_refused_is_not_taken_off(sqlite, column, rows):
    check(sqlite, shop(more=f"[refunds] *id, order_id, amount, {column}\n 1, 1, 4.5, {rows}"), revenue=43)


def test_refunds_in_dollars_beside_sales_in_cents(sqlite):
    tables = "[orders] *id, user_id, total_cents\n 1, 1, 5000\n[refunds] *id, order_id, amount\n 1, 1, 10.00"
    check(sqlite, BASE + tables, revenue=40)


def test_what_is_left_out_by_rule_is_said(sqlite):
    proposal = check(sqlite, shop().replace("3, 2, 2020-02-03", "3, 9, 2020-02-03"), money="proved", revenue=35.5)
    assert "deleted, staff or missing (34% of revenue)" in proposal.found.grounds[1]


def test_a_deposit_is_no_doubt_where_the_total_agrees(sqlite):
    payments = "[payments] order_id, amount\n 1, 25.0 / 2, 5.0 / 3, 12.0"
    tables = shop("status, total_seats, total", "delivered, 2, 25 / confirmed, 3, 10.5 / delivered, 2, 12", payments)
    check(sqlite, tables, money="proved", revenue=ALL_LINES)


def test_sales_whose_price_is_only_a_rate_elsewhere_are_asked_about(sqlite):
    tables = "[coaches] *id, hourly_rate\n 1, 80.5\n"
    tables += "[bookings] *id, user_id, coach_id>coaches.id, day\n 1, 1, 1, 2020-01-01"
    assert "coaches.hourly_rate" in check(sqlite, BASE + tables, ["money"]).open_choices[0].question


@pytest.mark.parametrize(
    "sales", ["[orders] *id, telephone, total\n 1, 555-0100, 9.5", "[product_purchases] *id, product_id\n 1, 2"]
)
def test_sales_that_name_no_user_are_asked_about(sqlite, sales):
    check(sqlite, BASE + sales, ["money"], money="open")
    assert proposed(sqlite, confirm=True).money == "none"


def test_a_receipt_shows_the_lines_our_figure_and_what_is_unused(sqlite):
    more = "[avoirs] *id, order_id, kind, montant\n 1, 1, goodwill, 4.25"
    build(sqlite, shop("status, shipping, total", "paid, 3, 28 / paid, 3, 13.5 / paid, 0, 12", more))
    assert proposed(sqlite).document()["receipts"][0] == {
        "order": "1",
        "date": "2020-01-01",
        "why": "The money in avoirs is not used.",
        "ours": 25,
        "labels": {"status": "paid"},
        "unused": {"shipping": 3, "total": 28},
        "lines": [
            {"item": "1", "quantity": 2, "price": 10.5, "ours": 21},
            {"item": "2", "quantity": 1, "price": 4, "ours": 4},
        ],
        "related": {"avoirs": [{"kind": "goodwill", "montant": 4.25}]},
    }


@pytest.mark.parametrize(
    ("columns", "rows", "more"),
    [
        ("status, paid_at", "shipped, 2020-01-01 / pending, / pending, 2020-02-03", ""),
        ("status, payment_state", "fulfilled, paid / new, awaiting_payment / new, paid", ""),
        ("status", "shipped / arranging / packing", "[payments] order_id, amount\n 1, 25.0 / 3, 12.0"),
    ],
)
def test_an_order_that_may_be_unpaid_counts_once_it_is_paid(database, columns, rows, more):
    check(database, shop(columns, rows, more), revenue=37, money="proved")


@pytest.mark.parametrize(
    ("refunds", "revenue"),
    [
        ("amount\n 1, 1, 31.5 / 2, 3, 4.0", 18.5),
        ("amount\n 1, 1, 20.0 / 2, 1, 11.5", 22.5),
        ("amount, tax, shipping\n 1, 1, 31.5, 2.5, 4.0 / 2, 3, 4.4, 0.4, 0.0", 18.5),
    ],
)
def test_a_refund_does_not_take_back_tax_and_shipping_that_never_counted(database, refunds, revenue):
    tables = shop(
        "tax, shipping, total", "2.5, 4, 31.5 / 1.05, 4, 15.55 / 1.2, 0, 13.2", f"[refunds] *id, order_id, {refunds}"
    )
    check(database, tables, revenue=revenue, money="proved")


def test_a_refunded_sale_and_its_credit_row_cancel_once(sqlite):
    orders = """
    [orders] *id, parent, user_id, status, type, total, created_at
    1, 0, 1, complete, sale, 20.5, 2020-01-01 / 2, 0, 1, refunded, sale, 50.0, 2020-01-02
    3, 2, 1, complete, refund, -50.0, 2020-01-03
    """
    check(sqlite, BASE + orders, revenue=20.5, money="proved")


def test_refunds_in_cents_beside_sales_in_dollars(sqlite):
    check(sqlite, shop(more="[refunds] *id, order_id, amount\n 1, 2, 1050"), revenue=37)


def test_money_that_never_came_through_a_processor(database):
    tables = """
    [charge] *id, user_id, amount, amount_refunded, currency, captured, livemode, status, created
    a, 1, 2500, 0, usd, true, true, succeeded, 2020-01-01 / b, 2, 4900, 900, usd, true, true, succeeded, 2020-01-02
    c, 1, 99900, 0, usd, true, false, succeeded, 2020-01-03 / d, 1, 30000, 0, usd, false, true, succeeded, 2020-01-04
    [dispute] *id, charge_id, amount, status
    x, a, 2500, lost / y, b, 4000, won
    """
    check(database, BASE + tables, revenue=40, money="proved")


@pytest.mark.parametrize(
    ("code", "revenue"), [("KWD", 12.5), ("JPY", 12500), (392, 12500), ("CLF", 1.25), ("EUR", 125)]
)
def test_minor_units_follow_the_currency(sqlite, code, revenue):
    orders = f"[orders] *id, user_id, total_cents, currency, created_at\n 1, 1, 12500, {code}, 2020-01-01"
    check(sqlite, BASE + orders, revenue=revenue)


def test_amounts_that_are_in_one_currency_already(sqlite):
    tables = shop("currency", "USD / USD / EUR")
    check(sqlite, tables, choices={"currency": "all"}, revenue=ALL_LINES)


def test_a_link_that_no_row_has_is_not_the_owner(sqlite):
    tables = """
    [accounts] *record_id, id, email
    1, aa, a@example.com / 2, bb, b@example.com
    [invoice_items] *record_id, account_id, child_account_id, created_at, amount
    7, aa, , 2024-01-01, 9.5 / 8, aa, , 2024-01-02, 9.5
    """
    check(sqlite, tables, revenue=19, guest_revenue=0)


def test_a_sort_order_is_no_link_to_the_orders(sqlite):
    tables = """
    [users] *id, email
    1, a@example.com
    [plans] *id, name, url, order
    1, A, a, 0 / 2, B, b, 1
    [orders] *id, user_id, created_at, plan_id, amount
    1, 1, 2024-01-01, 2, 9.5 / 2, 1, 2024-01-02, 1, 9.5
    """
    check(sqlite, tables, revenue=19, events=2, money="proved", names=["A", "B"])


def test_money_under_names_that_say_nothing_is_asked_about(sqlite):
    tables = """
    [societe] *id, email, datec
    1, a@example.com, 2020-01-01 / 2, b@example.com, 2020-01-01
    [facture] *id, fk_soc>societe.id, datef, statut, total_ht
    1, 1, 2020-01-01, 1, 10.25 / 2, 2, 2020-01-02, 0, 7.5 / 3, 2, 2020-01-03, 1, 3.0
    """
    build(sqlite, tables)
    assert "facture" in proposed(sqlite, users="societe").open_choices[0].question
    assert proposed(sqlite, users="societe", revenue=13.25).totals["revenue"] == 13.25
