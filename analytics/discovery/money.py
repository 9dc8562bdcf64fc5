"""Where the money is, and how to put it on each event exactly once."""

from dataclasses import dataclass

import polars as pl

from analytics.db import values
from analytics.discovery import activity as activities
from analytics.discovery import prices, refunds, states
from analytics.discovery import vocabulary as v
from analytics.discovery.activity import Activity
from analytics.discovery.catalog import Column, Table
from analytics.discovery.findings import Survey
from analytics.discovery.links import Link
from analytics.discovery.sql import Select

CHECKED_ORDERS = 200
DISCOUNTS = {
    "amount": ("{gross} - {discount}", "an amount off the line"),
    "per-unit": ("{gross} - {discount} * {quantity}", "an amount off each unit"),
    "percent": ("{gross} * (1 - {discount} / 100.0)", "a percentage"),
    "fraction": ("{gross} * (1 - {discount})", "a fraction"),
    "none": ("{gross}", "already taken off"),
}


@dataclass
class Money:
    """Works out the `amount` of one events query."""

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

    def amount(self) -> str | None:
        amount = self._found()
        return amount and refunds.by_event_type(self.survey, self.select, self.activity.table, amount)

    def _found(self) -> str | None:
        activity, samples = self.activity, self.survey.samples
        orders, detail = activity.table, activity.detail
        vague = samples.measure(orders, v.ANY_TOTAL) if activity.is_sale else None
        on_lines = activity.lines and samples.measure(detail, v.ANY_PRICE, v.LIST_PRICE, v.REDUCED_PRICE, v.ANY_TOTAL)
        if activities.has_money(orders) or activities.has_money(detail) or vague or on_lines:
            self._keep_one_currency()
        total = samples.measure(orders, *v.ORDER_TOTAL)
        repeats = not activity.lines and self.order is not None and not samples.looks_unique(self.order)
        priced = samples.measure(orders, *v.PRICE) or (total and total.called(v.SUBTOTAL[0]))
        whole_orders = total and not (activity.lines or repeats or priced)
        if not whole_orders and (own := self._line_amount(repeats)):
            if activity.lines and (header := samples.measure(orders, *v.SUBTOTAL) or total):
                key = self.select.ref(activity.lines.target)
                self.survey.found.order_total = (key, self._value(self.select, header), str(header))
            return self._less_returns(self._less_order_discount(own))
        if total := total or vague:
            self._say(str(total), f"the order's own total{self._unit_note(total)}")
            repeated = activity.lines or (repeats and self._repeats_within_orders(total))
            value = self._net(self.select, total)
            return self._shared(value) if repeated else value
        return self._from_payments() or self._from_list_price() if activity.is_sale else None

    def _keep_one_currency(self) -> None:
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

    def _say(self, what: str, why: str) -> None:
        self.survey.guess("events", f"Money is {what}", why)

    def _value(self, select: Select, column: Column) -> str:
        number = self.survey.number(select, column)
        return f"{number} / 100.0" if self._in_cents(column) else number

    def _in_cents(self, column: Column) -> bool:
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

    def _unit_note(self, column: Column) -> str:
        self.cents = self._in_cents(column)
        if self.cents:
            return ", in cents"
        return "; if these are cents, pass --money-unit cents" if column.kind == "integer" else ""

    def _line_amount(self, repeats: bool) -> str | None:
        samples, detail = self.survey.samples, self.activity.detail
        price, total = prices.price_and_total(samples, self.activity, self.quantity)
        if total is self.quantity or (total and repeats and self._repeats_within_orders(total)):
            total = None
        if total and price and total is not price and prices.includes_tax(samples, total, price, self.quantity):
            total = None
        base = total or price
        if base is None or (base.called(v.RATE) and not self.quantity):
            return None
        gross, what = self._value(self.select, base), str(base)
        reduced = None if total else prices.reduced_price(samples, base)
        if reduced:
            gross, what = (
                f"coalesce(nullif({self._value(self.select, reduced)}, 0), {gross})",
                f"{reduced} or {base.name}",
            )
        quantity = self.survey.number(self.select, self.quantity) if self.quantity else "1"
        if self.quantity and not (total and price):
            readings = {"each": f"{gross} * {quantity}", "line": gross}
            several = (self._figures(self.quantity) != 1).any() and not base.called(".*(unit|each).*")
            proven = self._borne_out(readings) if several else None
            if proven == "each" or not (proven or total):
                gross, what, total = readings["each"], f"{what} × {self.quantity.name}", None
        why = ("the line's own total" if total else "the price paid") + self._unit_note(base)
        discount = samples.measure(detail, *v.DISCOUNT)
        if not discount or reduced or (total and not self._is_before_discount(total, price, discount)):
            self._say(what, why)
            return gross
        off = f"coalesce({self.survey.number(self.select, discount)}, 0)"
        in_cents = discount.called(f".*(?<!per){v.MINOR}") or self._in_cents(base)
        readings = {
            kind: formula.format(gross=gross, quantity=quantity, discount=off + " / 100.0" * (money and in_cents))
            for kind, (formula, _) in DISCOUNTS.items()
            for money in [kind in ("amount", "per-unit")]
        }
        kind = self._discount_kind(discount, readings)
        self._say(
            what if kind == "none" else f"{what}, less {discount.name}", f"{why}; the discount is {DISCOUNTS[kind][1]}"
        )
        return readings[kind]

    def _figures(self, column: Column | None) -> pl.Series:
        return prices.figures(self.survey.samples, column)

    def _is_before_discount(self, total: Column, price: Column | None, discount: Column) -> bool:
        if price is None or price is total:
            return total.called("extendedprice|subtotal.*") or self.survey.choices.discount is not None
        undiscounted = (self._figures(total) - self._figures(price) * self._figures(self.quantity)).abs() < 0.011
        discounted = self._figures(discount) != 0
        return discounted.any() and undiscounted.filter(discounted).all()

    def _discount_kind(self, discount: Column, readings: dict[str, str]) -> str:
        survey = self.survey
        survey.used_choices.add("discount")
        if survey.choices.discount:
            return survey.choices.discount
        sizes = self._figures(discount).abs()
        if not (sizes > 0).any() and not survey.samples.whole(discount.table):
            sizes = values.numbers(pl.Series(survey.samples.distinct(discount, 1000)), str(discount)).abs()
        given = sizes.filter(sizes > 0)
        percent_signs = survey.samples.spellings(discount).str.ends_with("%").any()
        if percent_signs or discount.called(".*(percent|percentage|pct|rate)(off)?"):
            return "fraction" if len(given) and (given < 1).all() and not percent_signs else "percent"
        named_amount = discount.called(f".*(amount|value|total|{v.MINOR}).*")
        off = "per-unit" if discount.called(".*unit.*") else "amount"
        likeliest = "fraction" if len(given) and (given <= 1).all() and not named_amount else off
        if given.is_empty():
            return likeliest
        if proven := self._borne_out({likeliest: readings[likeliest]} | readings):
            return proven
        could_be_percent = (given <= 100).all() and (given == given.floor()).all()
        if likeliest != "fraction" and not named_amount and could_be_percent:
            question = f"{discount} holds values such as {given[0]:g}. Is that an amount or a percentage?"
            survey.ask("discount", question, "an amount", "amount (or percent, per-unit, none)")
        return likeliest

    def _borne_out(self, readings: dict[str, str]) -> str | None:
        header = self.survey.samples.measure(self.activity.table, *v.SUBTOTAL, *v.ORDER_TOTAL)
        return self._adds_up({name: f"sum({reading})" for name, reading in readings.items()}, header)

    def _adds_up(self, readings: dict[str, str], header: Column | None) -> str | None:
        """The sum over an order's lines that equals `header` in the most sampled orders, if it does in most."""
        lines, samples, select = self.activity.lines, self.survey.samples, self.select
        if not lines or not header:
            return None
        keys = samples.filled(lines.column).unique(maintain_order=True)
        keys = values.whole_if_possible(keys).gather_every(len(keys) // CHECKED_ORDERS + 1)
        sums = ", ".join(readings.values())
        rows = self.survey.db.execute(
            f"select max({self._value(select, header)}), {sums} from {select.tables} "
            f"where {select.ref(lines.column)} in {self.survey.sql.listed(keys)} group by {select.ref(lines.column)}"
        )
        # Orders on which all readings agree say nothing.
        telling = [
            [float(each) for each in row] for row in rows if None not in row and max(row[1:]) - min(row[1:]) > 0.02
        ]
        hits = {name: sum(abs(row[place] - row[0]) < 0.02 for row in telling) for place, name in enumerate(readings, 1)}
        best = max(hits, key=hits.__getitem__)
        return best if hits[best] > len(telling) / 2 else None

    def _repeats_within_orders(self, total: Column) -> bool:
        """Exports often repeat the order's total on each of its lines."""
        assert self.order
        rows = pl.DataFrame({"order": self.survey.samples.of(self.order), "total": self.survey.samples.of(total)})
        orders = rows.drop_nulls().group_by("order").agg(lines=pl.len(), totals=pl.col("total").n_unique())
        several = orders.filter(pl.col("lines") > 1)
        enough = 1 if total.called("(order|invoice|grand).*") else 2 if total.called("total.*") else 10
        if price := self.survey.samples.measure(total.table, *v.PRICE):
            gaps = self._figures(total) - self._figures(price) * self._figures(self.quantity)
            if (gaps.abs() < 0.011).all():
                return False
        return several.height >= enough and (several["totals"] == 1).all() and not total.called("(line|row|item).*")

    def _per_order(self, name: str, columns: dict[str, str], order: Column, of_line: Column) -> str:
        """Join figures for each order, over the lines that count. Gives their alias."""
        lines = Select.of(self.survey.sql, of_line.table, self.select.alias(of_line.table))
        if self.activity.lines:
            lines.conditions = [each for each in self.select.conditions if each.table is of_line.table]
            looked_up = f" = {self.select.alias(of_line.table)}."
            lines.joins = [each for each in self.select.joins if looked_up in each and lines.conditions]
        lines.columns = columns
        return self.select.join_summary(name, lines, {"order_id": (order, of_line)})

    def _less_order_discount(self, amount: str) -> str:
        """Spread a discount on the whole order over its lines, if the orders' totals show that they lack it."""
        orders, lines, samples = self.activity.table, self.activity.lines, self.survey.samples
        discount = samples.measure(orders, *v.DISCOUNT)
        if not lines or not discount or not self._figures(discount).abs().sum():
            return amount
        off = f"coalesce({self._value(self.select, discount)}, 0)"
        charges = filter(None, (samples.measure(orders, *each) for each in (v.SHIPPING, v.TAX)))
        extra = "".join(f" + max(coalesce({self._value(self.select, each)}, 0))" for each in charges)
        rate = f"coalesce({self.survey.number(self.select, discount)}, 0)"
        totals = {
            "none": f"sum({amount}){extra}",
            "amount": f"sum({amount}) - max(abs({off})){extra}",
            "percent": f"sum({amount}) * (1 - max({rate}) / 100.0){extra}",
            "fraction": f"sum({amount}) * (1 - max({rate})){extra}",
        }
        header = samples.measure(orders, *v.ORDER_TOTAL)
        kind, why = self._adds_up(totals, header), "the orders' totals bear it out"
        on_lines = samples.measure(lines.column.table, *v.DISCOUNT)
        if not header and not on_lines and discount.called(f".*(amount|total|{v.MINOR})"):
            kind, why = "amount", "it is named as an amount"
        if kind is None:
            self.survey.guess("events", f"{discount} is not taken off the lines", "no order total shows how")
        if kind in (None, "none"):
            return amount
        self.survey.guess("events", f"{discount} is spread over the order's lines", why)
        if kind != "amount":
            return f"({amount}) * (1 - {rate}{' / 100.0' * (kind == 'percent')})"
        alias = self._per_order("line sums", {"amount": f"sum({amount})"}, lines.target, lines.column)
        return f"({amount}) * (1 - coalesce({self.survey.sql.decimal(f'abs({off})')} / nullif({alias}.amount, 0), 0))"

    def _less_returns(self, amount: str) -> str:
        survey, detail = self.survey, self.activity.detail
        if back := self._refunded(self.select, detail):
            return f"{amount} - {back}"
        returned = survey.samples.measure(detail, v.RETURNED)
        if not returned or not self.quantity or refunds.are_recorded(survey, self.activity):
            return amount
        survey.guess("events", f"The units in {returned} are subtracted")
        back, sold = (survey.number(self.select, each) for each in (returned, self.quantity))
        return f"({amount}) * (1 - coalesce({survey.sql.decimal(f'abs({back})')} / nullif({sold}, 0), 0))"

    def _net(self, select: Select, paid: Column) -> str:
        value, back = self._value(select, paid), self._refunded(select, paid.table)
        return f"({value} - {back})" if back else value

    def _refunded(self, select: Select, table: Table) -> str | None:
        column = self.survey.samples.measure(table, *v.REFUNDED)
        if column is None:
            return None
        self.survey.guess("events", f"{column} is subtracted")
        self.survey.found.refunded = True
        return f"abs(coalesce({self.survey.number(select, column)}, 0)){' / 100.0' * self.cents}"

    def _shared(self, value: str) -> str:
        lines = self.activity.lines
        ours, theirs = (lines.target, lines.column) if lines else (self.order, self.order)
        assert ours and theirs
        alias = self._per_order("line counts", {"line_count": "count(*)"}, ours, theirs)
        if lines:  # An order without lines still has its money.
            inner = f"join {self.survey.sql.table(theirs.table)} "
            self.select.joins = [f"left {each}" if each.startswith(inner) else each for each in self.select.joins]
            self.survey.found.lineless_orders = None
        self.survey.guess("events", "An order's money is shared equally among its lines", "they have none of their own")
        return f"{self.survey.sql.decimal(value)} / coalesce({alias}.line_count, 1)"

    def _from_payments(self) -> str | None:
        survey, activity = self.survey, self.activity
        people = activity.link.target.table if activity.link else None
        tables = (
            each for each in survey.tables if each.called(f"{v.PAYMENTS}|{v.BILLS}") and each is not activity.table
        )
        for table in sorted(
            tables, key=lambda each: (each.handicap, each.called(v.BILLS), not each.called(".*payment"))
        ):
            to_order = next(iter(survey.links.between(table, activity.table)), None)
            payer = activities.owner_link(survey, table, people) if people and table.called(v.PAYMENTS) else None
            paid = survey.samples.measure(table, *v.ORDER_TOTAL, "value") if to_order or payer else None
            if paid:
                return self._payments(paid, to_order, None if activity.through and to_order else payer)
        return None

    def _payments(self, paid: Column, to_order: Link | None, payer: Link | None) -> str:
        survey, table = self.survey, paid.table
        payments = self.payments = Select.of(survey.sql, table)
        states.keep_sound_rows(survey, payments, table, of_payments=True)
        if not states.keep_one_currency(survey, payments, table):
            states.keep_one_currency(survey, self.select, self.activity.table)
        self._say(str(paid), f"{self.activity.table} has none; each payment counts once{self._unit_note(paid)}")
        value = refunds.by_event_type(survey, payments, table, self._net(payments, paid))
        keys = {"order_id": (to_order.target, to_order.column)} if to_order else {}
        if payer:
            keys["user_id"] = (self.activity.owner, payer.column)
            self._add_loose_payments(payments, value, payer.column, keys if to_order else {})
        if not to_order:
            return survey.sql.decimal("null")
        payments.columns["amount"] = f"sum({value})"
        amount = f"{self.select.join_summary('order payments', payments, keys)}.amount"
        return self._shared(amount) if self.activity.lines else amount

    def _add_loose_payments(
        self, payments: Select, value: str, payer: Column, keys: dict[str, tuple[Column, Column]]
    ) -> None:
        survey, orders = self.survey, self.activity.table
        loose = Select(survey.sql, payments.source, dict(payments.aliases), list(payments.joins))
        loose.conditions = list(payments.conditions)
        loose.columns = {"user_id": loose.ref(payer), "amount": value}
        if when := activities.occurred(survey, payer.table):
            loose.columns["occurred_at"] = loose.ref(when)
        if keys:
            order, paid_for = keys["order_id"]
            if order is self.order and order.kind == paid_for.kind:
                loose.columns["order_id"] = loose.ref(paid_for)
            same = " and ".join(loose.equal(theirs, ours) for ours, theirs in keys.values())
            # SQLite builds an index for a join, but for NOT EXISTS it would scan the orders once per payment.
            loose.joins.append(f"left join {survey.sql.table(orders)} {loose.alias(orders)} on {same}")
            loose.where(f"{loose.ref(order)} is null", "")
        survey.found.further_events.append(loose)
        survey.guess("events", f"A payment that matches no row of {orders} is an event of its own")

    def _from_list_price(self) -> str | None:
        if not self.item or self.activity.table.called(v.LENDING):
            return None
        samples = self.survey.samples
        above = (
            link
            for link in self.survey.links.parents(self.item.target.table)
            if link.target.table.called(f".*({v.PRODUCT})")
        )
        for link in (self.item, *above):
            price = samples.measure(link.target.table, *v.PRICE[:3], v.LIST_PRICE)
            usable = price and (self.quantity or not price.called(v.RATE))
            if price and usable and samples.is_unique(link.target) and samples.is_unique(self.item.target):
                break
        else:
            return None
        for step in (self.item, link):
            self.select.join(step.column, step.target)
        if not states.keep_one_currency(self.survey, self.select, price.table):
            self._keep_one_currency()
        times = f" * {self.survey.number(self.select, self.quantity)}" if self.quantity else ""
        what = f"{price} × {self.quantity.name}" if self.quantity else str(price)
        self._say(f"{what}, at today's list prices", f"no price paid is recorded{self._unit_note(price)}")
        return self._value(self.select, price) + times
