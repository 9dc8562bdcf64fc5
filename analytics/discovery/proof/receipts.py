"""The few orders that best show a person what a reading gets wrong."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from analytics.dataset import Array
from analytics.db import values
from analytics.discovery.findings import Receipt
from analytics.discovery.proof.books import Books, Rows
from analytics.discovery.proof.case import Doubt
from analytics.discovery.proof.sheets import STATE_LIKE, WENT_WRONG, Sheet, in_words
from analytics.discovery.sales import Term
from analytics.discovery.schema.catalog import Column
from analytics.discovery.schema.meanings import UNDONE, spelled
from analytics.errors import AnalyticsError

MOST_RECEIPTS = 4
MOST_ROWS = 8
Cells = dict[str, str | float]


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
    used = {factor for term in terms if not term.related for factor in term.factors}
    detail = near.lines or (near.orders if books.sales.has_lines else None)
    header = [] if detail is near.orders else near.orders.numbers
    ours = books.total(terms) * books.counted
    lines: list[Cells] = []
    for row in np.flatnonzero(books.order_at[: rows.height] == order)[:MOST_ROWS].tolist():
        item = values.text(rows["item_id"][row : row + 1])[0] if "item_id" in rows else None
        cells: Cells = {"item": item} if item else {}
        cells |= _labels(books, detail, rows, row) if detail else {}
        cells |= _figures(detail.numbers if detail else (each for each in header if each in used), rows, row)
        lines.append(cells | {"ours": round(float(ours[row]), 2)} if terms and not terms[0].per_order else cells)
    pointers = {
        each.column.name: spelled(rows[each.column][first]) for each in near.pointers if rows[each.column][first]
    }
    return Receipt(
        order=books.keys[order] or "",
        date=_day(books, first),
        why=why,
        ours=round(float(books.per_order(ours)[order]), 2) if books.counted_orders[order] else None,
        labels=({} if detail is near.orders else _labels(books, near.orders, rows, first)) | pointers,
        unused=_figures((each for each in header if detail or each not in used), rows, first),
        lines=lines,
        related={str(sheet.table): theirs for sheet in near.others if (theirs := _related(books, sheet, order))},
    )


def _related(books: Books, sheet: Sheet, order: int) -> list[Cells]:
    assert sheet.related
    if not (sheet.money or sheet.table.called(UNDONE) or any(each.called(STATE_LIKE) for each in sheet.telling)):
        return []
    children = books.children(sheet.related)
    theirs = children.own[books.order_at[children.places] == order][:MOST_ROWS].tolist()
    return [
        {**_labels(books, sheet, children.rows, row), **_figures(sheet.money, children.rows, row)} for row in theirs
    ]


def _labels(books: Books, sheet: Sheet, rows: Rows, row: int) -> dict[str, str]:
    """States, and whatever else differs from row to row."""
    shown = (each for each in sheet.telling if each.called(STATE_LIKE) or rows[each].n_unique() > 1 or rows.height == 1)
    words = {each.name: in_words(books.survey, each, rows[each][row]) for each in shown if rows[each][row] is not None}
    words |= {each.name: each.name for each in sheet.marks if each.called(WENT_WRONG) and rows[each][row]}
    return {name: "set" if word == name else word for name, word in words.items() if word}


def _figures(columns: Iterable[Column], rows: Rows, row: int) -> dict[str, float]:
    return {
        each.name: round(float(number), 4)
        for each in columns
        if (number := rows.numbers(each)[row]) and (rows.height < MOST_ROWS or (rows.numbers(each) != 1).any())
    }


def _day(books: Books, row: int) -> str | None:
    with suppress(AnalyticsError):
        if "occurred_at" in books.rows and (moment := books.survey.local_times(books.rows["occurred_at"])[row]):
            return f"{moment:%Y-%m-%d}"
    return None
