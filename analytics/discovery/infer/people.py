"""Who the users are: telling customers from staff, and finding them where they have no table."""

import shlex
from dataclasses import dataclass, field

import polars as pl

from analytics.blanks import GUEST_IDS
from analytics.discovery.infer import activity as activities
from analytics.discovery.infer.activity import Activity
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.survey import Survey
from analytics.errors import AnalyticsError
from analytics.wording import listed

WELL_NAMED = 7
SHORTLIST = 6
MANY_BUYERS = 10


@dataclass
class People:
    """Unless `own_table`, the users are the distinct values of `key` in their activity."""

    key: Column
    own_table: bool = True
    score: float = 0
    activities: list[Activity] = field(default_factory=list)

    @property
    def table(self) -> Table:
        return self.key.table

    @property
    def identity(self) -> Column:
        """Some shops make a customer row for every order, and keep the person's lasting id beside it."""
        lasting = self.table.named(v.LASTING_CUSTOMER_ID) if self.own_table else []
        return lasting[0] if lasting else self.key

    @property
    def standing(self) -> int:
        """3 for buyers, 2 for those who buy through another table, 1 for other activity."""
        if not self.activities:
            return 0
        best = self.activities[0]
        return 1 + best.is_sale + (best.is_sale and not best.through)


def likeness(table: Table) -> float:
    """How much a table looks like the application's users, from names alone."""
    if table.called(f"{v.STAFF}|{v.BILLING_PROFILE}"):
        return 0
    personal = bool(table.named(*v.FIRST_NAME)) + bool(table.named(*v.EMAIL)) + bool(table.secrets)
    personal += bool(table.named(*v.GENDER, "age|birthdate|dateofbirth|dob|username|lastname|surname"))
    if table.called(f"{v.CUSTOMER}|{v.USER}"):
        score = 10
    elif table.called(f"{v.MEMBER}|.*({v.CUSTOMER}|{v.USER})"):
        score = 8 if personal or table.called(v.MEMBER) else 7
    elif table.called(f".*({v.MEMBER}|{v.LOOSE_PERSON})|({v.PERSON}).*(profile|detail|feature|stat|list)"):
        score = 5
    else:
        plain = table.activity_score == 1 and not table.called(v.HOUSEKEEPING)
        score = 3 if plain and personal >= 2 and not activities.has_items(table) else 0
    return max(score - table.handicap, 1) if score else 0


def user_key(survey: Survey, table: Table) -> Column | None:
    if key := survey.links.key(table):
        return key
    named = table.named(*v.PERSON_COLUMN, "username|login|handle|name")
    return next((each for each in named if survey.samples.looks_unique(each)), None)


def find_people(survey: Survey) -> People:
    if survey.choices.users:
        return _chosen(survey, survey.choices.users)
    named = sorted((table for table in survey.tables if likeness(table)), key=likeness, reverse=True)
    found = [people for table in named[:SHORTLIST] if (people := _candidate(survey, table))]
    found = [each for each in found if survey.samples.size(each.table)] or found
    if not any(each.standing or each.score >= WELL_NAMED for each in found) and (alone := _without_table(survey)):
        return alone
    if buyers := _buyers_without_accounts(survey, found):
        return buyers
    if not found:
        return _wide_table(survey)

    best = max(found, key=lambda each: (each.standing, each.score, survey.samples.size(each.table)))
    if best.standing < 2:  # Without sales to go by, the name counts for more than a log does.
        best = max(found, key=lambda each: (each.score + 2.5 * each.standing, survey.samples.size(each.table)))
    best = next((each for each in found if _serves(survey, best, each)), best)
    why = "its name" if best.score > 3 else "its columns"
    why += f", and {best.activities[0].table} points to it" if best.activities else ""
    if decoys := [str(table) for table in survey.tables if table.called(v.STAFF) and table.named(*v.FIRST_NAME)]:
        why += f"; {listed(decoys[:4])} {'hold' if len(decoys) > 1 else 'holds'} other people"
    survey.guess("users", f"Users are the rows of {best.table}", why)
    if others := [each for each in found if each is not best and _is_rival(survey, best, each)]:
        tables = " or ".join(str(each.table) for each in (best, *others))
        survey.ask("users", f"Which table holds the users: {tables}?", str(best.table), shlex.quote(str(best.table)))
    return best


def _buyers_without_accounts(survey: Survey, found: list[People]) -> People | None:
    """The orders may be by people who only leave an address, and the accounts be the sellers'."""
    theirs = [
        each
        for people in found
        for each in people.activities
        if survey.samples.has_values(each.owner) and not _has_many_buyers(survey, each)
    ]
    to_beat = max([v.SALE, *(each.table.activity_score for each in theirs)])
    for table in sorted(survey.tables, key=lambda each: (each.handicap, -each.activity_score)):
        address = table.activity_score > to_beat and survey.samples.label(table, *v.BUYERS_EMAIL)
        if address and (sales := activities.complete(survey, Activity(table, address))).is_sale:
            survey.guess("users", f"Users are the distinct values of {address}", "the buyers have no accounts")
            return People(address, own_table=False, activities=[sales])
    return None


def _has_many_buyers(survey: Survey, sales: Activity) -> bool:
    """Whether each owner's sales go to many addresses."""
    address = survey.samples.label(sales.table, *v.BUYERS_EMAIL)
    if address is None:
        return False
    owners = survey.samples.of(sales.through.column if sales.through else sales.owner)
    owners = (
        owners.set(owners.cast(pl.String).is_in(GUEST_IDS).fill_null(False), None)
        if owners.dtype != pl.Binary
        else owners
    )
    return survey.samples.of(address).filter(owners.is_not_null()).n_unique() > MANY_BUYERS * max(
        owners.drop_nulls().n_unique(), 1
    )


def _candidate(survey: Survey, table: Table) -> People | None:
    key = user_key(survey, table)
    if key is None or _is_log(survey, key):
        return None
    return People(key, score=likeness(table), activities=activities.activities_of(survey, table))


def _is_log(survey: Survey, key: Column) -> bool:
    table = key.table
    happenings = activities.has_items(table) or (activities.has_money(table) and activities.has_times(table))
    return key.key != "id" and happenings and not survey.samples.looks_unique(key)


def _serves(survey: Survey, logins: People, buyers: People) -> bool:
    """The few logins beside the customer on each sale are whoever rang it up."""
    same_sales = logins.standing == buyers.standing == 3 and logins.activities[0].table is buyers.activities[0].table
    few = 5 * survey.samples.size(logins.table) <= survey.samples.size(buyers.table)
    named = logins.table.called(f".*({v.USER})") and buyers.table.called(f".*({v.PERSON}|{v.LOOSE_PERSON})")
    return same_sales and few and named


def _is_rival(survey: Survey, best: People, other: People) -> bool:
    links = survey.links.between(best.table, other.table) + survey.links.between(other.table, best.table)
    if any(survey.samples.looks_unique(link.column) for link in links):
        return False  # One row each: the same people.
    if _serves(survey, other, best):
        return False
    if other.standing == best.standing:
        return best.score - other.score < 2 or (best.standing == 3 and other.score >= WELL_NAMED)
    return other.score >= WELL_NAMED and other.score - best.score >= 3


def _without_table(survey: Survey) -> People | None:
    found = [each for each in activities.activities_alone(survey) if not _is_wide(survey, each)]
    if not found:
        return None
    owner = found[0].owner
    survey.guess("users", f"Users are the distinct values of {owner}", "there is no table of users")
    return People(owner, own_table=False, activities=found)


def _is_wide(survey: Survey, activity: Activity) -> bool:
    table = activity.table
    dated_sale = table.named(*v.ORDER_COLUMN) or (activities.has_items(table) and activities.has_times(table))
    return table.activity_score == 1 and not dated_sale and survey.samples.looks_unique(activity.owner)


def _wide_table(survey: Survey) -> People:
    tables = [table for table in survey.tables if not table.called(v.STAFF)]
    keys = [key for table in tables if (key := next(iter(table.named(*v.PERSON_COLUMN)), None))]
    keys = [key for key in keys if survey.samples.looks_unique(key)]
    if len(survey.tables) == 1 and not survey.tables[0].called(f".*({v.PRODUCT}|{v.CONTENT})"):
        keys = keys or list(filter(None, [user_key(survey, survey.tables[0])]))
    if not keys:
        seen = f"Its tables: {', '.join(map(str, survey.tables[:12]))}." if survey.tables else "It has no tables."
        raise AnalyticsError(
            f"Found no users in {survey.db.label}. {seen} Name the table with: userlore init --users TABLE "
            "(or TABLE.COLUMN), or write a [users] query in analytics.toml."
        )
    table = keys[0].table
    survey.guess("users", f"Users are the rows of {table}", f"it has one row for each {keys[0].name}")
    if len(keys) > 1:
        either = " or ".join(str(key.table) for key in keys[:5])
        survey.ask("users", f"Which table holds the users: {either}?", str(table), shlex.quote(str(table)))
    return People(keys[0])


def _chosen(survey: Survey, name: str) -> People:
    table, column = survey.table_and_column(name, "users")
    key = column or user_key(survey, table)
    if not column and table.activity_score > 1:
        key = survey.samples.first(table, *v.PERSON_COLUMN) or key
    if key is None:
        raise AnalyticsError(f"No column of {table} looks like a user's id. Name it: --users {table}.COLUMN")
    if survey.samples.looks_unique(key) and table.activity_score < v.SALE:
        survey.guess("users", f"Users are the rows of {table}", "you chose it")
        return People(key, activities=activities.activities_of(survey, table))
    survey.guess("users", f"Users are the distinct values of {key}", "you chose it")
    return People(key, own_table=False, activities=[activities.complete(survey, Activity(table, key))])


def find_activity(survey: Survey, people: People) -> Activity | None:
    if survey.choices.events:
        return _chosen_activity(survey, people, survey.choices.events)
    if not people.activities:
        return _doubtful_sales(survey, people)
    best = people.activities[0]
    others = activities.rivals(best, people.activities, survey) if best.is_sale else people.activities[1:]
    if others:
        tables, kind = (
            " or ".join(str(each.table) for each in (best, *others[:5])),
            "sales" if best.is_sale else "events",
        )
        question = (
            f"{'' if best.is_sale else 'There are no sales, and several logs. '}Which table holds the {kind}: {tables}?"
        )
        survey.ask("events", question, str(best.table), shlex.quote(str(best.table)))
    return best


def _doubtful_sales(survey: Survey, people: People) -> Activity | None:
    for table in survey.tables:
        found = (
            table.called(v.MAYBE_SALES)
            and survey.samples.size(table)
            and activities.attach(survey, table, people.table)
        )
        if found and not found.owner.unique and activities.complete(survey, found).lines:
            question = f"No orders were found. Does {table} hold the sales?"
            survey.ask("events", question, str(table), f"{shlex.quote(str(table))} (or none)")
            return found
    return None


def _chosen_activity(survey: Survey, people: People, name: str) -> Activity | None:
    if name.lower() == "none" and people.own_table:
        return None
    table, column = survey.table_and_column(name, "events")
    found = Activity(table, column, survey.links.of(column)) if column else None
    if not found:
        found = activities.attach(survey, table, people.table) if people.own_table else None
        found = found or activities.unattached(survey, table)
    if not found:
        raise AnalyticsError(f"No column of {table} points to the users. Name it: --events {table}.COLUMN")
    if not people.own_table:
        people.key = found.owner
    return activities.complete(survey, found)
