"""Refunds that name their customer, and no sale."""

from collections.abc import Iterator
from itertools import islice

from analytics.discovery.formulas import formula
from analytics.discovery.query import Select
from analytics.discovery.sales import Sales, Term
from analytics.discovery.schema import meanings
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column

MOST_TRIED = 3


def variants(sales: Sales) -> Iterator[Sales]:
    """The sales, less each column that could hold such refunds."""
    for amount, owner in islice(_columns(sales), MOST_TRIED):
        survey, variant = sales.survey, sales.copy()
        rows = Select.of(survey.sql, amount.table)
        value = sales.value(rows, Term.of(amount, divisor=sales.divisor_of(amount), absolute=True))
        rows.columns = {"user_id": rows.ref(owner), "amount": formula("-{}", value)}
        if when := survey.samples.date_of_refund(amount.table):
            rows.columns["occurred_at"] = rows.ref(when)
        elif "occurred_at" in sales.rows.columns:  # A run would leave them out.
            continue
        rows.where(f"{value} <> 0", "")
        variant.loose, variant.loose_refunds = [*sales.loose, rows], amount
        yield variant


def _columns(sales: Sales) -> Iterator[tuple[Column, Column]]:
    """Each with the column that names the user."""
    survey, people = sales.survey, sales.people
    used = {sales.orders, sales.lines, *(each.related.table for each in sales.terms if each.related)}
    for link in survey.links.children(people.table) if people and sales.terms else []:
        table = link.column.table
        names = (*v.REFUNDED, "refunded", *v.SURE_TOTAL * table.called(f"{meanings.TAKEN_BACK}|{v.CREDITS}"))
        if link.target is people and table not in used and (amount := survey.samples.measure(table, *names)):
            yield amount, link.column
