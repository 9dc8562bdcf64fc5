"""Money that went back or never came: refunds, and the rows of a log or ledger that are no sales."""

from collections.abc import Iterator
from dataclasses import replace

from analytics.discovery.infer import activity as activities
from analytics.discovery.infer import states
from analytics.discovery.infer.activity import Activity
from analytics.discovery.infer.pricing import Pricing
from analytics.discovery.query import Select
from analytics.discovery.sales import Related, Term
from analytics.discovery.schema import names
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.schema.joins import Link
from analytics.discovery.survey import Survey


def _fitting(pattern: str, kinds: list[str]) -> list[str]:
    return [kind for kind in kinds if names.matches(pattern, names.squashed(str(kind)))]


def by_event_type(pricing: Pricing, select: Select, table: Table, terms: list[Term]) -> list[Term]:
    """In a log, a viewed item's price is no revenue. In a ledger, a refund may be written as a positive sum."""
    survey = pricing.survey
    column = survey.samples.label(table, *v.EVENT_TYPE)
    if column is None:
        return terms
    ref = select.ref(column)
    kinds = states.values_of(survey, Select(survey.sql, select.source), ref)
    refunds = _fitting(v.REFUNDING, kinds)
    buying = [kind for kind in _fitting(v.BUYING, kinds) if kind not in refunds]
    browsing = any(names.matches(".*(view|click|cart|search|visit).*", str(kind).lower()) for kind in kinds)
    idle = [kind for pattern, sign in v.NOT_SPENDING if _fitting(sign, kinds) for kind in _fitting(pattern, kinds)]
    if idle and not browsing and set(kinds) - {*idle, *refunds}:
        select.where(survey.sql.outside(ref, idle), f"whose {column} is no sale", table=table)
        survey.guess("events", f"{column} does not count if {', '.join(idle)}", "nothing is bought")
    cases = []
    if refunds:
        cases.append("when {refund} then -abs({amount})")
        survey.guess("events", f"Money is negative where {column.name} is {' or '.join(refunds)}")
        pricing.refunded = True
    if browsing:
        cases.append("when {purchase} then {amount}")
        survey.guess("events", f"Money counts only where {column.name} is {' or '.join(buying) or 'a purchase'}")
    if browsing or all(kind in (*idle, *refunds, *buying) for kind in kinds):
        pricing.sales.understood.add(column)
    if not cases:
        return terms
    tests = {"refund": survey.sql.among(ref, refunds), "purchase": survey.sql.among(ref, buying)}
    template = f"case {' '.join(cases)}{'' if browsing else ' else {amount}'} end"
    levels = (
        [each for each in terms if each.per_order == level] for level in (terms[0].per_order, not terms[0].per_order)
    )
    own, others = levels
    return [pricing.sales.merged(select, own, template, **tests), *others]


def paid_back(pricing: Pricing) -> list[Term]:
    return [*([] if pricing.refunded else _refunds(pricing)), *_lost_disputes(pricing)]


def _refunds(pricing: Pricing) -> list[Term]:
    """From a table of their own, else from the orders, else from the payments."""
    survey, activity, payments = pricing.survey, pricing.activity, pricing.payments
    holders = [activity.detail] * bool(activity.lines)
    if payments and isinstance(payments.source.rows, Table):
        holders.append(payments.source.rows)
    for table, path in _sources(survey, activity):
        refunds = Select.of(survey.sql, table)
        amount = _refunded(survey, refunds, table)
        passed = {table, *(link.target.table for link in path)}
        twice = any(each not in passed and _leaves_out_refunded(survey, each) for each in holders)
        own_states = table.called(v.REFUNDS) or bool(refunds.conditions)  # Else they are the sale's states.
        if not amount or twice or (own_states and not states.keep_paid_refunds(survey, refunds, table)):
            continue
        for link in path:
            if payments and link.target.table in payments.aliases and payments.conditions:
                counted = payments.selecting({"id": payments.ref(link.target)})
                refunds.where(f"{refunds.ref(link.column)} in", "", subquery=counted)
        return [_subtracted(pricing, refunds, path, amount)]
    return []


def _lost_disputes(pricing: Pricing) -> Iterator[Term]:
    survey = pricing.survey
    for table, path in _traced(survey, pricing.activity, v.DISPUTES):
        amount, state = survey.samples.measure(table, *v.SURE_TOTAL), survey.samples.label(table, *v.STATE)
        if amount and state and _fitting("won|lost|.*(review|response|closed)", survey.samples.distinct(state, 20)):
            disputes = Select.of(survey.sql, table)
            disputes.where(f"lower({survey.sql.text(disputes.ref(state))}) = 'lost'", "")
            lost = _subtracted(pricing, disputes, path, amount)
            yield replace(lost, name=f"{lost.name} where it was lost")


def are_recorded(survey: Survey, activity: Activity) -> bool:
    return any(_refunded(survey, Select.of(survey.sql, table), table) for table, _ in _sources(survey, activity))


def _sources(survey: Survey, activity: Activity) -> Iterator[tuple[Table, list[Link]]]:
    """The tables that may record refunds, each with its links to the sale."""
    yield from _traced(survey, activity, v.REFUNDS)
    if lines := activity.lines:
        yield activity.table, [Link(lines.target, lines.target, "")]
    yield from _traced(survey, activity, v.PAYMENTS)


def _traced(survey: Survey, activity: Activity, pattern: str) -> Iterator[tuple[Table, list[Link]]]:
    tables = (each for each in survey.tables if each.called(pattern) and not each.called(v.COPY))
    for table in sorted(tables, key=lambda each: (each.handicap, not each.called(".*refund"))):
        if table is not activity.table and (path := _path(survey, table, activity)) and survey.samples.size(table):
            yield table, path


def _refunded(survey: Survey, refunds: Select, table: Table) -> Column | None:
    """The column with what was paid back. Among payments, only the rows that are refunds are kept."""
    if column := survey.samples.measure(table, *v.REFUNDED):
        return column
    if not table.called(v.REFUNDS):
        kind = survey.samples.label(table, *v.EVENT_TYPE) if table.called(v.PAYMENTS) else None
        kinds = _fitting(v.REFUNDING, survey.samples.distinct(kind, states.MOST_VALUES)) if kind else []
        if not kind or not kinds:
            return None
        refunds.where(survey.sql.among(refunds.ref(kind), sorted(kinds)), "")
    return survey.samples.measure(table, *v.SURE_TOTAL, f"credit{v.UNIT}|{v.MINOR}")


def _leaves_out_refunded(survey: Survey, table: Table) -> bool:
    undone = f"(is|fully)?(refunded|returned|cancell?ed){v.WHEN}"
    seen = (survey.samples.filled(each).unique().to_list() for each in table.named(*v.STATE))
    return bool(table.named(undone)) or any(_fitting(undone, each) for each in seen)


def _path(survey: Survey, table: Table, activity: Activity) -> list[Link]:
    """The links from a refund to its order or line, directly or by way of a payment, invoice or return."""
    parents = survey.links.parents(table)
    paths = [[link] for link in parents]
    for link in parents:
        if link.target.table.called(f"{v.PAYMENTS}|{v.BILLS}|{v.REFUNDS}"):
            paths += [[link, onward] for onward in survey.links.parents(link.target.table)]
    paths = [path for path in paths if path[-1].target.table in (activity.table, activity.detail)]
    paths = [path for path in paths if all(survey.samples.is_unique(link.target) for link in path)]
    return max(paths, key=lambda path: (len(survey.samples.filled(path[0].column)), -len(path)), default=[])


def _subtracted(pricing: Pricing, refunds: Select, path: list[Link], amount: Column) -> Term:
    related = Related.along(pricing.sales, refunds, path)
    survey, table = pricing.survey, amount.table
    when = next(filter(survey.samples.holds_times, table.named(f"refund(ed)?{v.WHEN}")), None)
    if not when and table is not path[-1].target.table:
        when = activities.occurred(survey, table)
    dated = activities.occurred(survey, pricing.activity.table)
    if when and survey.sql.can_coalesce(when.type, dated.type if dated else None):
        related.columns["occurred_at"] = refunds.ref(when)
    return replace(pricing.less(amount, pricing.sales.terms[0], is_refund=True), related=related)
