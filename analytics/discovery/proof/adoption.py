"""Taking the reading that gives the user's figures, or saying why there is none to take."""

from dataclasses import replace

import numpy as np

from analytics.discovery.proof import loose_refunds
from analytics.discovery.proof.books import Books
from analytics.discovery.proof.candidates import Candidates
from analytics.discovery.proof.case import Doubt
from analytics.discovery.proof.examination import ABOUT_MONEY, conclude, examine
from analytics.discovery.proof.fitting import Fit, Found, Search
from analytics.discovery.proof.known_figures import MOST_ROWS, KnownFigures
from analytics.discovery.proof.sums import ownerless
from analytics.discovery.sales import Sales, Term
from analytics.discovery.schema import names
from analytics.wording import listed


def best_fit(known: KnownFigures, sales: Sales) -> Fit | None:
    found, search = sales.survey.found, Search(known, sales).run()
    for variant in [] if known.keys or search.is_sure else loose_refunds.variants(sales):
        if (other := Search(known, variant).run()).is_sure:
            search = other
            break
    found.fits, found.misfit = len(search.fits), _misfit(known, sales, search)
    return None if found.misfit else search.fits[0]


def _misfit(known: KnownFigures, sales: Sales, search: Found) -> str | None:
    figures, fits = listed([str(each) for each in known.figures]), search.fits
    if not fits:
        ours = listed([f"{each:,.2f}" for each in known.by_the_database(sales.selects())])
        zone = f" with months cut in {sales.survey.zones.days}" * any(each.month for each in known.figures)
        return f"No reading gives {figures}; the one shown gives {ours}{zone}. Check the figure, or give --amount SQL."
    if search.by_chance:
        return f"A far-fetched reading gives {figures}, perhaps by chance: {fits[0]}. Add an --order to test it."
    if all(each.order for each in known.figures) and _is_drastic(known.books, fits[0]):
        return (
            f"It would take much to give {figures}: {fits[0]}. An order's figure is what it came to after refunds, "
            "and 0 if it is no sale. If you meant that, say so with --revenue or --states."
        )
    if len(fits) > 1:
        readings = "".join(f" ({number}) {fit}." for number, fit in enumerate(fits, 1))
        order = known.books.keys[int(np.argmax(np.abs(fits[0].orders - fits[1].orders) > 0.011))]
        return f"Several readings give {figures}:{readings}" + f" Tell them apart with --order {order}=AMOUNT." * bool(
            order
        )
    return None


def _is_drastic(books: Books, fit: Fit) -> bool:
    """Whether it overrules, for the whole shop, more than the face value of an order can."""
    reading = fit.reading
    no_refunds = any(each.is_refund for each in books.sales.terms) and not any(
        each.is_refund for each in fit.sales.terms
    )
    by_state = any(each.aspect.replaces for each in reading.selections)
    halved = bool(reading.selections) and not by_state and 2 * np.count_nonzero(fit.orders) < books.counted_orders.sum()
    return no_refunds or halved or any(each.overrules for each in reading.selections)


def adopt(known: KnownFigures, fit: Fit) -> Sales:
    """All the revenue settles every doubt. A month or a few orders settle only those that are about them."""
    sales, found = fit.sales, fit.sales.survey.found
    figures = listed([str(each) for each in known.figures])
    _record(fit, figures)
    charges = _taken_out(known, fit)
    books, unsettled = Books.sampled(sales, known.books.near, also=known.keys), set[str | None]()
    doubts = [Doubt(*each) for each in ownerless(books) if books.orders]
    if not known.is_everything:
        books = Books(sales, books.near, None, MOST_ROWS) if not known.keys else books
        given = books.any_row(replace(known, books=books).rows)
        doubts = [each for each in examine(books, fresh=False) if not (each.orders & given).any()] or doubts
        for tally in known.books.tallies:
            shown = set(known.books.rows[tally.expression].filter(known.rows))
            is_settled = shown >= set(tally.doubtful) and (tally.option != "currency" or len(shown) > 1)
            unsettled |= set() if is_settled else {tally.option}
    found.open_choices[:] = [
        each for each in found.open_choices if each.option not in ABOUT_MONEY or each.option in unsettled
    ]
    found.grounds = [f"With {listed(charges)}, it gives {figures}." if charges else f"It gives {figures}."]
    conclude(books, doubts, vouched=True)
    return sales


def _record(fit: Fit, figures: str) -> None:
    sales, found = fit.sales, fit.sales.survey.found
    for selection in fit.reading.selections:
        sales.survey.guess("events", selection.what, f"that gives {figures}")
    found.guesses[:] = [each for each in found.guesses if each.subject not in sales.recounted]
    found.tallies[:] = [sales.recounted.get(each.subject, each) for each in found.tallies]
    for tally in (each for each in sales.recounted.values() if each.option == "currency"):
        found.currency = str(tally.counted[0]).strip().upper() if len(tally.counted) == 1 else None


def _taken_out(known: KnownFigures, fit: Fit) -> list[str]:
    """Tax and shipping are no revenue, although the user's figure had them. Gives their names.

    A revenue is kept as it was given where they cannot all come out: refunds hold some, or the prices hold the tax.
    """
    sales, added = fit.sales, [each for each in fit.reading.charges if each.sign > 0]
    has_refunds = sales.loose_refunds or any(each.is_refund for each in sales.terms) or (fit.orders < 0).any()
    near = [
        *Candidates(known.books, sales.terms).charges,
        *(Term.of(each) for sheet in known.books.near.own for each in sheet.money),
    ]
    holds_tax = any(map(_is_about_tax, near)) and not any(map(_is_about_tax, added))
    if not added or ((has_refunds or holds_tax) and not all(each.order for each in known.figures)):
        return []
    charges, terms = sales.terms[-len(added) :], sales.terms[: -len(added)]
    sales.terms = [
        replace(each, capped=True)
        if each.is_dated and each.sign < 0 and each.related and not each.related.per_line
        else each
        for each in terms
    ]
    return [str(each) for each in charges]


def _is_about_tax(term: Term) -> bool:
    return not {"tax", "vat", "gst", "net"}.isdisjoint(names.words(str(term)))
