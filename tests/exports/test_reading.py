"""Files as people save them, and the types of their columns."""

import re
from datetime import UTC, date, datetime

import pytest

from analytics.errors import AnalyticsError
from analytics.load.exports import read_exports
from analytics.load.id_list import read_ids
from analytics.load.typed import Conventions
from tests.exports.files import ORDERS, read, saved

CLEAN = [
    (1001, date(2026, 1, 5), "0041", "Chair", 2, 599.5),
    (1001, date(2026, 1, 5), "0041", "Stool", 1, 39.9),
    (1002, date(2026, 1, 15), "0042", "Lamp", 1, 1289.25),
    (1003, date(2026, 1, 25), "0041", "Lamp", 2, 89.5),
]
GERMAN = ORDERS.replace(",", ";").replace(".", ",").replace("1289", "1.289")
SAVED = {
    "clean": ORDERS,
    "windows": "\ufeff" + ORDERS.replace("\n", "\r\n"),
    "old mac": ORDERS.replace("\n", "\r"),
    "tabs": ORDERS.replace(",", "\t"),
    "decimal commas": re.sub(r"2026-01-(\d\d)", r"\1.01.26", GERMAN),
    "sep line": "sep=;\n" + GERMAN,
    "month first": re.sub(r"2026-01-0?(\d+)", r"1/\1/26", ORDERS),
    "year first": ORDERS.replace("2026-", "2026/"),
    "month names": re.sub(r"2026-01-0?(\d+)", r'"Jan \1, 2026"', ORDERS),
    "spaces before quotes": ORDERS.replace(",", ", ").replace("1289.25", '"1,289.25"'),
    "blank rows": "\n" + ORDERS.replace("\n", "\n\n,,,,,\n"),
    "title": "Orders in January,,,,,\nShop:,Ours\n\n" + ORDERS,
    "groups above": "Order,Order,Who,What,What,What\n" + ORDERS,
    "totals": ORDERS + "Total,,,,6,2018.15\n",
    "unlabelled totals": ORDERS + ",,,,6,2018.15\n",
    "remark": ORDERS + "\nExported on 1 February\n",
    "pasted twice": ORDERS.replace("1002,", ORDERS.partition("\n")[0] + "\n1002,"),
    "trailing separators": ORDERS.replace("\n", ",\n"),
    "protected zeros": re.sub(r"(00\d\d),(?=[A-Z])", r'="\1",', ORDERS),
    "ids as floats": re.sub(r"(?m)^(100\d)", r"\1.0", ORDERS),
}


@pytest.mark.parametrize("how", SAVED)
def test_every_way_of_saving_gives_the_clean_rows(how):
    tables = read(SAVED[how])
    assert tables.frames["orders"].rows() == CLEAN
    assert not tables.faults


def column(heading, values, **said):
    tables = read(f"name;{heading}\n" + "".join(f"a;{value}\n" for value in values), **said)
    return tables.frames["orders"][:, 1].to_list(), next(iter(tables.faults.values()), None)


@pytest.mark.parametrize(
    ("heading", "written", "stored"),
    [
        ("amount", ["1 234,50", "3,00-", "n/a"], [1234.5, -3.0, None]),
        ("amount", ["(3.00)", "1'234.50", "2.5E+01"], [-3.0, 1234.5, 25.0]),
        ("amount", ["-$4.50", "$29"], [-4.5, 29.0]),
        ("amount", ["950 €", "1.200 €"], [950.0, 1200.0]),
        ("points", ["3", "-4"], [3, -4]),
        ("customer", ["007", "12"], ["007", "12"]),
        ("customer", ["12345678901234567", "1"], ["12345678901234567", "1"]),
        ("zip", ["10115", "20095"], ["10115", "20095"]),
        ("sku", ["1.10", "1.1"], ["1.10", "1.1"]),
        ("order_id", ["1.900000001E+09", "7"], [1900000001, 7]),
        ("invoice", ["536365", "C536379"], ["536365", "C536379"]),
        ("item", ["SKU 100", "SKU 200"], ["SKU 100", "SKU 200"]),
        ("country", ["NA", "DE"], ["NA", "DE"]),
        ("gift", ["TRUE", "false"], [True, False]),
        ("when", ["9/28/25 14:30", "10/1/25 2:05 PM"], [datetime(2025, 9, 28, 14, 30), datetime(2025, 10, 1, 14, 5)]),
        ("when", ["2026-01-05 22:00:00 -0500"], [datetime(2026, 1, 6, 3, tzinfo=UTC)]),
        ("when", ["5-Okt-25", "Monday, 5 January 2026"], [date(2025, 10, 5), date(2026, 1, 5)]),
        ("when", ["01.02.2026", "2026-03-04"], [date(2026, 2, 1), date(2026, 3, 4)]),
        ("born", ["28/09/75", "13/01/04"], [date(1975, 9, 28), date(2004, 1, 13)]),
        ("date", ["46027"], [date(2026, 1, 5)]),
    ],
)
def test_types(heading, written, stored):
    found, fault = column(heading, written)
    assert (found, list(map(type, found)), fault) == (stored, list(map(type, stored)), None)


@pytest.mark.parametrize(
    ("heading", "written", "message"),
    [
        ("amount", ["2", "1.250"], "Line 3 of orders-1.csv: amount is '1.250', whose mark .* --decimal comma"),
        ("amount", ["1.50", "2.25", "3,50"], "Line 4 .* another decimal mark"),
        ("amount", ["1.50", "#VALUE!"], "Line 3 .* not a number"),
        ("date", ["01/02/2026"], "--dates day-first or --dates month-first"),
        ("date", ["26-01-05", "26-01-15"], "--dates day-first or --dates year-first"),
        ("date", ["13/01/2026", "14/01/2026", "01/15/2026"], "Line 4 .* the other way"),
        ("date", ["2026-01-05", "2026-02-30"], "Line 3 .* not a date"),
        ("date", ["2026-01-05 10:00", "2026-01-05 31:00"], "Line 3 .* not a date"),
        ("customer_id", ["5.1E+12", "5,10001E+12"], "rounded a long id"),
    ],
)
def test_a_doubtful_column_stays_text_and_says_why(heading, written, message):
    found, fault = column(heading, written)
    assert found == written
    assert re.search(message, fault)


def test_the_user_or_another_column_or_file_settles_a_doubt():
    assert column("amount", ["1.200"], decimal_mark=",") == ([1200.0], None)
    assert column("amount", ["950", "1.200"], decimal_mark=".") == ([950.0, 1.2], None)
    assert column("date", ["01/02/03"], date_order="year-first") == ([date(2001, 2, 3)], None)
    row = read("sold;paid;price;tax\n01/02/26;01/13/2026;1.200;0,50\n").frames["orders"].row(0)
    assert (row[0], row[2]) == (date(2026, 1, 2), 1200)
    days = read("user,sold\na,01/02/2026\n", "user,sold\na,13/02/2026\n").frames["orders"]["sold"]
    assert days.to_list() == [date(2026, 2, 1), date(2026, 2, 13)]


def test_each_file_may_have_its_own_conventions():
    assert read(ORDERS, SAVED["decimal commas"], SAVED["month first"]).frames["orders"].rows() == CLEAN


def test_date_and_time_become_one_moment():
    frame = read("Date,Time,User\n1/13/26,2:30 PM,a\n1/14/26,,b\n").frames["orders"]
    assert frame.rows() == [(datetime(2026, 1, 13, 14, 30), "a"), (datetime(2026, 1, 14), "b")]


def test_currency_signs_are_kept():
    frame = read('user,total\na,$5.00\nb,€7.00\nc,"CHF 1,200.00"\n').frames["orders"]
    assert frame.rows() == [("a", 5, "USD"), ("b", 7, "EUR"), ("c", 1200, "CHF")]
    faults = read("user,total,currency\na,$5.00,USD\nb,€7.00,USD\n").faults
    assert "Line 3 of orders-1.csv: total is '€7.00', in another currency" in faults["orders", "total"]


def test_odd_headings_and_cells():
    tables = read('CustomerID,Note,note,,Discount %,Price\n1,"two\nlines",6" pot,x,5,1.50\n2,,,,,free\n')
    assert tables.frames["orders"].columns == [
        "customer_id",
        "note",
        "note_2",
        "unnamed_4",
        "discount_percent",
        "price",
    ]
    assert tables.frames["orders"].row(0)[1:3] == ("two\nlines", '6" pot')
    assert tables.faults["orders", "price"].startswith("Line 4 ")
    assert read('user,note,price\n1,"a\nb",1.50\n\n2,,free\n').faults["orders", "price"].startswith("Line 5 ")


def test_a_customer_called_total_is_no_sum():
    assert read("customer,date,amount\nAcme,05.01.2026,5\nTotal,06.01.2026,5\n").frames["orders"].height == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (ORDERS.partition("\n")[0], "headings but no rows"),
        (ORDERS.partition("\n")[2], "has no headings"),
        (ORDERS.replace("1289.25", "1,289.25"), "Line 4 of orders-1.csv has 7 cells"),
        (ORDERS.replace("Stool", '"Stool'), "Line 3 of orders-1.csv opens a quotation mark"),
        (ORDERS.replace("Chair", '"Chair'), "Line 2 of orders-1.csv opens a quotation mark"),
        (ORDERS[:-12], "breaks off in the middle of line 5"),
    ],
)
def test_a_broken_file_is_named(text, message):
    with pytest.raises(AnalyticsError, match=message):
        read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(encoding):
    file = saved("user,product\n1,Fußstütze\n", encoding=encoding)
    with pytest.raises(AnalyticsError, match="--encoding"):
        read_exports([file], "UTF-8", Conventions())
    assert read_exports([file], encoding, Conventions()).frames["orders"].rows() == [(1, "Fußstütze")]


def test_overlapping_exports_count_once_and_true_repeats_stay():
    early = "user,date,item\na,2026-01-05,tea\nb,2026-01-20,jam\nb,2026-01-20,jam\n"
    late = "Item,User,Date\njam,b,2026-01-20\njam,b,2026-01-20\ntea,b,2026-01-20\n"
    assert sorted(read(early, late).frames["orders"]["item"]) == ["jam", "jam", "tea", "tea"]


def test_the_newer_export_of_an_order_wins_but_ids_that_begin_again_are_other_orders():
    heading = "order_id,date,status\n"
    newer, older = "1,2026-01-05,refunded\n2,2026-02-01,paid\n", "1,2026-01-05,paid\n2,2026-01-09,paid\n"
    assert read(heading + newer, heading + older).frames["orders"]["status"].to_list() == ["refunded", "paid", "paid"]


def test_tables_are_named_for_their_files():
    files = [
        saved("id,name\n1,Alma\n", "Customers (2).CSV"),
        saved("user,item,price\n1,tea,2\n", "sales_export_jan.csv"),
        saved("user,item,price,note\n1,jam,3,gift\n", "sales_export_2026-02.csv"),
        saved("user,page\n1,home\n", "analytics_runs.csv"),
    ]
    frames = read_exports(files, "UTF-8", Conventions()).frames
    assert {name: frame.height for name, frame in frames.items()} == {
        "customers": 1,
        "sales": 2,
        "my_analytics_runs": 1,
    }


@pytest.mark.parametrize(
    "text",
    [
        "7\n8\n",
        "7\tAlma\n8\tBoris\n",
        'Name,Customer ID,Email\n"Roe, Alma",7,a@example.org\nBoris,8,\nNobody,,\n',
        "sep=;\nBest buyers\n\nid;order_id;UserID\n1;5;7\n2;6;8\nTotal;;\n",
    ],
)
def test_an_audience_is_the_column_with_the_ids(text):
    assert read_ids(saved(text)) == ["7", "8"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user_id,customer_id\n1,2\n", "'user_id' and 'customer_id' may each"),
        ("name,spend\nAlma,5\n", "none is headed"),
    ],
)
def test_an_audience_whose_ids_are_unclear(text, message):
    with pytest.raises(AnalyticsError, match=message):
        read_ids(saved(text))
