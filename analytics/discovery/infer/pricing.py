"""What every source of money needs: one currency, its unit and its refunded part."""

from dataclasses import dataclass

import polars as pl

from analytics.discovery.infer import prices, states, units
from analytics.discovery.infer.activity import Activity
from analytics.discovery.query import Select
from analytics.discovery.sales import Sales, Term
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.schema.joins import Link
from analytics.discovery.survey import Survey

#: Whole numbers that are so many times the dearest price are cents.
OTHER_UNIT = 10


@dataclass
class Pricing:
    """One events query whose `amount` is being worked out."""

    sales: Sales
    activity: Activity
    quantity: Column | None
    order: Column | None
    #: The link to the item's row, whose list price is the last resort.
    item: Link | None
    #: The payments that count, if the money is theirs.
    payments: Select | None = None
    #: Whether refunds are taken off already.
    refunded: bool = False

    @property
    def survey(self) -> Survey:
        return self.sales.survey

    @property
    def select(self) -> Select:
        return self.sales.rows

    def keep_one_currency(self) -> None:
        """The currency is on the order or its lines, or else on the store, account or product."""
        survey, tables = self.survey, dict.fromkeys((self.activity.table, self.activity.detail))
        if any(states.keep_one_currency(survey, self.select, table) for table in tables):
            return
        for link in (link for table in tables for link in survey.links.parents(table)):
            holder = link.target.table
            personal = link is self.activity.link or holder.called(f"{v.PLACE}|{v.STAFF}")
            if not personal and survey.samples.first(holder, *v.CURRENCY) and survey.samples.is_unique(link.target):
                self.select.join(link.column, link.target)
                states.keep_one_currency(survey, self.select, holder)
                return

    def priced_at(self, column: Column, quantity: Column | None = None, *, per_order: bool = False) -> Term:
        people = [link.target.table for link in [self.activity.link] if link]
        listed = self.survey.samples.measure(self.item.target.table, *v.PRICE) if self.item else None
        divisor = units.divisor(self.survey, column, [self.activity.table, *people], listed)
        return Term.of(column, quantity, divisor=divisor, per_order=per_order)

    def less(self, column: Column, price: Term, quantity: Column | None = None, **kind: bool) -> Term:
        """Money that comes off a sale, whatever sign it is written with."""
        divisor = self.sales.divisor_of(column, price)
        if (
            divisor == 1
            and column.kind == "integer"
            and price.column
            and not self.survey.samples.is_whole(price.column)
        ):
            sizes, dearest = self.figures(column).abs(), self.figures(price.column).abs().top_k(1).sum()
            divisor = self.survey.minor_units if 2 * (sizes > OTHER_UNIT * dearest).sum() > (sizes > 0).sum() else 1
        signed = (self.figures(column) < 0).any() and (self.figures(column) > 0).any() and not kind.get("is_refund")
        return Term.of(column, quantity, divisor=divisor, sign=-1, absolute=not signed, **kind)

    def less_refunded(self, table: Table, price: Term) -> list[Term]:
        column = self.survey.samples.measure(table, *v.REFUNDED)
        self.refunded |= column is not None
        return [self.less(column, price, is_refund=True, per_order=price.per_order)] if column else []

    def figures(self, column: Column | None) -> pl.Series:
        return prices.figures(self.survey.samples, column)

    def repeats_within_orders(self, total: Column) -> bool:
        """Exports often repeat the order's total on each of its lines."""
        assert self.order
        rows = pl.DataFrame({"order": self.survey.samples.of(self.order), "total": self.survey.samples.of(total)})
        orders = rows.drop_nulls().group_by("order").agg(lines=pl.len(), totals=pl.col("total").n_unique())
        several = orders.filter(pl.col("lines") > 1)
        enough = 1 if total.called("(order|invoice|grand).*") else 2 if total.called("total.*") else 10
        if price := self.survey.samples.measure(total.table, *v.PRICE):
            gaps = self.figures(total) - self.figures(price) * self.figures(self.quantity)
            if (gaps.abs() < 0.011).all():
                return False
        return several.height >= enough and (several["totals"] == 1).all() and not total.called("(line|row|item).*")
