"""Money that went back or never came: refunds, and the rows of a log or ledger that are no sales."""

from collections.abc import Iterator

from analytics.discovery.formulas import Expression, formula, whole_units
from analytics.discovery.infer import activity as activities
from analytics.discovery.infer import states
from analytics.discovery.infer.activity import Activity
from analytics.discovery.query import Join, Select, Source
from analytics.discovery.schema import names
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.schema.joins import Link
from analytics.discovery.survey import Survey


def _fitting(pattern: str, kinds: list[str]) -> list[str]:
    return [kind for kind in kinds if names.matches(pattern, names.squashed(str(kind)))]


def by_event_type(survey: Survey, select: Select, table: Table, amount: Expression) -> Expression:
    """In a log, a viewed item's price is no revenue. In a ledger, a refund may be written as a positive sum."""
    column = survey.samples.label(table, *v.EVENT_TYPE)
    if column is None:
        return amount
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
        survey.found.refunded = True
    if browsing:
        cases.append("when {purchase} then {amount}")
        survey.guess("events", f"Money counts only where {column.name} is {' or '.join(buying) or 'a purchase'}")
    if not cases:
        return amount
    tests = {"refund": survey.sql.among(ref, refunds), "purchase": survey.sql.among(ref, buying)}
    return formula(f"case {' '.join(cases)}{'' if browsing else ' else {amount}'} end", amount=amount, **tests)


def add_refunds(survey: Survey, sales: Select, activity: Activity, payments: Select | None, in_cents: bool) -> None:
    """Add refunds as negative events: from a table of their own, else from the orders, else from the payments."""
    if survey.found.refunded:
        return
    holders = [activity.detail] * bool(activity.lines)
    if payments and isinstance(payments.source.rows, Table):
        holders.append(payments.source.rows)
    unclear = None
    for table, path in _sources(survey, activity):
        refunds = Select.of(survey.sql, table)
        amount = _refunded(survey, refunds, table)
        if not amount and not table.called(v.REFUNDS):
            continue
        passed = {table, *(link.target.table for link in path)}
        twice = any(each not in passed and _leaves_out_refunded(survey, each) for each in holders)
        own_states = table.called(v.REFUNDS) or bool(refunds.conditions)  # Else they are the sale's states.
        if not amount or twice or (own_states and not states.keep_paid_refunds(survey, refunds, table)):
            unclear = unclear or amount or table
            continue
        for link in path:
            if payments and link.target.table in payments.aliases and payments.conditions:
                counted = payments.selecting({"id": payments.ref(link.target)})
                refunds.where(f"{refunds.ref(link.column)} in", "", subquery=counted)
        why = "; ".join(str(link) for link in path if link.reason)
        survey.guess("events", f"{amount} is subtracted, for the sales that count", why)
        _add(survey, sales, refunds, path, amount, in_cents, activities.occurred(survey, activity.table))
        return
    if unclear:
        why = "it is not clear what was paid back, or whether it is left out already; add it with UNION ALL"
        survey.guess("events", f"{unclear} is not subtracted", why)


def are_recorded(survey: Survey, activity: Activity) -> bool:
    return any(_refunded(survey, Select.of(survey.sql, table), table) for table, _ in _sources(survey, activity))


def _sources(survey: Survey, activity: Activity) -> Iterator[tuple[Table, list[Link]]]:
    """The tables that may record refunds, each with its links to the sale."""

    def traced(pattern: str) -> Iterator[tuple[Table, list[Link]]]:
        tables = (each for each in survey.tables if each.called(pattern) and not each.called(v.COPY))
        for table in sorted(tables, key=lambda each: (each.handicap, not each.called(".*refund"))):
            if table is not activity.table and (path := _path(survey, table, activity)) and survey.samples.size(table):
                yield table, path

    yield from traced(v.REFUNDS)
    if lines := activity.lines:
        yield activity.table, [Link(lines.target, lines.target, "")]
    yield from traced(v.PAYMENTS)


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


def _add(
    survey: Survey,
    sales: Select,
    refunds: Select,
    path: list[Link],
    amount: Column,
    in_cents: bool,
    dated: Column | None,
) -> None:
    """A refunded order that is left out already must not be subtracted again, so join the sales that count."""
    *steps, last = path
    for step in steps:
        refunds.join(step.column, step.target, "join")
    kept = {name: value for name, value in sales.columns.items() if name in ("user_id", "order_id", "occurred_at")}
    when = next(filter(survey.samples.holds_times, amount.table.named(f"refund(ed)?{v.WHEN}")), None)
    if not when and amount.table is not last.target.table:
        when = activities.occurred(survey, amount.table)
    counted = sales.without_rechecked().selecting({"sale_id": sales.ref(last.target), **kept}, distinct=True)
    counted.joins = [join for join in sales.joins if not join.is_summary]
    alias = refunds.alias("sales")
    on = refunds.equal(last.column, last.target, f"{alias}.sale_id")
    refunds.joins.append(Join("join", Source(counted, alias), on, last.column.table))
    refunds.columns = {name: f"{alias}.{name}" for name in kept}
    if when and "occurred_at" in kept and survey.sql.can_coalesce(when.type, dated.type if dated else None):
        refunds.columns["occurred_at"] = f"coalesce({refunds.ref(when)}, {alias}.occurred_at)"
    number = survey.number(refunds, amount)
    named = amount.called(f".*{v.MINOR}") and survey.found.currency not in v.NO_MINOR_UNIT
    cents = named or (in_cents and survey.samples.is_whole(amount))
    refunds.columns["amount"] = whole_units(formula("-abs({})", number), cents)
    refunds.where(f"{number} <> 0", "")
    survey.found.further_events.append(refunds)
