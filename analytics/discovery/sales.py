"""A reading of the sales: which rows count, and the terms that add up to their money."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import isclose
from typing import Any, Self

from analytics.discovery.findings import Tally
from analytics.discovery.formulas import Expression, Formula, formula
from analytics.discovery.query import Condition, Join, Select, Source
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.schema.joins import Link
from analytics.discovery.schema.meanings import spelled
from analytics.discovery.survey import Survey

#: A column, or SQL that gives a number.
Factor = Column | Formula


@dataclass(frozen=True, eq=False)
class Related:
    """The rows of another table, each of which belongs to an order or a line."""

    rows: Select
    #: What matches them to their sale: an expression on these rows, and one on the events' rows.
    sale: str
    sold: str
    per_line: bool = False
    #: Columns of the events that these rows have their own values for, such as `occurred_at` and `item_id`.
    columns: dict[str, str] = field(default_factory=dict)

    @classmethod
    def along(cls, sales: "Sales", rows: Select, path: Sequence[Link]) -> Self:
        """Rows that these links lead from, to the orders or their lines."""
        *steps, last = path
        for step in steps:
            rows.join(step.column, step.target, "join")
        sale = rows.sql.comparable(rows.ref(last.column), last.column.type, last.target.type)
        sold = rows.sql.comparable(sales.rows.ref(last.target), last.target.type, last.column.type)
        return cls(rows, sale, sold, per_line=last.target.table is not sales.orders)

    @property
    def table(self) -> Table:
        return self.rows.table

    def among(self, only: Iterable["Only"]) -> Select:
        rows = self.rows.selecting({})
        for each in only:
            rows.where(each.test(rows), "")
        return rows

    def presence(self, only: Iterable["Only"], present: bool, sales: "Sales") -> Condition:
        """A test that a sale has such rows, or has none."""
        alias = sales.rows.alias(f"{self.table} found {len(sales.rows.conditions)}")
        rows = self.among(only).selecting({"sale_id": self.sale}, distinct=True)
        join = Join("left join", Source(rows, alias), f"{alias}.sale_id = {self.sold}")
        return Condition(f"{alias}.sale_id is {'not ' * present}null", "", join=join)


@dataclass(frozen=True)
class Only:
    """The rows in which a column has one of some values or, without any, is negative."""

    column: Column
    values: tuple[object, ...] = ()

    def __str__(self) -> str:
        return f"{self.column.name} is {' or '.join(map(spelled, self.values)) or 'negative'}"

    def test(self, select: Select) -> str:
        ref = select.ref(self.column)
        return select.sql.among(ref, self.values) if self.values else f"{ref} < 0"


@dataclass(frozen=True)
class Term:
    """The product of `factors`, over `divisor`. The first factor is the money."""

    name: str
    factors: tuple[Factor, ...]
    divisor: float = 1
    sign: int = 1
    #: Whether it is taken without its own sign, as applications differ in how they write a refund.
    absolute: bool = False
    #: Whether it stands once for the whole order, however many rows repeat it.
    per_order: bool = False
    #: Where it is summed over the rows of another table, and which of them.
    related: Related | None = None
    only: tuple[Only, ...] = ()
    is_rate: bool = False
    #: Whether it is money that went back, which an order's total knows nothing of.
    is_refund: bool = False
    #: A refund may hold tax and shipping. It can then take no more than the sale brought, or its share of a total.
    capped: bool = False
    share_of: "Term | None" = None

    @classmethod
    def of(cls, column: Column, quantity: Column | None = None, **details: Any) -> Self:
        if quantity:
            return cls(f"{column} × {quantity.name}", (column, quantity), **details)
        return cls(str(column), (column,), **details)

    @property
    def column(self) -> Column | None:
        """The one that holds its money."""
        return self.factors[0] if isinstance(self.factors[0], Column) else None

    def rate_off(self, rate: Column, scale: int) -> "Term":
        """This term's part that a percentage, or with a `scale` of 1 a fraction, takes off."""
        name = f"{rate} as a {'percentage' if scale > 1 else 'fraction'}"
        return Term(name, (rate, *self.factors), self.divisor * scale, sign=-1, per_order=self.per_order, is_rate=True)

    def __str__(self) -> str:
        where = f" where {' and '.join(map(str, self.only))}" if self.only else ""
        limit = (
            " (up to what the sale brought)" if self.capped else " (less its tax and shipping)" if self.share_of else ""
        )
        return self.name + where + limit

    @property
    def is_dated(self) -> bool:
        """Whether its rows are events of their own."""
        return self.is_refund and self.related is not None

    @property
    def in_full(self) -> Self:
        return replace(self, capped=False, share_of=None)

    def rescaled(self, factor: float) -> Self:
        total = self.share_of and self.share_of.rescaled(factor)
        return replace(self, divisor=self.divisor * factor, share_of=total)


@dataclass
class Sales:
    survey: Survey
    #: The events query, with all columns but `amount`.
    rows: Select
    #: The lines, if they are a table that has an alias in `rows`.
    lines: Table | None = None
    #: False for a log, in which few rows need have money or an item.
    are_sales: bool = True
    #: The first is what the sale is priced at. The others adjust it.
    terms: list[Term] = field(default_factory=list)
    #: A test for the rows whose money is negative, although it is not written so.
    negated: str | None = None
    #: Payments or refunds that belong to no order, and the column that such refunds are in.
    loose: list[Select] = field(default_factory=list)
    loose_refunds: Column | None = None
    #: The users' id, if they have a table.
    people: Column | None = None
    #: The condition that a user id is a user's or a guest's.
    of_users: Callable[[str], Condition | None] = lambda user: None
    #: The order's final total and what only adds to it, where a known application says which they are.
    total: Term | None = None
    charges: list[Term] = field(default_factory=list)
    #: What the reading takes account of, so that the proof need not ask about it.
    understood: set[Table | Column] = field(default_factory=set)
    #: By subject, the tallies that a search has counted otherwise.
    recounted: dict[str, Tally] = field(default_factory=dict)

    @property
    def orders(self) -> Table:
        return self.rows.table

    @property
    def order(self) -> str | None:
        return str(self.rows.columns["order_id"]) if "order_id" in self.rows.columns else None

    @property
    def has_lines(self) -> bool:
        """Whether an order can have several rows."""
        return self.order is not None and not any(
            each.unique and self.rows.ref(each) == self.order and not (self.lines or self.rows.written_joins)
            for each in self.orders.columns
        )

    @property
    def description(self) -> str:
        first, *others = [*self.terms, *(Term.of(each, sign=-1) for each in filter(None, [self.loose_refunds]))]
        unit = {1: "", 100: ", in cents"}.get(round(first.divisor), f", over {first.divisor:,g}")
        return ", ".join([f"{first}{unit}", *(f"{'plus' if each.sign > 0 else 'less'} {each}" for each in others)])

    def copy(self) -> Self:
        rows = self.rows.selecting(self.rows.columns)
        return replace(self, rows=rows, terms=list(self.terms), understood=set(self.understood), recounted={})

    def divisor_of(self, column: Column, price: Term | None = None) -> float:
        """What makes whole units of further money, given the term that the sale is priced at."""
        price = price or next(iter(self.terms), None)
        if column.named_in_minor_units and (price is None or price.divisor == 1):
            return self.survey.minor_units
        beside_integers = price and price.column and price.column.kind == "integer"
        is_decimal = not self.survey.samples.is_whole(column) or (column.kind == "number" and beside_integers)
        return 1 if price is None or (is_decimal and not column.named_in_minor_units) else price.divisor

    def rescale(self, factor: float) -> None:
        """Take all its money to be in a unit that many times smaller."""
        self.terms = [each.rescaled(factor) for each in self.terms]
        self.charges, self.total = (
            [each.rescaled(factor) for each in self.charges],
            self.total and self.total.rescaled(factor),
        )
        self.loose = [each.selecting(each.columns) for each in self.loose]
        for each in self.loose:
            amount = formula("{}", each.columns["amount"])
            each.columns["amount"] = self.value(each, Term("", (amount,), factor))

    def value(self, select: Select, term: Term) -> Formula:
        """The term in whole units, before its sign."""
        factors = [self.survey.number(select, each) if isinstance(each, Column) else each for each in term.factors]
        if len(factors) > 1 or term.divisor != 1:
            factors = [each.bracketed() for each in factors]
        value = formula(" * ".join(["{}"] * len(factors)), *factors)
        if term.absolute:
            value = formula("abs({})", value)
        if not isclose(term.divisor, 1):
            scale = f"/ {term.divisor:.1f}" if term.divisor > 1 else f"* {1 / term.divisor:g}"
            value = formula(f"{{}} {scale}", value)
        return value

    def summed(self, select: Select, terms: Iterable[Term]) -> Formula | None:
        """Terms of one level, on the rows of `select`."""
        total = None
        for term in terms:
            value = self._joined(select, term) if term.related else self.value(select, term)
            if total or (self.terms and term is not self.terms[0]):
                value = formula("coalesce({}, 0)", value)
            sign = "+" if term.sign > 0 else "-"
            if total:
                total = formula(f"{{}} {sign} {{}}", total, value)
            else:
                total = value if term.sign > 0 else formula("-{}", value.bracketed())
        return total

    def merged(self, select: Select, terms: list[Term], template: str = "{amount}", **tests: str) -> Term:
        """Terms of one level as one, inside `template`."""
        first = terms[0]
        amount = self.summed(select, (each.rescaled(1 / first.divisor) for each in terms))
        assert amount
        self.understood |= {each for term in terms for each in term.factors if isinstance(each, Column)}
        return Term(first.name, (formula(template, amount=amount, **tests),), first.divisor, per_order=first.per_order)

    def selects(self) -> list[Select]:
        """The events query, and those that are added to it."""
        events = self.rows.selecting(self.rows.columns)
        if amount := self._amount(events):
            events.columns["amount"] = amount
        loose = [each.selecting(each.columns) for each in self.loose]
        selects = [events, *loose, *(self._refunds(term) for term in self.terms if term.is_dated)]
        for select in selects:
            select.conditions += filter(None, [self.of_users(str(select.columns["user_id"]))])
        return selects

    def _parts(self, select: Select) -> tuple[Formula | None, Formula | None]:
        """The money of each row, and that of its whole order."""
        terms = [each for each in self.terms if not each.is_dated]
        whole = [each for each in terms if each.per_order and self.has_lines]
        if self.lines and self.terms and self.terms[0].per_order:  # An order without lines still has its money.
            select.keep_unmatched(self.lines)
        return self.summed(select, (each for each in terms if each not in whole)), self.summed(select, whole)

    def _amount(self, select: Select) -> Formula | None:
        amount, whole = self._parts(select)
        if whole:
            order = f"over (partition by {self.order})"
            whole = formula(self.survey.sql.decimal("{}"), whole)
            even = formula("{} / count(*) {}", whole, order)
            spread = "{own} + coalesce({whole} * {part} / nullif(sum({own}) {order}, 0), {even})"
            if amount and self.terms[0].per_order:
                amount = formula("{} + {}", even, amount)
            elif amount:
                amount = formula(spread, own=amount, part=amount.bracketed(), whole=whole, order=order, even=even)
            else:
                amount = even
        if amount and self.negated:
            return formula("case when {} then -1 else 1 end * {}", self.negated, amount.bracketed())
        return amount

    def _joined(self, select: Select, term: Term) -> Formula:
        assert term.related
        rows, sale = term.related.among(term.only), term.related.sale
        sums = rows.selecting({"sale_id": sale, "amount": formula("sum({})", self.value(rows, term))}, group_by=[sale])
        alias = select.alias(f"{rows.table} sums {len(select.late_joins)}")
        on = f"{alias}.sale_id = {term.related.sold}"
        select.late_joins.append(Join("left join", Source(sums, alias), on, is_summary=True))
        return Formula(f"{alias}.amount")

    def _refunds(self, term: Term) -> Select:
        """A refunded order that is left out already must not be subtracted again, so join the sales that count."""
        assert term.related
        refunds, related = term.related.among(term.only), term.related
        kept: dict[str, Expression] = {
            name: self.rows.columns[name]
            for name in ("user_id", "order_id", "occurred_at")
            if name in self.rows.columns
        }
        alias, value = refunds.alias("sales"), self.value(refunds, term)
        sold: dict[str, Expression] = {"sale_id": related.sold, **kept}
        counted = self.rows.selecting(sold, distinct=True)
        amount = formula("-{}", value.bracketed()) if term.sign < 0 else value
        if term.capped or term.share_of:
            counted = self.rows.selecting(sold, group_by=dict.fromkeys(map(str, sold.values())))
            counted.columns["sale_id"] = self.survey.sql.group_key(related.sold)
            refunded = related.among(term.only).selecting({"sale_id": related.sale})
            counted.where(f"{related.sold} in", "", subquery=refunded)  # The lines of no others need summing.
            own, whole = self._parts(counted)
            sums = [formula(f"{how}({{}})", part) for how, part in (("sum", own), ("max", whole)) if part]
            counted.columns["amount"] = formula(" + ".join(["{}"] * len(sums)), *sums)
            goods = self.survey.sql.decimal(f"{alias}.amount")
            if term.share_of:
                counted.columns["total"] = formula("max({})", self.value(counted, term.share_of))
                share = Formula(f"coalesce({goods} / nullif({alias}.total, 0), 1)")
            else:
                back = formula("abs(sum({}) over (partition by {}))", value, f"{alias}.sale_id")
                share = formula(
                    "case when {back} > abs({goods}) then abs({goods}) / {back} else 1 end", back=back, goods=goods
                )
            amount = formula("{} * {}", amount, share)
        else:
            counted.joins = [join for join in counted.joins if not join.is_summary]
        refunds.late_joins.append(
            Join("join", Source(counted, alias), f"{alias}.sale_id = {related.sale}", is_lookup=True)
        )
        refunds.columns = {name: f"{alias}.{name}" for name in kept} | {"amount": amount}
        for name, own_value in related.columns.items():
            if name in self.rows.columns:
                refunds.columns[name] = f"coalesce({own_value}, {alias}.{name})" if name in kept else own_value
        refunds.where(f"{self.value(refunds, Term(term.name, term.factors[:1]))} <> 0", "")
        return refunds
