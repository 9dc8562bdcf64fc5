"""Money from payments, for orders that have none of their own."""

from analytics.discovery.formulas import Expression, Formula, formula
from analytics.discovery.infer import activity as activities
from analytics.discovery.infer import refunds, states
from analytics.discovery.infer.pricing import Pricing
from analytics.discovery.query import Join, Select, Source
from analytics.discovery.sales import Term
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column
from analytics.discovery.schema.joins import Link


def from_payments(pricing: Pricing) -> list[Term]:
    survey, activity = pricing.survey, pricing.activity
    people = activity.link.target.table if activity.link else None
    tables = (each for each in survey.tables if each.called(f"{v.PAYMENTS}|{v.BILLS}") and each is not activity.table)
    for table in sorted(tables, key=lambda each: (each.handicap, each.called(v.BILLS), not each.called(".*payment"))):
        to_order = next(iter(survey.links.between(table, activity.table)), None)
        payer = activities.owner_link(survey, table, people) if people and table.called(v.PAYMENTS) else None
        paid = survey.samples.measure(table, *v.ORDER_TOTAL, "value") if to_order or payer else None
        if paid:
            return [_payments(pricing, paid, to_order, None if activity.through and to_order else payer)]
    return []


def _payments(pricing: Pricing, paid: Column, to_order: Link | None, payer: Link | None) -> Term:
    survey, sales, table = pricing.survey, pricing.sales, paid.table
    payments = pricing.payments = Select.of(survey.sql, table)
    states.keep_sound_rows(survey, payments, table, of_payments=True)
    if not states.keep_one_currency(survey, payments, table):
        states.keep_one_currency(survey, pricing.select, pricing.activity.table)
    price = pricing.priced_at(paid)
    terms = refunds.by_event_type(pricing, payments, table, [price, *pricing.less_refunded(table, price)])
    net = sales.merged(payments, terms)
    sales.understood.add(table)
    keys = {"order_id": (to_order.target, to_order.column)} if to_order else {}
    if payer:
        keys["user_id"] = (pricing.activity.owner, payer.column)
        _add_loose_payments(pricing, payments, sales.value(payments, net), payer.column, keys if to_order else {})
    amount = survey.sql.decimal("null")
    if to_order:
        payments.columns["amount"] = formula("sum({})", sales.value(payments, net.rescaled(1 / net.divisor)))
        amount = f"{pricing.select.join_summary('order payments', payments, keys)}.amount"
    return Term(f"{paid}, each payment once", (Formula(amount),), net.divisor, per_order=True)


def _add_loose_payments(
    pricing: Pricing, payments: Select, value: Expression, payer: Column, keys: dict[str, tuple[Column, Column]]
) -> None:
    survey, orders = pricing.survey, pricing.activity.table
    loose = payments.selecting({"user_id": payments.ref(payer), "amount": value})
    if when := activities.occurred(survey, payer.table):
        loose.columns["occurred_at"] = loose.ref(when)
    if keys:
        order, paid_for = keys["order_id"]
        if order is pricing.order and order.kind == paid_for.kind:
            loose.columns["order_id"] = loose.ref(paid_for)
        same = " and ".join(loose.equal(theirs, ours) for ours, theirs in keys.values())
        # SQLite builds an index for a join, but for NOT EXISTS it would scan the orders once per payment.
        loose.joins.append(Join("left join", Source(orders, loose.alias(orders)), same))
        loose.where(f"{loose.ref(order)} is null", "")
    pricing.sales.loose.append(loose)
    survey.guess("events", f"A payment that matches no row of {orders} is an event of its own")
