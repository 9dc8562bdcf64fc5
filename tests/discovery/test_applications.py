"""Each known application, in miniature."""

import pytest

from analytics.errors import AnalyticsError
from tests.discovery.miniatures import build, check, dataset, proposed


def test_devise_with_ahoy(database):
    tables = """
    [admin_users] *id, email, encrypted_password
    1, r@example.com, x
    [users] *id, email, encrypted_password, reset_password_token, sign_in_count, failed_attempts, created_at
    1, a@example.com, x, y, 4, 2, 2020-01-01 / 2, b@example.com, x, y, 9, 0, 2020-01-01
    [ahoy_visits] *id, visit_token, visitor_token, user_id, ip, country, started_at
    1, a, b, 1, 203.0.113.1, Kenya, 2020-01-02 / 2, c, d, , 203.0.113.2, Peru, 2020-01-02
    [ahoy_events] *id, visit_id, user_id, name, properties, time
    1, 1, 1, Viewed, "{""product_id"": 7}", 2020-01-02 / 2, 1, 1, Searched, {}, 2020-01-02
    3, 2, , Viewed, {}, 2020-01-02
    """
    check(
        database,
        tables,
        applications=["Devise", "Ahoy"],
        users=2,
        events=2,
        orders=1,
        features=["sign_in_count"],
        ip=["203.0.113.1", None],
        available=[True],
    )


@pytest.mark.parametrize("prefix", ["spree_", "shop_spree_"])
def test_solidus(database, prefix):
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
    4, , , complete, 2020-02-03, 10.0, USD, / 5, 2, 2, complete, 2020-02-03, 10.0, USD,
    6, 1, 2, resumed, 2020-02-04, 10.0, USD,
    [@line_items] *id, order_id, variant_id, price, quantity, promo_total
    1, 1, 1, 10.0, 2, -2.0 / 2, 1, 2, 10.0, 1, 0 / 3, 2, 1, 10.0, 1, 0 / 4, 3, 1, 10.0, 1, 0
    5, 4, 1, 10.0, 1, 0 / 6, 5, 1, 10.0, 1, 0 / 7, 6, 1, 10.0, 1, 0
    """
    check(
        database,
        tables.replace("[@", f"[{prefix}"),
        id=[1],
        orders=2,
        revenue=38,
        categories=["Bags"],
        full_name=["Ann Lee"],
        ip=["203.0.113.1"],
        country=["NZ"],
    )


def test_oscar(database):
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
        revenue=25,
        names=["Shirt"],
        categories=["Clothes"],
    )


def test_saleor(database):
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


WORDPRESS = """
[x7_users] *ID, user_login, user_pass, user_registered, user_activation_key, user_status, display_name
1, root, x, 2020-01-01, k, 0, Root / 2, ann, x, 2020-01-01, k, 0, ann77
[x7_usermeta] *umeta_id, user_id, meta_key, meta_value
1, 1, x7_capabilities, "a:1:{s:13:""administrator"";b:1;}" / 2, 2, first_name, Ann
[x7_terms] *term_id, name
1, Mugs / 2, A tag
[x7_term_taxonomy] *term_taxonomy_id, term_id, taxonomy
8, 1, product_cat / 9, 2, product_tag
[x7_term_relationships] object_id, term_taxonomy_id
10, 8 / 10, 9
[x7_posts] *ID, post_author, post_title, post_type, post_status, post_date_gmt
10, 1, Mug, product, publish, 2020-01-01 / 11, 1, About, page, inherit, 2020-01-01
"""
ORDER_ITEMS = """
[x7_woocommerce_order_items] *order_item_id, order_id, order_item_type
1, 21, line_item / 2, 21, shipping / 3, 22, line_item / 4, 23, line_item
[x7_woocommerce_order_itemmeta] order_item_id, meta_key, meta_value:text
1, _product_id, 10 / 1, _qty, 2 / 1, _line_total, 18.5 / 2, cost, 5 / 3, _line_total, 9 / 4, _line_total, 9
"""
LOOKUP = """
[x7_woocommerce_order_items] order_item_id:int, order_id:int, order_item_type
[x7_woocommerce_order_itemmeta] order_item_id:int, meta_key, meta_value
[x7_wc_order_product_lookup] *order_item_id, order_id, product_id, product_qty, product_net_revenue
1, 21, 10, 2, 18.5 / 3, 22, 10, 1, 9 / 4, 23, 10, 1, 9
"""
ORDER_TABLES = """
[x7_wc_orders] *id, status, currency, type, total_amount, customer_id, date_created_gmt, ip_address
21, wc-completed, EUR, shop_order, 23.5, 2, 2020-02-01, 203.0.113.1
22, wc-checkout-draft, EUR, shop_order, 9, 2, 2020-02-01,
23, wc-processing, EUR, shop_order, 9, 0, 2020-02-01, / 24, wc-odd, EUR, shop_subscription, 9, 2, 2020-02-01,
"""
ORDER_POSTS = """21, 1, Order, shop_order, wc-completed, 2020-02-01 / 22, 1, Order, shop_order, wc-failed, 2020-02-01
23, 1, Order, shop_order, wc-completed, 2020-02-01
[x7_postmeta] post_id, meta_key, meta_value:text
21, _customer_user, 2 / 21, _order_currency, EUR / 22, _customer_user, 2 / 23, _customer_user, 0
23, _order_currency, EUR
"""


@pytest.mark.parametrize(
    "orders",
    [ORDER_TABLES + ORDER_ITEMS, ORDER_TABLES + LOOKUP, ORDER_POSTS + ORDER_ITEMS],
    ids=["order tables", "lookup", "posts"],
)
def test_woocommerce(database, orders):
    check(
        database,
        WORDPRESS + orders,
        applications=["WooCommerce"],
        id=[2],
        revenue=18.5,
        first_name=["Ann"],
        names=["Mug"],
        categories=["Mugs"],
        features=[],
    )


def test_woocommerce_refuses_a_later_line_total_that_is_no_number(database):
    build(database, WORDPRESS + ORDER_TABLES + ORDER_ITEMS)
    queries = proposed(database).queries
    database.execute("update x7_woocommerce_order_itemmeta set meta_value = '1,234.50' where meta_value = '18.5'")
    with pytest.raises(AnalyticsError, match=r"itemmeta\.meta_value holds '1,234\.50'"):
        dataset(database, queries)


def test_prestashop(database):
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
        revenue=20,
        gender=["female"],
        ip=[3405803777],
        names=["Mug"],
        categories=["Home"],
    )


def test_discourse(database):
    tables = """
    [users] *id, username, name, admin, moderator, staged, trust_level, ip_address, registration_ip_address, created_at
    -1, system, system, false, false, false, 4, , , 2020-01-01 / 1, root, Root, true, false, false, 4, , , 2020-01-01
    2, ann, Ann Lee, false, false, false, 2, , 203.0.113.1, 2020-01-01
    3, mail, , false, false, true, 0, 203.0.113.2, , 2020-01-01
    [categories] *id, name
    1, Support
    [topics] *id, title, user_id, category_id, archetype, deleted_at:time
    1, Help, 2, 1, regular, / 2, Private, 2, , private_message,
    [user_actions] *id, action_type, user_id, acting_user_id, target_topic_id, created_at
    1, 4, 2, 2, 1, 2020-02-01 / 2, 2, 2, 1, 1, 2020-02-01 / 3, 1, 1, 1, 1, 2020-02-01 / 4, 5, -1, -1, 1, 2020-02-01
    """
    check(
        database,
        tables,
        applications=["Discourse"],
        id=[2],
        events=1,
        names=["Help"],
        categories=["Support"],
        ip=["203.0.113.1"],
    )
