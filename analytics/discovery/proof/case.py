"""A reading, with all that is known for and against it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analytics.dataset import Array
from analytics.db import values
from analytics.discovery.proof.candidates import Candidates
from analytics.discovery.proof.reconcile import Equation
from analytics.discovery.proof.sheets import in_words
from analytics.discovery.schema import meanings
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column
from analytics.discovery.schema.joins import Link
from analytics.errors import AnalyticsError
from analytics.wording import percent

#: Something amiss, and for each order whether it is about that one.
Finding = tuple[str, Array]
HALF_A_CENT = 0.005


@dataclass(frozen=True)
class Doubt:
    what: str
    orders: Array
    #: Their share of the revenue.
    share: float = 1

    def __str__(self) -> str:
        return f"{self.what} ({percent(self.share)} of revenue)." if self.share < 1 else f"{self.what}."


class Case:
    def __init__(self, candidates: Candidates, total: Equation | None, parts: Equation | None):
        """`total` sets the reading beside an independent total, and `parts` shows what its price is made of."""
        self.candidates, self.total, self.parts = candidates, total, parts
        self.books, self.survey, self.near = candidates.books, candidates.survey, candidates.near
        self.sales, self.terms, self.counted = self.books.sales, candidates.terms, self.books.counted_orders
        self.before_refunds = self.books.counting(*(each for each in self.terms if not each.is_refund))
        self.ours = self.books.counting(*self.terms)

    @property
    def is_reconciled(self) -> bool:
        return self.total is not None and self.total.holds

    @cached_property
    def explained(self) -> set[object]:
        """The columns and tables that the reading or its proof has a place for."""
        terms = [*self.terms, *self.candidates.charges]
        for equation in filter(None, (self.total, self.parts)):
            terms += [*equation.terms, equation.total]
        used = {each for term in terms for each in (*term.factors, term.related and term.related.table)}
        return used | self.sales.understood

    @cached_property
    def in_full(self) -> Array:
        """The orders that count with nothing taken back. In any other, a sign of a refund has its answer."""
        books = self.books
        negative = books.per_order((books.total(self.terms[:1]) < 0) * books.counted) > 0
        credited = (self.pointed_to(link, self.counted & negative) for link in self.near.pointers)
        return np.asarray(
            self.counted & ~np.any([self.ours < self.before_refunds - HALF_A_CENT, negative, *credited], axis=0)
        )

    @cached_property
    def has_loose_credits(self) -> bool:
        """Whether refunds are negative rows that do not say which sale they undo."""
        return bool((self.before_refunds < 0).any()) and not self.near.pointers

    @cached_property
    def of_strangers(self) -> Array:
        """The orders that would count, if [users] had their users."""
        books = self.books
        tests = (~books.passes(each) if each is books.of_users else books.passes(each) for each in books.conditions)
        return books.any_row(np.all([*tests], axis=0)) if books.of_users else np.zeros(books.orders, bool)

    @cached_property
    def undated(self) -> Array:
        """The orders that a run leaves out for want of a date."""
        with suppress(AnalyticsError):
            if (stored := self.books.rows.get("occurred_at")) is not None:
                missing = self.survey.local_times(stored).is_null()
                return self.having(missing.to_numpy() & (not missing.all()))
        return np.zeros(self.books.orders, bool)

    def in_state(self, pattern: str) -> Array:
        """The orders that count in a state whose word fits."""
        states = (each for each in self.books.tallies if each.option == "states")
        tests = (
            self.books.rows.among(each.expression, (state for state in each.counted if meanings.says(pattern, state)))
            for each in states
        )
        return np.asarray(np.any([np.zeros(self.books.orders, bool), *map(self.having, tests)], axis=0))

    def pointing(self, link: Link, to: Array) -> Array:
        """The orders that point to another among these."""
        keys, targets = (
            values.text(self.books.rows[each]).gather(self.books.first_rows) for each in (link.target, link.column)
        )
        return (targets.is_in(keys.filter(to).implode()) & (targets != keys)).fill_null(False).to_numpy()

    def pointed_to(self, link: Link, by: Array) -> Array:
        return self.pointing(Link(link.target, link.column, ""), by)

    def having(self, of_rows: Array) -> Array:
        """The orders in which such a row counts."""
        return self.books.any_row(of_rows & self.books.counted[: self.books.rows.height])

    def saying(self, pattern: str, column: Column, seen: Sequence[object]) -> Iterator[tuple[object, str]]:
        """The values whose words fit, each with a clause that says so."""
        expected = ".*return.*" if self.sales.orders.called(v.LENDING) else meanings.TAKEN_BACK * self.has_loose_credits
        for value in seen:
            word = in_words(self.survey, column, value)
            if word and meanings.says(pattern, word) and not meanings.says(expected, word):
                yield value, f"{column} is {'set' if word == column.name else word}"
