"""The sales and all that stands near them, in memory, so that many readings can be tried.

A figure is an array with a place for each row of the events, and after those a place for each order.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
import polars as pl

from analytics.dataset import Array
from analytics.db import values
from analytics.discovery.formulas import Expression, Formula
from analytics.discovery.proof.sheets import Sheet
from analytics.discovery.proof.surroundings import Surroundings
from analytics.discovery.query import Condition, Select
from analytics.discovery.sales import Only, Related, Sales, Term
from analytics.discovery.schema.joins import Link
from analytics.errors import AnalyticsError

#: The proof reads the rows of this many orders: half of them the first by id, and half the last.
PROVED_ORDERS = 10_000
MOST_LISTED = 50_000


class Rows:
    """What a query gave, by the column, formula or name that was asked for."""

    def __init__(self, sales: Sales, select: Select, wanted: Mapping[Hashable, Expression], limit: int | None):
        names = {key: f"value_{place}" for place, key in enumerate(wanted)}
        query = select.selecting({names[key]: each for key, each in wanted.items()}, limit=limit)
        frame = sales.survey.db.read(query.text())
        self.height, self._columns = frame.height, {key: frame[name] for key, name in names.items()}
        self._numbers: dict[Hashable, Array] = {}
        self._among: dict[Hashable, Array] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._columns

    def __getitem__(self, key: Hashable) -> pl.Series:
        return self._columns[key]

    def get(self, key: Hashable) -> pl.Series | None:
        return self._columns.get(key)

    def numbers(self, key: Hashable) -> Array:
        """Nought for whatever is no number. If the reading uses it, the run will name it."""
        if key not in self._numbers:
            self._numbers[key], column = np.zeros(self.height), self[key]
            with suppress(AnalyticsError):
                column = column.str.strip_suffix("%") if column.dtype == pl.String else column
                self._numbers[key] = values.numbers(column, "").fill_null(0).to_numpy()
        return self._numbers[key]

    def among(self, key: Hashable, wanted: Iterable[object]) -> Array:
        chosen = frozenset(wanted)
        if (key, chosen) not in self._among:
            present = pl.Series([each for each in self[key].unique() if each in chosen], dtype=self[key].dtype)
            found = self[key].is_in(present.implode(), nulls_equal=True)
            self._among[key, chosen] = found.to_numpy() if len(present) else np.zeros(self.height, bool)
        return self._among[key, chosen]

    def passing(self, only: Iterable[Only]) -> Array:
        passed = np.ones(self.height, bool)
        for each in only:
            passed &= self.among(each.column, each.values) if each.values else self.numbers(each.column) < 0
        return passed

    def product(self, term: Term) -> Array:
        product = prod(map(self.numbers, term.factors)) / term.divisor
        return np.asarray((np.abs(product) if term.absolute else product) * term.sign * self.passing(term.only))


@dataclass
class Children:
    """The rows of a related table. Row `own[n]` belongs to the place `places[n]`."""

    rows: Rows
    own: Array
    places: Array


class Books:
    def __init__(self, sales: Sales, near: Surroundings, scope: str | None, limit: int):
        """`scope` is a test for the orders to read."""
        self.sales, self.near, self.survey, self._whole = sales, near, sales.survey, scope is None
        events = sales.rows
        self.of_users = sales.of_users(str(events.columns["user_id"]))
        self.conditions = [*events.conditions, *filter(None, [self.of_users])]
        self.tallies = [each for each in self.survey.found.tallies if each.condition in events.conditions]
        select = events.selecting({})
        select.late_joins += [each.join for each in self.conditions if each.join]
        select.conditions = [Condition(scope, "")] if scope else []
        wanted: dict[Hashable, Expression] = dict(events.columns.items())
        if sales.lines:
            select.keep_unmatched(sales.lines)
            links = self.survey.links.between(sales.lines, sales.orders)
            wanted |= {"line": select.ref(links[0].column)} if links else {}
        terms = [*sales.terms, *filter(None, [sales.total]), *sales.charges]
        wanted |= {each: f"case when {each.sql} then 1 else 0 end" for each in self.conditions}
        wanted |= {sales.order: sales.order} if sales.order else {}
        wanted |= {each.expression: each.expression for each in self.tallies}
        wanted |= _read_from(select, near.joined, [term for term in terms if not term.related])
        wanted |= {each: select.ref(each) for link in near.pointers for each in (link.column, link.target)}
        self._related = [
            *filter(None, (each.related for each in terms)),
            *filter(None, (each.related for each in near.others)),
        ]
        wanted |= {each.sold: each.sold for each in self._related}
        self.rows, self._terms = Rows(sales, select, wanted, limit), terms
        self._children: dict[Related, Children] = {}

        height = self.rows.height
        keys = values.text(self.rows["order_id"]) if sales.order else pl.Series([None] * height, dtype=pl.String)
        ranks = keys.rank("dense").cast(pl.Int64).fill_null(-pl.int_range(height, eager=True)).to_numpy()
        _, self.first_rows, order_of_row = np.unique(ranks, return_index=True, return_inverse=True)
        self.orders, self.keys = len(self.first_rows), keys.gather(self.first_rows)
        #: The order at each place.
        self.order_at = np.concatenate([order_of_row, np.arange(self.orders)])

    @classmethod
    def sampled(cls, sales: Sales, near: Surroundings, also: Sequence[object] = ()) -> "Books":
        """`also` are the ids of orders that must be among them."""
        survey, key = sales.survey, sales.order
        if key is None or survey.samples.size(sales.orders) <= PROVED_ORDERS:
            return cls(sales, near, "1 = 1" if key is None else None, 20 * PROVED_ORDERS)
        listing = f"select {key} from {Select(survey.sql, sales.rows.source).tables} where {key} is not null order by 1"
        edges = [survey.db.execute(f"{listing} {way} limit 1 offset {PROVED_ORDERS // 2}") for way in ("asc", "desc")]
        if not all(edges):
            return cls(sales, near, "1 = 1", 20 * PROVED_ORDERS)
        first, last = (survey.sql.literal(rows[0][0]) for rows in edges)
        return cls(
            sales, near, f"({key} <= {first} or {key} >= {last} or {survey.sql.among(key, also)})", 20 * PROVED_ORDERS
        )

    def per_order(self, figure: Array) -> Array:
        return np.bincount(self.order_at, figure, self.orders)

    def on_rows(self, of_rows: Array) -> Array:
        return np.concatenate([of_rows, np.zeros(self.orders, of_rows.dtype)])

    def on_orders(self, of_orders: Array) -> Array:
        return np.concatenate([np.zeros(self.rows.height, of_orders.dtype), of_orders])

    def any_row(self, test: Array) -> Array:
        """For each order, whether one of its rows passes."""
        return self.per_order(self.on_rows(test)) > 0

    def where(self, test: Array) -> Array:
        """The places that count if these rows do."""
        return np.concatenate([test, self.any_row(test)])

    def passes(self, condition: Condition) -> Array:
        return np.asarray(self.rows.numbers(condition) > 0)

    def varies(self, of_rows: Array) -> bool:
        """Whether it differs among the rows of some order."""
        return bool((of_rows != of_rows[self.first_rows][self.order_at[: self.rows.height]]).any())

    @cached_property
    def counted(self) -> Array:
        """The places that the reading counts."""
        return self.where(np.all([np.ones(self.rows.height, bool), *map(self.passes, self.conditions)], axis=0))

    @property
    def counted_orders(self) -> Array:
        return np.asarray(self.counted[self.rows.height :])

    @cached_property
    def _sound_lines(self) -> Array:
        tests = [test for test in map(self.passes, self.conditions) if self.varies(test)]
        return self.where(np.all([np.ones(self.rows.height, bool), *tests], axis=0))

    @cached_property
    def has_lines(self) -> Array:
        return (
            self.any_row(self.rows["line"].is_not_null().to_numpy())
            if "line" in self.rows
            else np.ones(self.orders, bool)
        )

    @cached_property
    def own_rows(self) -> Related | None:
        """The orders, as rows that belong to themselves."""
        key = self.sales.orders.primary_key
        if key is None or self.sales.rows.ref(key) != self.sales.order:
            return None
        return Related.along(self.sales, Select.of(self.survey.sql, key.table), [Link(key, key, "")])

    @cached_property
    def gift_cards(self) -> Array:
        """The rows whose item is named as one."""
        items = self.survey.found.selects.get("items")
        if not (items and "name" in items.columns and "item_id" in self.rows and self.sales.are_sales):
            return np.zeros(self.rows.height, bool)
        named = " or ".join(
            f"lower({self.survey.sql.text('name')}) like '%gift%{each}%'" for each in ("card", "certificate", "voucher")
        )
        ids = self.survey.db.read(f"select id from ({items.text()}) items where {named}").to_series()
        return values.text(self.rows["item_id"]).is_in(values.text(ids).implode()).fill_null(False).to_numpy()

    def children(self, related: Related) -> Children:
        # A term may differ from the reading's only in how it is dated.
        related = next((each for each in self._related if each.rows is related.rows), related)
        if related not in self._children:
            rows, sold = related.rows.selecting({}), self.rows[related.sold]
            if not self._whole and sold.n_unique() <= MOST_LISTED:
                rows.where(rows.sql.among(related.sale, values.whole_if_possible(sold).drop_nulls().unique()), "")
            sheets = [each for each in (*self.near.own, *self.near.others) if each.table is related.table]
            wanted = _read_from(rows, sheets, [each for each in self._terms if each.related is related])
            wanted.update([*related.columns.items(), ("sale", related.sale)])
            found = Rows(self.sales, rows, wanted, None)
            ours = values.text(sold).to_frame("sale").with_row_index("place")
            if not related.per_line:
                ours = ours[self.first_rows].with_columns(place=self.rows.height + np.arange(self.orders))
            pairs = ours.join(values.text(found["sale"]).to_frame("sale").with_row_index("own"), on="sale").sort("own")
            self._children[related] = Children(found, pairs["own"].to_numpy(), pairs["place"].to_numpy().astype(int))
        return self._children[related]

    def gathered(self, related: Related, of_children: Array) -> Array:
        children = self.children(related)
        return np.bincount(children.places, of_children[children.own], len(self.order_at))

    def with_rows_in(self, related: Related) -> Array:
        return self.per_order(self.gathered(related, np.ones(self.children(related).rows.height))) > 0

    def figure(self, term: Term, beside: Sequence[Term] = (), of_children: Array | None = None) -> Array:
        """What a term adds at each place, if that counts. A refund's limit follows from the terms `beside` it."""
        if not term.related:
            product = self.rows.product(term)
            if not term.per_order:
                return self.on_rows(product)
            # Only an order that is priced as a whole counts without lines.
            return self.on_orders(
                product[self.first_rows] * (self.has_lines if beside and not beside[0].per_order else 1)
            )
        product = self.children(term.related).rows.product(term)
        figure = self.gathered(term.related, product if of_children is None else product * of_children)
        if not (term.capped or term.share_of):
            return figure
        goods = self.per_order(self.total(each for each in beside if not each.is_dated) * self._sound_lines)
        whole = self.per_order(self.figure(term.share_of) if term.share_of else self.gathered(term.related, product))
        share = np.divide(goods, whole, out=np.ones(self.orders), where=whole != 0)
        return np.asarray(figure * (share if term.share_of else np.minimum(np.abs(share), 1))[self.order_at])

    def total(self, terms: Iterable[Term]) -> Array:
        terms = list(terms)
        return sum((self.figure(term, terms) for term in terms), np.zeros(len(self.order_at)))

    def counting(self, *terms: Term) -> Array:
        """What the terms come to in each order, as far as it counts."""
        return self.per_order(self.total(terms) * self.counted)

    @cached_property
    def leeway(self) -> Array:
        """How far rounding can take each order's lines from its total."""
        return np.asarray(0.0051 * (2 + self.per_order(self.on_rows(np.ones(self.rows.height)))))

    def agree(self, one: Array, other: Array) -> Array:
        return np.asarray(np.abs(one - other) <= np.maximum(self.leeway, 0.0005 * np.abs(other)))


def _read_from(select: Select, sheets: Iterable[Sheet], terms: Iterable[Term]) -> dict[Hashable, Expression]:
    columns = [each for sheet in sheets for each in (*sheet.numbers, *sheet.labels, *sheet.marks)]
    factors = [each for term in terms for each in (*term.factors, *(only.column for only in term.only))]
    return {each: each if isinstance(each, Formula) else select.ref(each) for each in (*columns, *factors)}
