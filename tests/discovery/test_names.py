"""The same sales under the many names that shops give their columns."""

import pytest

from tests.discovery.miniatures import check

pytestmark = pytest.mark.slow_on_servers

PEOPLE = "[customers] *id, name\n 1, Ann / 2, Bo\n"
PRODUCTS = "[products] *id, name, price\n 1, Tea, 50.5 / 2, Jam, 60.5\n"
ORDERS = "[orders] *id, customer_id\n 1, 1 / 2, 2\n"
UNPRICED = "[order_items] order_id, product_id, quantity\n 1, 1, 2 / 2, 2, 1\n"
LINES = "[order_items] order_id, product_id, quantity, price\n 1, 1, 2, 10.5 / 2, 2, 1, 8.0\n"


@pytest.mark.parametrize(
    ("columns", "first", "second", "revenue"),
    [
        *((f"{name}, price", "2, 10.5", "1, 8.0", 29) for name in ("no_of_items", "item_count", "product_uom_qty")),
        *((f"quantity, {name}", "2, 10.5", "1, 8.0", 29) for name in ("item_price", "sale_price", "list_price")),
        *((f"quantity, {name}", "2, 21.0", "1, 8.0", 29) for name in ("line_value", "total_item_price", "amount_sold")),
        ("shipped_quantity, price", "0, 10.5", "0, 8.0", 18.5),
        ("quantity, item_price, unit_price", "2, 21.0, 10.5", "1, 8.0, 8.0", 29),
        ("quantity, sale_price, total_amount", "2, 10.5, 21.0", "1, 8.0, 8.0", 29),
        ("quantity, unit_cost, list_price", "2, 3.0, 10.5", "1, 2.0, 8.0", 29),
        ("quantity, price, discounted_price", "2, 10.5, 9.5", "1, 8.0,", 27),
        ("quantity, price, discount_applied", "2, 10.5, 2.5", "1, 8.0, 0", 26.5),
        *((f"quantity, price, {name}", "2, 10.5, 0", "1, 8.0, 25", 27) for name in ("disc_pct", "percent_off")),
    ],
)
def test_money_on_the_lines(sqlite, columns, first, second, revenue):
    lines = f"[order_items] order_id, product_id, {columns}\n 1, 1, {first} / 2, 2, {second}"
    check(sqlite, PEOPLE + PRODUCTS + ORDERS + lines, revenue=revenue)


@pytest.mark.parametrize(("second", "revenue"), [(2, 37), (3, 18.5)])
def test_a_number_that_repeats_within_an_order_is_a_quantity(sqlite, second, revenue):
    lines = f"[order_items] order_id, product_id, num, price\n 1, 1, 2, 10.5 / 1, 2, {second}, 8.0"
    check(sqlite, PEOPLE + PRODUCTS + ORDERS + lines, revenue=revenue)


@pytest.mark.parametrize("name", ["total_order_value", "order_price", "sum", "total_incl_tax", "billing_total"])
def test_an_orders_own_total_beats_list_prices(sqlite, name):
    orders = f"[orders] *id, customer_id, total_items, {name}\n 1, 1, 2, 21.0 / 2, 2, 1, 8.5\n"
    check(sqlite, PEOPLE + PRODUCTS + orders + UNPRICED, revenue=29.5)


def test_currencies_are_not_summed_under_an_unusual_name(sqlite):
    orders = "[orders] *id, customer_id, currency, order_sum\n 1, 1, EUR, 21.0 / 2, 2, GBP, 8.5 / 3, 2, EUR, 1.5\n"
    check(sqlite, PEOPLE + orders, asks=["currency"], revenue=22.5)


def test_order_totals_show_that_an_amount_is_for_one_unit(sqlite):
    orders = "[orders] *id, customer_id, total\n 1, 1, 21.0 / 2, 2, 8.0\n"
    check(sqlite, PEOPLE + PRODUCTS + orders + LINES.replace("price", "amount"), revenue=29)


@pytest.mark.parametrize("amounts", [[1999, 3998, 5997], range(100, 1300, 100)])
def test_amounts_that_end_like_cents_are_asked_about(sqlite, amounts):
    rows = " / ".join(f"{place}, 1, {amount}" for place, amount in enumerate(amounts, 1))
    check(sqlite, f"{PEOPLE}[orders] *id, customer_id, amount\n {rows}", ["money-unit"], revenue=sum(amounts) / 100)


@pytest.mark.parametrize(
    ("column", "sold", "unsold"),
    [
        ("delivery_status", "pending", "cancelled"),
        ("current_status", "paid", "cart"),
        ("stage", "shipped", "cancelled"),
        ("cancellation_date", "", "2024-01-02"),
        ("paid_at", "2024-01-02", ""),
        ("invoice_status, state", "no, sale", "no, sent"),
    ],
)
def test_orders_that_are_no_sales(database, column, sold, unsold):
    orders = f"[orders] *id, customer_id, {column}\n 1, 1, {sold} / 2, 2, {unsold}\n"
    check(database, PEOPLE + PRODUCTS + orders + LINES, revenue=21)


@pytest.mark.parametrize(
    "people",
    [
        "[customers] *id, utype\n 1, USR / 2, ADM\n",
        "[customers] *id, account_status\n 1, active / 2, deleted\n",
        "[customers] *id, del_flag\n 1, 0 / 2, 1\n",
        PEOPLE + "[roles] *id, name\n 1, admin / 2, buyer\n[customer_roles] customer_id, role_id\n 1, 2 / 2, 1 / , 1\n",
    ],
)
def test_people_who_are_no_customers(database, people):
    check(database, people + PRODUCTS + ORDERS + LINES, users=1, revenue=21)


def test_the_many_partners_buy_and_the_few_users_sell(sqlite):
    text = """
        [res_users] *id, login
         1, al
        [res_partner] *id, name
         1, Ann / 2, Bo / 3, Cy / 4, Di / 5, Ed
        [product_template] *id, name, type
         1, Tea, drink
        [product_product] *id, product_tmpl_id>product_template.id
         1, 1 / 2, 1
        [sale_order] *id, partner_id>res_partner.id, user_id>res_users.id
         1, 2, 1 / 2, 3, 1
        [sale_order_line] order_id>sale_order.id, product_id>product_product.id, price_unit, price_subtotal
         1, 1, 10.5, 21.0 / 2, 2, 8.0, 8.0
    """
    check(sqlite, text, ["money"], users=5, revenue=29, names=["Tea"], categories=["drink"])


def test_an_item_is_found_by_its_key_and_its_categories_may_be_translated(database):
    text = """
        [products] *id, title
         7, Tea
        [variants] *id, product_id
         1, 7
        [categories] *id
         1 / 2
        [category_descriptions] category_id, name
         1, Hot / 2, Drinks
        [product_categories] product_id, category_id
         7, 1 / 7, 2
        [order_items] order_id, title, variant_id, price
         1, Tea, 1, 2.5 / 2, Green tea, 1, 2.5
    """
    proposal = check(database, PEOPLE + ORDERS + text, revenue=5, categories=["Drinks"])
    assert "p.id" in proposal.queries["items"]


@pytest.mark.parametrize("name", ["cart", "basket", "purchase_order"])
@pytest.mark.parametrize("chosen", [False, True])
def test_sales_that_are_kept_only_as_carts_are_asked_about(sqlite, name, chosen):
    text = PEOPLE + PRODUCTS + (ORDERS + LINES).replace("order", name)
    check(sqlite, text, [] if chosen else ["events"], {"events": f"{name}s"} if chosen else {}, revenue=29)
