"""From a database to its three queries."""

import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from analytics.dataset import ALL_UTC, Zones
from analytics.db.database import Database
from analytics.db.dialect import Dialect
from analytics.discovery.findings import Choices, Discovery
from analytics.discovery.infer import elsewhere, events, known, profiles
from analytics.discovery.infer.activity import Activity, activities_of, has_money
from analytics.discovery.infer.known import Application
from analytics.discovery.infer.people import People, find_activity, find_people, user_key
from analytics.discovery.proof.verdict import settle
from analytics.discovery.survey import Survey
from analytics.errors import AnalyticsError

#: What must have been found for each choice to mean anything.
SUBJECTS = {"states": "order state column", "currency": "currency column", "money_unit": "inferred money column"}
SUBJECTS |= {"discount": "discount column"} | dict.fromkeys(("amount", "order", "revenue"), "table of sales")
MOST_OTHER_TABLES = 4


def discover(db: Database, choices: Mapping[str, Any] | None = None, zones: Zones = ALL_UTC) -> Discovery:
    """Find the users, events and items. `choices` settles what the database leaves open; see `Choices`."""
    given = Choices.given(choices or {})
    with db.explained(f"Cannot read the schema of {db.label}"):
        survey = Survey(db, given, zones)
        others = _read(survey)
        found = survey.found
        if given.revenue and not given.events and not found.fits:
            found = _in_other_table(survey, others) or found
        for choice in given.model_fields_set & SUBJECTS.keys() - found.used_choices:
            raise AnalyticsError(
                f"--{choice.replace('_', '-')} has no effect: no {SUBJECTS[choice]} was found. Leave it out."
            )
        found.watch = _watch(found, survey.sql)
    if given.confirm and not found.misfit:
        found.confirm()
    return found


def _read(survey: Survey) -> list[dict[str, str]]:
    """Gives the choices that would take the sales from other tables."""
    applications = known.recognise(survey)
    main = _main_application(survey, applications)
    people = _people(survey, main)
    users = survey.found.selects["users"] = profiles.users_query(survey, people)
    helpers = [each for each in applications if each.description.secondary]
    libraries = known.account_libraries(survey, people.table)
    for application in (*libraries, *([main] if main else []), *helpers) if people.own_table else ():
        survey.found.applications.append(application.name)
        application.extend_users(users)

    activity = None if main else find_activity(survey, people)
    if not main and helpers and people.own_table and _yields_to_log(survey, activity, helpers[0]):
        main = helpers[0]
        survey.found.open_choices[:] = [each for each in survey.found.open_choices if each.option != "events"]
    sales = events.add_events(survey, people, activity) if activity and not main else None
    sales = main.add_events_and_items(people) if main else sales
    if sales:
        survey.found.used_choices |= {"amount", "order", "revenue"}
        sales = settle(sales)
        if sales.terms:
            survey.guess("events", f"Money is {sales.description}")
            if sales.terms[0].per_order:  # An order without lines then counts too.
                survey.found.lineless_orders = None
        survey.found.selects["events"], *survey.found.further_events = sales.selects()
    else:
        survey.guess("users", "There are no events", "no table of orders or activity points to the users")
    others = (each for each in people.activities if each is not activity and (each.is_sale or has_money(each.table)))
    unread = [] if sales and sales.terms and not survey.choices.revenue else elsewhere.ledgers(survey, sales)
    if survey.found.money == "none" and not (survey.choices.events or main):
        elsewhere.ask_about(survey, unread)
    return [{"events": str(each.table)} for each in others][:MOST_OTHER_TABLES] + unread[:MOST_OTHER_TABLES]


def _watch(found: Discovery, sql: Dialect) -> dict[str, str]:
    watch = {each.subject: query for each in found.tallies if each.known and (query := each.strangers)}
    for table in found.dormant:
        rows = f"select count(*) as row_count from {table.in_sql(sql)}"
        watch[str(table)] = f"select 'a refund' as seen, row_count from ({rows}) q where row_count > 0"
    return watch


def _in_other_table(survey: Survey, others: list[dict[str, str]]) -> Discovery | None:
    """The user's revenue may be that of the invoices or the payments, and not of the orders."""
    choices = survey.choices
    for tables in others:
        survey.begin(choices.updated(tables | ({"users": choices.users} if choices.users else {})))
        with suppress(AnalyticsError):
            _read(survey)
            if survey.found.fits and not survey.found.misfit:
                return survey.found
    return None


def _main_application(survey: Survey, applications: list[Application]) -> Application | None:
    """The application that decides the events, unless the user chose other tables."""
    found = {each.events_table: each for each in applications if not each.description.secondary}
    choices = survey.choices
    if not choices.events:
        found = {table: each for table, each in found.items() if not _gives_way(survey, each, found.values())}
    else:
        chosen = None if choices.events.lower() == "none" else survey.table_and_column(choices.events, "events")[0]
        found = {table: each for table, each in found.items() if table is chosen}
    if choices.users:
        chosen = survey.table_and_column(choices.users, "users")[0]
        found = {table: each for table, each in found.items() if each.users_table in (chosen, None)}
    tables = sorted(filter(None, found), key=survey.samples.size, reverse=True)
    tables = [table for table in tables if found[table].has_events] or tables[:1]
    if len(tables) > 1:
        question = (
            f"There are several applications here. Which table holds the events: {' or '.join(map(str, tables))}?"
        )
        survey.ask("events", question, str(tables[0]), shlex.quote(str(tables[0])))
    return found[tables[0]] if tables else None


def _gives_way(survey: Survey, payments: Application, applications: Iterable[Application]) -> bool:
    """A library's record of payments serves only where the users have no sales elsewhere."""
    if not payments.description.payments_only:
        return False
    link = payments.owner and survey.links.of(payments.owner)
    if not link or not payments.has_events or not all(each.description.payments_only for each in applications):
        return True
    own = payments.tables.values()
    return any(each.is_sale and each.table not in own for each in activities_of(survey, link.target.table))


def _people(survey: Survey, application: Application | None) -> People:
    table = application.users_table if application else None
    owner = application and application.owner
    link = owner and survey.links.of(owner)
    if link and ((owner and owner.references) or not table or not survey.samples.size(table)):
        table = link.target.table  # The user model can be swapped for the shop's own.
    key = table and user_key(survey, table)
    if not application or not key or survey.choices.users:
        return find_people(survey)
    survey.guess("users", f"Users are the rows of {table}", f"the tables are those of {application.name}")
    return People(key)


def _yields_to_log(survey: Survey, activity: Activity | None, log: Application) -> bool:
    table = log.events_table
    if survey.choices.events:
        return activity is not None and activity.table is table
    return table is not None and survey.samples.size(table) > 0 and not (activity and activity.is_sale)
