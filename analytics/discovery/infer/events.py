"""The events query."""

from dataclasses import replace
from functools import partial

from analytics.discovery.formulas import Expression
from analytics.discovery.infer import activity as activities
from analytics.discovery.infer import items, money, outcomes, owners, properties, states
from analytics.discovery.infer.activity import Activity
from analytics.discovery.infer.flags import flag_tests, leave_out_flagged
from analytics.discovery.infer.people import People
from analytics.discovery.infer.pricing import Pricing
from analytics.discovery.query import Select
from analytics.discovery.sales import Only, Related, Sales
from analytics.discovery.schema import meanings, names
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.schema.joins import Link
from analytics.discovery.survey import Survey
from analytics.errors import AnalyticsError
from analytics.wording import listed


def add_events(survey: Survey, people: People, activity: Activity) -> Sales:
    """The first reading of the events. The items query, if events have items, is added to what is found."""
    table, detail, samples = activity.table, activity.detail, survey.samples
    if not activity.is_sale:
        properties.unpack(survey, table)
    select = survey.found.selects["events"] = Select.of(survey.sql, table)
    sales = Sales(survey, select, detail if activity.lines else None, are_sales=activity.is_sale)
    sales.people = people.identity if people.own_table else None
    _explain(survey, people, activity)
    if activity.through:
        select.join(activity.through.column, activity.through.target)
    if activity.lines:
        _join_lines(survey, select, activity)
    user, owner = _owner(survey, select, people, activity)
    columns: dict[str, Expression] = {"user_id": user}
    sales.of_users = partial(owners.of_users_or_guests, survey, people, owner)
    _keep_owner_type(survey, select, people, activity.owner)

    seen_states = states.keep_sales(survey, select, table) if activity.is_sale else []
    if not activity.is_sale and (flags := leave_out_flagged(survey, select, table, v.DELETED)):
        survey.guess("events", f"Rows of {table} with {' or '.join(flags)} set are left out")
    if activity.is_sale and not seen_states and (activities.has_money(table) or activities.has_money(detail)):
        outcomes.drop_undone(sales)
    charged = _drop_charges(survey, select, detail) if activity.lines else None
    if activity.lines:
        states.keep_sound_rows(survey, select, detail)
        if parent := samples.first(detail, "parentitemid"):
            select.where(f"{select.ref(parent)} is null", f"with {parent} set", table=detail)
            survey.guess("events", f"Lines with a {parent.name} are left out", "they repeat the line above them")
    if when := _when(survey, select, activity, seen_states):
        columns["occurred_at"] = when
    if order := _order(survey, activity):
        columns["order_id"] = select.ref(order)
    item = activities.item_link(survey, activity) or _item_paid_for(survey, select, activity)
    if item_id := items.add_items(survey, select, activity, item):
        columns["item_id"] = item_id
    sequence = None if when else samples.measure(table, *v.SEQUENCE)
    if position := sequence or samples.measure(detail, *v.POSITION):
        columns["position"] = survey.number(select, position)
    if quantity := _quantity(survey, activity, item):
        columns["quantity"] = survey.number(select, quantity)
    select.columns = columns
    sales.understood |= {each for each in (quantity, position, order) if each}
    money.add_terms(Pricing(sales, activity, quantity, order, item))
    if charged and activity.lines and sales.terms and sales.terms[0].column and sales.terms[0].column.table is detail:
        related = Related.along(sales, Select.of(survey.sql, detail), [activity.lines])
        sales.charges.append(replace(sales.terms[0], related=related, only=(charged,), per_order=True))
    return sales


def _explain(survey: Survey, people: People, activity: Activity) -> None:
    what = f"Events are the rows of {activity.table}"
    if activity.lines:
        what = f"Orders are the rows of {activity.table}, with lines in {activity.detail}"
    links = [str(link) for link in (activity.through, activity.link, activity.lines) if link]
    why = "; ".join(links) or f"each names a user in {activity.owner.name}"
    if others := [str(each.table) for each in people.activities if each.table is not activity.table][:4]:
        why += f"; --events would choose {listed(others).replace(' and ', ' or ')} instead"
    survey.guess("events", what, why)


def _join_lines(survey: Survey, select: Select, activity: Activity) -> None:
    lines = activity.lines
    assert lines
    if not survey.samples.is_unique(lines.target):
        orders = Select.of(survey.sql, activity.table)
        key = orders.ref(lines.target)
        orders.where(f"{key} is not null", "")
        repeated = orders.selecting({"id": key}, group_by=[key], having="count(*) > 1", limit=1).text()
        raise AnalyticsError(
            f"{lines.target} has values on more than one row, such as {survey.db.execute(repeated)[0][0]!r}, so "
            f"joining {activity.detail} would multiply revenue. Remove the repeats, or write an [events] query."
        )
    select.join(lines.target, lines.column, "join")
    lineless = Select(survey.sql, select.source, joins=[select.join_to(lines.target, lines.column)])
    lineless.where(f"{select.ref(lines.column)} is null", "")
    survey.found.lineless_orders = lineless.selecting({"order_count": "count(*)"})


def _drop_charges(survey: Survey, select: Select, lines: Table) -> Only | None:
    """Some shops write shipping and tax as lines. Gives which those are."""
    flag = survey.samples.first(lines, f"is({v.CHARGE})")
    column = survey.samples.label(lines, "(line|item|lineitem|row)?(type|kind)") or flag
    kinds = survey.samples.distinct(column, states.MOST_VALUES) if column else []
    charges = sorted(each for each in kinds if meanings.says(meanings.SET if column is flag else v.CHARGE, each))
    if not column or not 0 < len(charges) < len(kinds) + survey.samples.of(column).has_nulls():
        return None
    select.where(survey.sql.outside(select.ref(column), charges), "that are shipping or tax", table=lines)
    survey.guess("events", f"Lines whose {(charged := Only(column, tuple(charges)))} are left out", "they are no goods")
    return charged


def _owner(survey: Survey, select: Select, people: People, activity: Activity) -> tuple[str, Column]:
    """The id that [users] gives, which a link by e-mail address or by row does not hold, and a column like it."""
    link, owner = activity.link, activity.owner
    if not people.own_table:
        return owners.person(survey, select, people), owner
    if link and link.target.table is people.table and owners.holds_addresses(survey, link.target):
        return owners.account_with(
            survey, select, people, select.ref(owner), link.target, listed=False
        ), people.identity
    if link and link.target.table is people.table and link.target is not people.identity:
        if not survey.samples.is_unique(link.target):
            raise AnalyticsError(
                f"{link.target} has values on more than one row, so {activity.table} cannot be traced to one user "
                f"each. Remove the repeats, or use it as the id: userlore init --users {link.target}"
            )
        select.join(link.column, link.target)
        owner = people.identity
    address = owners.address_column(survey, activity.table) if activity.is_sale else None
    typed = select.ref(address) if address else None
    return owners.with_guests(survey, select, people, select.ref(owner), owner, typed), owner


def _item_paid_for(survey: Survey, select: Select, activity: Activity) -> Link | None:
    """An invoice's item is its subscription's plan, and an instalment's is its enrolment's course."""
    for step in survey.links.parents(activity.detail) if activity.is_sale else []:
        paid_for = step.target.table
        link = paid_for.called(v.PAID_FOR) and activities.item_link(survey, Activity(paid_for, activity.owner))
        if link and survey.samples.is_unique(step.target):
            select.join(step.column, step.target)
            return link
    return None


def _keep_owner_type(survey: Survey, select: Select, people: People, owner: Column) -> None:
    """owner_id beside owner_type may be a team's id, which is some user's too."""
    kind, ours = survey.links.kinds_naming(owner, people.table)
    if kind and ours and people.own_table and kind.table is not people.table:
        of_guests = [None, ""] if survey.samples.of(owner).null_count() else []
        select.where(survey.sql.among(select.ref(kind), [*ours, *of_guests]), f"with another {kind}")
        survey.guess("events", f"Only rows whose {kind.name} is {' or '.join(ours)} belong to users")


def _when(survey: Survey, select: Select, activity: Activity, seen_states: list[object]) -> str | None:
    when = activities.occurred(survey, activity.table) or activities.occurred(survey, activity.detail)
    if when is None:
        return _from_calendar(survey, select, activity)
    completed = next(filter(survey.samples.holds_times, activity.table.named(*v.COMPLETED)), None)
    if completed and activity.is_sale and not seen_states:
        select.where(flag_tests(survey, select, completed).is_set, f"with no {completed}")
        survey.guess("events", f"Rows with no {completed.name} are left out", "they look like carts")
    has_carts = any(names.matches(".*(cart|basket)", str(state).lower()) for state in seen_states)
    if completed and completed is not when and has_carts and completed.type == when.type:
        survey.guess("events", f"Time is {completed}, else {when.name}", "an order starts as a cart")
        return f"coalesce({select.ref(completed)}, {select.ref(when)})"
    survey.guess("events", f"Time is {when}", "its name and values")
    return select.ref(when)


def _from_calendar(survey: Survey, select: Select, activity: Activity) -> str | None:
    """A warehouse keeps dates in a dimension table."""
    for link in survey.links.parents(activity.table):
        calendar = link.target.table
        day = next((each for each in calendar.columns if each.kind == "time"), None)
        if day and calendar.called(".*(date|time|calendar|day)") and survey.samples.is_unique(link.target):
            select.join(link.column, link.target)
            survey.guess("events", f"Time is {day}", str(link))
            return select.ref(day)
    return None


def _order(survey: Survey, activity: Activity) -> Column | None:
    if activity.lines:
        return activity.lines.target
    table = activity.table
    key = survey.links.key(table)
    named = table.named(*(v.SALE_ID if activity.is_sale else v.ORDER_COLUMN))
    shared = [each for each in named if survey.samples.has_values(each) and each is not activity.owner]
    shared = [
        each for each in shared if not survey.samples.looks_unique(each) and not _spans_users(survey, activity, each)
    ]
    if shared:
        return shared[0]
    return (key or next(iter(named), None)) if activity.is_sale else None


def _spans_users(survey: Survey, activity: Activity, column: Column) -> bool:
    """Whether this is each user's first, second, third order, and not an order's id."""
    if activity.through:
        return False
    pairs = survey.samples.of(column).to_frame("order").with_columns(user=survey.samples.of(activity.owner))
    pairs = pairs.drop_nulls().unique()
    return pairs.height > 1.5 * pairs["order"].n_unique()


def _quantity(survey: Survey, activity: Activity, item: Link | None) -> Column | None:
    samples, detail = survey.samples, activity.detail
    if quantity := samples.measure(detail, *v.QUANTITY):
        return quantity
    if activity.lines and (number := samples.measure(detail, "(good|buy)?(num|number)")):
        pairs = samples.of(activity.lines.column).to_frame("order").with_columns(number=samples.of(number))
        if pairs.is_duplicated().any():  # A line's own number would not repeat within its order.
            return number
    priced = item.target.table if item and not activities.has_money(detail) else detail
    if rate := samples.measure(priced, v.RATE):
        unit = "night" if "night" in rate.key else "hour" if "hour" in rate.key else "day"
        return samples.measure(detail, f"(num|numberof|noof|total|duration|rental)?{unit}(count)?")
    # Beside a price, a small whole 'amount' is how many.
    amount = samples.measure(detail, "amount") if samples.measure(detail, *v.PRICE) else None
    figures = samples.numbers(amount) if amount and amount.kind == "integer" else None
    price = samples.measure(detail, *v.PRICE)
    prices = samples.numbers(price) if price else None
    if figures is None or prices is None:
        return None
    return None if ((figures >= prices) & (figures % prices == 0)).all() else amount
