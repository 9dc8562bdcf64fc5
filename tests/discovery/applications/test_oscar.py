"""django-oscar."""

import pytest

from tests.discovery.applications.shops import damaged, proved, refunds
from tests.discovery.miniatures import build, check, proposed

pytestmark = pytest.mark.slow_on_servers

# Order 1 has a line refunded, 2 a line cancelled and paid back, and 5 all refunded. Order 6 was never paid.
SHOP = """
[auth_user] *id, password, last_login:time, is_superuser, email
1, x, , false, ann@example.com / 2, x, , false, bob@example.com
[catalogue_product] *id, title
1, Shirt
[order_order] *id, user_id, guest_email, status, currency, total_incl_tax, total_excl_tax, shipping_incl_tax,
+ shipping_excl_tax, date_placed
1, 1, '', Complete, GBP, 66, 55, 6, 5, 2020-02-01 / 2, 2, '', Being processed, GBP, 48, 40, 0, 0, 2020-02-02
3, , eve@example.com, Complete, GBP, 20, 17, 6, 5, 2020-02-03
4, , Ann@example.com, Pending, GBP, 12, 10, 0, 0, 2020-02-04
5, 2, '', Complete, GBP, 30, 25, 6, 5, 2020-02-05 / 6, 1, '', Pending, GBP, 12, 10, 0, 0, 2020-02-06
[order_line] *id, order_id, product_id, quantity, line_price_excl_tax, line_price_incl_tax,
+ line_price_before_discounts_excl_tax, status
1, 1, 1, 2, 30, 36, 40, '' / 2, 1, 1, 1, 20, 24, 20, '' / 3, 2, 1, 1, 25, 30, 25, '' / 4, 2, 1, 1, 15, 18, 15, Cancelled
5, 3, 1, 1, 10, 12, 10, '' / 6, 4, 1, 1, 10, 12, 10, '' / 7, 5, 1, 1, 20, 24, 20, '' / 8, 6, 1, 1, 10, 12, 10, ''
[order_orderdiscount] *id, order_id, amount
1, 1, 10
[order_surcharge] *id, order_id, excl_tax, incl_tax
1, 3, 2, 2
[payment_source] *id, order_id, amount_allocated, amount_debited, amount_refunded
1, 1, 66, 66, 24 / 2, 2, 48, 48, 18 / 3, 3, 20, 20, 0 / 4, 4, 12, 12, 0 / 5, 5, 30, 30, 30 / 6, 6, 12, 0, 0
[payment_transaction] *id, source_id, txn_type, amount, date_created
1, 1, Debit, 66, 2020-02-01 / 2, 1, Refund, 24, 2020-03-01 / 3, 2, Refund, 18, 2020-03-02 / 4, 5, Refund, 30, 2020-03-03
"""


def test_an_ordinary_shop_is_proved(database):
    proposal = proved(database, SHOP, revenue=30 + 25 + 10 + 10, guest_revenue=10, orders=5)
    assert refunds(database, proposal) == [("2020-03-01", -20), ("2020-03-03", -20)]


def test_pending_orders_count_in_a_shop_that_records_no_debits(database):
    build(database, SHOP)
    database.execute("update payment_source set amount_debited = 0, amount_refunded = 0")
    assert proposed(database).totals["revenue"] == 50 + 25 + 10 + 10 + 20 + 10


def test_a_damaged_shop_is_open(database):
    assert "own total" in damaged(database, SHOP, "delete from order_line where id = 1")


def test_few_columns(database):
    tables = """
    [auth_user] *id, password, last_login:time, is_superuser, first_name, is_staff, is_active, date_joined
    1, x, , false, Ann, false, false, 2020-01-01 / 2, x, , false, Root, true, true, 2020-01-01
    [catalogue_product] *id, title, parent_id, is_public
    1, Shirt, , true / 2, '', 1, true
    [catalogue_category] *id, name
    1, Clothes
    [catalogue_productcategory] product_id, category_id
    1, 1
    [basket_basket] *id, owner_id, status
    1, 1, Open
    [order_order] *id, user_id, status, currency, total_excl_tax, date_placed
    1, 1, Being processed, GBP, 25.0, 2020-02-01 / 2, 1, Cancelled, GBP, 9.0, 2020-02-02
    3, , Complete, GBP, 9.0, 2020-02-02
    [order_line] *id, order_id, product_id, quantity, line_price_excl_tax, line_price_incl_tax, status
    1, 1, 2, 2, 20.0, 24.0, '' / 2, 1, , 1, 5.0, 6.0, '' / 3, 2, 2, 1, 9.0, 9.0, '' / 4, 3, 2, 1, 9.0, 9.0, ''
    """
    check(
        database,
        tables,
        applications=["Django auth", "Oscar"],
        id=[1],
        revenue=34,
        names=["Shirt"],
        categories=["Clothes"],
    )
