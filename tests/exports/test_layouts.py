"""Known exports give their right revenue, with no question."""

import pytest

from analytics.errors import AnalyticsError
from tests.exports.files import read, saved, table_of

SHOPIFY_LINE = {
    "Name": "#1",
    "Email": "alma@example.org",
    "Created at": "2026-01-05 10:00:00 -0500",
    "Lineitem quantity": 1,
    "Lineitem name": "Mug - Blue",
    "Lineitem price": "20.00",
    "Lineitem discount": "0.00",
    "Lineitem requires shipping": "true",
}
SHOPIFY_ORDER = {
    "Id": "5.1E+12",
    "Financial Status": "paid",
    "Currency": "USD",
    "Subtotal": "20.00",
    "Shipping": "5.00",
    "Taxes": "2.00",
    "Total": "27.00",
    "Discount Amount": "0.00",
    "Refunded Amount": "0.00",
    "Cancelled at": "",
    "Billing Phone": "",
}
SHOPIFY = SHOPIFY_LINE | SHOPIFY_ORDER
FURTHER = dict.fromkeys(SHOPIFY_ORDER, "")
STRIPE = {
    "id": "ch_1",
    "Created date (UTC)": "2026-01-05 10:00:00",
    "Amount": "50.00",
    "Amount Refunded": "0.00",
    "Currency": "usd",
    "Captured": "true",
    "Converted Amount": "50.00",
    "Converted Amount Refunded": "0.00",
    "Converted Currency": "usd",
    "Description": "Pottery course",
    "Status": "Paid",
    "Mode": "Live",
    "Customer ID": "cus_A",
    "Customer Email": "alma@example.org",
    "Disputed Amount": "",
    "Dispute Status": "",
}
PAYPAL = {
    "Date": "01/15/2026",
    "Time": "10:15:00",
    "TimeZone": "PST",
    "Name": "Alma Roe",
    "Type": "Website Payment",
    "Status": "Completed",
    "Currency": "USD",
    "Gross": "100.00",
    "Fee": "-3.00",
    "Net": "97.00",
    "From Email Address": "alma@example.org",
    "To Email Address": "shop@example.org",
    "Transaction ID": "A",
    "Sales Tax": "",
    "Reference Txn ID": "",
}
PAID_OUT = {"From Email Address": "shop@example.org", "To Email Address": "alma@example.org"}
SQUARE = {
    "Date": "2026-01-05",
    "Time": "10:00:00",
    "Category": "Drinks",
    "Item": "Latte",
    "Qty": "2.0",
    "Price Point Name": "Large",
    "Gross Sales": "£9.00",
    "Net Sales": "£8.00",
    "Tax": "£1.60",
    "Transaction ID": "T1",
    "Event Type": "Payment",
    "Customer ID": "C1",
}
ETSY = {
    "Sale Date": "01/05/26",
    "Item Name": "Fox sticker",
    "Buyer": "Alma Roe (almar)",
    "Quantity": 2,
    "Price": "3.50",
    "Discount Amount": "0.00",
    "Item Total": 7,
    "Currency": "USD",
    "Transaction ID": 21,
    "Listing ID": 91,
    "Order ID": 11,
}


@pytest.fixture
def totals(userlore):
    def load(text, *options):
        found = userlore("load", "csv", saved(text), "--dry-run", "--json", *options)
        assert found["money"] == ("confirmed" if options else "proved") and not found["open_choices"]
        return tuple(found["totals"][name] for name in ("users", "orders", "items", "revenue", "guest_revenue"))

    return load


def test_shopify(totals):
    text = table_of(
        SHOPIFY,
        {"Subtotal": "43.00", "Discount Amount": "10.00", "Lineitem discount": "4.00", "Total": "50.00"},
        FURTHER | {"Lineitem name": "Apron", "Lineitem price": "30.00"},
        FURTHER | {"Lineitem name": "Tip", "Lineitem price": "3.00", "Lineitem requires shipping": "false"},
        {"Name": "#2", "Email": "Alma@Example.org", "Lineitem name": "Mug - Red", "Discount Amount": "5.00"},
        {"Name": "#3", "Cancelled at": "2026-01-06 10:00:00 -0500"},
        {"Name": "#4", "Financial Status": "refunded", "Refunded Amount": "27.00"},
        {"Name": "#5", "Financial Status": "partially_refunded", "Refunded Amount": "22.00"},
        {"Name": "#6", "Financial Status": "partially_refunded", "Refunded Amount": "8.00", "Email": ""},
        {"Name": "#7", "Financial Status": "pending"},
        {"Name": "#8", "Lineitem name": "Gift Card - $20", "Lineitem requires shipping": "false"},
    )
    users, _, items, revenue, of_guests = totals(text)
    assert (users, items, revenue, of_guests) == (1, 2, 40 + 20 + 0 + 12, 12)


@pytest.mark.slow
def test_shopify_takes_a_known_total_with_tax_and_shipping(totals):
    text = table_of(SHOPIFY, {}, {"Name": "#2", "Shipping": "0.00", "Total": "22.00"})
    assert totals(text, "--revenue", "49")[3] == 40


def test_shopify_customers_by_phone():
    phones = [("", "+1 555-010-2030"), ("", "(555) 010 2030"), ("", "555 010 9999"), ("b@example.org", "5550109999")]
    orders = ({"Name": f"#{at}", "Email": email, "Billing Phone": phone} for at, (email, phone) in enumerate(phones))
    first, second, third, fourth = read(table_of(SHOPIFY, *orders)).frames["orders"]["customer_id"]
    assert first == second != third == fourth == "b@example.org"


def test_a_later_shopify_export_has_the_last_word_and_its_rows_are_kept():
    later = table_of(
        SHOPIFY, {"Financial Status": "refunded"}, {"Name": "#2", "Created at": "2026-02-01 10:00:00 -0500"}
    )
    frames = read(later, table_of(SHOPIFY, {})).frames
    assert frames["orders"]["status"].to_list() == ["refunded", "paid"]
    assert frames["shopify_orders_as_exported"]["id"].to_list() == ["5.1E+12"] * 2


def test_stripe(totals):
    in_euros = {"Currency": "eur", "Amount": "40.00", "Amount Refunded": "8.00", "Converted Amount Refunded": "10.00"}
    changes = [
        {},
        in_euros | {"Description": "Subscription update"},
        {"Customer ID": "", "Customer Email": "Alma@example.org"},
        {"Customer ID": "", "Customer Email": "boris@example.org", "Description": "Order #1042"},
        {"Customer ID": "", "Customer Email": ""},
        {"Disputed Amount": "50.00", "Dispute Status": "won"},
        {"Disputed Amount": "20.00", "Dispute Status": "lost"},
        {"Disputed Amount": "50.00", "Dispute Status": "lost"},
        {"Status": "Refunded", "Amount Refunded": "50.00", "Converted Amount Refunded": "51.00"},
        {"Status": "Failed", "Currency": "gbp", "Converted Amount": "", "Converted Currency": ""},
        {"Status": "requires_payment_method", "id": ""},
        {"Captured": "false"},
        {"Mode": "Test"},
    ]
    text = table_of(STRIPE, *({"id": f"ch_{at}"} | change for at, change in enumerate(changes)))
    assert totals(text) == (2, 7, 2, 5 * 50 + 40 + 30, 50)


def test_paypal(totals):
    text = table_of(
        PAYPAL,
        {"Gross": "1,210.00", "Sales Tax": "10.00"},
        {"Transaction ID": "B", "Status": "Pending"},
        {"Transaction ID": "B"},
        {"Transaction ID": "C", "Status": "Pending"},
        {"Transaction ID": "D", "Type": "Payment Refund", "Gross": "-30.00", "Reference Txn ID": "B"} | PAID_OUT,
        {"Transaction ID": "E", "Type": "Payment Refund", "Gross": "-9.00", "Reference Txn ID": "older"} | PAID_OUT,
        {"Transaction ID": "F", "Type": "General Payment", "Gross": "-60.00"} | PAID_OUT,
        {"Transaction ID": "G", "Type": "Payment Refund", "Gross": "60.00", "Reference Txn ID": "F"},
        {"Transaction ID": "H", "Type": "Bank Deposit to PP Account"},
        {"Transaction ID": "I", "Type": "General Currency Conversion", "Currency": "EUR"},
        {"Transaction ID": "J", "Type": "General Withdrawal", "Gross": "-900.00"} | PAID_OUT,
    )
    assert totals(text) == (1, 2, 0, 1270, 0)


def test_square(totals):
    refund = {"Date": "2026-01-07", "Event Type": "Refund", "Qty": "-1.0", "Net Sales": "-£4.00", "Tax": "-£0.80"}
    text = table_of(SQUARE, {}, {}, {"Transaction ID": "T2", "Customer ID": "", "Item": "Cake"}, refund)
    assert totals(text) == (1, 2, 2, 20, 8)


@pytest.mark.parametrize("on_second_line", ["0.00", pytest.param("2.00", marks=pytest.mark.slow)])
def test_etsy(totals, on_second_line):
    second = {"Transaction ID": 22, "Listing ID": 92, "Discount Amount": on_second_line}
    text = table_of(ETSY, {"Discount Amount": "2.00"}, second, {"Transaction ID": 23, "Order ID": 12, "Buyer": "almar"})
    assert totals(text) == (1, 2, 2, 19, 0)
    assert str(read(text).frames["orders"]["created_at"][0]) == "2026-01-05"


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([table_of(SHOPIFY, {"Lineitem price": "ask"})], "Line 2 of orders-1.csv: Lineitem price is 'ask'"),
        ([table_of(SHOPIFY, {}).replace("Created at", "When")], "Shopify's orders, but has no column 'Created at'"),
        ([table_of(SHOPIFY, {}, FURTHER | {"Name": "#2"})], "first row is missing"),
        ([table_of(SHOPIFY, {"Email": ""})], "no sale in it names a customer"),
        ([table_of(ETSY, {"Order ID": "1.9E+09"})], "rounded a long id"),
        ([table_of(PAYPAL, {"Date": "01/05/2026"})], "--dates"),
        ([table_of(SHOPIFY, {}), table_of(STRIPE, {})], "may hold the same sales"),
    ],
)
def test_refusals(texts, message):
    with pytest.raises(AnalyticsError, match=message):
        read(*texts)
