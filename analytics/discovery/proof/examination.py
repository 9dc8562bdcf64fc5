"""Examining a reading, and concluding whether the money is proved, confirmed or open."""

import numpy as np

from analytics.config.status import ABOUT_AMOUNTS, MONEY
from analytics.discovery.findings import OpenChoice
from analytics.discovery.proof.books import Books
from analytics.discovery.proof.candidates import Candidates
from analytics.discovery.proof.case import Case, Doubt
from analytics.discovery.proof.doubts import doubts_about, omissions
from analytics.discovery.proof.receipts import oddest
from analytics.discovery.proof.reconcile import Reconciler, without_charges
from analytics.discovery.schema import vocabulary as v
from analytics.wording import listed

#: The open choices that a figure of money can settle, and that leave the money open until they are.
ABOUT_MONEY = (*ABOUT_AMOUNTS, "events", "states", "currency")
ANSWERS = "--confirm, or give a figure that you know: --order ID=AMOUNT or --revenue [YYYY-MM=]AMOUNT"
MOST_DOUBTS, MOST_IN_A_QUESTION = 5, 3
#: Whole numbers that run this high are no count of anything in one sale.
PRICE_LIKE = 100


def examine(books: Books, *, fresh: bool) -> list[Doubt]:
    """Mend the reading where an independent total shows how, and give what then stands against it.

    Only a `fresh` one is mended, and not one that the user's figures have chosen.
    """
    sales, found = books.sales, books.survey.found
    if not sales.terms:
        return _unpriced(books)
    if not books.counted_orders.any():
        is_odd = books.orders and sales.are_sales and not found.open_choices
        return [Doubt("No sale counts", np.ones(books.orders, bool))] if is_odd else []
    reconciler = Reconciler(Candidates(books, sales.terms), mend=fresh and not books.survey.choices.discount)
    total = reconciler.with_total()
    parts = None if total and total.holds else reconciler.of_parts()
    if total:
        refunds = [each for each in sales.terms if each.is_refund]
        sales.terms = [*total.terms, *(without_charges(refunds, reconciler.candidates, total) if fresh else refunds)]
    if total and total.holds:
        found.open_choices[:] = [each for each in found.open_choices if each.option != "discount"]
    case = Case(reconciler.candidates.beside(sales.terms), total, parts)
    found.grounds = [_ground(case), *map(str, omissions(case))]
    return doubts_about(case)


def _unpriced(books: Books) -> list[Doubt]:
    figures = (each for sheet in books.near.own for each in sheet.numbers if not each.called(v.NOT_MONEY))
    near = [each for each in figures if books.orders and np.median(books.rows.numbers(each)) > PRICE_LIKE]
    near += (each for sheet in (*books.near.own, *books.near.others) for each in sheet.money if each not in near)
    orders, samples = books.sales.orders, books.survey.samples
    above = [] if orders.called(v.LENDING) else [link.target.table for link in books.survey.links.parents(orders)]
    near += filter(None, (samples.measure(table, *v.SELLING_PRICE) for table in above))
    what = f"No price of the sales was found, although there is {listed([str(each) for each in near[:3]])}"
    return [Doubt(what, books.counted_orders)] if near and books.orders else []


def _ground(case: Case) -> str:
    if case.total:
        return f"Order by order, {case.total}."
    if case.parts:
        made_of = ", less ".join(map(str, case.parts.terms)) + "".join(f", plus {each}" for each in case.parts.charges)
        return f"Order by order, our figure is {made_of}, and no other money stands near the sales."
    if charges := [str(each) for each in case.candidates.charges]:
        return f"The only other money near the sales is {listed(charges)}, which our figure may or may not hold."
    return "No other money, state or table stands near the sales."


def conclude(books: Books, doubts: list[Doubt], *, vouched: bool) -> None:
    """`vouched` is whether the reading rests on the user's word."""
    sales, found = books.sales, books.survey.found
    if doubts or found.misfit:
        found.grounds = [*filter(None, [found.misfit]), *map(str, doubts[:MOST_DOUBTS])]
        question = f"The revenue is not proved. {' '.join(found.grounds[:MOST_IN_A_QUESTION])}"
        found.open_choices.append(OpenChoice(MONEY, question, "the reading shown", ANSWERS))
    elif not sales.terms:
        return
    if unsettled := [each for each in found.open_choices if each.option in ABOUT_MONEY]:
        found.money, found.receipts = "open", oddest(books, sales.terms, doubts)
        found.grounds = found.grounds if doubts or found.misfit else [each.question for each in unsettled]
    else:
        found.money = "confirmed" if vouched else "proved"
