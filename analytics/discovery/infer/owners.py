"""Whose an event is: a user's, by id or by e-mail address, or a guest's."""

import polars as pl

from analytics.blanks import GUEST_IDS
from analytics.db import values
from analytics.discovery.infer.people import People
from analytics.discovery.query import Condition, Join, Select, Source
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.survey import Survey
from analytics.engine.reading import UNKNOWN_USERS

#: More rows than this called "Guest" are separate people, not one shared account.
MOST_SHARED_ACCOUNTS = 3
LISTED = "listed"


def holds_addresses(survey: Survey, column: Column) -> bool:
    seen = survey.samples.filled(column)
    return seen.dtype == pl.String and seen.str.contains("@").sum() > len(seen) / 2


def address_column(survey: Survey, table: Table) -> Column | None:
    return next((each for each in table.named(*v.BUYERS_EMAIL) if holds_addresses(survey, each)), None)


def _folded(address: str) -> str:
    return f"lower(trim({address}))"


def is_somebody(survey: Survey, ref: str, column: Column, people: People) -> str:
    """A test that an id is no stand-in for a missing one, which would become one giant customer."""
    if column.kind in ("uuid", "binary"):
        return f"{ref} is not null"
    seen = survey.samples.of(people.key)
    counts = dict(values.text(seen).drop_nulls().value_counts().iter_rows())
    if people.own_table:
        taken = {each for each in GUEST_IDS if each in counts}
    else:
        zero, sold = counts.pop("0", 0), people.activities and people.activities[0].is_sale
        taken = {"0"} if not sold and "1" in counts and 0 < zero <= 2 * max(counts.values()) else set()
    if column.kind != "text" and survey.samples.of(column).dtype != pl.String:
        numbers = [number for number in (0, -1) if str(number) not in taken]
        if numbers and people.own_table:
            return f"{ref} not in {survey.sql.listed(numbers)}"
        return survey.sql.number_outside(ref, numbers) if numbers else f"{ref} is not null"
    return f"{_folded(ref)} not in {survey.sql.listed(each for each in GUEST_IDS if each not in taken)}"


def shared_accounts(survey: Survey, people: People) -> list[object]:
    """The ids of accounts such as "Walk-in", on which a shop books its guests."""
    if not people.own_table or not people.activities:
        return []
    keys, shared = survey.samples.of(people.key), set()
    for column in people.table.named(*v.FIRST_NAME, *v.FULL_NAME, *v.EMAIL, "username|login|companyname"):
        if (labels := survey.samples.of(column)).dtype == pl.String and len(labels) == len(keys):
            plain = labels.str.to_lowercase().str.replace_all(r"@.*|[^a-z0-9]", "")
            shared |= set(keys.filter(plain.str.contains(f"^({v.GUEST})$")).drop_nulls())
    return sorted(shared) if len(shared) <= MOST_SHARED_ACCOUNTS else []


def person(survey: Survey, select: Select, people: People) -> str:
    """Where users have no table: a row's id, else the id that its address has elsewhere, else the address."""
    key, sql = people.key, survey.sql
    ref = select.ref(key)
    if holds_addresses(survey, key):
        return _folded(ref)
    address = address_column(survey, key.table)
    if address is None:
        return ref
    rows = Select.of(sql, key.table, select.alias(key.table))
    has_id, folded = is_somebody(survey, ref, key, people), _folded(rows.ref(address))
    idless = rows.selecting({"one": "1"}, limit=1)
    idless.where(f"({has_id}) is not true and {folded} like '%@%'", "")
    if not survey.db.execute(idless.text()):
        return ref
    rows.where(f"{has_id} and {folded} like '%@%'", "")
    ids = rows.selecting({"address": folded, "id": f"min({sql.text(ref)})"}, group_by=[folded])
    alias = select.alias("known addresses")
    select.late_joins.append(Join("left join", Source(ids, alias), f"{alias}.address = {folded}"))
    if select is not survey.found.selects.get("users", select):
        survey.guess("events", f"A row without a {key.name} belongs to the person with its {address.name}")
    return f"case when {has_id} then {sql.text(ref)} when {folded} like '%@%' then coalesce({alias}.id, {folded}) end"


def account_with(survey: Survey, select: Select, people: People, address: str, theirs: Column, *, listed: bool) -> str:
    """The id of the account that has this address, in any case or padding. Of several, the first."""
    users = survey.found.selects["users"] if listed else Select.of(survey.sql, people.table, "u")
    folded, key = _folded(users.ref(theirs)), users.ref(people.identity)
    place = f"row_number() over (partition by {folded} order by {key})"
    accounts = users.selecting({"address": folded, "id": key, "place": place})
    accounts.where(f"{folded} <> ''", "")
    accounts.written_joins = []  # A known application's joins only add to the profile.
    alias = select.alias("accounts by address")
    on = f"{alias}.address = {_folded(address)} and {alias}.place = 1"
    select.late_joins.append(Join("left join", Source(accounts, alias), on))
    return f"{alias}.id"


def with_guests(survey: Survey, select: Select, people: People, user: str, owner: Column, address: str | None) -> str:
    """`user`, except that a shared account is nobody's and a guest with an account's `address` is that user."""
    known = is_somebody(survey, user, owner, people)
    if shared := shared_accounts(survey, people):
        known += f" and {user} not in {survey.sql.listed(shared)}"
    theirs = address_column(survey, people.table)
    if not address or not theirs:
        return f"case when {known} then {user} end" if shared else user
    survey.guess("events", "A guest's order is a user's if it has that user's e-mail address")
    account = account_with(survey, select, people, address, theirs, listed=True)
    compare = survey.sql.comparable
    user, account = compare(user, owner.type, people.identity.type), compare(account, people.identity.type, owner.type)
    return f"case when {known} then {user} else {account} end"


def of_users_or_guests(survey: Survey, people: People, owner: Column, user: str) -> Condition | None:
    if not people.own_table:
        return None
    users, compare = survey.found.selects["users"], survey.sql.comparable
    key = compare(users.ref(people.identity), people.identity.type, owner.type)
    known = users.selecting({"id": key}, distinct=not people.identity.unique)
    if all(each.table in (None, people.table) for each in users.conditions):
        known.joins, known.written_joins = [], []
    is_guest = f"({is_somebody(survey, user, owner, people)}) is not true"
    if user.startswith("case") or not _has_stand_ins(survey, owner):
        is_guest = f"{user} is null"
    on = f"{LISTED}.id = {compare(user, owner.type, people.identity.type)}"
    join = Join("left join", Source(known, LISTED), on)
    return Condition(f"({LISTED}.id is not null or {is_guest})", UNKNOWN_USERS, rechecked=True, join=join)


def _has_stand_ins(survey: Survey, owner: Column) -> bool:
    """Whether ids such as 0 may stand for guests. A foreign key leaves no room for them."""
    seen = values.text(survey.samples.of(owner)).str.strip_chars().str.to_lowercase()
    return seen.is_in(GUEST_IDS).any() or not (owner.references or survey.samples.whole(owner.table))
