"""Which table holds what the users did, and which holds its lines."""

from dataclasses import dataclass

import polars as pl

from analytics.discovery.schema import names
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.schema.joins import Link
from analytics.discovery.survey import Survey

#: How many of the best-named tables have their values looked at.
SHORTLIST = 12


@dataclass
class Activity:
    """`owner` holds the user's id. It is in `table`, or in the table that `through` leads to."""

    table: Table
    owner: Column
    link: Link | None = None
    through: Link | None = None
    lines: Link | None = None
    score: float = 0
    is_sale: bool = False

    @property
    def detail(self) -> Table:
        """The table that has a row for each event."""
        return self.lines.column.table if self.lines else self.table


def has_money(table: Table) -> bool:
    return any(each.kind != "time" for each in table.named(*v.PRICE, *v.LINE_TOTAL, *v.ORDER_TOTAL))


def has_items(table: Table) -> bool:
    variant = f"{v.VARIANT}{v.ID}|.*({v.PRODUCT})id"
    return any(each is not table.primary_key for each in table.named(*v.ITEM_COLUMN, variant))


def has_times(table: Table) -> bool:
    return any(each.kind == "time" or each.named_like_a_time for each in table.columns) or bool(
        table.named(*v.OCCURRED)
    )


def promise(table: Table) -> float:
    """How much a table looks like activity, from names alone."""
    named = table.activity_score
    if not named or table.called(v.HOUSEKEEPING) or table.called(f".*({v.PERSON})"):
        return 0
    if table.called(v.STAFF) and not table.called(f"({v.PERSON}).+"):
        return 0
    signs = 2 * has_money(table) + 2 * has_items(table) + has_times(table)
    pointers = sum(bool(each.references or names.referent(each.key)) for each in table.columns)
    return max(named + signs - table.handicap, 0.5) if named > 1 or signs > 1 or pointers + signs > 1 else 0


def activities_of(survey: Survey, people: Table) -> list[Activity]:
    """The tables that record what these people did, likeliest first."""
    found: list[Activity] = []
    for table in _promising(survey):
        if (table.is_view or promise(table) < 3) and any(each.is_sale for each in found):
            continue
        if table is not people and (activity := attach(survey, table, people)):
            found += filter(None, [_rated(survey, activity)])
        if len(found) == SHORTLIST:
            break
    return _ranked(survey, found)


def activities_alone(survey: Survey) -> list[Activity]:
    """Tables that name a person in a column, for a database that has no table of people."""
    tables = [*_promising(survey), *(table for table in survey.tables if len(survey.tables) <= 3)]
    owned = (unattached(survey, table) for table in dict.fromkeys(tables) if table.named(*v.PERSON_COLUMN))
    return _ranked(survey, [rated for each in owned if each and (rated := _rated(survey, each, insist=True))])


def unattached(survey: Survey, table: Table) -> Activity | None:
    owner = survey.samples.first(table, *v.PERSON_COLUMN)
    return Activity(table, owner) if owner else None


def _promising(survey: Survey) -> list[Table]:
    return sorted((table for table in survey.tables if promise(table)), key=promise, reverse=True)


def _ranked(survey: Survey, found: list[Activity]) -> list[Activity]:
    lines = {each.detail for each in found if each.lines}
    found = [each for each in found if each.table not in lines]
    return sorted(found, key=lambda each: (each.is_sale, each.score, survey.samples.size(each.table)), reverse=True)


def attach(survey: Survey, table: Table, people: Table) -> Activity | None:
    """The table as these people's activity, if its rows can be traced to them."""
    if link := owner_link(survey, table, people):
        return Activity(table, link.column, link)
    if table.activity_score < 4 or survey.links.between(table, people):
        return None
    for step in survey.links.parents(table):
        middle = step.target.table
        holder = middle.called(
            f".*({v.LOOSE_PERSON}|session|visit|subscription|membership|card|cart)|{v.BILLING_PROFILE}"
        )
        holder = holder or (middle.called(v.PAID_FOR) and table.called(f"{v.PAYMENTS}|{v.BILLS}"))
        if holder and (link := owner_link(survey, middle, people)) and survey.samples.is_unique(step.target):
            return Activity(table, link.column, link, through=step)
    if any(link.target.table.called(f".*({v.PERSON})") for link in survey.links.parents(table)):
        return None
    link = survey.links.by_values(table, people)
    return Activity(table, link.column, link) if link else None


def owner_link(survey: Survey, table: Table, people: Table) -> Link | None:
    """Of several links to the people, the one to whoever the row belongs to."""

    def rank(link: Link) -> tuple[bool, ...]:
        thing = names.referent(link.column.key) or link.column.key
        kinds = (v.CUSTOMER, v.PERSON, v.OWNER, f".*({v.PERSON})")
        return survey.samples.has_values(link.column), *(names.matches(kind, thing) for kind in kinds)

    links = [link for link in survey.links.between(table, people) if not link.column.called(v.BYSTANDER)]
    if table.named(*v.CUSTOMER_ID):  # Beside a customer, whoever created the row is staff.
        links = [link for link in links if not link.column.called(".*creat.*")]
    return max(links, key=rank, default=None)


def _rated(survey: Survey, activity: Activity, insist: bool = False) -> Activity | None:
    table = activity.table
    if not survey.samples.size(table):
        return None
    complete(survey, activity)
    one_each = activity.owner.unique and not activity.through
    bare = table.activity_score == 1 and not (activity.is_sale or has_items(table) or item_link(survey, activity))
    return None if one_each or (bare and not insist) else activity


def complete(survey: Survey, activity: Activity) -> Activity:
    """Find its lines, and score it."""
    table = activity.table
    named = v.SALE if table.called(v.MAYBE_SALES) else table.activity_score
    if named >= v.SALE or (named == 1 and not has_items(table)):
        activity.lines = _lines(survey, table) or _lines_in_cart(survey, table)
    paid = has_money(activity.detail) and (has_times(table) or has_items(activity.detail))
    if named == 1 and activity.lines and not paid:
        activity.lines = None
    listing = table.called(f".*({v.PRODUCT}|{v.CONTENT})")
    sold_singly = table.called(v.PAID_FOR) and not table.called(".*(subscription|membership)")
    activity.is_sale = named >= v.SALE or (paid and ((named == 1 and not listing) or sold_singly))
    activity.score = promise(table) + 5 * bool(activity.lines) - 3 * bool(activity.through)
    if not has_items(table) and not activity.lines and item_link(survey, activity):
        activity.score += 2
    if activity.lines and has_money(table):
        activity.score -= 2  # Beside lines, a total of its own makes a table no likelier.
    return activity


def _lines(survey: Survey, orders: Table) -> Link | None:
    def score(table: Table) -> int:
        rest = table.stem.removeprefix(orders.stem) if orders.called(v.MAYBE_SALES) else table.stem
        if names.matches(v.NOT_LINES, rest) or (table.activity_score >= 9 and not table.called(v.LINES)):
            return 0
        priced = bool(table.named(*v.QUANTITY)) + has_money(table)
        return 2 * table.called(v.LINES) + 2 * has_items(table) + priced - table.handicap + orders.handicap

    likely = [table for table in survey.tables if table is not orders and score(table) >= 2]
    found = [link for table in likely for link in survey.links.between(table, orders)]
    if not found and orders.activity_score >= v.SALE:
        named = (table for table in likely if table.called(v.LINES) and table.named(*v.QUANTITY) and score(table) > 4)
        found = [link for table in named if (link := survey.links.by_values(table, orders))]
    found = [link for link in found if survey.samples.has_values(link.column) and not link.column.unique]
    # What an order points to is not its lines, whatever a sort column there is called.
    found = [link for link in found if link.column.references or not survey.links.between(orders, link.column.table)]
    return max(found, key=lambda link: (score(link.column.table), -len(link.column.key)), default=None)


def _lines_in_cart(survey: Survey, orders: Table) -> Link | None:
    """An order with no money of its own may be only a cart that was checked out."""
    for cart in survey.links.parents(orders) if orders.activity_score >= v.SALE and not has_money(orders) else []:
        if cart.target.table.called(".*(cart|basket)") and survey.samples.is_unique(cart.column):
            for link in survey.links.children(cart.target.table, v.LINES):
                if link.target is cart.target and survey.samples.overlap(cart.column, link.column):
                    return Link(link.column, cart.column, f"both point to {cart.target.table}")
    return None


def item_link(survey: Survey, activity: Activity) -> Link | None:
    """The link from an event to what it was about."""

    def rank(link: Link) -> int:
        target = link.target.table
        if link.column is activity.owner or target in (activity.table, activity.detail):
            return 0
        if link.column.called(v.PLAIN_NAME):  # A copy of the name goes stale, and two items can share it.
            return 1
        if target.called(f".*({v.PRODUCT})") and not target.called(".*(order|line|cart|invoice)item"):
            return 4
        if target.called(v.VARIANT):
            return 3
        if target.called(f".*({v.CONTENT})"):
            return 2
        return int(not target.called(f"{v.NOT_AN_ITEM}|{v.CATEGORY}") and bool(target.named(*v.ITEM_NAME)))

    links = [link for link in survey.links.parents(activity.detail) if rank(link)]
    return max((link for link in links if survey.samples.has_values(link.column)), key=rank, default=None)


def rivals(best: Activity, others: list[Activity], survey: Survey) -> list[Activity]:
    """Other records of sales that are as likely, and are no part of the same sale."""

    def related(other: Activity) -> bool:
        return bool(survey.links.between(other.table, best.table) or survey.links.between(best.table, other.table))

    alike = (each for each in others if each is not best and each.is_sale and best.score - each.score < 1)
    return [each for each in alike if each.table.activity_score == best.table.activity_score and not related(each)]


def occurred(survey: Survey, table: Table) -> Column | None:
    """When a row happened. A well-named column of unreadable dates is kept, so that its error is seen."""
    samples = survey.samples
    named = table.named(*v.OCCURRED)
    others = [each for each in table.columns if each.kind == "time" or each.named_like_a_time]
    dated = [each for each in named + others if not each.called(v.NOT_WHEN_IT_HAPPENED)]
    readable = next(filter(samples.holds_times, dated), None)
    for column in dated[: dated.index(readable)] if readable else dated:
        spelled = samples.filled(column)
        if column.named_like_a_time and spelled.dtype == pl.String and spelled.str.contains(r"\d{4}|\d[/-]\d").any():
            return column
    return readable
