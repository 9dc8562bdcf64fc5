"""A figure that the user knows finds the reading, or the message says why not."""

import random

import pytest

from analytics.errors import AnalyticsError
from tests.discovery.miniatures import build, check, proposed
from tests.discovery.test_proof import ALL_LINES, shop

pytestmark = pytest.mark.slow_on_servers

CODED = shop("number, status", "R100, 2 / R101, 5 / R102, 3")


def outcome(proposal):
    return proposal.money, proposal.totals["revenue"], [each.option for each in proposal.open_choices]


@pytest.mark.parametrize("revenue", [37, "37.00", "$37", "=37", {"2020-01": 25, "2020-02": 12}])
def test_revenue_decodes_numeric_states(sqlite, revenue):
    check(sqlite, CODED, choices={"revenue": revenue}, money="confirmed", revenue=37)


def test_orders_settle_only_the_states_that_they_show(database):
    build(database, CODED)
    assert outcome(proposed(database, order=["R100=25", "#R101=0"])) == ("open", 37, ["states"])
    assert outcome(proposed(database, order={1: 25, 2: 0, 3: 12})) == ("confirmed", 37, [])


def test_an_order_settles_only_the_doubts_that_are_about_it(sqlite):
    build(sqlite, shop("nachlass", "5.5 / 0 / 0", "[order_history] order_id, status\n 3, cancelled / 1, placed"))
    assert outcome(proposed(sqlite, order="1=19.50")) == ("open", 42, ["money"])
    assert outcome(proposed(sqlite, order=["1=19.50", "3=0"])) == ("confirmed", 30, [])


@pytest.mark.parametrize("revenue", [37, 48.7, 40.7])
def test_a_figure_may_be_with_or_without_tax_and_shipping(database, revenue):
    tables = shop("status, tax, shipping", "2, 2.5, 4 / 5, 1.05, 4 / 2, 1.2, 4")
    check(database, tables, choices={"revenue": revenue}, money="confirmed", revenue=37)


def test_a_months_revenue_has_the_refunds_of_that_month(sqlite):
    build(sqlite, CODED + "[refunds] *id, order_id, amount, created_at\n 1, 1, 4.25, 2020-02-10")
    assert outcome(proposed(sqlite, revenue=["2020-01=25", "2020-02=7.75"])) == ("confirmed", 32.75, [])


def test_a_month_settles_only_the_states_that_it_has(sqlite):
    build(sqlite, CODED)
    assert outcome(proposed(sqlite, revenue="2020-02=12")) == ("open", ALL_LINES, ["states"])


def test_an_orders_figure_with_tax_leaves_revenue_without_it(sqlite):
    tables = shop("tax, total", "2.5, 27.5 / 1.05, 11.55 / 1.2, 13.2", "[refunds] *id, order_id, amount\n 1, 3, 13.2")
    check(sqlite, tables, choices={"order": "1=27.50"}, money="confirmed", revenue=35.5)


@pytest.mark.parametrize("order", ["3=12", "1=25", "2=0"])
def test_an_orders_face_value_overrules_neither_states_nor_refunds(sqlite, order):
    build(sqlite, shop("status", "paid / paid / cancelled", "[refunds] *id, order_id, amount\n 1, 1, 4.5"))
    assert outcome(proposed(sqlite, order=order)) == ("open", 31, ["money"])


def test_the_unit_is_found(sqlite):
    lines = "[order_items] order_id, product_id, quantity, price\n 1, 1, 2, 1050 / 2, 1, 1, 420"
    check(sqlite, shop(lines=lines), choices={"revenue": 25.2}, money="confirmed", revenue=25.2)


def test_several_readings_are_named_with_an_order_that_tells_them_apart(sqlite):
    lines = "[order_items] order_id, product_id, price\n 1, 1, 10.5 / 2, 1, 10.5 / 3, 2, 4.25"
    build(sqlite, shop("status", "1 / 2 / 3", lines=lines))
    proposal = proposed(sqlite, revenue=14.75, confirm=True)
    assert proposal.money == "open"
    assert "Several readings" in proposal.found.grounds[0] and "--order 1=AMOUNT" in proposal.found.grounds[0]
    assert outcome(proposed(sqlite, revenue=14.75, order="1=0")) == ("confirmed", 14.75, [])


def test_a_figure_that_nothing_gives_leaves_even_proved_money_open(sqlite):
    proposal = check(sqlite, shop(), ["money"], {"revenue": 46.13}, money="open", revenue=ALL_LINES)
    assert "No reading gives 46.13" in proposal.open_choices[0].question


@pytest.mark.parametrize(
    ("amount", "revenue"),
    [("price * quantity * 2", 95), ("order_items.price", 29), ("o.rebate + 1", 9.5), ("oi.price -- each", 29)],
)
def test_an_amount_in_sql_is_the_last_resort(database, amount, revenue):
    check(database, shop("rebate", "5.5 / 1 / 0"), choices={"amount": amount}, money="confirmed", revenue=revenue)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"order": "99=5"}, "orders has no order '99'"),
        ({"order": "25"}, "as 1042=59.90"),
        ({"order": "1=lots"}, "1234.50"),
        ({"revenue": "2020-13=5"}, "2026-03=4120.50"),
        ({"revenue": ""}, "1234.50"),
        ({"revenue": "2031-01=0"}, "nothing in 2031-01"),
        ({"amount": "sum(price)"}, "sums many rows"),
        ({"amount": "null"}, "no money for any sale"),
        ({"amount": "prize"}, "order_items as oi.*prize"),
    ],
)
def test_a_bad_figure_is_explained(sqlite, choices, message):
    build(sqlite, shop())
    with pytest.raises(AnalyticsError, match=message):
        proposed(sqlite, **choices)


def random_shop(seed):
    """One whose names say little, with its true revenue."""
    draw = random.Random(seed)
    unit, by_line = draw.choice([1, 100]), draw.random() < 0.3
    has = {each: draw.random() < 0.5 for each in ("codes", "rebate", "avoirs", "total")}
    orders, lines, avoirs, revenue = [], [], [], 0

    def money(cents):
        return cents if unit > 1 else f"{cents / 100:.2f}"

    for order in range(1, 61):
        goods, status = 0, draw.choice([1, 2, 2, 7]) if has["codes"] else "paid"
        for _ in range(draw.randint(1, 3)):
            quantity, price = draw.randint(1, 3), draw.randint(1500, 9000)
            lines.append(f"{order}, {draw.randint(1, 2)}, {quantity}, {money(price * quantity if by_line else price)}")
            goods += price * quantity
        rebate = draw.randint(100, 900) * (has["rebate"] and draw.random() < 0.3)
        back = draw.randint(100, 500) * (has["avoirs"] and draw.random() < 0.2)
        avoirs += [f"{order}, {money(back)}"] * bool(back)
        orders.append(f"{order}, 1, 2020-01-01, {status}, {money(rebate)}, {money((goods - rebate) * has['total'])}")
        revenue += (goods - rebate - back) * (status != 7)
    tables = {
        "[orders] *id, user_id, created_at, status, abzug_amount, total": orders,
        "[order_items] order_id, product_id, quantity, price": lines,
        "[avoirs] order_id, amount": avoirs,
    }
    base = "[users] *id, email\n 1, a@example.com\n[products] *id, name\n 1, Tea / 2, Jam\n"
    return (
        base + "\n".join("\n".join([name, *rows]) for name, rows in tables.items() if rows),
        revenue / 100,
        by_line and not has["total"],
    )


@pytest.mark.parametrize("seed", range(12))
def test_a_random_shop_is_right_or_open_and_right_once_given_its_revenue(sqlite, seed):
    tables, revenue, is_unknowable = random_shop(seed)
    build(sqlite, tables)
    first = proposed(sqlite)
    assert first.money == "open" or is_unknowable or first.totals["revenue"] == pytest.approx(revenue)
    assert outcome(proposed(sqlite, revenue=revenue)) == ("confirmed", pytest.approx(revenue), [])
