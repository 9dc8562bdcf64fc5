"""Setting a reading beside an independent total, order by order, and mending it where the total shows how."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from analytics.dataset import Array
from analytics.discovery.proof.books import Books
from analytics.discovery.proof.candidates import ODD, Candidates, Change, changed
from analytics.discovery.proof.search import Combinations, choices_of, pairs_summing
from analytics.discovery.sales import Term
from analytics.discovery.schema import vocabulary as v

#: What touches no more than this share of revenue stands against nothing.
NEGLIGIBLE = 0.01
#: A reading that holds in this share of the money is taken over one that does not, though it proves nothing.
MOSTLY = 0.8
PROBES, PROBED_ORDERS, MOST_CHECKED = 4, 8, 400
MOST_COST = 3.5
FEWEST_FOR_A_PATTERN, HIGHEST_RATE, FEW_FLAT_SUMS = 10, 0.3, 3


@dataclass(frozen=True)
class Equation:
    """In each order that is not `off`, the terms and the charges come to the total."""

    terms: list[Term]
    charges: list[Term]
    total: Term
    #: What the total is in each order.
    sums: Array
    off: Array
    share_off: float
    #: A charge that only the total records, such as tax at one rate.
    unrecorded: str = ""

    @property
    def holds(self) -> bool:
        return self.share_off <= NEGLIGIBLE

    def __str__(self) -> str:
        added = [*map(str, self.charges), *filter(None, [self.unrecorded])]
        plus = f" plus {' and '.join(added)}" if added else ""
        return f"our figure{plus} equals {self.total}"


class Reconciler:
    def __init__(self, candidates: Candidates, *, mend: bool):
        self.candidates, self.books, self.mend = candidates, candidates.books, mend
        self.terms = [each for each in candidates.terms if not each.is_refund]
        self.ours = self.books.counting(*self.terms)

    def with_total(self) -> Equation | None:
        """The reading that agrees best with the order's total or its payments; None if there are neither."""
        used = {self.terms[0].column, *self.books.sales.understood} - {None}
        totals = {each: self.books.counting(each) for each in self.candidates.totals if each.column not in used}
        if self.is_priced_whole:  # A copy of the total, or a part of it, is no witness to it.
            totals = {term: sums for term, sums in totals.items() if not self.books.agree(sums, self.ours).all()}
        totals |= self.candidates.paid(next(reversed(totals.values()), self.ours))
        found = []
        for total, sums in totals.items():
            found.append(self._best(self.terms, self._mendings, total, sums * self.books.counted_orders))
            if found[-1].holds:
                break
        return min(found, key=lambda each: each.share_off, default=None)

    def of_parts(self) -> Equation | None:
        """How other figures of the same rows make up ours, if they do."""
        used = {each.column for each in self.terms}
        for price in self.candidates.beside(self.terms[:1]).prices():
            start = list(price.added)
            if (
                start[0].column not in used
                and not start[0].related
                and self.books.counting(*start).sum() > 0.3 * self.ours.sum()
            ):
                changes = Combinations(
                    each for each in self.candidates.beside(start).discounts() if each.added[0].column not in used
                )
                found = self._best(start, changes, self.terms[0], self.books.counting(self.terms[0]))
                if found.holds and not self.books.agree(self.books.counting(*start), found.sums).all():
                    return found
                if found.holds and len(start[0].factors) > 1:
                    return found
        return None

    @property
    def is_priced_whole(self) -> bool:
        return any(each.column is self.terms[0].column for each in self.candidates.totals if each.column)

    @cached_property
    def _mendings(self) -> Combinations:
        candidates, totals = self.candidates, {each.column for each in self.candidates.totals}

        def by_line(change: Change) -> bool:
            price = change.added[0]
            return not (price.per_order or price.related or price.column in totals or self.is_priced_whole)

        def lowers_price(term: Term) -> bool:
            if term.related and term.related.table.called(f"{v.PAYMENTS}|{v.BILLS}"):
                return False
            return term.column not in totals and (
                candidates.says(v.COMES_OFF, term) or not candidates.says(v.SETTLES, term)
            )

        discounts = (each for each in candidates.discounts() if all(map(lowers_price, each.added)))
        prices = [] if self.books.sales.total else candidates.prices()  # A known application's price is no guess.
        return Combinations([*discounts, *filter(by_line, prices)] if self.mend else [])

    def _best(self, terms: list[Term], changes: Combinations, total: Term, sums: Array) -> Equation:
        books, charges = self.books, self.candidates.charges
        start, ways = books.counting(*terms), choices_of(len(charges))
        extras = self.candidates.charged
        # Payments say nothing of the orders that have none, so long as most do.
        among = books.with_rows_in(total.related) if total.related else books.counted_orders
        among = among if 2 * (among & (start != 0)).sum() >= (start != 0).sum() else books.counted_orders
        weight = np.maximum(np.abs(start), np.abs(sums))

        def equation(made: Sequence[Change], ours: Array, way: Array) -> Equation:
            off = among & ~books.agree(ours + way @ extras, sums)
            added = [charge for charge, chosen in zip(charges, way, strict=True) if chosen]
            return Equation(
                changed(terms, made), added, total, sums, off, float(weight[off].sum() / (weight.sum() or 1))
            )

        best = unchanged = min((equation([], start, way) for way in ways), key=lambda each: each.share_off)
        if not unchanged.off.any():
            return unchanged
        effects = np.array([books.counting(*each.added) - books.counting(*each.removed) for each in changes.changes])
        effects = effects.reshape(-1, books.orders)
        padded = np.vstack([effects, np.zeros(books.orders)])
        for number, way in _fitting(books, changes, effects, ways @ extras, sums - start, unchanged.off, among):
            found = equation(changes[number], start + padded[changes.places[number]].sum(axis=0), ways[way])
            # A change must earn its place: one that mends a single order may do so by chance.
            is_plain = changes.costs[number] < ODD
            if found.share_off <= (1 - MOSTLY if is_plain else NEGLIGIBLE) and found.off.sum() <= best.off.sum() / 2:
                best = found
            if not best.off.any():
                break
        for way in [] if best.holds or total is terms[0] else ways:
            rest, priced = sums - start - way @ extras, among & (start != 0)
            if unrecorded := _unrecorded_charge(rest[priced], start[priced], books.leeway[priced]):
                return replace(equation([], sums - way @ extras, way), unrecorded=unrecorded)
        return best


def _unrecorded_charge(rest: Array, ours: Array, leeway: Array) -> str | None:
    """What is left of each total, if it is one rate of our figure or one of a few flat sums."""
    if len(rest) < FEWEST_FOR_A_PATTERN or np.unique(ours).size < FEWEST_FOR_A_PATTERN:
        return None
    rate = float(np.median(rest / ours))
    # In a currency without cents, each unit's tax is rounded to a whole one.
    leeway = np.maximum(leeway, 0.005 * np.abs(ours)) if (rest % 1 == 0).all() else leeway
    if 0 < rate <= HIGHEST_RATE and (np.abs(rest - rate * ours) <= leeway).all():
        return f"{rate:.1%} of it"
    flat = np.unique(rest.round(2))
    if len(flat) <= FEW_FLAT_SUMS and flat[0] >= 0 and rest.sum() <= HIGHEST_RATE * ours.sum():
        return " or ".join(f"{each:,.2f}" for each in flat)
    return None


def _fitting(
    books: Books, changes: Combinations, effects: Array, extras: Array, gaps: Array, off: Array, among: Array
) -> Iterable[tuple[int, int]]:
    """Combinations, with a choice of charges, that close the gap in a few orders at once. The cheapest come first."""
    found: set[tuple[int, int]] = set()
    for probe in _probes(off, among & books.counted_orders):
        sums = changes.sums(effects[:, probe].sum(axis=1), changes.costing(-1, MOST_COST))
        leeway = max(books.leeway[probe].sum(), 0.0005 * np.abs(gaps[probe]).sum())
        numbers, ways = pairs_summing(sums, extras[:, probe].sum(axis=1), gaps[probe].sum(), leeway)
        found |= set(zip(numbers[:MOST_CHECKED].tolist(), ways[:MOST_CHECKED].tolist(), strict=True))
    return sorted(found)


def _probes(off: Array, counted: Array) -> Iterator[Array]:
    """Mostly orders that are off. One odd order spoils a probe, so there are several, and some are small."""
    random = np.random.default_rng(0)
    for size in (PROBED_ORDERS, PROBED_ORDERS // 4) * (PROBES // 2):
        yield np.concatenate([random.permutation(np.flatnonzero(among))[:size] for among in (off, counted & ~off)])


def without_charges(refunds: Iterable[Term], candidates: Candidates, equation: Equation) -> Iterator[Term]:
    """A refund pays back tax and shipping too, which our figure never had.

    They are added back where the refund says what they were. Else it takes no more than the sale brought.
    """
    books = candidates.books
    goods = books.counting(*equation.terms)
    for refund in refunds:
        of_whole_orders = refund.related and not refund.related.per_line and "item_id" not in refund.related.columns
        if (
            not ((equation.charges or equation.unrecorded) and of_whole_orders)
            or refund.share_of
            or refund.capped
            or refund.sign > 0
        ):
            yield refund
            continue
        within = (
            candidates.charges_within(refund)
            if refund.related and refund.related.table is not books.sales.orders
            else []
        )
        back = -books.counting(refund, *within)
        # In a refund of a whole order, what is left must be just the goods.
        whole = books.agree(-books.counting(refund), equation.sums) & (equation.sums > 0)
        if (
            within
            and (back >= 0).all()
            and (back <= goods + books.leeway).all()
            and books.agree(back, goods)[whole].all()
        ):
            yield from (refund, *within)
        else:
            yield replace(refund, capped=True)
