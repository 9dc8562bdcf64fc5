"""The figures that the user knows, and what a reading makes of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from analytics.dataset import Array, now
from analytics.db import values
from analytics.discovery.proof.books import Books
from analytics.discovery.proof.surroundings import Surroundings
from analytics.discovery.query import Select
from analytics.discovery.sales import Sales, Term
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column
from analytics.errors import AnalyticsError

#: A search by revenue holds all the sales in memory.
MOST_ROWS = 2_000_000


@dataclass(frozen=True)
class Figure:
    """One order's, or one month's, or with neither that of all time."""

    amount: float
    order: str | None = None
    month: str | None = None

    @property
    def subject(self) -> str:
        return f"order {self.order}" if self.order else f"the revenue of {self.month or 'all time'}"

    def __str__(self) -> str:
        return f"{self.amount:,.2f} for {self.subject}"


@dataclass
class KnownFigures:
    books: Books
    figures: list[Figure]
    #: The ids of the figures' orders, as the database has them.
    keys: list[object]

    @classmethod
    def read(cls, sales: Sales, near: Surroundings, orders: Mapping[str, float], revenue: Mapping[str, float]) -> Self:
        keys = {typed: _key_of(sales, typed) for typed in orders}
        figures = [Figure(amount, order=values.text(pl.Series([keys[typed]]))[0]) for typed, amount in orders.items()]
        figures += [Figure(amount, month=month or None) for month, amount in revenue.items()]
        if not revenue:
            return cls(Books.sampled(sales, near, also=list(keys.values())), figures, list(keys.values()))
        if sales.survey.db.execute(f"select 1 from {sales.rows.tables} limit 1 offset {MOST_ROWS}"):
            raise AnalyticsError(
                f"--revenue searches up to {MOST_ROWS:,} rows of sales, and there are more. Give a few orders "
                "with --order ID=AMOUNT instead."
            )
        if any(revenue) and "occurred_at" not in sales.rows.columns:
            raise AnalyticsError("--revenue names a month, but no date of the sales was found. Give all the revenue.")
        known = cls(Books(sales, near, None, MOST_ROWS), figures, list(keys.values()))
        for figure, places in zip(figures, known.places(), strict=True):
            if figure.month and not places.any():
                raise AnalyticsError(
                    f"--revenue: {sales.orders} has nothing in {figure.month}. Give a month with sales."
                )
        return known

    def _within(self, figure: Figure, orders: pl.Series | None, moments: pl.Series | None, height: int) -> Array:
        """As in a run, rows with no date or a future one are no revenue."""
        if figure.order and orders is not None:
            return values.text(orders).eq_missing(figure.order).to_numpy()
        if moments is None or moments.is_null().all():
            return np.ones(height, bool)
        fitting = moments.dt.strftime("%Y-%m") == figure.month if figure.month else moments.dt.date() <= now().date()
        return fitting.fill_null(False).to_numpy()

    def _moments(self, stored: pl.Series) -> pl.Series | None:
        try:
            return self.books.survey.local_times(stored)
        except AnalyticsError:
            if any(each.month for each in self.figures):
                raise
            return None

    def places(self) -> Array:
        """For each figure, the places that are part of it."""
        books, rows = self.books, self.books.rows
        orders = rows.get("order_id")
        moments = self._moments(rows["occurred_at"]) if "occurred_at" in rows else None
        return np.array([books.where(self._within(each, orders, moments, rows.height)) for each in self.figures])

    @property
    def is_everything(self) -> bool:
        return any(not (each.order or each.month) for each in self.figures)

    @property
    def rows(self) -> Array:
        """Those that are part of any figure."""
        return np.asarray(self.places()[:, : self.books.rows.height].any(axis=0))

    def of_terms(self, terms: Sequence[Term], beside: Sequence[Term], places: Array) -> Array:
        """For each figure, what the terms add at each place. A refund belongs to the month in which it was made."""
        books, sums = self.books, np.zeros(places.shape)
        for term in terms:
            plain = books.figure(term, beside) * places
            if term.is_dated and term.related and "occurred_at" in term.related.columns:
                for number, figure in enumerate(self.figures):
                    if figure.month:
                        rows = books.children(term.related).rows
                        moments = self.books.survey.local_times(rows["occurred_at"])
                        within, undated = self._within(figure, None, moments, rows.height), moments.is_null().to_numpy()
                        plain[number] = (
                            books.figure(term, beside, within & ~undated)
                            + books.figure(term, beside, undated) * places[number]
                        )
            sums += plain
        return sums

    def by_the_database(self, selects: Sequence[Select]) -> Array:
        """What these queries really give for each figure."""
        sums = np.zeros(len(self.figures))
        for select in (each for each in selects if "amount" in each.columns):
            wanted = {
                name: each for name, each in select.columns.items() if name in ("order_id", "occurred_at", "amount")
            }
            db, query = self.books.survey.db, select.selecting(wanted).text()
            by_order = all(each.order for each in self.figures)
            if by_order and "order_id" not in wanted:
                continue
            rows = db.read(query, where=db.dialect.among("q.order_id", self.keys) if by_order else None)
            amounts = values.numbers(rows["amount"], "events.amount").fill_null(0).to_numpy()
            moments = self._moments(rows["occurred_at"]) if "occurred_at" in rows else None
            orders = rows.get_column("order_id", default=pl.Series([None] * rows.height, dtype=pl.String))
            sums += [amounts[self._within(each, orders, moments, rows.height)].sum() for each in self.figures]
        return sums


def _key_of(sales: Sales, typed: str) -> object:
    """An order is known by its id, or by the number that the shop shows for it."""
    survey, sql = sales.survey, sales.survey.sql
    if sales.order is None:
        raise AnalyticsError("--order: the events have no order ids. Give the total with --revenue instead.")
    rows = Select(sql, sales.rows.source, dict(sales.rows.aliases))
    shown: list[Column] = sales.orders.named(
        *v.SALE_ID, "(order|invoice)?(number|reference|code|name)|(increment|display)id"
    )
    for expression in (sales.order, *map(rows.ref, shown)):
        listing = rows.selecting({"id": sales.order}, distinct=True, limit=2)
        listing.where(sql.among(sql.text(expression), dict.fromkeys([typed, typed.lstrip("#"), f"#{typed}"])), "")
        if len(found := survey.db.read(listing.text()).to_series()) == 1:
            return values.whole_if_possible(found)[0]
    raise AnalyticsError(f"--order: {sales.orders} has no order '{typed}'. Give its id, or its number.")
