"""Where the money is: on the lines, the order, its payments or the price list."""

from analytics.discovery.findings import OrderTotal
from analytics.discovery.formulas import Expression, formula
from analytics.discovery.infer import activity as activities
from analytics.discovery.infer import refunds, states
from analytics.discovery.infer.line_amounts import less_order_discount, less_returns, line_amount
from analytics.discovery.infer.payments import from_payments
from analytics.discovery.infer.pricing import Pricing
from analytics.discovery.schema import vocabulary as v


def amount(pricing: Pricing) -> Expression | None:
    amount = _found(pricing)
    return amount and refunds.by_event_type(pricing.survey, pricing.select, pricing.activity.table, amount)


def _found(pricing: Pricing) -> Expression | None:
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
    if not whole_orders and (own := line_amount(pricing, repeats)):
        if activity.lines and (header := samples.measure(orders, v.SUBTOTAL) or total):
            key = pricing.select.ref(activity.lines.target)
            pricing.survey.found.order_total = OrderTotal(key, pricing.value(pricing.select, header), str(header))
        return less_returns(pricing, less_order_discount(pricing, own))
    if total := total or vague:
        pricing.say(str(total), f"the order's own total{pricing.unit_note(total)}")
        repeated = activity.lines or (repeats and pricing.repeats_within_orders(total))
        value = pricing.net(pricing.select, total)
        return pricing.shared(value) if repeated else value
    return from_payments(pricing) or _from_list_price(pricing) if activity.is_sale else None


def _from_list_price(pricing: Pricing) -> Expression | None:
    if not pricing.item or pricing.activity.table.called(v.LENDING):
        return None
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
        return None
    for step in (pricing.item, link):
        pricing.select.join(step.column, step.target)
    if not states.keep_one_currency(pricing.survey, pricing.select, price.table):
        pricing.keep_one_currency()
    what = f"{price} × {pricing.quantity.name}" if pricing.quantity else str(price)
    pricing.say(f"{what}, at today's list prices", f"no price paid is recorded{pricing.unit_note(price)}")
    each = pricing.value(pricing.select, price)
    return (
        formula("{} * {}", each, pricing.survey.number(pricing.select, pricing.quantity)) if pricing.quantity else each
    )
