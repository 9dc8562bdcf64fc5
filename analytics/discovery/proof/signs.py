"""Doubts that the rows raise: signs that a sale which counts was cancelled, returned, counted twice or never paid."""

from collections.abc import Iterator

import numpy as np

from analytics.dataset import Array
from analytics.db import values
from analytics.discovery.proof.case import Case, Finding
from analytics.discovery.proof.sheets import STATE_LIKE, WENT_WRONG, Sheet, in_words, is_flag
from analytics.discovery.schema import meanings
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column
from analytics.discovery.survey import is_currency

#: The states of these say how far an order has got, and one that fails is tried again.
PROGRESS = ".*(ship|deliver|fulfil|invoice|sync|mail|tax|review|export|print).*"
MANY_UNDATED = 0.25


def waiting_orders(case: Case) -> Iterator[Finding]:
    books, asked = case.books, {choice.option for choice in case.survey.found.open_choices}
    paid = np.any([~case.counted, *(sums > 0 for sums in case.candidates.paid(case.before_refunds).values())], axis=0)
    for tally in (each for each in books.tallies if each.option not in asked):
        for state in (each for each in tally.doubtful if each in tally.counted):
            unpaid = case.having(books.rows.among(tally.expression, [state])) & ~paid
            yield f"Orders count whose {tally.subject} is {meanings.spelled(state)}", unpaid


def own_labels(case: Case) -> Iterator[Finding]:
    rows, decided = case.books.rows, {each.subject for each in case.survey.found.tallies if each.option}
    for column in (each for sheet in case.near.own for each in sheet.labels if each not in case.explained):
        seen = rows[column].filter(case.books.counted[: rows.height]).value_counts(sort=True).to_series().to_list()
        pattern = meanings.NO_SALE if len(seen) > 1 else meanings.UNDONE
        if str(column) in decided:
            pattern = "" if case.survey.choices.states else f"(?=.*part)({meanings.UNDONE})"
        elif column.called(v.PAYMENT_STATE) and not any(in_words(case.survey, column, each).isdigit() for each in seen):
            for value, clause in case.saying(meanings.CAME_TO_NOTHING, column, seen if len(seen) > 1 else []):
                yield (
                    f"Sales count where {clause}",
                    case.having(rows.among(column, [value])) & ~case.in_state(meanings.HANDED_OVER),
                )
        elif (
            len(seen) > 1
            and not case.survey.choices.currency
            and not case.survey.found.currency
            and all(map(is_currency, seen))
        ):
            yield f"Sales are summed although {column} holds several currencies", case.counted
        elif len(seen) > 1 and _may_tell_sales(case, column, seen):
            yield f"Sales count whatever their {column}", case.having(~rows.among(column, seen[:1]))
        for value, clause in case.saying(pattern, column, seen):
            yield f"Sales count in full where {clause}", case.in_full & case.having(rows.among(column, [value]))
    for column in (each for sheet in case.near.own for each in sheet.marks if each not in case.explained):
        if column.called(WENT_WRONG) and not (case.sales.orders.called(v.LENDING) and column.called(".*return.*")):
            is_set = values.text(rows[column]).str.contains(r"[\p{L}1-9]").fill_null(False).to_numpy()
            yield f"Sales count in full where {column} is set", case.in_full & case.having(is_set)


def _may_tell_sales(case: Case, column: Column, seen: list[object]) -> bool:
    """Whether the column could be what tells a sale from something else."""
    if is_flag(case.survey, column):
        return column.called(f"{v.WENT_THROUGH}|{v.REAL_MONEY}|(is)?(confirmed|approved)")
    words = [in_words(case.survey, column, each) for each in seen if each is not None]
    is_coded = all(word.lstrip("-").isdigit() for word in words)
    if meanings.is_postal(column, seen):
        return False
    if column.called(STATE_LIKE) and not column.called(PROGRESS):
        is_lines = column.table is case.sales.lines
        return not case.is_reconciled or (is_coded and not is_lines)
    return column.called("(document|record|entry|doc)?(type|kind)(id)?|.*direction") and (
        is_coded or not case.is_reconciled
    )


def other_orders(case: Case) -> Iterator[Finding]:
    for link in (each for each in case.near.pointers if each.column not in case.explained):
        twice = case.pointing(link, case.counted) & (case.ours > 0)
        refunded_twice = case.pointing(link, ~case.counted) & (case.ours < 0)
        yield f"Orders that count point to other orders in {link.column}", case.counted & (twice | refunded_twice)


def left_out(case: Case) -> Iterator[Finding]:
    if case.of_strangers.sum() > case.counted.sum():
        yield "Most sales are left out, as their users are deleted, staff or missing", case.of_strangers
    if np.abs(case.ours)[case.undated].sum() > MANY_UNDATED * np.abs(case.ours).sum():
        yield "Many sales are left out, as they have no date", case.undated


def gift_cards(case: Case) -> Iterator[Finding]:
    """One is paid for once, and counts again when it is spent."""
    if case.books.gift_cards.any():
        yield (
            "Gift cards count when they are sold, and perhaps again when they are spent",
            case.having(case.books.gift_cards),
        )


def other_tables(case: Case) -> Iterator[Finding]:
    for table in case.near.rivals:
        yield f"{table} seems to hold sales too, which do not count", case.counted
    for sheet in case.near.others:
        if sheet.table not in case.sales.understood:
            yield from _Table(case, sheet).findings()


class _Table:
    """One whose rows belong to the sales."""

    def __init__(self, case: Case, sheet: Sheet):
        assert sheet.related
        self.case, self.sheet, self.table, self.related = case, sheet, sheet.table, sheet.related
        self.rows = case.books.children(sheet.related).rows
        self.sound, self.is_paying = self.rows.passing(case.candidates.sound(sheet)), sheet.table.called(v.PAYMENTS)

    def findings(self) -> Iterator[Finding]:
        case, table = self.case, self.table
        if table.called(f"{meanings.UNDONE}|{v.CREDITS}") and not case.sales.orders.called(v.LENDING):
            if table not in case.explained and not table.called(v.RECORD_OF_CHANGES):
                yield f"Sales count in full that have rows in {table}", case.in_full & self._having(self.sound)
            return
        yield from self._undoing()
        if table not in case.explained:
            yield from self._unused()

    def _having(self, of_rows: Array) -> Array:
        books = self.case.books
        return np.asarray(books.per_order(books.gathered(self.related, of_rows) * books.counted) > 0)

    def _undoing(self) -> Iterator[Finding]:
        case, rows = self.case, self.rows
        pattern = meanings.TAKEN_BACK if self.is_paying or self.table.called(PROGRESS) else meanings.UNDONE
        for column in self.sheet.telling:
            for value, clause in case.saying(pattern, column, rows[column].unique(maintain_order=True).to_list()):
                marked = rows.among(column, [value]) & (self.sound | (not self.is_paying))
                yield f"Sales count in full where {clause}", case.in_full & self._having(marked)
        for column in self.sheet.money:
            if column.called(meanings.TAKEN_BACK) or self.is_paying or self.table.called(v.BILLS):
                back = rows.numbers(column) != 0 if column.called(meanings.TAKEN_BACK) else rows.numbers(column) < 0
                if self.is_paying or not column.called(f"{v.COMES_OFF}|.*adjust.*"):
                    yield f"{column} has refunds that are not taken off", case.in_full & self._having(back & self.sound)

    def _unused(self) -> Iterator[Finding]:
        case, rows, table = self.case, self.rows, self.table
        money = [each for each in self.sheet.money if not case.candidates.is_charge(each)]
        with_money = self._having(
            np.any([np.zeros(rows.height, bool), *(rows.numbers(each) != 0 for each in money)], axis=0)
        )
        if not case.total:
            has_states = any(
                each.called(STATE_LIKE) and rows[each].n_unique() > 1
                for each in self.sheet.labels
                if each not in case.explained
            )
            is_obscure = has_states and not table.called(f"{PROGRESS}|{v.RECORD_OF_CHANGES}")
            yield f"{table} is not used", with_money | (self._having(np.ones(rows.height)) & is_obscure)
        elif not (self.is_paying or table.called(v.PRICE_PARTS)) and 2 * with_money.sum() < case.counted.sum():
            # Most orders have their parts and their payments. What only some have may have come later.
            yield f"The money in {table} is not used", case.in_full & with_money
