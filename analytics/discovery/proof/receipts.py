"""The few orders that best show a person what a reading gets wrong."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from analytics.dataset import Array
from analytics.db import values
from analytics.discovery.findings import Receipt
from analytics.discovery.proof.books import Books, Rows
from analytics.discovery.proof.case import Doubt
from analytics.discovery.proof.surroundings import Sheet, in_words
from analytics.discovery.sales import Term
from analytics.discovery.schema.catalog import Column
from analytics.discovery.schema.meanings import spelled
from analytics.errors import AnalyticsError

MOST_RECEIPTS = 4
MOST_ROWS = 8


def oddest(books: Books, terms: Sequence[Term], doubts: Sequence[Doubt]) -> list[Receipt]:
    """One for each of the weightiest doubts, and then whichever has most that none so far has shown."""
    traits = np.array([np.ones(books.orders, bool), *_traits(books)])
    rarity = -np.log(np.maximum(traits.mean(axis=1), 1e-9)) + 0.1
    lines = books.per_order(books.on_rows(np.ones(books.rows.height)))
    states = [
        (f"{tally.subject} is {spelled(state)}.", books.any_row(books.rows.among(tally.expression, [state])))
        for tally in books.tallies
        if any(choice.option == tally.option for choice in books.survey.found.open_choices)
        for state in tally.doubtful
    ]
    wanted = [*((f"{each.what}.", each.orders) for each in doubts[: MOST_RECEIPTS - 1]), *states[: MOST_RECEIPTS + 2]]
    wanted += [("It is unlike the others.", books.counted_orders)] * (MOST_RECEIPTS - len(wanted))
    shown: dict[int, str] = {}
    for why, among in wanted:
        news = rarity @ traits
        places = np.setdiff1d(np.flatnonzero(among), list(shown))
        if len(places) and (news[places].any() or among is not books.counted_orders):
            order = int(places[np.argmax(news[places] - lines[places] * np.where(lines[places] > MOST_ROWS, 1, 0.01))])
            shown[order] = why
            rarity = rarity * ~traits[:, order]
    return [_receipt(books, terms, order, why) for order, why in shown.items()]


def _traits(books: Books) -> Iterator[Array]:
    """Signs, quantities above one, labels and the tables that an order has rows in."""

    def of(sheet: Sheet, rows: Rows) -> Iterator[Array]:
        for column in sheet.numbers:
            yield from (rows.numbers(column) < 0, rows.numbers(column) > 0, rows.numbers(column) > 1)
        for column in sheet.telling:
            yield from (rows.among(column, [value]) for value in rows[column].unique(maintain_order=True))

    yield from (books.any_row(test) for sheet in books.near.own for test in of(sheet, books.rows))
    for sheet in books.near.others:
        assert sheet.related
        for test in of(sheet, books.children(sheet.related).rows):
            yield books.per_order(books.gathered(sheet.related, test)) > 0


def _receipt(books: Books, terms: Sequence[Term], order: int, why: str) -> Receipt:
    near, rows, first = books.near, books.rows, int(books.first_rows[order])

    def labels(sheet: Sheet, source: Rows, row: int) -> dict[str, str]:
        words = {
            each.name: in_words(books.survey, each, source[each][row])
            for each in sheet.telling
            if source[each][row] is not None
        }
        return {name: "set" if word == name else word for name, word in words.items() if word}

    def figures(columns: Iterable[Column], source: Rows, row: int) -> dict[str, float]:
        return {each.name: round(float(number), 4) for each in columns if (number := source.numbers(each)[row])}

    detail = near.lines or (near.orders if books.sales.has_lines else None)
    lines: list[dict[str, str | float]] = []
    for row in np.flatnonzero(books.order_at[: rows.height] == order)[:MOST_ROWS].tolist():
        item = (
            {"item": values.text(rows["item_id"][row : row + 1])[0]}
            if "item_id" in rows and rows["item_id"][row] is not None
            else {}
        )
        own: dict[str, str | float] = (
            {**labels(detail, rows, row), **figures(detail.numbers, rows, row)} if detail else {}
        )
        ours = {"ours": round(float(books.total(terms)[row] * books.counted[row]), 2)} if terms else {}
        lines.append({**item, **own, **ours})
    related: dict[str, list[dict[str, str | float]]] = {}
    for sheet in near.others:
        assert sheet.related
        children = books.children(sheet.related)
        theirs = children.own[books.order_at[children.places] == order][:MOST_ROWS].tolist()
        cells: list[dict[str, str | float]] = [
            {**labels(sheet, children.rows, row), **figures(sheet.money, children.rows, row)} for row in theirs
        ]
        if any(cells) or (theirs and sheet.table.called(".*(refund|return|cancel).*")):
            related[str(sheet.table)] = cells
    used = {factor for term in terms if not term.related for factor in term.factors}
    header = [] if detail is near.orders else near.orders.numbers
    if not detail:
        lines = [{**lines[0], **figures((each for each in header if each in used), rows, first)}]
    ours_in_all = round(float(books.counting(*terms)[order]), 2) if books.counted_orders[order] else None
    unused = figures((each for each in header if each not in used or detail), rows, first)
    pointers = {
        each.column.name: spelled(rows[each.column][first]) for each in near.pointers if rows[each.column][first]
    }
    states = ({} if detail is near.orders else labels(near.orders, rows, first)) | pointers
    return Receipt(books.keys[order] or "", _day(books, first), why, ours_in_all, states, unused, lines, related)


def _day(books: Books, row: int) -> str | None:
    with suppress(AnalyticsError):
        if "occurred_at" in books.rows and (moment := books.survey.local_times(books.rows["occurred_at"])[row]):
            return f"{moment:%Y-%m-%d}"
    return None
