"""A value that arrives after `init` gives the number that the reader would give, or stops the run by name."""

from pathlib import Path

import polars as pl
import pytest

from analytics.db import values
from analytics.errors import AnalyticsError
from tests.discovery.miniatures import build, dataset, proposed
from tests.discovery.test_money import BARE_LINES, BASE, ORDERS

pytestmark = pytest.mark.slow_on_servers

#: What a column held at `init`, and later values that must then be read, not refused.
COLUMNS = {
    ("$12.50", "$20.00"): ["$1,234.50", "1234.5", "($4.50)", "$ (4.50)", " $ 7 ", "-$3", "1,234", ".5", "n/a", ""],
    ("1.234,50 €", "−4,50 €"): ["12,5", "1.200", "1.234.567,89 €", "(4,50 €)", "−3", "0,125", "NULL"],
    ("2", "3"): ["12.50", "+7", "-3", "(3)", "1.200", "5.", "-"],
    ("1'234.50 CHF", "5\u00a0CHF", "\t"): ["CHF 9'000", "7", "1\u00a0000.25", "\t"],
    ("40 €", "800 €"): ["1250 €", "1.25 €"],
    ("1e3", "2.5"): ["2.5E-2", "(1e2)", "1,000.5"],
}
ODD = [
    *("12€50", "12 50", "1 2345", "12  5 €", "12$50", "12 CHF 50", "1'23", "1.250 €", "1 000"),
    *("€3", "$3", "3 USD", "3CHF", "CHF3", "12,50", "1,23.4", "0,125", "1,2345", "12,34,567", "1.2.3", "1.2,3"),
    *("1,234.5,6", "1.234,5.6", "1,234e2", "1,234.5e2", ",5", "5,", ",", ".", "$", "(5", "5)", "(1)2)", "(-5)", "()"),
    *("--5", "5-", "1-2", "+", "1e", "e5", "0x10", "12abc", "call us", "it's", "5%", "1/2", "inf", "nat", "１２"),
    *(
        "01,234",
        "1.5,",
        "1\n2",
        "-1,234",
        "-1.234",
        "12345678901234567890123456",
        "-9223372036854775808",
        "0.000000001",
    ),
]


@pytest.mark.parametrize("earlier", COLUMNS)
def test_sql_agrees_with_the_reader_or_refuses(database, earlier):
    later = list(dict.fromkeys([*ODD, *earlier, *(each for readable in COLUMNS.values() for each in readable)]))
    database.create("t", "id integer, price varchar(50)", list(enumerate(later)))
    notation = values.notation(pl.Series(earlier), "t.price")
    with database.open() as db:
        parsed = "\n".join(db.dialect.parsed("t.price", notation, "t.price"))
        for row, text in enumerate(later):
            try:
                with db.explained("Failed"):
                    [number] = db.read(f"select {parsed} as price from t where id = {row}")["price"].cast(pl.Float64)
            except AnalyticsError as error:
                assert text not in (*earlier, *COLUMNS[earlier])
                assert f"t.price holds {text!r}" in str(error)
            else:
                assert number == pytest.approx(values.numbers(pl.Series([*earlier, text]), "t.price")[-1]), text


def test_an_exponent_is_refused_in_a_column_that_had_none(database):
    build(database, BASE + DATED + "total\n 1, 1, 2020-01-01, $2.50")
    with pytest.raises(AnalyticsError, match="holds '1e3'"):
        revenue_with(database, proposed(database).queries, "orders.total", "1e3")


def test_a_thousands_mark_after_init(database, userlore):
    orders = "[orders] *id, user_id, total, created_at\n 1, 1, $12.50, 2020-01-01 / 2, 2, $20.00, 2020-01-02"
    build(database, BASE + orders)
    assert userlore("init", "--db", database.url, "--json")["totals"]["revenue"] == 32.5
    database.execute("insert into orders values (3, 1, '$1,234.50', '2020-01-03')")
    userlore("run")
    userlore("report", "-o", "page.html")
    assert "1,267" in Path("page.html").read_text()
    database.execute("insert into orders values (4, 1, '€9', '2020-01-04')")
    assert "orders.total holds '€9'" in userlore("run", status=1).stderr


LINES = ORDERS + "[order_items] order_id, product_id, "
DATED = "[orders] *id, user_id, created_at, "
#: Each has one row in the column, whose value is {} at `init`, and its revenue once that is 1000.
SHAPES = {
    "order_items.price": (LINES + "quantity, price\n 1, 1, 2, {}", 2000),
    "order_items.quantity": (LINES + "quantity, price\n 1, 1, {}, 2.0", 2000),
    "order_items.discount_amount": (LINES + "quantity, price, discount_amount\n 1, 1, 2, 900.5, {}", 801),
    "orders.discount_amount": (
        DATED + "discount_amount\n 1, 1, 2020-01-01, {}\n[order_items] order_id, product_id, price\n 1, 1, 1500.5",
        500.5,
    ),
    "orders.total": (DATED + "total\n 1, 1, 2020-01-01, {}\n" + BARE_LINES, 1000),
    "orders.refunded_amount": (DATED + "total, refunded_amount\n 1, 1, 2020-01-01, 1500.5, {}", 500.5),
    "payments.amount": (ORDERS + "[payments] *id, order_id, amount\n 1, 1, {}", 1000),
    "refunds.amount": (DATED + "total\n 1, 1, 2020-01-01, 1500.5\n[refunds] *id, order_id, amount\n 1, 1, {}", 500.5),
}


def revenue_with(database, queries, column, value):
    table, name = column.split(".")
    database.execute(f"update {table} set {name} = '{value}'")
    return dataset(database, queries).events["amount"].sum()


@pytest.mark.parametrize("column", SHAPES)
def test_text_within_arithmetic(database, column):
    tables, revenue = SHAPES[column]
    build(database, BASE + tables.format("$2.50"))
    queries = proposed(database).queries
    assert revenue_with(database, queries, column, "$1,000.00") == pytest.approx(revenue)
    with pytest.raises(AnalyticsError, match=f"{column} holds '12,50'"):
        revenue_with(database, queries, column, "12,50")


@pytest.mark.parametrize("column", SHAPES)
def test_text_that_arrives_among_sqlite_numbers_within_arithmetic(sqlite, column):
    build(sqlite, BASE + SHAPES[column][0].format("2.5"))
    queries = proposed(sqlite).queries
    for value in ("1,000.00", "call us"):
        with pytest.raises(AnalyticsError, match=f"{column} holds '{value}'"):
            revenue_with(sqlite, queries, column, value)


def test_a_column_of_numbers_that_stands_alone_is_left_to_the_reader(sqlite):
    build(sqlite, BASE + DATED + "total\n 1, 1, 2020-01-01, 2.5")
    queries = proposed(sqlite).queries
    assert "typeof" not in queries["events"]
    assert revenue_with(sqlite, queries, "orders.total", "$1,234.50") == 1234.5


def test_a_feature_held_as_text(database):
    build(database, "[users] *id, email, balance\n 1, a@example.com, $2.50")
    queries = proposed(database).queries
    database.execute("update users set balance = '$1,234.50'")
    assert dataset(database, queries).users["balance"].to_list() == [1234.5]
    database.execute("update users set balance = 'lots'")
    with pytest.raises(AnalyticsError, match=r"users\.balance holds 'lots'"):
        dataset(database, queries)
