"""What the names say that a line came to: its price and quantity, less discounts and returns."""

from dataclasses import replace

import polars as pl

from analytics.db import values
from analytics.discovery.formulas import formula
from analytics.discovery.infer import prices, refunds
from analytics.discovery.infer.pricing import Pricing
from analytics.discovery.sales import Term
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column


def line_terms(pricing: Pricing, repeats: bool) -> list[Term]:
    survey, detail = pricing.survey, pricing.activity.detail
    samples = survey.samples
    price, total = prices.price_and_total(samples, pricing.activity, pricing.quantity)
    if total is pricing.quantity or (total and repeats and pricing.repeats_within_orders(total)):
        total = None
    if total and price and total is not price and prices.includes_tax(samples, total, price, pricing.quantity):
        total = None
    base = total or price
    if base is None or (base.called(v.RATE) and not pricing.quantity):
        return []
    gross = pricing.priced_at(base, None if total else pricing.quantity)
    if reduced := None if total else prices.reduced_price(samples, base):
        paid = formula(
            "coalesce(nullif({}, 0), {})", *(survey.number(pricing.select, each) for each in (reduced, base))
        )
        pricing.sales.understood |= {reduced, base}
        gross = replace(gross, name=f"{reduced} or {gross.name}", factors=(paid, *gross.factors[1:]))
    terms = [gross]
    # Beside a percentage, the amount says how it was rounded.
    discount = samples.measure(detail, *(f"(?=.*amount)({each})" for each in v.DISCOUNT), *v.DISCOUNT)
    if discount and not reduced and (not total or _is_before_discount(pricing, total, price, discount)):
        terms += _discount(pricing, discount, gross)
    terms += _order_discount(pricing, gross) if not discount else []
    return terms + (pricing.less_refunded(detail, gross) or _returns(pricing, terms))


def _is_before_discount(pricing: Pricing, total: Column, price: Column | None, discount: Column) -> bool:
    if price is None or price is total:
        return total.called("extendedprice|subtotal.*") or pricing.survey.choices.discount is not None
    undiscounted = (pricing.figures(total) - pricing.figures(price) * pricing.figures(pricing.quantity)).abs() < 0.011
    discounted = pricing.figures(discount) != 0
    return discounted.any() and undiscounted.filter(discounted).all()


def _discount(pricing: Pricing, discount: Column, gross: Term) -> list[Term]:
    pricing.survey.found.used_choices.add("discount")
    kind = pricing.survey.choices.discount or _discount_kind(pricing, discount)
    if kind == "none":
        pricing.sales.understood.add(discount)
        return []
    if kind in ("percent", "fraction"):
        return [gross.rate_off(discount, 100 if kind == "percent" else 1)]
    return [pricing.less(discount, gross, pricing.quantity if kind == "per-unit" else None)]


def _discount_kind(pricing: Pricing, discount: Column) -> str:
    survey = pricing.survey
    sizes = pricing.figures(discount).abs()
    if not (sizes > 0).any() and not survey.samples.whole(discount.table):
        sizes = values.numbers(pl.Series(survey.samples.distinct(discount, 1000)), str(discount)).abs()
    given = sizes.filter(sizes > 0)
    percent_signs = survey.samples.spellings(discount).str.ends_with("%").any()
    if percent_signs or discount.called(".*(percent|percentage|pct|rate)(off)?"):
        return "fraction" if len(given) and (given < 1).all() and not percent_signs else "percent"
    off = "per-unit" if discount.called(".*unit.*") else "amount"
    if given.is_empty() or discount.called(f".*(amount|value|total|{v.MINOR}).*"):
        return off
    if (given <= 1).all():
        return "fraction"
    if (given <= 100).all() and (given == given.floor()).all():
        question = f"{discount} holds values such as {given[0]:g}. Is that an amount or a percentage?"
        survey.ask("discount", question, "an amount", "amount (or percent, per-unit, none)")
    return off


def _order_discount(pricing: Pricing, gross: Term) -> list[Term]:
    """Where the order has a total, the proof shows whether its discount is still to be taken off."""
    measure, orders = pricing.survey.samples.measure, pricing.activity.table
    discount = measure(orders, *v.DISCOUNT) if pricing.activity.lines and not measure(orders, *v.ORDER_TOTAL) else None
    if discount and discount.called(f".*(amount|total|{v.MINOR})"):
        return [pricing.less(discount, gross, per_order=True)]
    return []


def _returns(pricing: Pricing, terms: list[Term]) -> list[Term]:
    survey, sales = pricing.survey, pricing.sales
    returned = survey.samples.measure(pricing.activity.detail, v.RETURNED)
    if not returned or not pricing.quantity or refunds.are_recorded(survey, pricing.activity):
        return []
    units, sold = (survey.number(pricing.select, each) for each in (returned, pricing.quantity))
    share = formula(f"{survey.sql.decimal('abs({})')} / nullif({{}}, 0)", units, sold)
    line = sales.merged(pricing.select, [each for each in terms if not each.per_order])
    sales.understood.add(returned)
    return [replace(line, name=f"the units in {returned}", factors=(*line.factors, share), sign=-1, is_refund=True)]
