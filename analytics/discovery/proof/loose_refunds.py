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
        value = sales.value(
            rows, Term.of(amount, divisor=survey.divisor_beside(amount, sales.terms[0].divisor), absolute=True)
        )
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
    survey, user = sales.survey, str(sales.rows.columns["user_id"])
    owners = (link for link in survey.links.parents(sales.orders) if sales.rows.ref(link.column) in user)
    used = {sales.orders, sales.lines, *(each.related.table for each in sales.terms if each.related)}
    for people in islice(owners, 1) if sales.terms else []:
        for link in survey.links.children(people.target.table):
            table = link.column.table
            of_refunds = table.called(f"{meanings.TAKEN_BACK}|{v.CREDITS}")
            amount = table not in used and survey.samples.measure(
                table, *v.REFUNDED, "refunded", *v.SURE_TOTAL * of_refunds
            )
            if amount and link.target is people.target:
                yield amount, link.column
