"""What a line came to: its price and quantity, less discounts and returns."""

from typing import NamedTuple

import polars as pl

from analytics.db import values
from analytics.discovery.formulas import Expression, Formula, formula, whole_units
from analytics.discovery.infer import prices, refunds
from analytics.discovery.infer.pricing import Pricing
from analytics.discovery.query import Condition
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column

CHECKED_ORDERS = 200


class Discount(NamedTuple):
    template: str
    meaning: str
    is_money: bool = False


DISCOUNTS = {
    "amount": Discount("{gross} - {discount}", "an amount off the line", is_money=True),
    "per-unit": Discount("{gross} - {discount} * {quantity}", "an amount off each unit", is_money=True),
    "percent": Discount("{gross} * (1 - {discount} / 100.0)", "a percentage"),
    "fraction": Discount("{gross} * (1 - {discount})", "a fraction"),
    "none": Discount("{gross}", "already taken off"),
}


def line_amount(pricing: Pricing, repeats: bool) -> Formula | None:
    samples, detail = pricing.survey.samples, pricing.activity.detail
    price, total = prices.price_and_total(samples, pricing.activity, pricing.quantity)
    if total is pricing.quantity or (total and repeats and pricing.repeats_within_orders(total)):
        total = None
    if total and price and total is not price and prices.includes_tax(samples, total, price, pricing.quantity):
        total = None
    base = total or price
    if base is None or (base.called(v.RATE) and not pricing.quantity):
        return None
    gross, what = pricing.value(pricing.select, base), str(base)
    reduced = None if total else prices.reduced_price(samples, base)
    if reduced:
        gross, what = (
            formula("coalesce(nullif({}, 0), {})", pricing.value(pricing.select, reduced), gross),
            f"{reduced} or {base.name}",
        )
    quantity = pricing.survey.number(pricing.select, pricing.quantity) if pricing.quantity else Formula("1")
    if pricing.quantity and not (total and price):
        readings = {"each": formula("{} * {}", gross, quantity), "line": gross}
        several = (pricing.figures(pricing.quantity) != 1).any() and not base.called(".*(unit|each).*")
        proven = _borne_out(pricing, readings) if several else None
        if proven == "each" or not (proven or total):
            gross, what, total = readings["each"], f"{what} × {pricing.quantity.name}", None
    why = ("the line's own total" if total else "the price paid") + pricing.unit_note(base)
    discount = samples.measure(detail, *v.DISCOUNT)
    if not discount or reduced or (total and not _is_before_discount(pricing, total, price, discount)):
        pricing.say(what, why)
        return gross
    off = formula("coalesce({}, 0)", pricing.survey.number(pricing.select, discount))
    in_cents = discount.called(f".*(?<!per){v.MINOR}") or pricing.in_cents(base)
    readings = {
        kind: formula(
            each.template, gross=gross, quantity=quantity, discount=whole_units(off, each.is_money and in_cents)
        )
        for kind, each in DISCOUNTS.items()
    }
    kind = _discount_kind(pricing, discount, readings)
    pricing.say(
        what if kind == "none" else f"{what}, less {discount.name}", f"{why}; the discount is {DISCOUNTS[kind].meaning}"
    )
    return readings[kind]


def _is_before_discount(pricing: Pricing, total: Column, price: Column | None, discount: Column) -> bool:
    if price is None or price is total:
        return total.called("extendedprice|subtotal.*") or pricing.survey.choices.discount is not None
    undiscounted = (pricing.figures(total) - pricing.figures(price) * pricing.figures(pricing.quantity)).abs() < 0.011
    discounted = pricing.figures(discount) != 0
    return discounted.any() and undiscounted.filter(discounted).all()


def _discount_kind(pricing: Pricing, discount: Column, readings: dict[str, Formula]) -> str:
    survey = pricing.survey
    survey.used_choices.add("discount")
    if survey.choices.discount:
        return survey.choices.discount
    sizes = pricing.figures(discount).abs()
    if not (sizes > 0).any() and not survey.samples.whole(discount.table):
        sizes = values.numbers(pl.Series(survey.samples.distinct(discount, 1000)), str(discount)).abs()
    given = sizes.filter(sizes > 0)
    percent_signs = survey.samples.spellings(discount).str.ends_with("%").any()
    if percent_signs or discount.called(".*(percent|percentage|pct|rate)(off)?"):
        return "fraction" if len(given) and (given < 1).all() and not percent_signs else "percent"
    named_amount = discount.called(f".*(amount|value|total|{v.MINOR}).*")
    off = "per-unit" if discount.called(".*unit.*") else "amount"
    likeliest = "fraction" if len(given) and (given <= 1).all() and not named_amount else off
    if given.is_empty():
        return likeliest
    if proven := _borne_out(pricing, {likeliest: readings[likeliest]} | readings):
        return proven
    could_be_percent = (given <= 100).all() and (given == given.floor()).all()
    if likeliest != "fraction" and not named_amount and could_be_percent:
        question = f"{discount} holds values such as {given[0]:g}. Is that an amount or a percentage?"
        survey.ask("discount", question, "an amount", "amount (or percent, per-unit, none)")
    return likeliest


def _borne_out(pricing: Pricing, readings: dict[str, Formula]) -> str | None:
    header = pricing.survey.samples.measure(pricing.activity.table, v.SUBTOTAL, *v.ORDER_TOTAL)
    return _adds_up(pricing, {name: formula("sum({})", reading) for name, reading in readings.items()}, header)


def _adds_up(pricing: Pricing, readings: dict[str, Formula], header: Column | None) -> str | None:
    """The sum over an order's lines that equals `header` in the most sampled orders, if it does in most."""
    lines, samples, select = pricing.activity.lines, pricing.survey.samples, pricing.select
    if not lines or not header:
        return None
    keys = samples.filled(lines.column).unique(maintain_order=True)
    keys = values.whole_if_possible(keys).gather_every(len(keys) // CHECKED_ORDERS + 1)
    order = select.ref(lines.column)
    sums = {f"reading_{place}": reading for place, reading in enumerate(readings.values())}
    orders = select.selecting({"header": formula("max({})", pricing.value(select, header)), **sums}, group_by=[order])
    orders.conditions = [Condition(f"{order} in {pricing.survey.sql.listed(keys)}", "")]
    rows = [[float(each) for each in row] for row in pricing.survey.db.execute(orders.text()) if None not in row]
    # Orders on which all readings agree say nothing.
    telling = [row for row in rows if max(row[1:]) - min(row[1:]) > 0.02]
    hits = {name: sum(abs(row[place] - row[0]) < 0.02 for row in telling) for place, name in enumerate(readings, 1)}
    best = max(hits, key=hits.__getitem__)
    return best if hits[best] > len(telling) / 2 else None


def less_order_discount(pricing: Pricing, amount: Formula) -> Formula:
    """Spread a discount on the whole order over its lines, if the orders' totals show that they lack it."""
    orders, lines, samples = pricing.activity.table, pricing.activity.lines, pricing.survey.samples
    discount = samples.measure(orders, *v.DISCOUNT)
    if not lines or not discount or not pricing.figures(discount).abs().sum():
        return amount
    off = formula("abs(coalesce({}, 0))", pricing.value(pricing.select, discount))
    rate = formula("coalesce({}, 0)", pricing.survey.number(pricing.select, discount))
    summed = formula("sum({})", amount)
    totals = {
        "none": summed,
        "amount": formula("{} - max({})", summed, off),
        "percent": formula("{} * (1 - max({}) / 100.0)", summed, rate),
        "fraction": formula("{} * (1 - max({}))", summed, rate),
    }
    for charge in filter(None, (samples.measure(orders, *each) for each in (v.SHIPPING, v.TAX))):
        extra = pricing.value(pricing.select, charge)
        totals = {kind: formula("{} + max(coalesce({}, 0))", total, extra) for kind, total in totals.items()}
    header = samples.measure(orders, *v.ORDER_TOTAL)
    kind, why = _adds_up(pricing, totals, header), "the orders' totals bear it out"
    on_lines = samples.measure(lines.column.table, *v.DISCOUNT)
    if not header and not on_lines and discount.called(f".*(amount|total|{v.MINOR})"):
        kind, why = "amount", "it is named as an amount"
    if kind is None:
        pricing.survey.guess("events", f"{discount} is not taken off the lines", "no order total shows how")
    if kind in (None, "none"):
        return amount
    pricing.survey.guess("events", f"{discount} is spread over the order's lines", why)
    if kind != "amount":
        return formula("({}) * (1 - {} / 100.0)" if kind == "percent" else "({}) * (1 - {})", amount, rate)
    alias = pricing.per_order("line sums", {"amount": summed}, lines.target, lines.column)
    return _less_share(pricing, amount, off, f"{alias}.amount")


def _less_share(pricing: Pricing, amount: Formula, part: Formula, whole: Expression) -> Formula:
    part = formula(pricing.survey.sql.decimal("{}"), part)
    return formula("({}) * (1 - coalesce({} / nullif({}, 0), 0))", amount, part, whole)


def less_returns(pricing: Pricing, amount: Formula) -> Formula:
    survey, detail = pricing.survey, pricing.activity.detail
    if back := pricing.refunded(pricing.select, detail):
        return formula("{} - {}", amount, back)
    returned = survey.samples.measure(detail, v.RETURNED)
    if not returned or not pricing.quantity or refunds.are_recorded(survey, pricing.activity):
        return amount
    survey.guess("events", f"The units in {returned} are subtracted")
    units, sold = (survey.number(pricing.select, each) for each in (returned, pricing.quantity))
    return _less_share(pricing, amount, formula("abs({})", units), sold)
