"""Searching the readings for the one that gives the figures that the user knows."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import polars as pl

from analytics.dataset import Array
from analytics.discovery.proof.candidates import PLAIN, SLIGHT, Candidates, Change, changed
from analytics.discovery.proof.known_figures import KnownFigures
from analytics.discovery.proof.search import Combinations, choices_of, pairs_summing
from analytics.discovery.proof.selections import Selection, selections
from analytics.discovery.sales import Sales, Term

#: The search widens to each of these costs in turn, and stops at the first that has a fit.
COSTS = (0, 1.25, 2.25, 3.25, 4.25, 5)
#: Among so many readings near the figure, one would hit it by chance this often.
MOST_CHANCE = 0.25
NEAR = 0.01
#: Rounding each order to the cent can move a total this far.
MOST_ROUNDING = 0.2
MOST_WORK, MOST_CHECKED, MOST_SHOWN = 3e10, 3000, 3
UNITS = {100: PLAIN, 0.01: PLAIN, 1000: 2 * PLAIN, 10_000: 2 * PLAIN, 1e6: 2 * PLAIN}


@dataclass(frozen=True)
class Reading:
    cost: float
    selections: tuple[Selection, ...]
    changes: list[Change]
    charges: list[Term]
    unit: float

    def applied_to(self, sales: Sales) -> Sales:
        fitted = sales.copy()
        for each in self.selections:
            each.apply(fitted)
        fitted.terms = [*changed(sales.terms, self.changes), *self.charges]
        if any(each.reprices for each in self.changes):
            fitted.loose = []
        if self.unit != 1:
            fitted.rescale(self.unit)
        return fitted


@dataclass
class Fit:
    reading: Reading
    sales: Sales
    #: What it makes of each order that was read.
    orders: Array

    def __str__(self) -> str:
        return "; ".join([*(each.what for each in self.reading.selections), f"money is {self.sales.description}"])


@dataclass
class Found:
    #: All are equally likely, and differ in what some order came to.
    fits: list[Fit] = field(default_factory=list)
    #: Whether so many readings were tried that one may fit by chance.
    by_chance: bool = False


class Search:
    def __init__(self, known: KnownFigures, sales: Sales):
        self.known, self.sales, self.books = known, sales, known.books
        self.candidates, self.places = Candidates(self.books, sales.terms), known.places()
        candidates, totals = self.candidates, self.candidates.totals()
        changes = [*candidates.prices()]
        if sales.terms:
            changes += [
                *candidates.discounts(),
                *candidates.refunds(totals[-1] if totals else None),
                *candidates.additions(),
            ]
        self.changes, self.selections = Combinations(self._distinct(changes)), selections(self.books)
        self.charges, self.ways = candidates.charges, choices_of(len(candidates.charges), (1, -1))
        loose = known.by_the_database(sales.selects()[1 : 1 + len(sales.loose)]) if sales.loose else 0
        self.targets = np.array([each.amount for each in known.figures])
        self.loose = np.zeros(len(self.targets)) + loose

    def _distinct(self, changes: list[Change]) -> list[Change]:
        found: dict[tuple[object, ...], Change] = {}
        for change in sorted(changes, key=lambda each: each.cost):
            terms = changed(self.sales.terms, [change])
            sums = self.books.per_order(self.books.total(terms)).round(4) + 0
            dated = tuple(each.related and bool(each.related.columns) for each in change.added if each.is_dated)
            limits = (
                tuple((each.capped, each.share_of) for each in change.added)
                if change.added[0:1] and change.added[0].is_dated
                else ()
            )
            found.setdefault((sums.tobytes(), change.removed, dated, limits), change)
        return list(found.values())

    @cached_property
    def _kinds(self) -> tuple[Array, Array]:
        """Places that no selection tells apart are of one kind. Gives each place's kind, and a place of each kind."""
        books = self.books
        tests = [books.passes(each).astype(int) for each in books.conditions]
        codes = [*tests, *(each.codes for each in {each.aspect: None for each in self.selections})]
        marks = (
            pl.DataFrame({str(number): each for number, each in enumerate([np.zeros(books.rows.height), *codes])})
            .hash_rows()
            .to_numpy()
        )
        of_orders = np.zeros(books.orders, np.uint64)
        np.add.at(of_orders, books.order_at[: books.rows.height], marks)
        _, examples, kinds = np.unique(
            np.concatenate([marks, of_orders + np.uint64(1)]), return_index=True, return_inverse=True
        )
        return kinds, examples

    def _weights(self, chosen: tuple[Selection, ...]) -> Array:
        books, replaced = self.books, {each.aspect.replaces for each in chosen}
        factors = [books.passes(each) for each in books.conditions if each not in replaced]
        of_rows = np.prod(
            [np.ones(books.rows.height), *factors, *(each.weights[each.aspect.codes] for each in chosen)], axis=0
        )
        return np.concatenate([of_rows, np.sign(books.per_order(books.on_rows(of_rows)))])

    def _choices(self) -> list[tuple[float, tuple[Selection, ...]]]:
        singles = sorted(self.selections, key=lambda each: each.cost)
        cheap = [each for each in singles if each.cost <= 2 * PLAIN][:700]
        pairs = [(one, other) for one, other in combinations(cheap, 2) if one.aspect is not other.aspect]
        costed = [
            (sum(each.cost for each in chosen), chosen) for chosen in [(), *((each,) for each in singles), *pairs]
        ]
        most = int(MOST_WORK / 50 / len(self.books.order_at))
        return sorted(costed, key=lambda each: each[0])[: max(min(most, 20_000), 200)]

    def _by_kind(self, terms: tuple[Term, ...]) -> Array:
        kinds, examples = self._kinds
        sums = self.known.of_terms(terms, self.sales.terms, self.places).sum(axis=0)
        return np.bincount(kinds, sums, len(examples))

    def run(self) -> Found:
        start = self._by_kind(tuple(self.sales.terms))
        effects = [self._by_kind(each.added) - self._by_kind(each.removed) for each in self.changes.changes]
        table = np.array([start, *effects, *(self._by_kind((each,)) for each in self.charges)])
        way_costs = np.where(self.ways.sum(axis=1) < 0, SLIGHT, 0) + np.abs(self.ways).sum(axis=1) * SLIGHT / 8
        unit_is_open = any(each.option == "money-unit" for each in self.books.survey.found.open_choices)
        units = {1: 0} | (
            {}
            if self.books.survey.choices.money_unit
            else {unit: cost - SLIGHT * unit_is_open for unit, cost in UNITS.items()}
        )
        choices, sums = self._choices(), {}
        target, chance, below = (self.targets - self.loose).sum(), 0.0, -1.0
        for limit in COSTS:
            readings, near = [], 0
            for number, (cost, chosen) in enumerate(choices):
                if cost > limit:
                    break
                if number not in sums:
                    sums[number] = table @ self._weights(chosen)[self._kinds[1]]
                ours, effect, extras = np.split(sums[number], [1, 1 + len(effects)])
                for unit, unit_cost in units.items():
                    among = self.changes.costing(below - cost - unit_cost, limit - cost - unit_cost)
                    if among.start < among.stop:
                        totals, added = (ours + self.changes.sums(effect, among)) / unit, self.ways @ extras / unit
                        near += _count_near(totals, added, target)
                        for hit, way in zip(*pairs_summing(totals, added, target, MOST_ROUNDING), strict=True):
                            full = cost + unit_cost + self.changes.costs[among][hit] + way_costs[way]
                            readings.append((full, number, among.start + hit, way, unit))
                if len(readings) > 100 * MOST_CHECKED:
                    break
            chance += near * self._grain / (2 * NEAR * abs(target) or 1)
            tried = (
                self._reading(full, choices[number][1], *rest)
                for full, number, *rest in sorted(readings)[:MOST_CHECKED]
            )
            if fits := list(self._fitting(tried)):
                return Found(fits, by_chance=limit > COSTS[2] and chance > MOST_CHANCE)
            if chance > 4 * MOST_CHANCE and limit > COSTS[2]:
                break
            below = limit
        return Found()

    def _reading(self, cost: float, chosen: tuple[Selection, ...], combination: int, way: int, unit: float) -> Reading:
        charges = [
            replace(each, sign=int(sign)) for each, sign in zip(self.charges, self.ways[way], strict=True) if sign
        ]
        return Reading(cost, chosen, self.changes[combination], charges, unit)

    @cached_property
    def _grain(self) -> float:
        """The step in which sums can differ, as far as the figures that were given show it."""
        return 1.0 if (self.targets % 1 == 0).all() else 0.01

    def _fitting(self, readings: Iterator[Reading]) -> Iterator[Fit]:
        """Those of the least cost that fit, and fit when the database does the sums too."""
        fits: list[Fit] = []
        for reading in readings:
            if len(fits) == MOST_SHOWN or (fits and reading.cost > fits[0].reading.cost + SLIGHT / 16):
                break
            terms, weights = (
                [*changed(self.sales.terms, reading.changes), *reading.charges],
                self._weights(reading.selections),
            )
            if not terms:
                continue
            parts = self.known.of_terms(terms, terms, self.places) * weights / reading.unit
            unrounded = np.count_nonzero(np.abs(parts * 100 - (parts * 100).round()) > 1e-4, axis=1)
            leeway = np.minimum(0.0051 + 0.008 * np.sqrt(unrounded), MOST_ROUNDING)
            orders = self.books.per_order(self.books.total(terms) * weights) / reading.unit
            is_new = not any(np.allclose(orders, each.orders, atol=0.011) for each in fits)
            if is_new and (np.abs(parts.sum(axis=1) + self.loose - self.targets) <= leeway).all():
                sales = reading.applied_to(self.sales)
                if (np.abs(self.known.by_the_database(sales.selects()) - self.targets) <= leeway).all():
                    fits.append(Fit(reading, sales, orders))
        yield from fits


def _count_near(ones: Array, others: Array, target: float) -> int:
    """How many sums lie near the target without being it."""
    others = np.unique(others)
    edges = (target + each for each in (NEAR * abs(target), -NEAR * abs(target), MOST_ROUNDING, -MOST_ROUNDING))
    high, low, just_above, just_below = (int(np.searchsorted(others, edge - ones).sum()) for edge in edges)
    return max(high - low - just_above + just_below, 0)
