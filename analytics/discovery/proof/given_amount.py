"""The money as the user has written it in SQL."""

import re

from analytics.discovery.formulas import Formula
from analytics.discovery.query import Select
from analytics.discovery.sales import Sales, Term
from analytics.discovery.schema.catalog import Table
from analytics.errors import AnalyticsError
from analytics.wording import listed


def given_amount(sales: Sales, typed: str) -> Term:
    """Tables may go by their names or their aliases. What needs only the order's columns is the whole order's."""
    aliases = {table.name: alias for table, alias in sales.rows.aliases.items() if isinstance(table, Table)}
    aliased = typed
    for name, alias in aliases.items():
        aliased = re.sub(rf'(?<![\w.])(["`]?){re.escape(name)}\1\.', f"{alias}.", aliased, flags=re.IGNORECASE)
    expressions = [f"({each}\n)" if re.search("--|#", each) else each for each in (typed, aliased)]
    faults = [_fault(sales, each, sales.rows) for each in expressions]
    if all(faults):
        names = listed([f"{name} as {alias}" for name, alias in aliases.items()])
        raise AnalyticsError(f"--amount is no expression on the rows of {names}: {faults[-1]}")
    expression = expressions[faults.index(None)]
    is_orders = not _fault(sales, expression, Select(sales.survey.sql, sales.rows.source))
    return Term(typed, (Formula(expression),), per_order=is_orders and bool(sales.lines or sales.rows.written_joins))


def _fault(sales: Sales, expression: str, rows: Select) -> str | None:
    try:
        is_sum = sales.survey.db.execute(f"select ({expression}) * 1 from {rows.tables} where 1 = 0")
    except sales.survey.db.driver_error as error:
        return str(error).splitlines()[0]
    return "it sums many rows. Give the money of one." if is_sum else None
