"""The terms that the figures near the sales could be, and the changes to a reading that they allow."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from analytics.dataset import Array
from analytics.discovery.proof.books import Books
from analytics.discovery.proof.sheets import KIND_LIKE, STATE_LIKE, Sheet, in_words, is_flag, is_money
from analytics.discovery.sales import Only, Term
from analytics.discovery.schema import meanings, names
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column

MOST_CHARGES = 8
#: What a change costs. A search takes the cheapest reading that fits, as the likeliest.
SLIGHT, PLAIN, ODD = 0.5, 1.0, 2.0


@dataclass(frozen=True)
class Change:
    cost: float
    removed: tuple[Term, ...] = ()
    added: tuple[Term, ...] = ()
    #: Whether the first of `added` is what the sale is priced at.
    reprices: bool = False

    @cached_property
    def touches(self) -> set[Hashable]:
        """Two changes that touch the same cannot both be made."""
        return {*self.removed, *((each.column or each, each.only) for each in self.added), *["price"] * self.reprices}


def changed(terms: Sequence[Term], changes: Iterable[Change]) -> list[Term]:
    for change in changes:
        kept = [each for each in terms if each not in change.removed]
        terms = [*change.added, *kept] if change.reprices else [*kept, *change.added]
    return list(terms)


def _dated_by_the_sale(refund: Term) -> Iterator[Term]:
    """Some shops set a refund against the month of its sale."""
    if refund.related and "occurred_at" in refund.related.columns:
        columns = {name: each for name, each in refund.related.columns.items() if name != "occurred_at"}
        yield replace(refund, related=replace(refund.related, columns=columns))


class Candidates:
    def __init__(self, books: Books, terms: Sequence[Term]):
        self.books, self.terms, self.survey, self.near = books, list(terms), books.survey, books.near

    def beside(self, terms: Sequence[Term]) -> "Candidates":
        """The same figures, for another reading in the same unit."""
        other = copy(self)
        other.terms = list(terms)
        return other

    def says(self, pattern: str, term: Term) -> bool:
        """Whether its column's name fits, or else its rows' label, or else its table's name."""
        column = term.column
        if column is None:
            return False
        words = [in_words(self.survey, only.column, each) for only in term.only for each in only.values[:1]]
        plain = term.related and column.called(f"(total)?(amount|value|total|price|cost){v.UNIT}")
        words += [column.table.stem] * bool(plain and not any(only.column.called(KIND_LIKE) for only in term.only))
        return column.stands_for(pattern) or bool(plain and any(meanings.says(pattern, word) for word in words))

    def takes_back(self, term: Term) -> bool:
        of_refunds = term.related and term.related.table.called(f"{meanings.TAKEN_BACK}|{v.CREDITS}")
        of_payments = (
            term.related and term.related.table.called(v.PAYMENTS) and any(not each.values for each in term.only)
        )
        return bool(of_refunds or of_payments) or self.says(meanings.TAKEN_BACK, term)

    def only_adds(self, term: Term) -> bool:
        other = self.says(f"{v.COMES_OFF}|.*(rate|percent|percentage|pct)", term)
        return self.says(v.ONLY_ADDS, term) and not other and bool(term.column and is_money(term.column))

    def is_charge(self, column: Column) -> bool:
        return column.stands_for(v.ONLY_ADDS) or any(
            term.column is column and self.only_adds(term) for term in self.all if not term.only
        )

    def _term(self, column: Column, quantity: Column | None = None, **details: object) -> Term:
        return Term.of(column, quantity, divisor=self.books.sales.divisor_of(column), **details)

    def _of_own(self, sheet: Sheet) -> Iterator[Term]:
        books, sales = self.books, self.books.sales
        by_line = sheet is not self.near.orders or not sales.lines
        beside = [each for other in self.near.joined[bool(sales.lines) :] for each in other.numbers]
        named = [each for each in beside if any(map(each.called, v.QUANTITY)) or each in sales.understood]
        counts = [
            *named,
            *(each for each in beside if each.kind == "integer" and not (is_money(each) or each in named)),
        ]
        for column in sheet.numbers:
            if not is_money(column) and (column in named or (self.terms and column.kind == "integer")):
                continue
            if sheet is self.near.orders and sales.has_lines and not books.varies(books.rows.numbers(column)):
                yield self._term(column, per_order=True)
            if by_line:
                yield self._term(column)
                yield from (self._term(column, count) for count in counts[:3] if count is not column)

    def sound(self, sheet: Sheet) -> tuple[Only, ...]:
        """The rows of payments or refunds in which money moved. Of states that are numbers, the commonest."""
        assert sheet.related
        rows, found = self.books.children(sheet.related).rows, []
        for column in sheet.labels:
            seen = rows[column].value_counts(sort=True).to_series().to_list()
            words = {each: in_words(self.survey, column, each) for each in seen}
            kept = [each for each in seen if not meanings.says(meanings.CAME_TO_NOTHING, words[each])]
            if column.called(STATE_LIKE) and all(word.isdigit() for word in words.values()):
                kept = seen[:1]
            elif is_flag(self.survey, column) and column.called(f"{v.WENT_THROUGH}|{v.REAL_MONEY}"):
                kept = [each for each in seen if words[each]]
            elif not (column.called(STATE_LIKE) or is_flag(self.survey, column)):
                continue
            found += [Only(column, tuple(kept))] * (0 < len(kept) < len(seen))
        return tuple(found)

    def _of_other(self, sheet: Sheet) -> Iterator[Term]:
        assert sheet.related
        rows, sound = self.books.children(sheet.related).rows, self.sound(sheet)
        kinds = [
            Only(column, (value,))
            for column in sheet.telling
            if rows[column].n_unique() > 1
            for value in rows[column].unique(maintain_order=True)
        ]
        quantity = next((each for each in sheet.numbers if any(map(each.called, v.QUANTITY))), None)
        for column in sorted(sheet.money, key=lambda each: each.kind == "text"):
            signs = [Only(column)] * bool(rows[column].dtype.is_numeric() and (rows.numbers(column) < 0).any())
            filters = [(), sound, *((*rest, each) for each in signs + kinds for rest in (sound, ()))]
            distinct = (only for only in dict.fromkeys(filters) if len({each.column for each in only}) == len(only))
            per_order = not sheet.related.per_line
            for only in distinct:
                yield self._term(column, related=sheet.related, only=only, per_order=per_order)
            if quantity and quantity is not column:
                yield self._term(column, quantity, related=sheet.related, only=sound, per_order=per_order)

    @cached_property
    def all(self) -> dict[Term, Array]:
        """Each figure that is not nought throughout, with what it comes to in each order that counts."""
        terms = [term for sheet in self.near.joined for term in self._of_own(sheet)]
        terms += [term for sheet in self.near.others for term in self._of_other(sheet)]
        figures = {term: self.books.figure(term) for term in terms}
        return {term: self.books.per_order(each * self.books.counted) for term, each in figures.items() if each.any()}

    def distinct(self, terms: Iterable[Term]) -> list[Term]:
        """Of those that come to the same, the first."""
        found: dict[bytes, Term] = {}
        for term in terms:
            found.setdefault((self.books.per_order(self.books.figure(term)).round(4) + 0).tobytes(), term)
        return list(found.values())

    @cached_property
    def charges(self) -> list[Term]:
        """Tax, shipping and the like."""
        named = [
            term
            for term, sums in self.all.items()
            if self.only_adds(term) and not self.takes_back(term) and sums.sum() > 0
        ]
        named.sort(key=lambda term: (term.related is not None, len(term.factors), not term.per_order, len(term.name)))
        described = [term for term in self.books.sales.charges if self.books.counting(term).any()]
        return self.distinct([*described, *named])[:MOST_CHARGES]

    @cached_property
    def charged(self) -> Array:
        """A row for each of the charges, with what it comes to in each order that counts."""
        return np.array([self.books.counting(each) for each in self.charges]).reshape(-1, self.books.orders)

    def prices(self) -> Iterator[Change]:
        """Other figures for what the sale is priced at: alone, and adjusted as it is now."""
        adjustments = tuple(each for each in self.terms[1:] if not each.is_refund)
        for term in self.all:
            column = term.column
            if column and not (self.only_adds(term) or self.takes_back(term) or self.says(v.COMES_OFF, term)):
                cost = (PLAIN if is_money(column) else ODD) + SLIGHT * (bool(term.related) + len(term.only) / 2)
                yield Change(cost, (*self.terms[:1], *adjustments), (term,), reprices=True)
                if adjustments and not any(each.is_rate for each in adjustments):
                    yield Change(cost + SLIGHT / 4, tuple(self.terms[:1]), (term,), reprices=True)

    def discounts(self) -> Iterator[Change]:
        """Figures that could come off the price, as amounts or as rates."""
        used = {each.column: each for each in self.terms[1:] if not each.is_refund}
        priced_at = self.terms[0].column
        yield from (Change(PLAIN, (each,)) for each in used.values())
        for term, sums in self.all.items():
            column = term.column
            if column is None or column is priced_at or self.takes_back(term) or self.only_adds(term):
                continue
            signed, named = bool((sums < 0).any()), self.says(v.COMES_OFF, term)
            cost = PLAIN if named or signed else ODD if is_money(column) else ODD + SLIGHT
            cost += SLIGHT / 4 * (bool(term.related) + len(term.only) + len(term.factors) - 1)
            cost += SLIGHT * (signed and bool((sums > 0).any()) and not named)  # What it adds may be a charge.
            removed = (used[column],) if column in used and not term.related else ()
            yield Change(cost, removed, (replace(term, sign=1 if signed and sums.sum() < 0 else -1),))
            if signed and sums.sum() > 0:
                yield Change(cost, removed, (term,))
            if self.terms and not term.related and len(term.factors) == 1 and not self.terms[0].related:
                largest = self.books.rows.numbers(column).max()
                for scale in (scale for scale in (100, 1) if 0 < largest <= scale and not signed):
                    yield Change(cost + SLIGHT / 4, removed, (self.terms[0].rate_off(column, scale),))

    def refunds(self, total: Term | None) -> Iterator[Change]:
        """Other ways to take refunds off, given the order's total with tax and shipping."""
        present = tuple(each for each in self.terms if each.is_refund)
        for term in present:
            yield Change(PLAIN, (term,))
            yield from (Change(SLIGHT, (term,), (each,)) for each in self._limits(term, total) if each != term)
            yield from (Change(PLAIN, (term,), (term.rescaled(each),)) for each in (100, 0.01))
            yield from (Change(PLAIN, (term,), (replace(term, absolute=False, sign=sign),)) for sign in (-1, 1))
            yield from (Change(SLIGHT, (term,), (each,)) for each in _dated_by_the_sale(term))
        for term, sums in self.all.items():
            sparse = term.related and 2 * np.count_nonzero(sums) < self.books.counted_orders.sum()
            if not (self.takes_back(term) or sparse):
                continue
            cost = (PLAIN if self.takes_back(term) else PLAIN + SLIGHT) + SLIGHT / 4 * len(term.only)
            refund = replace(term, sign=-1, absolute=True, is_refund=True)
            if term.per_order and not term.related and self.books.sales.lines:  # As rows of its own, it can be limited.
                refund = replace(refund, related=self.books.own_rows)
            if self.only_adds(term):  # The tax or shipping within a refund, which the sale did not count.
                yield Change(cost - SLIGHT, (), (replace(refund, sign=1),))
                continue
            for place, each in enumerate([*self._limits(refund, total), *_dated_by_the_sale(refund)]):
                yield Change(cost + SLIGHT / 4 * bool(place), present, (each,))
                yield from [Change(cost + SLIGHT, (), (each,))] * bool(present)

    def _limits(self, refund: Term, total: Term | None) -> list[Term]:
        whole = refund.in_full
        if not refund.related or refund.related.per_line:
            return [whole]
        shares = [replace(whole, share_of=total)] if total and not total.related else []
        return [whole, *[replace(whole, capped=True)] * bool(self.charges), *shares]

    def additions(self) -> Iterator[Change]:
        """Further figures that could be part of the price."""
        for term in self.all:
            if term.column and is_money(term.column) and not (self.takes_back(term) or term in self.charges):
                yield Change(PLAIN if self.only_adds(term) else ODD, (), (term,))

    def charges_within(self, refund: Term) -> list[Term]:
        """The tax and shipping that a table of refunds gives beside them, as terms that add them back."""
        own = (
            each for each in self.all if each.related and refund.related and each.related.table is refund.related.table
        )
        found = self.distinct(
            each
            for each in own
            if not each.only
            and len(each.factors) == 1
            and each.column
            and each.column.stands_for(v.ONLY_ADDS)
            and self.only_adds(each)
        )
        return [replace(refund, name=each.name, factors=each.factors, divisor=each.divisor, sign=1) for each in found]

    @cached_property
    def totals(self) -> list[Term]:
        """The order's columns that could be its final total, the smallest first."""
        if self.books.sales.total:
            return [self.books.sales.total]
        orders, has_lines = self.books.counted_orders.sum(), self.books.sales.has_lines
        found = [
            term
            for term, sums in self.all.items()
            if (column := term.column)
            and column.table is self.books.sales.orders
            and not term.related
            and len(term.factors) == 1
            and term.per_order == has_lines
            and is_money(column)
            and names.matches(v.FINAL_TOTAL, column.key)
            and not (
                self.only_adds(term)
                or self.takes_back(term)
                or self.says(f"{v.COMES_OFF}|{meanings.UNDONE}|.*(adjust|credit|gift|ship).*", term)
            )
            and 2 * np.count_nonzero(sums) > orders
        ]
        return sorted(found, key=lambda term: self.all[term].sum())

    def paid(self, due: Array) -> dict[Term, Array]:
        """For each table of payments, what came in for each order, by the column that is most often `due`."""
        found = {}
        for sheet in self.near.others:
            table = sheet.table
            if (
                sheet.related
                and table.called(v.PAYMENTS)
                and not table.called(meanings.TAKEN_BACK)
                and table not in self.books.sales.understood
            ):
                rows = self.books.children(sheet.related).rows
                terms = [
                    self._term(each, related=sheet.related, only=self.sound(sheet), per_order=True)
                    for each in sheet.money
                ]
                incoming = np.ones(rows.height, bool)
                for column in (each for each in sheet.labels if each.called(KIND_LIKE)):
                    words = {each: in_words(self.survey, column, each) for each in rows[column].unique()}
                    incoming &= ~rows.among(
                        column, (each for each, word in words.items() if meanings.says(meanings.UNDONE, word))
                    )
                sums = {
                    term: self.books.per_order(self.books.figure(term, of_children=incoming & (rows.product(term) > 0)))
                    for term in terms
                    if not (self.takes_back(replace(term, only=())) or self.only_adds(term))
                }
                if sums:
                    best = max(sums, key=lambda term: (self.books.agree(sums[term], due).sum(), sums[term].sum()))
                    found[best] = sums[best]
        return found
