"""Whether the money is proved, confirmed or open."""

import re

import numpy as np

from analytics.config.status import MONEY
from analytics.discovery.findings import OpenChoice
from analytics.discovery.formulas import Formula
from analytics.discovery.proof import loose_refunds
from analytics.discovery.proof.books import Books
from analytics.discovery.proof.candidates import Candidates
from analytics.discovery.proof.case import Case, Doubt
from analytics.discovery.proof.doubts import doubts_about
from analytics.discovery.proof.fitting import Fit, Search
from analytics.discovery.proof.known_figures import KnownFigures
from analytics.discovery.proof.receipts import oddest
from analytics.discovery.proof.reconcile import Equation, Reconciler, without_charges
from analytics.discovery.proof.sums import ownerless
from analytics.discovery.proof.surroundings import Surroundings
from analytics.discovery.proof.unpaid import leave_out_unpaid
from analytics.discovery.query import Select
from analytics.discovery.sales import Sales, Term
from analytics.discovery.schema.catalog import Table
from analytics.errors import AnalyticsError
from analytics.wording import listed

#: The open choices that a figure of money can settle, and that leave the money open until they are.
ABOUT_MONEY = (MONEY, "events", "states", "currency", "money-unit", "discount")
ANSWERS = "--confirm, or give a figure that you know: --order ID=AMOUNT or --revenue [YYYY-MM=]AMOUNT"


def settle(sales: Sales) -> Sales:
    """The final reading. Its status, the grounds for that and any receipts are added to what is found."""
    survey = sales.survey
    found, choices = survey.found, survey.choices
    if choices.amount:
        sales.terms, sales.loose = [_given_amount(sales, choices.amount)], []
    if not (sales.terms or sales.are_sales or choices.order or choices.revenue):
        return sales
    near = Surroundings.of(sales)
    found.dormant = near.dormant
    books = Books.sampled(sales, near)
    if sales.terms and leave_out_unpaid(Candidates(books, sales.terms)):
        books = Books.sampled(sales, near)
    doubts = _examine(books, fresh=not choices.amount)
    if choices.amount:
        doubts, found.grounds = [], ["You gave the amount."]
    if choices.order or choices.revenue:
        known = KnownFigures.read(sales, near, choices.order or {}, choices.revenue or {})
        if fit := _fit(known, sales):
            return _adopt(known, fit)
        doubts = doubts or [Doubt("Your figure is not ours", books.counted_orders)]
    _conclude(books, doubts, vouched=bool(choices.amount or choices.states or choices.money_unit or choices.discount))
    return sales


def _examine(books: Books, *, fresh: bool) -> list[Doubt]:
    """Mend the reading where an independent total shows how, and give what then stands against it.

    Only a `fresh` one is mended, and not one that the user's figures have chosen.
    """
    sales, found = books.sales, books.survey.found
    if not sales.terms:
        near = [str(each) for sheet in (*books.near.own, *books.near.others) for each in sheet.money]
        what = f"No price of the sales was found, although there is {listed(near[:3])}"
        return [Doubt(what, books.counted_orders)] if near and books.orders else []
    if not books.counted_orders.any():
        return [Doubt("No sale counts", np.ones(books.orders, bool))] * (
            books.orders > 0 and sales.are_sales and not found.open_choices
        )
    reconciler = Reconciler(Candidates(books, sales.terms), mend=fresh and not books.survey.choices.discount)
    total = reconciler.with_total()
    parts = None if total and total.holds else reconciler.of_parts()
    if total:
        refunds = [each for each in sales.terms if each.is_refund]
        sales.terms = [*total.terms, *(without_charges(refunds, reconciler.candidates, total) if fresh else refunds)]
    if total and total.holds:
        found.open_choices[:] = [each for each in found.open_choices if each.option != "discount"]
    found.grounds = [_ground(total, parts)]
    return doubts_about(Case(reconciler.candidates.beside(sales.terms), total, parts))


def _ground(total: Equation | None, parts: Equation | None) -> str:
    if total:
        return f"Order by order, {total}."
    if parts:
        made_of = ", less ".join(map(str, parts.terms)) + "".join(f", plus {each}" for each in parts.charges)
        return f"Order by order, our figure is {made_of}, and no other money stands near the sales."
    return "No other money, state or table stands near the sales."


def _conclude(books: Books, doubts: list[Doubt], *, vouched: bool) -> None:
    """`vouched` is whether the reading rests on the user's word."""
    sales, found = books.sales, books.survey.found
    if doubts:
        found.grounds = [
            *found.grounds * found.unfitted,
            *map(str, doubts[:5]),
        ]
        question = f"The revenue is not proved. {' '.join(found.grounds[:3])}"
        found.open_choices.append(OpenChoice(MONEY, question, "the reading shown", ANSWERS))
    if not (sales.terms or doubts):
        return
    if unsettled := [each for each in found.open_choices if each.option in ABOUT_MONEY]:
        found.money, found.receipts = "open", oddest(books, sales.terms, doubts)
        found.grounds = found.grounds if doubts else [each.question for each in unsettled]
    else:
        found.money = "confirmed" if vouched else "proved"


def _fit(known: KnownFigures, sales: Sales) -> Fit | None:
    found, search = sales.survey.found, Search(known, sales).run()
    for variant in loose_refunds.variants(sales) if not known.keys else []:
        if search.fits and not search.by_chance:
            break
        other = Search(known, variant).run()
        search = other if other.fits and not other.by_chance else search
    figures = listed([str(each) for each in known.figures])
    found.fits = len(search.fits) + search.by_chance
    if found.fits == 1:
        return search.fits[0]
    if not search.fits:
        ours = listed([f"{each:,.2f}" for each in known.by_the_database(sales.selects())])
        said = f"No reading gives {figures}; the one shown gives {ours}. Check the figure, or give --amount SQL."
    elif search.by_chance:
        said = f"A far-fetched reading gives {figures}, perhaps by chance: {search.fits[0]}. Add an --order to test it."
    else:
        readings = "".join(f" ({number}) {fit}." for number, fit in enumerate(search.fits, 1))
        differing = np.flatnonzero(~np.isclose(search.fits[0].orders, search.fits[1].orders, atol=0.011))
        order = known.books.keys[int(differing[0])]
        said = f"Several readings give {figures}:{readings}" + (
            f" Tell them apart with --order {order}=AMOUNT." if order else ""
        )
    found.grounds = [said]
    return None


def _adopt(known: KnownFigures, fit: Fit) -> Sales:
    """All the revenue settles every doubt. A few orders settle only those that are about them."""
    sales, found = fit.sales, fit.sales.survey.found
    figures = listed([str(each) for each in known.figures])
    for selection in fit.reading.selections:
        sales.survey.guess("events", selection.what, f"that gives {figures}")
    found.guesses[:] = [each for each in found.guesses if each.subject not in sales.recounted]
    found.tallies[:] = [sales.recounted.get(each.subject, each) for each in found.tallies]
    for tally in (each for each in sales.recounted.values() if each.option == "currency"):
        found.currency = str(tally.counted[0]).strip().upper() if len(tally.counted) == 1 else None
    books, doubts, unsettled = known.books, [], set()
    if not all(each.order for each in known.figures):
        books = Books.sampled(sales, books.near)
        doubts = [Doubt(*each) for each in ownerless(books) if books.orders]
    else:
        books = Books.sampled(sales, books.near, also=known.keys)
        given = books.keys.is_in([each.order for each in known.figures]).fill_null(False).to_numpy()
        doubts = [each for each in _examine(books, fresh=False) if not (each.orders & given).any()]
        for tally in known.books.tallies:
            shown = set(known.books.rows[tally.expression].filter(known.rows))
            unsettled |= {tally.option} if tally.option == "currency" or not shown >= set(tally.doubtful) else set()
    found.open_choices[:] = [
        each for each in found.open_choices if each.option not in ABOUT_MONEY or each.option in unsettled
    ]
    found.grounds = [f"It gives {figures}."]
    _conclude(books, doubts, vouched=True)
    return sales


def _given_amount(sales: Sales, typed: str) -> Term:
    """Tables may go by their names or their aliases. What needs only the order's columns is the whole order's."""
    survey, rows = sales.survey, sales.rows
    aliases = {table.name: alias for table, alias in rows.aliases.items() if isinstance(table, Table)}
    aliased = typed
    for name, alias in aliases.items():
        aliased = re.sub(rf'(?<![\w.])(["`]?){re.escape(name)}\1\.', f"{alias}.", aliased, flags=re.IGNORECASE)
    errors = []
    for expression in dict.fromkeys(f"({each}\n)" if re.search("--|#", each) else each for each in (typed, aliased)):
        for per_order, tables in ((False, rows.tables), (True, Select(survey.sql, rows.source).tables)):
            try:
                survey.db.execute(f"select ({expression}) * 1 from {tables} limit 0")
            except survey.db.driver_error as error:
                errors.append(error)
                if not per_order:
                    break
                return Term(typed, (Formula(expression),))
        else:
            return Term(typed, (Formula(expression),), per_order=sales.lines is not None or bool(rows.written_joins))
    names = listed([f"{name} as {alias}" for name, alias in aliases.items()])
    raise AnalyticsError(f"--amount is no expression on the rows of {names}: {str(errors[0]).splitlines()[0]}")
