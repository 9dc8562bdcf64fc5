"""Searching the readings for the one that gives the figures that the user knows."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import combinations, pairwise
from operator import itemgetter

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
NEAR, FAR, CENT = 0.005, 20, 0.01
ROUND_STEPS = [digit * 10**power for power in range(7) for digit in (1, 5)]
#: Each further figure makes a chance fit at least this much rarer.
NARROWING = 0.01
#: Rounding each order to the cent can move a total this far.
MOST_ROUNDING = 0.2
MOST_WORK, MOST_CHECKED, MOST_SHOWN = 3e10, 3000, 3
UNITS = {100: PLAIN, 0.01: PLAIN, 1000: 2 * PLAIN, 10_000: 2 * PLAIN, 1e6: 2 * PLAIN}
#: The cost of adding, or taking off, so many charges.
CHARGES = {(1, 0): 0, (1, 1): 0.125, (1, 2): 0.2, (1, 3): 0.5, (1, 4): 1, (-1, 1): 0.5, (-1, 2): 0.75}
Maker = Callable[[int, float, tuple[Selection, ...]], "Reading"]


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
        if self.unit != 1:
            fitted.rescale(self.unit)
        return fitted


@dataclass
class Fit:
    reading: Reading
    sales: Sales
    #: What it makes of each order that was read.
    orders: Array
    #: How many of the readings that were tried would come as close by chance.
    chance: float

    def __str__(self) -> str:
        return "; ".join([*(each.what for each in self.reading.selections), f"money is {self.sales.description}"])


@dataclass
class Found:
    #: All are equally likely, and differ in what some order came to.
    fits: list[Fit] = field(default_factory=list)
    #: Whether so many readings were tried that one may fit by chance.
    by_chance: bool = False

    @property
    def is_sure(self) -> bool:
        return bool(self.fits) and not self.by_chance


class Search:
    def __init__(self, known: KnownFigures, sales: Sales):
        self.known, self.sales, self.books = known, sales, known.books
        self.candidates, self.places = Candidates(self.books, sales.terms), known.places()
        candidates, totals = self.candidates, self.candidates.totals
        is_given = self.books.survey.choices.amount
        changes = [] if is_given else [*candidates.prices()]
        if sales.terms and not is_given:
            changes += [
                *candidates.discounts(),
                *candidates.refunds(totals[-1] if totals else None),
                *candidates.additions(),
            ]
        self.changes, self.selections = Combinations(self._distinct(changes)), selections(self.books)
        self.charges = candidates.charges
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

    def _by_kind(self, terms: Sequence[Term], beside: Sequence[Term] = ()) -> Array:
        kinds, examples = self._kinds
        sums = self.known.of_terms(terms, beside or terms, self.places).sum(axis=0)
        return np.bincount(kinds, sums, len(examples))

    @cached_property
    def _table(self) -> Array:
        """For each kind of place: what the reading comes to, what each change adds, and each charge."""
        start = self._by_kind(self.sales.terms)
        effects = [self._by_kind(changed(self.sales.terms, [each])) - start for each in self.changes.changes]
        return np.array([start, *effects, *(self._by_kind([each], self.sales.terms) for each in self.charges)])

    @cached_property
    def _settings(self) -> list[tuple[float, float, Array]]:
        """Each with its cost: a unit, and some ways to add the charges or to take them off."""
        survey = self.books.survey
        is_open = any(each.option == "money-unit" for each in survey.found.open_choices)
        units = {} if survey.choices.money_unit else {unit: cost - SLIGHT * is_open for unit, cost in UNITS.items()}
        # No change of columns or states alters a sum as much as one of unit does.
        ratio = abs(self._table[0].sum() / (self.targets.sum() or 1))
        units = {
            unit: cost
            for unit, cost in units.items()
            if not (ratio and self.targets.any()) or 1 / FAR < ratio / unit < FAR
        }
        ways = choices_of(len(self.charges))
        sizes = ways.sum(axis=1)
        charged = [
            (cost, sign * ways[sizes == size]) for (sign, size), cost in CHARGES.items() if size <= len(self.charges)
        ]
        return [(cost + more, unit, each) for unit, cost in {1: 0, **units}.items() for more, each in charged]

    def run(self) -> Found:
        choices, sums = self._choices(), dict[int, Array]()
        target, neighbours, far_fetched = (self.targets - self.loose).sum(), set[float](), None
        window = max(NEAR * abs(target), MOST_ROUNDING)
        for below, limit in pairwise([-1, *COSTS]):
            hits: list[Reading] = []
            for number, (cost, chosen) in enumerate(choices[: bisect_right(choices, limit, key=itemgetter(0))]):
                if number not in sums:
                    sums[number] = self._table @ self._weights(chosen)[self._kinds[1]]
                for gaps, near in self._near(sums[number], target, window, below - cost, limit - cost):
                    neighbours.update(gaps[np.abs(gaps) > MOST_ROUNDING].round(2).tolist())
                    hits += (
                        near(int(each), cost, chosen)
                        for each in np.flatnonzero(np.abs(gaps) <= MOST_ROUNDING)[:MOST_CHECKED]
                    )
                if len(hits) > 10 * MOST_CHECKED:
                    break
            # Where prices are round, so are many sums, and a round figure is hit far more often.
            steps = (step for step in ROUND_STEPS if target % step == 0)
            round_ones = max((step * sum(gap % step == 0 for gap in neighbours) for step in steps), default=0)
            rate = NARROWING ** (len(self.targets) - 1) * (limit > COSTS[1]) / (2 * window)
            density = rate * max(len(neighbours), round_ones / CENT)
            fits = self._fitting(sorted(hits, key=lambda each: each.cost)[:MOST_CHECKED], density)
            if fits and fits[0].chance <= MOST_CHANCE:
                return Found(fits)
            far_fetched = far_fetched or fits[:1]
            if density * CENT > MOST_CHANCE:
                break
        return Found(far_fetched or [], by_chance=bool(far_fetched))

    def _near(
        self, sums: Array, target: float, window: float, above: float, up_to: float
    ) -> Iterator[tuple[Array, Maker]]:
        """For one choice of rows, how far the readings of such a cost are from the target, if they are near it."""
        ours, effects, charges = np.split(sums, [1, 1 + len(self.changes.changes)])
        for cost, unit, ways in (each for each in self._settings if each[0] <= up_to):
            among = self.changes.costing(above - cost, up_to - cost)
            if among.start < among.stop:
                totals, added = (ours + self.changes.sums(effects, among)) / unit, ways @ charges / unit
                numbers, picked = pairs_summing(totals, added, target, window)
                if len(numbers):
                    maker = partial(self._reading, among.start + numbers, ways[picked], cost, unit)
                    yield totals[numbers] + added[picked] - target, maker

    def _reading(
        self,
        numbers: Array,
        ways: Array,
        cost: float,
        unit: float,
        place: int,
        more: float,
        chosen: tuple[Selection, ...],
    ) -> Reading:
        charges = [replace(each, sign=int(sign)) for each, sign in zip(self.charges, ways[place], strict=True) if sign]
        return Reading(
            cost + more + self.changes.costs[numbers[place]], chosen, self.changes[numbers[place]], charges, unit
        )

    def _fitting(self, readings: list[Reading], density: float) -> list[Fit]:
        """Those of the least cost that fit, and fit when the database does the sums too."""
        fits: list[Fit] = []
        loose_fits: list[Fit] = []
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
            chance = density * 2 * leeway.min()
            is_new &= chance <= MOST_CHANCE or not loose_fits
            if is_new and (np.abs(parts.sum(axis=1) + self.loose - self.targets) <= leeway).all():
                sales = reading.applied_to(self.sales)
                if (np.abs(self.known.by_the_database(sales.selects()) - self.targets) <= leeway).all():
                    (fits if chance <= MOST_CHANCE else loose_fits).append(Fit(reading, sales, orders, chance))
        return fits or loose_fits
