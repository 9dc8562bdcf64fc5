"""WooCommerce, in both of its storages."""

import polars as pl
import pytest

from analytics.errors import AnalyticsError
from tests.discovery.applications.shops import damaged, proved, refunds
from tests.discovery.miniatures import build, check, dataset, proposed

pytestmark = pytest.mark.slow_on_servers

NETWORK = """
[wp_users] *ID, user_login, user_pass, user_email
1, root, x, root@example.com / 2, ann, x, ann@example.com / 3, bob, x, bob@example.com
[wp_usermeta] *umeta_id, user_id, meta_key, meta_value
1, 1, @capabilities, "a:1:{s:13:""administrator"";b:1;}" / 2, 3, wp_9_capabilities, "a:1:{s:6:""editor"";b:1;}"
"""
PRODUCTS = """
[@terms] *term_id, name
1, Cups &amp; Mugs
[@term_taxonomy] *term_taxonomy_id, term_id, taxonomy
8, 1, product_cat
[@term_relationships] object_id, term_taxonomy_id
10, 8
[@posts] *ID, post_title, post_type, post_status, post_date_gmt, post_parent
10, Ann&#8217;s &lt;big&gt; mug &amp;lt;3, product, publish, 2020-01-01, 0
"""
# The id, parent, state, customer, address, day, total, and the items as kind: money, tax.
ORDERS = [
    (21, 0, "completed", 2, "ann", "02-01", 66, [("line_item", 30, 6), ("line_item", 20, 4), ("shipping", 5, 1)]),
    (22, 0, "processing", 3, "bob", "02-02", 38, [("line_item", 40, 8), ("fee", -10, -2), ("fee", 2, 0)]),
    (23, 0, "completed", 0, "eve", "02-03", 24, [("line_item", 20, 4)]),
    (24, 0, "completed", 0, "Ann", "02-04", 30, [("line_item", 14, 0), ("line_item", 9, 0), ("line_item", 7, 0)]),
    (25, 24, "completed", 0, "Ann", "02-04", 14, [("line_item", 14, 0)]),
    (26, 24, "completed", 0, "Ann", "02-04", 9, [("line_item", 9, 0)]),
    (27, 24, "cancelled", 0, "Ann", "02-04", 7, [("line_item", 7, 0)]),
    (28, 0, "refunded", 2, "ann", "02-05", 12, [("line_item", 10, 2)]),
    (31, 21, "completed", None, "", "03-01", -24, [("line_item", -20, -4)]),
    (32, 21, "completed", None, "", "03-02", -6, [("shipping", -5, -1)]),
    (33, 22, "completed", None, "", "03-03", -6, []),
    (34, 25, "completed", None, "", "03-04", -4, []),
    (35, 28, "completed", None, "", "03-05", -12, []),
]
REVENUE = (50 - 20) + (30 - 5) + 20 + (30 - 7 - 4)


def order_items():
    items, meta = [], []
    for order, *_, rows in ORDERS:
        for kind, money, tax in [*rows, *[("tax", sum(each[2] for each in rows), 0)] * bool(rows)]:
            items.append(f"{len(items) + 1}, {order}, {kind}")
            priced = {"_line_total": money, "_line_tax": tax}
            values = {"shipping": {"cost": money}, "tax": {"tax_amount": money}, "fee": priced}
            for key, value in values.get(kind, {"_product_id": 10, "_qty": 1, "Colour": "Blue", **priced}).items():
                meta.append(f"{len(items)}, {key}, {value}")
    return f"""
    [@woocommerce_order_items] *order_item_id, order_id, order_item_type
    {" / ".join(items)}
    [@woocommerce_order_itemmeta] order_item_id, meta_key, meta_value:text
    {" / ".join(meta)}
    """


def site(option, prefix="wp_", tables=ORDERS, posts=ORDERS):
    """One site, with these orders in each storage."""
    post_rows, meta, table_rows = [], ["10, _stock_status, instock"], []
    for order in ORDERS:
        key, parent, state, customer, name, day, total, _ = order
        kind = "shop_order_refund" if total < 0 else "shop_order"
        email, ip = name and f"{name}@example.com", f"203.0.113.{99 - key}"
        if order in tables:
            table_rows.append(
                f"{key}, {parent}, {kind}, wc-{state}, {customer or 0}, {email}, 2020-{day}, {total}, EUR, {ip}"
            )
        if order in posts:
            post_rows.append(f"{key}, Order, {kind}, wc-{state}, 2020-{day}, {parent}")
            own = {"_customer_user": customer, "_billing_email": email, "_customer_ip_address": ip}
            values = {"_order_total": total, "_order_currency": "EUR"} | ({} if total < 0 else own)
            meta += [f"{key}, {name}, {value}" for name, value in values.items()]
    text = f"""{PRODUCTS}{" / ".join(post_rows)}
    [@postmeta] post_id, meta_key, meta_value:text
    {" / ".join(meta)}
    [@options] option_name, option_value
    woocommerce_custom_orders_table_enabled, {option}
    [@wc_orders] *id:int, parent_order_id:int, type, status, customer_id:int, billing_email, date_created_gmt:time,
    + total_amount:money, currency, ip_address
    {" / ".join(table_rows)}
    {order_items()}"""
    return text.replace("[@", f"[{prefix}")


def network(prefix="wp_"):
    return NETWORK.replace("@capabilities", f"{prefix}capabilities")


@pytest.fixture(
    params=[{"option": "yes", "posts": ORDERS[:2]}, {"option": "no", "tables": ORDERS[:2]}], ids=["tables", "posts"]
)
def storage(request):
    """The one that is not in use has a stale copy of the first orders."""
    return request.param


def test_an_ordinary_shop_is_proved(database, storage):
    proposal = proved(
        database,
        network() + site(**storage),
        revenue=REVENUE,
        guest_revenue=20,
        orders=4,
        ip=["203.0.113.71", "203.0.113.77"],
        names=["Ann\u2019s <big> mug &lt;3"],
        categories=["Cups & Mugs"],
    )
    expected = [("2020-02-04", -7), ("2020-03-01", -20), ("2020-03-03", -5), ("2020-03-04", -4)]
    assert refunds(database, proposal) == expected


def test_a_site_of_a_network_has_the_networks_users(database, storage):
    main_site = site("no", tables=[], posts=[])
    proposal = proved(database, network("wp_2_") + main_site + site(prefix="wp_2_", **storage), id=[2, 3])
    events = dataset(database, proposal.found.queries).events
    assert sorted(events.group_by("user").agg(pl.col("amount").sum().round(2))["amount"]) == [25, 30 + 19]


@pytest.mark.parametrize("item", [1, 9], ids=["one line", "all lines"])
def test_a_shop_that_has_lost_lines_is_open(database, storage, item):
    damage = f"delete from wp_woocommerce_order_items where order_item_id = {item}"
    assert "own total" in damaged(database, network() + site(**storage), damage)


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
[x7_wc_order_operational_data] *id, order_id, shipping_total_amount
1, 21, 5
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
def test_few_columns(database, orders):
    check(
        database,
        WORDPRESS + orders,
        applications=["WooCommerce"],
        id=[2],
        revenue=27.5,
        first_name=["Ann"],
        names=["Mug"],
        categories=["Mugs"],
        features=[],
    )


def test_a_later_line_total_that_is_no_number_is_refused(database):
    build(database, WORDPRESS + ORDER_TABLES + ORDER_ITEMS)
    queries = proposed(database).queries
    database.execute("update x7_woocommerce_order_itemmeta set meta_value = '1,234.50' where meta_value = '18.5'")
    with pytest.raises(AnalyticsError, match=r"itemmeta\.meta_value holds '1,234\.50'"):
        dataset(database, queries)
