"""Flat exports, event logs and tables of users alone."""

import pytest

from analytics.errors import AnalyticsError
from tests.discovery.miniatures import build, check, proposed

pytestmark = pytest.mark.slow_on_servers


@pytest.mark.parametrize("typed", ["", ":text"])
def test_flat_order_lines_with_returns_and_guests(database, typed):
    blank = "''" if typed else ""
    tables = f"""
    [online_retail] InvoiceNo:text, StockCode, Description, Quantity{typed}, InvoiceDate{typed}, UnitPrice{typed},
    + CustomerID{typed}, Country
    1, 85123A, HEART, 6, 2010-12-01 08:26:00, 2.55, 17850.0, France
    1, 71053, LANTERN, 2, 2010-12-01 08:26:00, 3.0, 17850.0, France
    C2, 71053, LANTERN, -1, 2010-12-02 09:00:00, 3.0, 17850.0, France
    3, 71053, ?, 9, 2010-12-03 09:00:00, 3.0, {blank}, France
    4, 85123A, HEART, 1, 2010-12-04 09:00:00, 2.55, 13047.0, Spain
    """
    check(
        database,
        tables,
        users=2,
        orders=3,
        revenue=47.85,
        guest_revenue=27,
        names=["LANTERN", "HEART"],
        country=["Spain", "France"],
    )


def test_spreadsheet_with_spaced_headings_and_local_dates(database):
    tables = """
    [Sample - Superstore] Row ID, Order ID, Order Date, Ship Date, Customer ID, Customer Name, State, Postal Code,
    + Product ID, Category, Sub-Category, Product Name, Sales, Quantity, Discount, Profit
    1, CA-1, 11/8/2016, 11/11/2016, CG-1, Claire Gute, Kentucky, 42420, F-1, Furniture, Chairs, Stool, 261.96, 2, 0,
    + 41.9
    2, CA-1, 11/8/2016, 11/11/2016, CG-1, Claire Gute, Kentucky, 42420, O-1, Office, Labels, Label, 14.62, 2, 0.2, 6.8
    3, CA-2, 6/22/2016, 6/26/2016, DV-1, Darrin Huff, Ohio, 90036, O-1, Office, Labels, Label, 7.0, 1, 0.2, 3.4
    """
    check(
        database,
        tables,
        users=2,
        orders=2,
        revenue=283.58,
        subcategories=["Chairs", "Labels"],
        start="2016-06-22",
        full_name=["Claire Gute", "Darrin Huff"],
    )


def test_an_order_total_repeated_on_each_line_counts_once(database):
    tables = """
    [export] order_id, email, sku, order_total, date
    1, a@example.com, A, 10.0, 2020-01-01 / 1, a@example.com, B, 10.0, 2020-01-01 / 2, b@example.com, A, 4.0, 2020-01-02
    3, guest, A, 50.0, 2020-01-02
    """
    check(database, tables, users=2, revenue=64, guest_revenue=50)


def test_equal_line_prices_are_not_taken_for_a_repeated_total(sqlite):
    tables = """
    [sales] order_id, customer_id, sku, amount, date
    1, 5, A, 10.0, 2020-01-01 / 1, 5, B, 10.0, 2020-01-01 / 2, 6, A, 4.0, 2020-01-02 / 2, 6, B, 4.0, 2020-01-02
    3, 0, A, 50.0, 2020-01-02
    """
    check(sqlite, tables, users=2, revenue=78, guest_revenue=50)


def test_orders_and_lines_without_a_table_of_users(database):
    tables = """
    [orders] order_id, user_id, order_number, order_dow
    7, 1, 1, 2 / 5, 1, 2, 3 / 9, 2, 1, 0
    [order_products__prior] order_id, product_id, add_to_cart_order
    7, 1, 1 / 7, 2, 2 / 5, 1, 1 / 9, 2, 1
    [departments] department_id, department
    1, produce
    [aisles] aisle_id, aisle
    1, fruit / 2, herbs
    [products] product_id, product_name, aisle_id, department_id
    1, Banana, 1, 1 / 2, Basil, 2, 1
    """
    check(database, tables, users=2, orders=3, events=4, categories=["produce"] * 2, subcategories=["fruit", "herbs"])


def test_ratings_with_epoch_times_and_ids_from_zero(database):
    tables = """
    [movies] movieId, title, genres
    1, Toy Story, Animation / 2, Heat, Crime
    [links] movieId, imdbId
    1, 114709 / 2, 113277
    [ratings] userId, movieId, rating, timestamp
    0, 1, 4.0, 964982703 / 0, 2, 3.5, 964981247 / 1, 1, 5.0, 964982224 / 2, 2, 1.0, 964982225
    [tags] userId, movieId, tag, timestamp
    1, 1, pixar, 1445714994
    """
    check(
        database, tables, ["events"], users=3, events=4, revenue=None, names=["Toy Story", "Heat"], start="2000-07-30"
    )


def test_a_click_log_counts_prices_only_for_purchases(database):
    tables = """
    [events] event_time, event_type, product_id, category_code, price, user_id, user_session
    2019-10-01 00:00:00 UTC, view, 1, phones, 100.5, 51, s1
    2019-10-01T00:01:00+02:00, purchase, 1, phones, 100.5, 51, s1
    2019-10-02T00:00:00Z, cart, 2, shoes, 30.0, 52, s2 / 2019-10-02T00:00:00Z, view, 2, shoes, 30.0, , s3
    """
    check(
        database, tables, users=2, events=4, orders=3, revenue=100.5, categories=["phones", "shoes"], start="2019-09-30"
    )


def test_a_community_is_asked_which_log_counts(database):
    tables = """
    [users] *id, name, email, password, remember_token, karma, is_bot
    1, Ann Lee, a@example.com, x, y, 10, false / 2, Bob Ray, b@example.com, x, y, 3, false
    3, Crawler, c@example.com, x, y, 0, true
    [profiles] *id, user_id, bio
    1, 1, Hello
    [password_reset_tokens] email, token, created_at
    a@example.com, z, 2020-01-01
    [posts] *id, user_id, title, status, created_at
    1, 1, First, live, 2020-01-01 / 2, 2, Second, hidden, 2020-01-02
    [comments] *id, user_id, post_id, created_at
    1, 2, 1, 2020-01-03
    [likes] *id, user_id, post_id, created_at
    1, 2, 1, 2020-01-03 / 2, 1, 2, 2020-01-04 / 3, 3, 2, 2020-01-04
    """
    check(database, tables, ["events"], users=2, events=2, names=["First", "Second"], features=["karma"])


def test_a_plain_users_table_without_a_primary_key(database):
    tables = """
    [users] id, first_name, ip_address, ruby_points, java_points, team_id, zip, verified, status, api_key, pin,
    + last_seen_at, paid
    1, Ann, 203.0.113.1, 94, 0, 3, 10115, 1, 2, 123, 1111, 1600000000, 10.5
    2, Bob, , 5, 1, 4, 75001, 0, 1, 456, 2222, 1600000001, 3
    [analytics_users] user_id, gender
    1, female
    """
    proposal = check(
        database, tables, users=2, events=0, features=["ruby_points", "java_points", "paid"], ip=["203.0.113.1", None]
    )
    assert "api_key" not in proposal.text()
    assert "team_id (keys); zip (codes); verified (flags); status (enums); last_seen_at (dates)" in str(
        proposal.found.guesses
    )


def test_a_wide_import_with_numbers_as_text(database):
    tables = """
    [telco] customerID, gender, SeniorCitizen:text, tenure:text, Contract, TotalCharges:text
    7590-V, Female, 0, 1, Monthly, 29.85 / 5575-G, Male, 1, 34, Yearly, ''
    """
    check(database, tables, users=2, events=0, features=["tenure", "TotalCharges"], gender=["Male", "Female"])


def test_users_known_only_by_name(sqlite):
    check(sqlite, "[users] username, score\n ann, 3 / bob, 4", id=["ann", "bob"], features=["score"])


def test_users_in_a_view(database):
    build(database, "[tb_0042] *a, b\n 1, Ann")
    database.execute("create view users as select a as id, b as first_name from tb_0042")
    assert proposed(database).totals["users"] == 1


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_partitions_and_other_schemas(database):
    database.execute(
        "create schema sales",
        "create table sales.customer (id int primary key, first_name text, last_ip inet, tags text[])",
        "create table sales.payment (id int, customer_id int, amount numeric, paid_at timestamptz) "
        "partition by range (id)",
        "create table sales.payment_a partition of sales.payment for values from (0) to (2)",
        "create table sales.payment_b partition of sales.payment for values from (2) to (9)",
        "insert into sales.customer values (1, 'Ann', '203.0.113.1', '{a}')",
        "insert into sales.payment values (1, 1, 2.5, '2020-01-01'), (2, 1, 4, 'infinity')",
    )
    proposal = proposed(database)
    assert proposal.totals["revenue"] == 2.5
    assert "they have no date" in proposal.open_choices[0].question
    assert "Left out 1 event with no usable date" in proposal.account[0]


def test_a_database_without_people_says_what_to_do(sqlite):
    build(sqlite, "[products] *id, name\n 1, Tea\n[staff] *id, first_name, email\n 1, Ann, a@example.com")
    with pytest.raises(AnalyticsError, match=r"Found no users.*products, staff.*--users TABLE"):
        proposed(sqlite)
