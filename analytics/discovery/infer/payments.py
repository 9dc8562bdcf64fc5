"""Money from payments, for orders that have none of their own."""

from analytics.discovery.formulas import Expression, formula
from analytics.discovery.infer import activity as activities
from analytics.discovery.infer import refunds, states
from analytics.discovery.infer.pricing import Pricing
from analytics.discovery.query import Join, Select, Source
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column
from analytics.discovery.schema.joins import Link


def from_payments(pricing: Pricing) -> Expression | None:
    survey, activity = pricing.survey, pricing.activity
    people = activity.link.target.table if activity.link else None
    tables = (each for each in survey.tables if each.called(f"{v.PAYMENTS}|{v.BILLS}") and each is not activity.table)
    for table in sorted(tables, key=lambda each: (each.handicap, each.called(v.BILLS), not each.called(".*payment"))):
        to_order = next(iter(survey.links.between(table, activity.table)), None)
        payer = activities.owner_link(survey, table, people) if people and table.called(v.PAYMENTS) else None
        paid = survey.samples.measure(table, *v.ORDER_TOTAL, "value") if to_order or payer else None
        if paid:
            return _payments(pricing, paid, to_order, None if activity.through and to_order else payer)
    return None


def _payments(pricing: Pricing, paid: Column, to_order: Link | None, payer: Link | None) -> Expression:
    survey, table = pricing.survey, paid.table
    payments = pricing.payments = Select.of(survey.sql, table)
    states.keep_sound_rows(survey, payments, table, of_payments=True)
    if not states.keep_one_currency(survey, payments, table):
        states.keep_one_currency(survey, pricing.select, pricing.activity.table)
    pricing.say(str(paid), f"{pricing.activity.table} has none; each payment counts once{pricing.unit_note(paid)}")
    value = refunds.by_event_type(survey, payments, table, pricing.net(payments, paid))
    keys = {"order_id": (to_order.target, to_order.column)} if to_order else {}
    if payer:
        keys["user_id"] = (pricing.activity.owner, payer.column)
        _add_loose_payments(pricing, payments, value, payer.column, keys if to_order else {})
    if not to_order:
        return survey.sql.decimal("null")
    payments.columns["amount"] = formula("sum({})", value)
    amount = f"{pricing.select.join_summary('order payments', payments, keys)}.amount"
    return pricing.shared(amount) if pricing.activity.lines else amount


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
        loose.joins.append(Join("left join", Source(orders, loose.alias(orders)), same, payer.table))
        loose.where(f"{loose.ref(order)} is null", "")
    survey.found.further_events.append(loose)
    survey.guess("events", f"A payment that matches no row of {orders} is an event of its own")
