"""Solidus and Spree."""

import pytest

from tests.discovery.applications.shops import damaged, proved, refunds
from tests.discovery.miniatures import build, check, dataset, proposed

pytestmark = pytest.mark.slow_on_servers

# Order 1 has added tax, a promotion on a line, one on the order and one on shipping. Order 2 has included tax, a
# manual change to a line and one to the order. Order 3 is a guest's, and 4 a guest's with Ann's address.
SHOP = """
[spree_users] *id, email, encrypted_password
1, ann@example.com, x / 2, bob@example.com, x
[spree_products] *id, name
1, Tote / 2, Cap
[spree_variants] *id, product_id
1, 1 / 2, 2
[spree_orders] *id, user_id, email, state, payment_state, shipment_state, completed_at, currency, item_total,
+ adjustment_total, promo_total, additional_tax_total, included_tax_total, shipment_total, total
1, 1, ann@example.com, complete, credit_owed, shipped, 2020-02-01, USD, 110, -13, -23, 10, 0, 5, 102
2, 2, bob@example.com, complete, credit_owed, shipped, 2020-02-02, USD, 66, -8, 0, 0, 10, 6, 64
3, , eve@example.com, complete, balance_due, pending, 2020-02-03, USD, 20, 2, 0, 2, 0, 5, 27
4, , " ANN@example.com", complete, paid, ready, 2020-02-04, USD, 30, 3, 0, 3, 0, 5, 38
5, 1, ann@example.com, canceled, void, canceled, 2020-02-05, USD, 30, 0, 0, 0, 0, 0, 30
6, 2, bob@example.com, complete, failed, pending, 2020-02-06, USD, 30, 0, 0, 0, 0, 0, 30
[spree_line_items] *id, order_id, variant_id, price, quantity, promo_total, adjustment_total, additional_tax_total,
+ included_tax_total
1, 1, 1, 40, 2, -10, -3, 7, 0 / 2, 1, 2, 30, 1, 0, 3, 3, 0 / 3, 2, 1, 66, 1, 0, -6, 0, 10
4, 3, 2, 20, 1, 0, 2, 2, 0 / 5, 4, 2, 30, 1, 0, 3, 3, 0 / 6, 5, 2, 30, 1, 0, 0, 0, 0 / 7, 6, 2, 30, 1, 0, 0, 0, 0
[spree_adjustments] *id, source_type, adjustable_type, adjustable_id, order_id, amount, eligible
1, Spree::PromotionAction, Spree::LineItem, 1, 1, -10, true / 2, Spree::TaxRate, Spree::LineItem, 1, 1, 7, true
3, Spree::PromotionAction, Spree::Order, 1, 1, -8, true / 4, Spree::PromotionAction, Spree::Order, 1, 1, -4, false
5, Spree::PromotionAction, Spree::Shipment, 1, 1, -5, true / 6, , Spree::Order, 2, 2, -2, true
[spree_shipments] *id, order_id, state, cost, promo_total
1, 1, shipped, 5, -5 / 2, 2, shipped, 6, 0
[spree_inventory_units] *id, line_item_id, state
1, 1, shipped / 2, 2, returned
[spree_payments] *id, order_id, amount, state, created_at
1, 1, 102, completed, 2020-02-01 / 2, 2, 64, completed, 2020-02-02 / 3, 3, 27, checkout, 2020-02-03
4, 4, 38, completed, 2020-02-04 / 5, 5, 30, completed, 2020-02-05 / 6, 6, 30, failed, 2020-02-06
[spree_refunds] *id, payment_id, amount, created_at
1, 1, 33, 2020-03-01 / 2, 2, 64, 2020-03-02 / 3, 5, 30, 2020-03-03
"""
REVENUE = (92 - 30) + (48 - 48) + 20 + 30


def test_an_ordinary_shop_is_proved(database):
    proposal = proved(database, SHOP, revenue=REVENUE, guest_revenue=20, orders=4)
    assert refunds(database, proposal) == [("2020-03-01", -30), ("2020-03-02", -48)]


def test_store_credit_and_negative_payments_are_refunds(database):
    credit = """7, 3, -5, completed, 2020-03-05
    [spree_reimbursements] *id, order_id, total, created_at
    1, 4, 11, 2020-03-04
    [spree_reimbursement_credits] *id, reimbursement_id, amount
    1, 1, 11
    [spree_refunds]"""
    proved(database, SHOP.replace("[spree_refunds]", credit), revenue=REVENUE - 10 - 5)


@pytest.mark.parametrize(
    ("damage", "ground"),
    [
        ("delete from spree_line_items where id = 4", "is not the order's own total"),
        ("update spree_refunds set amount = amount * 100", "another unit"),
    ],
    ids=["lost line", "refunds in cents"],
)
def test_a_damaged_shop_is_open(database, damage, ground):
    assert ground in damaged(database, SHOP, damage)


def test_an_extensions_table_is_examined(database):
    assert "spree_chargebacks" in damaged(database, SHOP + "[spree_chargebacks] *id, order_id, amount\n1, 4, 38")


def test_a_known_figure_confirms_it(database):
    assert check(database, SHOP, choices={"revenue": [str(REVENUE)]}, revenue=REVENUE).money == "confirmed"


@pytest.mark.parametrize("first_orders", ["id = 1", "id = 0"], ids=["one state", "no orders"])
def test_states_that_come_later_are_in_the_query(database, first_orders):
    build(database, SHOP)
    database.execute("create table later as select * from spree_orders")
    database.execute(f"delete from spree_orders where not ({first_orders})")
    queries = proposed(database).found.queries
    database.execute(f"insert into spree_orders select * from later where not ({first_orders})")
    database.execute("update spree_orders set state = 'resumed' where id = 4")
    assert dataset(database, queries).totals.revenue == pytest.approx(REVENUE)


def test_the_category_is_not_the_brand(database):
    taxons = """
    [spree_taxonomies] *id, name
    1, Brands / 2, Categories / 3, Collections
    [spree_taxons] *id, name, taxonomy_id
    1, Acme, 1 / 2, Categories, 2 / 3, Totes, 2 / 4, Summer, 3 / 5, Autumn, 3
    [spree_products_taxons] product_id, taxon_id
    1, 1 / 1, 2 / 1, 3 / 1, 5 / 2, 1 / 2, 4
    """
    check(database, SHOP + taxons, categories=["Totes", "Summer"])


def test_an_administrators_id_is_not_a_customers(database):
    roles = """
    [spree_admin_users] *id, email, encrypted_password
    1, root@example.com, x
    [spree_roles] *id, name
    1, admin
    [spree_role_users] *id, role_id, user_id, user_type
    1, 1, 1, Spree::AdminUser / 2, 1, 3, Spree::User
    """
    tables = SHOP.replace("2, bob@example.com, x", "2, bob@example.com, x / 3, clerk@example.com, x")
    proved(database, tables + roles, id=[1, 2], revenue=REVENUE)


@pytest.mark.parametrize("prefix", ["spree_", "shop_spree_"])
def test_few_columns_under_any_prefix(database, prefix):
    tables = """
    [@users] *id, email, encrypted_password, spree_api_key, bill_address_id, deleted_at:time
    1, a@example.com, x, k, 1, / 2, root@example.com, x, k, , / 3, gone@example.com, x, k, , 2020-01-01
    [@addresses] *id, name, country_id
    1, Ann Lee, 1
    [@countries] *id, iso, name
    1, NZ, New Zealand
    [@roles] *id, name
    1, admin
    [@roles_users] role_id, user_id
    1, 2
    [@products] *id, name, deleted_at:time
    1, Tote,
    [@variants] *id, product_id
    1, 1 / 2, 1
    [@taxons] *id, name
    1, Bags / 2, Sale
    [@products_taxons] product_id, taxon_id
    1, 1 / 1, 2
    [@orders] *id, user_id, created_by_id, state, completed_at, item_total, currency, last_ip_address
    1, 1, 2, complete, 2020-02-01, 30.0, USD, 203.0.113.1 / 2, 1, 2, cart, , 10.0, EUR,
    3, 1, 2, canceled, 2020-02-02, 10.0, USD,
    4, , , complete, 2020-02-03, 10.0, USD,
    6, 1, 2, resumed, 2020-02-04, 10.0, USD,
    [@line_items] *id, order_id, variant_id, price, quantity, promo_total
    1, 1, 1, 10.0, 2, -2.0 / 2, 1, 2, 10.0, 1, 0 / 3, 2, 1, 10.0, 1, 0 / 4, 3, 1, 10.0, 1, 0
    5, 4, 1, 10.0, 1, 0 / 7, 6, 1, 10.0, 1, 0
    """
    check(
        database,
        tables.replace("[@", f"[{prefix}"),
        id=[1],
        orders=3,
        revenue=48,
        categories=["Bags"],
        full_name=["Ann Lee"],
        ip=["203.0.113.1"],
        country=["NZ"],
    )
