"""Saleor."""

import pytest

from tests.discovery.applications.shops import damaged, proved, refunds
from tests.discovery.miniatures import check

pytestmark = pytest.mark.slow_on_servers

# Order 1 is refunded in part through a payment, 2 through a transaction and 3 by hand. Order 5 replaces order 4.
SHOP = """
[account_user] *id, password, email, is_staff
1, x, ann@example.com, false / 2, x, bob@example.com, false
[product_product] *id, name
1, Polo
[product_productvariant] *id, product_id
5, 1
[order_order] *id, user_id, user_email, status, charge_status, origin, original_id, currency, created_at,
+ total_net_amount, total_gross_amount, shipping_price_net_amount, shipping_price_gross_amount,
+ undiscounted_total_net_amount
1, 1, '', partially_returned, partial, checkout, , PLN, 2020-02-01, 55, 65, 5, 5, 65
2, 2, '', fulfilled, partial, checkout, , PLN, 2020-02-02, 45, 53, 5, 5, 45
3, , ann@example.com, fulfilled, full, draft, , PLN, 2020-02-03, 30, 36, 0, 0, 30
4, , eve@example.com, returned, full, checkout, , PLN, 2020-02-04, 20, 24, 0, 0, 20
5, , eve@example.com, fulfilled, none, reissue, 4, PLN, 2020-02-05, 20, 24, 0, 0, 20
6, 1, '', returned, none, checkout, , PLN, 2020-02-06, 10, 12, 0, 0, 10
[order_orderline] *id, order_id, variant_id, quantity, total_price_net_amount, total_price_gross_amount,
+ unit_discount_amount
1, 1, 5, 2, 30, 36, 5 / 2, 1, 5, 1, 20, 24, 0 / 3, 2, 5, 2, 40, 48, 0 / 4, 3, 5, 3, 30, 36, 0 / 5, 4, 5, 1, 20, 24, 0
6, 5, 5, 1, 20, 24, 0 / 7, 6, 5, 1, 10, 12, 0
[order_fulfillment] *id, order_id, status, total_refund_amount, created_at
1, 1, refunded_and_returned, 24, 2020-03-01 / 2, 3, refunded, 12, 2020-03-03 / 3, 4, replaced, , 2020-02-05
4, 4, returned, , 2020-02-05
[payment_payment] *id, order_id, charge_status, total, captured_amount
1, 1, partially-refunded, 65, 41 / 2, 6, fully-refunded, 12, 0
[payment_transaction] *id, payment_id, kind, is_success, amount, created_at
1, 1, capture, true, 65, 2020-02-01 / 2, 1, refund, false, 24, 2020-02-28 / 3, 1, refund, true, 24, 2020-03-01
4, 2, refund, true, 12, 2020-03-06
[payment_transactionitem] *id, order_id, charged_value, refunded_value
1, 2, 47, 6 / 2, 4, 24, 0
[payment_transactionevent] *id, transaction_id, type, amount_value, created_at
1, 1, charge_success, 53, 2020-02-02 / 2, 1, refund_success, 6, 2020-03-02
"""


def test_an_ordinary_shop_is_proved(database):
    proposal = proved(database, SHOP, revenue=30 + 35 + 20 + 20, guest_revenue=20, orders=4)
    assert refunds(database, proposal) == [("2020-03-01", -20), ("2020-03-02", -5), ("2020-03-03", -10)]


def test_a_damaged_shop_is_open(database):
    assert "own total" in damaged(database, SHOP, "update order_order set total_net_amount = 25 where id = 2")


def test_few_columns(database):
    first, second = (f"{digit * 8}-0000-4000-8000-000000000000" for digit in "ab")
    tables = f"""
    [account_user] *id, password, first_name, is_staff, date_joined
    1, x, Ann, false, 2020-01-01 / 2, x, Root, true, 2020-01-01
    [product_category] *id, name, parent_id
    1, Apparel, / 2, Shirts, 1
    [product_product] *id, name, category_id
    1, Polo, 2
    [product_productvariant] *id, product_id
    5, 1
    [order_order] *id:uuid, user_id, status, currency, created_at
    {first}, 1, unfulfilled, PLN, 2020-02-01 / {second}, 1, draft, PLN, 2020-02-01
    [order_orderline] *id, order_id:uuid, variant_id, quantity, total_price_net_amount, total_price_gross_amount
    1, {first}, 5, 2, 20.0, 24.6 / 2, {first}, , 1, 3.0, 3.69 / 3, {second}, 5, 1, 10.0, 12.3
    """
    check(
        database, tables, applications=["Saleor"], id=[1], revenue=23, categories=["Apparel"], subcategories=["Shirts"]
    )
