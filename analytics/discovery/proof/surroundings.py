"""The tables that stand near the sales, and could change what they come to."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from analytics.discovery.proof.sheets import Sheet
from analytics.discovery.query import Select
from analytics.discovery.sales import Related, Sales
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Table
from analytics.discovery.schema.joins import UNNAMED_OVERLAP, Link
from analytics.discovery.survey import Survey

MOST_TABLES = 40
#: What an order may point to, instead of being pointed to by it.
HELD_APART = f"{v.PAYMENTS}|{v.BILLS}|{v.REFUNDS}|.*(coupon|discount|promotion|voucher|checkout)(code)?"
#: What refunds may hang from.
IN_BETWEEN = f"{v.PAYMENTS}|{v.BILLS}|{v.REFUNDS}|.*(slip|credit|unit|intent)"
POINTER = (
    "(post)?parent.*|.+from(id)?|(id)?(original|previous|source|related|replaced|main|master|root)"
    f"(order|sale|invoice)?{v.ID}?"
)


@dataclass
class Surroundings:
    orders: Sheet
    lines: Sheet | None
    #: The table whose list price is the money, if the sales have none of their own.
    price_list: Sheet | None
    others: list[Sheet]
    #: Columns of the orders that name another order, each with the column that it names it by.
    pointers: list[Link]
    #: Tables of refunds that no link leads from to a sale, and those that are empty so far.
    untraced: list[Table]
    dormant: list[Table]
    #: Other tables of sales, which have nothing to do with ours.
    rivals: list[Table]

    @classmethod
    def of(cls, sales: Sales) -> Self:
        survey, priced_at = sales.survey, sales.terms[0].column if sales.terms else None
        is_listed = priced_at and priced_at.table not in (sales.orders, sales.lines)
        others = [Sheet.of(survey, each.table, each) for each in [*_linked(sales), *_polymorphic(sales)][:MOST_TABLES]]
        traced: set[object] = {*sales.rows.aliases, *sales.understood, *(each.table for each in others)}
        live = [each for each in survey.tables if each not in traced and not each.handicap]
        refunds = [
            each for each in live if each.called(f"{v.REFUNDS}|{v.DISPUTES}") and each.named(*v.SURE_TOTAL, *v.REFUNDED)
        ]
        return cls(
            orders=Sheet.of(survey, sales.orders),
            lines=Sheet.of(survey, sales.lines) if sales.lines else None,
            price_list=Sheet.of(survey, priced_at.table) if priced_at and is_listed else None,
            others=others,
            pointers=list(_pointers(survey, sales.orders)),
            untraced=[each for each in refunds if survey.samples.size(each)],
            dormant=[each for each in refunds if not survey.samples.size(each)],
            rivals=_rivals(sales, traced),
        )

    @property
    def own(self) -> list[Sheet]:
        return [self.orders, *filter(None, [self.lines])]

    @property
    def joined(self) -> list[Sheet]:
        return [*self.own, *filter(None, [self.price_list])]


def _is_apart(sales: Sales, table: Table) -> bool:
    return not (table.called(f".*({v.PERSON})|{v.MIRROR}") or table in sales.rows.aliases or table.handicap)


def _linked(sales: Sales) -> list[Related]:
    survey, paths = sales.survey, list[list[Link]]()

    def add(path: list[Link]) -> None:
        """A table is taken again only if its rows can belong to different things, as adjustments do."""
        column, table = path[0].column, path[0].column.table
        if _is_apart(sales, table) and survey.samples.has_values(column):
            earlier = (survey.samples.of(each[0].column) for each in paths if each[0].column.table is table)
            if not any((each.is_not_null() & survey.samples.of(column).is_not_null()).any() for each in earlier):
                paths.append(path)

    for table in filter(None, [sales.orders, sales.lines]):
        for link in survey.links.children(table):
            add([link])
    for link in survey.links.parents(sales.orders):
        if link.target.table.called(HELD_APART):
            add([Link(link.target, link.column, link.reason)])
    for path in [each for each in paths if each[0].column.table.called(IN_BETWEEN)]:
        for link in survey.links.children(path[0].column.table):
            if survey.samples.is_unique(link.target):
                add([link, *path])
    return [_related(sales, path) for path in paths]


def _polymorphic(sales: Sales) -> Iterator[Related]:
    """Rows that name their order by a type and an id, as Rails and Laravel write them."""
    survey, key = sales.survey, sales.orders.primary_key
    for table in survey.tables:
        for column in table.named(".+id") if key and _is_apart(sales, table) else []:
            kind, ours = survey.links.kinds_naming(column, sales.orders)
            if key and kind and ours and not survey.links.of(column):
                related = _related(sales, [Link(column, key, "its type and id")])
                related.rows.where(survey.sql.among(related.rows.ref(kind), ours), "")
                yield related


def _related(sales: Sales, path: list[Link]) -> Related:
    """With their own date, in case they turn out to be refunds."""
    survey, table = sales.survey, path[0].column.table
    related, when = Related.along(sales, Select.of(survey.sql, table), path), survey.samples.date_of_refund(table)
    dated = (
        each.type for each in sales.orders.columns if sales.rows.ref(each) == str(sales.rows.columns.get("occurred_at"))
    )
    if when and survey.sql.can_coalesce(when.type, next(dated, None)):
        related.columns["occurred_at"] = related.rows.ref(when)
    return related


def _rivals(sales: Sales, near: set[object]) -> list[Table]:
    """Those that are named more like sales than ours, or hold other money from the same people."""
    survey, orders = sales.survey, sales.orders
    if survey.choices.events or sales.total:
        return []
    above = {link.target.table for link in survey.links.parents(orders)}
    related = near | above if orders.activity_score >= v.SALE else {orders, sales.lines}
    people = sales.people

    def is_rival(table: Table) -> bool:
        if table in related or table.handicap or table.activity_score < v.SALE or table.called(v.MIRROR):
            return False
        parents = {link.target.table for link in survey.links.parents(table)}
        is_other_stream = people is not None and people.table in parents and not parents & near - {people.table} - above
        # Payments and invoices that name only the customer settle the orders, unless they say what else they are for.
        is_other_stream &= not table.called(f"{v.PAYMENTS}|{v.BILLS}") or table.called(f"{v.PAID_FOR}.+")
        is_likelier = table.activity_score > orders.activity_score
        return (is_likelier or is_other_stream) and survey.samples.measure(table, *v.SURE_TOTAL) is not None

    return list(filter(is_rival, survey.tables))


def _pointers(survey: Survey, orders: Table) -> Iterator[Link]:
    samples, key = survey.samples, survey.links.key(orders)
    for column in orders.columns:
        is_named = column.called(f"{POINTER}|.+({orders.stem}|order){v.ID}") and not (
            column.references or column.unique
        )
        if column.references and column.references.table is orders:
            yield Link(column, column.references, "a foreign key")
        elif key and is_named and column.kind == key.kind and not samples.of(column).equals(samples.of(key)):
            yield from [Link(column, key, "its name and values")] * (
                (samples.overlap(column, key) or 0) >= UNNAMED_OVERLAP
            )
