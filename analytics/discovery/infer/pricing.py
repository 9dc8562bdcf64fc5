"""What every source of money needs: one currency, its unit, its refunded part and its share of an order."""

from dataclasses import dataclass

import polars as pl

from analytics.discovery.formulas import Expression, Formula, formula, whole_units
from analytics.discovery.infer import prices, states
from analytics.discovery.infer.activity import Activity
from analytics.discovery.query import Select
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.schema.joins import Link
from analytics.discovery.survey import Survey


@dataclass
class Pricing:
    """One events query whose `amount` is being worked out."""

    survey: Survey
    select: Select
    activity: Activity
    quantity: Column | None
    order: Column | None
    #: The link to the item's row, whose list price is the last resort.
    item: Link | None
    #: Whether the money that was chosen is in cents.
    cents: bool = False
    #: The payments that count, if the money is theirs.
    payments: Select | None = None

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

    def say(self, what: str, why: str) -> None:
        self.survey.guess("events", f"Money is {what}", why)

    def value(self, select: Select, column: Column) -> Formula:
        return whole_units(self.survey.number(select, column), self.in_cents(column))

    def in_cents(self, column: Column) -> bool:
        survey = self.survey
        survey.used_choices.add("money_unit")
        if survey.choices.money_unit:
            return survey.choices.money_unit == "cents"
        if survey.found.currency in v.NO_MINOR_UNIT:
            return False
        if column.called(f".*(?<!per){v.MINOR}"):
            return True
        figures = survey.samples.numbers(column)
        if column.kind != "integer" or figures is None or (figures != figures.floor()).any():
            return False
        figures = figures.drop_nulls().abs()
        if figures.is_empty() or (figures >= 100).sum() < 0.9 * len(figures):
            return False
        nearby = (column.table, self.activity.table, *(link.target.table for link in [self.activity.link] if link))
        processor = any(table.named(".*(stripe|paymentintent|processor).*") for table in nearby)
        likely = processor or survey.found.currency in v.DEAR_CURRENCIES
        listed = self.item and survey.samples.measure(self.item.target.table, *v.PRICE)
        on_sale = survey.samples.numbers(listed) if listed and listed.kind == "integer" else None
        if not (likely or prices.end_like_cents(figures) or (on_sale is not None and prices.end_like_cents(on_sale))):
            return False
        if all(choice.option != "money-unit" for choice in survey.found.open_choices):
            question = f"{column} holds whole numbers such as {figures[0]:.0f}. Are they cents or whole units?"
            survey.ask("money-unit", question, "cents", "cents (or whole)")
        return True

    def unit_note(self, column: Column) -> str:
        self.cents = self.in_cents(column)
        if self.cents:
            return ", in cents"
        return "; if these are cents, pass --money-unit cents" if column.kind == "integer" else ""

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

    def per_order(self, name: str, columns: dict[str, Expression], order: Column, of_line: Column) -> str:
        """Join figures for each order, over the lines that count. Gives their alias."""
        lines = Select.of(self.survey.sql, of_line.table, self.select.alias(of_line.table))
        if self.activity.lines:
            lines.conditions = [each for each in self.select.conditions if each.table is of_line.table]
            lookups = [each for each in self.select.joins if each.hangs_from is of_line.table and not each.is_summary]
            lines.joins = lookups if lines.conditions else []
        lines.columns = columns
        return self.select.join_summary(name, lines, {"order_id": (order, of_line)})

    def net(self, select: Select, paid: Column) -> Formula:
        value, back = self.value(select, paid), self.refunded(select, paid.table)
        return formula("({} - {})", value, back) if back else value

    def refunded(self, select: Select, table: Table) -> Formula | None:
        column = self.survey.samples.measure(table, *v.REFUNDED)
        if column is None:
            return None
        self.survey.guess("events", f"{column} is subtracted")
        self.survey.found.refunded = True
        return whole_units(formula("abs(coalesce({}, 0))", self.survey.number(select, column)), self.cents)

    def shared(self, value: Expression) -> Formula:
        lines = self.activity.lines
        ours, theirs = (lines.target, lines.column) if lines else (self.order, self.order)
        assert ours and theirs
        alias = self.per_order("line counts", {"line_count": "count(*)"}, ours, theirs)
        if lines:  # An order without lines still has its money.
            self.select.keep_unmatched(theirs.table)
            self.survey.found.lineless_orders = None
        self.survey.guess("events", "An order's money is shared equally among its lines", "they have none of their own")
        return formula(f"{self.survey.sql.decimal('{}')} / coalesce({alias}.line_count, 1)", value)
