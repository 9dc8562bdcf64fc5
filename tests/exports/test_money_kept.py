"""No sale is lost or counted wrongly for the way in which it was exported."""

import pytest

from analytics.errors import AnalyticsError
from tests.exports.files import ORDERS, read, saved, table_of
from tests.exports.test_layouts import PAID_OUT, PAYPAL, SHOPIFY, SQUARE, STRIPE

LATER = {"Created at": "2026-02-13 10:00:00 -0500"}
HEADING = "Order ID,Email,Date,Status,Order Total,Product,Quantity,Price\n"
FIRST_ROWS = HEADING + "1,a@x.org,2026-01-15,paid,40.50,Mug,1,10.50\n,,,,,Hat,2,15.00\n"


@pytest.mark.parametrize(
    ("ours", "theirs", "orders"),
    [
        ({"Id": 51}, {"Id": 99}, ["#1", "#1 (2)"]),
        ({}, LATER, ["#1", "#1 (2)"]),
        ({}, {"Email": "z@x.org", "Created at": "2026-01-05 11:00:00 -0500"}, ["#1", "#1 (2)"]),
        ({}, {"Email": "corrected@x.org"}, ["#1"]),
        ({"Id": 51}, {"Created at": "2026-01-05 10:00"}, ["#1"]),
    ],
)
def test_an_order_number_in_two_files(ours, theirs, orders):
    tables = read(table_of(SHOPIFY, ours), table_of(SHOPIFY, theirs))
    assert tables.frames["orders"]["id"].to_list() == orders
    assert tables.frames["order_lines"]["line_total"].sum() == 20 * len(orders)
    assert any("has too" in note for note in tables.notes) == (len(orders) == 1)


def test_two_shops_in_one_file():
    assert read(table_of(SHOPIFY, {}, LATER)).frames["order_lines"]["line_total"].sum() == 40


def test_the_refunded_version_wins_though_its_file_ends_sooner():
    frames = read(table_of(SHOPIFY, {"Financial Status": "refunded"}), table_of(SHOPIFY, {}, LATER | {"Name": "#2"}))
    assert frames.frames["orders"]["status"].to_list() == ["refunded", "paid"]


def test_other_layouts_keep_different_sales_with_one_id():
    frames = read(table_of(PAYPAL, {}), table_of(PAYPAL, {"Gross": "-100.00"} | PAID_OUT)).frames
    assert frames["orders"]["amount"].to_list() == [100]
    texts = (f"order_id,date,email,total\n1,2026-01-05,{who}@x.org,5.00\n" for who in ("a", "b", "B"))
    assert read(*texts).frames["orders"]["email"].to_list() == ["a@x.org", "b@x.org"]


@pytest.mark.parametrize("text", [FIRST_ROWS, FIRST_ROWS.replace("\n,", "\n1,")])
def test_an_orders_cells_are_filled_down_but_not_its_total(text):
    tables = read(text)
    first, second = tables.frames["orders"].rows()
    assert second == (*first[:4], None, "Hat", 2, 15)
    assert len(tables.notes) == 1


def test_filled_down_lines_count_once(userlore):
    text = (
        FIRST_ROWS
        + "2,b@x.org,2026-01-20,paid,5.00,Pen,1,5.00\n3,,2026-01-21,cancelled,9.00,Pen,1,5.00\n,,,,,Hat,4,1.00\n"
    )
    assert read(text).frames["orders"].row(-1)[:2] == (3, None)
    assert userlore("load", "csv", saved(text), "--dry-run", "--json")["totals"]["revenue"] == 45.5


def test_a_line_with_no_order_above_it_is_refused():
    with pytest.raises(AnalyticsError, match=r"no order, date or customer on 1 line, from line 2"):
        read(FIRST_ROWS.replace(HEADING, HEADING + ",,,,,Pen,1,5.00\n"))


@pytest.mark.parametrize(("yes", "no"), [("WAHR", "FALSCH"), ("VRAI", "FAUX"), ("ИСТИНА", "ЛОЖЬ")])
def test_true_and_false_in_other_languages(yes, no):
    frames = read(table_of(STRIPE, {"Captured": yes}, {"id": "ch_2", "Captured": no})).frames
    assert frames["orders"]["status"].to_list() == ["paid", "unpaid"]
    assert frames["stripe_payments_as_exported"]["captured"].to_list() == [True, False]


@pytest.mark.parametrize(
    ("usual", "heading"),
    [
        *((STRIPE, heading) for heading in ("Captured", "Status", "Mode", "Dispute Status")),
        *((SHOPIFY, heading) for heading in ("Financial Status", "Cancelled at")),
        *((PAYPAL, heading) for heading in ("Status", "Type")),
        (SQUARE, "Event Type"),
    ],
)
def test_an_unknown_word_that_decides_about_money_is_refused(usual, heading):
    with pytest.raises(AnalyticsError, match=f"Line 2 of orders-1.csv: {heading} is 'Offen', which is not known"):
        read(table_of(usual, {heading: "Offen"}))


@pytest.mark.parametrize(
    "title",
    ["From,2026-01-01,To,2026-03-01\n", "From,2026-01-01,a,b,c,d,e\n", "Shop,Ours,Report,Sales,By,Day\n\n"],
)
def test_a_wide_title(title):
    assert read(title + ORDERS).frames["orders"].equals(read(ORDERS).frames["orders"])


@pytest.mark.parametrize("cells", [("$-", " $ -   ", "$   1,210.50"), ("-   €", "- €", "1.210,50 €")])
def test_the_accounting_zero(cells):
    frame = read("user;total\n" + "".join(f"a;{cell}\n" for cell in cells)).frames["orders"]
    assert frame["total"].to_list() == [0, 0, 1210.5]


def test_addresses_are_folded_except_as_exported():
    frame = read('buyer,item\n"\tÉVA@x.org\xa0\n",Tea@Home\néva@x.org\u200b,Tea@Home\n').frames["orders"]
    assert frame.rows() == [("éva@x.org", "Tea@Home")] * 2
    frames = read(table_of(SHOPIFY, {"Email": "ÉVA@x.org"})).frames
    assert (frames["customers"]["id"][0], frames["shopify_orders_as_exported"]["email"][0]) == (
        "éva@x.org",
        "ÉVA@x.org",
    )


def test_missing_prices_are_counted():
    (note,) = read(ORDERS.replace("39.90", "").replace("89.50", "n/a")).notes
    assert note.startswith("unit_price has no value in 2 rows of 4, from line 3 ")
