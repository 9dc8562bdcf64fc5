"""PrestaShop."""

import pytest

from tests.discovery.applications.shops import damaged, proved, refunds
from tests.discovery.miniatures import check

pytestmark = pytest.mark.slow_on_servers

# Order 1 has a voucher, 2 free shipping and 3 both. Customers 3 and 4 are guests, and 4 has Ann's address.
SHOP = """
[ps_customer] *id_customer, email, passwd, is_guest
1, ann@example.com, x, 0 / 2, bob@example.com, x, 0 / 3, eve@example.com, x, 1 / 4, ann@example.com, x, 1
[ps_guest] *id_guest, id_customer
1, 1 / 2, 2
[ps_connections] *id_connections, id_guest, ip_address, date_add
1, 1, 3405803777, 2020-01-01 / 2, 1, 0, 2020-01-02 / 3, 2, 0, 2020-01-02
[ps_orders] *id_order, id_customer, current_state, valid, date_add, total_products, total_discounts,
+ total_discounts_tax_excl, total_shipping_tax_excl, total_wrapping_tax_excl, total_paid_tax_excl, total_paid_tax_incl
1, 1, 5, 1, 2020-02-01, 50, 12, 10, 5, 0, 45, 54 / 2, 2, 4, 1, 2020-02-02, 40, 6, 5, 5, 2, 42, 50.4
3, 3, 2, 1, 2020-02-03, 30, 9.6, 8, 5, 0, 27, 32.4 / 4, 4, 5, 1, 2020-02-04, 20, 0, 0, 5, 0, 25, 30
5, 1, 7, 0, 2020-02-05, 20, 0, 0, 0, 0, 20, 24
[ps_order_detail] *id_order_detail, id_order, product_id, product_quantity, product_quantity_refunded,
+ reduction_percent, total_price_tax_excl, total_price_tax_incl
1, 1, 1, 2, 0, 10, 30, 36 / 2, 1, 2, 1, 1, 0, 20, 24 / 3, 2, 1, 2, 1, 0, 40, 48 / 4, 3, 1, 1, 0, 0, 30, 36
5, 4, 2, 1, 0, 0, 20, 24 / 6, 5, 2, 1, 1, 0, 20, 24
[ps_order_cart_rule] *id_order_cart_rule, id_order, value_tax_excl, free_shipping, deleted
1, 1, 10, 0, 0 / 2, 2, 5, 1, 0 / 3, 3, 8, 1, 0 / 4, 1, 5, 1, 1
[ps_order_slip] *id_order_slip, id_order, total_products_tax_excl, total_shipping_tax_excl, amount, date_add
1, 1, 20, 5, 24, 2020-03-01 / 2, 2, 0, 0, 18, 2020-03-02 / 3, 5, 20, 0, 24, 2020-03-03
[ps_order_slip_detail] id_order_slip, id_order_detail, amount_tax_excl
1, 2, 20 / 2, 3, 15 / 3, 6, 20
"""


def test_an_ordinary_shop_is_proved(database):
    proposal = proved(database, SHOP, revenue=20 + 25 + 27 + 20, guest_revenue=27, id=[1, 2], ip=[3405803777, None])
    assert refunds(database, proposal) == [("2020-03-01", -20), ("2020-03-02", -15)]


@pytest.mark.parametrize(
    ("damage", "ground"),
    [
        ("delete from ps_order_detail where id_order_detail = 1", "own total"),
        ("delete from ps_order_slip where id_order = 1", "product_quantity_refunded"),
    ],
    ids=["lost line", "refund without a slip"],
)
def test_a_damaged_shop_is_open(database, damage, ground):
    assert ground in damaged(database, SHOP, damage)


def test_few_columns(database):
    tables = """
    [ps_employee] *id_employee, firstname, email, passwd
    1, Root, r@example.com, x
    [ps_customer] *id_customer, id_gender, firstname, passwd, secure_key, is_guest, deleted, date_add
    1, 2, Ann, x, k, 0, 0, 2020-01-01 / 2, 1, Bob, x, k, 1, 0, 2020-01-01 / 3, 1, Cy, x, k, 0, 1, 2020-01-01
    [ps_guest] *id_guest, id_customer
    4, 1
    [ps_connections] *id_connections, id_guest, ip_address, date_add
    1, 4, 3405803777, 2020-01-01
    [ps_currency] *id_currency, iso_code
    1, EUR / 2, USD
    [ps_product] *id_product, id_category_default, active
    1, 3, 1
    [ps_product_lang] id_product, id_shop, id_lang, name
    1, 1, 1, Mug / 1, 1, 2, Becher
    [ps_category_lang] id_category, id_lang, name
    3, 1, Home / 3, 2, Haus
    [ps_orders] *id_order, id_customer, id_currency, valid, total_products, date_add
    1, 1, 1, 1, 20.0, 2020-02-01 / 2, 1, 1, 0, 9.0, 2020-02-01 / 3, 2, 1, 1, 9.0, 2020-02-01
    4, 1, 2, 1, 7.0, 2020-02-01
    [ps_order_detail] id_order, product_id, product_quantity, total_price_tax_excl
    1, 1, 2, 20.0 / 2, 1, 1, 9.0 / 3, 1, 1, 9.0 / 4, 1, 1, 7.0
    """
    check(
        database,
        tables,
        asks=["currency"],
        id=[1],
        revenue=29,
        gender=["female"],
        ip=[3405803777],
        names=["Mug"],
        categories=["Home"],
    )
