"""Tables that hold money over time for someone, under names that say nothing."""

import shlex

from analytics.config.status import MONEY
from analytics.discovery.findings import OpenChoice
from analytics.discovery.infer.activity import has_times
from analytics.discovery.sales import Sales
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Table
from analytics.discovery.survey import Survey

NO_LEDGER = f"{v.HOUSEKEEPING}|{v.STAFF}|.*({v.PERSON}|{v.PRODUCT}|{v.CONTENT}|price|subscription|membership)"
MOST_LOOKED_AT = 20


def ledgers(survey: Survey, sales: Sales | None) -> list[dict[str, str]]:
    """For each, the choices of users and events that would read it. The likeliest come first."""
    tables = [each for each in survey.tables if _could_be_ledger(each) and not (sales and each is sales.orders)]
    tables.sort(key=lambda each: (-each.activity_score, -len(each.named(v.MONEY_LIKE))))
    found = []
    for table in (each for each in tables[:MOST_LOOKED_AT] if survey.samples.measure(each, v.FINAL_TOTAL)):
        links = [
            link
            for link in survey.links.parents(table)
            if _holds_people(link.target.table) and not link.column.called(v.BYSTANDER)
        ]
        if link := max(links, key=lambda each: survey.samples.filled(each.column).n_unique(), default=None):
            found.append({"users": str(link.target), "events": str(link.column)})
    return found


def ask_about(survey: Survey, ledgers: list[dict[str, str]]) -> None:
    """Where no money was found: ask, unless the database has none that could be sales."""
    if ledgers:
        table = ledgers[0]["events"].rpartition(".")[0]
        options = " ".join(f"--{name} {shlex.quote(value)}" for name, value in ledgers[0].items())
    elif unread := next((each for each in survey.tables if _is_priced_sales(survey, each)), None):
        table, options = str(unread), f"--users {shlex.quote(f'{unread}.COLUMN')} for the column that names the buyer"
    else:
        return
    found, question = survey.found, f"No revenue was found, but {table} seems to hold some."
    found.money, found.grounds = "open", [question]
    found.open_choices.append(OpenChoice(MONEY, question, "no money", f"{options}, or --confirm if there is none"))


def _is_priced_sales(survey: Survey, table: Table) -> bool:
    if table.activity_score < v.SALE or table.handicap or table.called(v.LENDING) or not survey.samples.size(table):
        return False
    prices = (survey.samples.measure(link.target.table, *v.SELLING_PRICE) for link in survey.links.parents(table))
    return bool(survey.samples.measure(table, *v.SURE_TOTAL)) or any(prices)


def _could_be_ledger(table: Table) -> bool:
    priced = any(each.type.is_numeric and not each.called(v.NOT_MONEY) for each in table.named(v.FINAL_TOTAL))
    return priced and has_times(table) and table.activity_score > 0 and not (table.handicap or table.called(NO_LEDGER))


def _holds_people(table: Table) -> bool:
    return table.called(f".*({v.PERSON}|{v.LOOSE_PERSON})") or bool(table.named(*v.EMAIL, *v.FIRST_NAME))
