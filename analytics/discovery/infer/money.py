"""Where the money is: on the lines, the order, its payments or the price list."""

from dataclasses import replace

from analytics.discovery.infer import activity as activities
from analytics.discovery.infer import refunds, states
from analytics.discovery.infer.line_amounts import line_terms
from analytics.discovery.infer.payments import from_payments
from analytics.discovery.infer.pricing import Pricing
from analytics.discovery.sales import Term
from analytics.discovery.schema import vocabulary as v


def add_terms(pricing: Pricing) -> None:
    """The first reading, by the names. The proof then tests it, and may mend it."""
    if terms := _found(pricing):
        pricing.sales.terms = refunds.by_event_type(pricing, pricing.select, pricing.activity.table, terms)
        pricing.sales.terms += refunds.paid_back(pricing)


def _found(pricing: Pricing) -> list[Term]:
    activity, samples = pricing.activity, pricing.survey.samples
    orders, detail = activity.table, activity.detail
    vague = samples.measure(orders, v.ANY_TOTAL) if activity.is_sale else None
    on_lines = activity.lines and samples.measure(detail, v.ANY_PRICE, v.LIST_PRICE, v.REDUCED_PRICE, v.ANY_TOTAL)
    if activities.has_money(orders) or activities.has_money(detail) or vague or on_lines:
        pricing.keep_one_currency()
    total = samples.measure(orders, *v.ORDER_TOTAL)
    repeats = not activity.lines and pricing.order is not None and not samples.looks_unique(pricing.order)
    priced = samples.measure(orders, *v.PRICE) or (total and total.called(v.SUBTOTAL))
    whole_orders = total and not (activity.lines or repeats or priced)
    if not whole_orders and (terms := line_terms(pricing, repeats)):
        return terms
    if total := total or vague:
        repeated = activity.lines is not None or (repeats and pricing.repeats_within_orders(total))
        price = pricing.priced_at(total, per_order=repeated)
        return [price, *pricing.less_refunded(orders, price)]
    return from_payments(pricing) or _from_list_price(pricing) if activity.is_sale else []


def _from_list_price(pricing: Pricing) -> list[Term]:
    if not pricing.item or pricing.activity.table.called(v.LENDING):
        return []
    samples = pricing.survey.samples
    above = (
        link
        for link in pricing.survey.links.parents(pricing.item.target.table)
        if link.target.table.called(f".*({v.PRODUCT})")
    )
    for link in (pricing.item, *above):
        price = samples.measure(link.target.table, *v.SELLING_PRICE, v.LIST_PRICE)
        usable = price and (pricing.quantity or not price.called(v.RATE))
        if price and usable and samples.is_unique(link.target) and samples.is_unique(pricing.item.target):
            break
    else:
        return []
    for step in (pricing.item, link):
        pricing.select.join(step.column, step.target)
    if not states.keep_one_currency(pricing.survey, pricing.select, price.table):
        pricing.keep_one_currency()
    listed = pricing.priced_at(price, pricing.quantity)
    return [replace(listed, name=f"{listed.name}, at today's list prices")]
