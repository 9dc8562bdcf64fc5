"""All that stands near the sales and could change what they come to: figures, labels and other tables."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import polars as pl

from analytics.discovery.query import Select
from analytics.discovery.sales import Related, Sales
from analytics.discovery.schema import names
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.schema.joins import UNNAMED_OVERLAP, Link
from analytics.discovery.schema.meanings import SET, says, spelled
from analytics.discovery.survey import Survey

MOST_LABELS = 16
MOST_TABLES = 40
STATE_LIKE = r".*(status|state|stage|statut|estado)(id|code|name)?"
KIND_LIKE = r"(?!.*(currency|card|able(type)$)).*(type|kind|mode|code|class|action|event|reason)(id|name)?"
#: What an order may point to, instead of being pointed to by it.
HELD_APART = f"{v.PAYMENTS}|{v.BILLS}|{v.REFUNDS}|.*(coupon|discount|promotion|voucher|checkout)(code)?"
POINTER = (
    f"(post)?parent.*|(id)?(original|previous|source|related|replaced|main|master|root)(order|sale|invoice)?{v.ID}?"
)
PERSONAL = (
    r".*(name|mail|phone|addr|street|city|zip|post|country|region|province|company|note|comment|message|agent).*|.*ip"
)


@dataclass(eq=False)
class Sheet:
    """The columns of one table that matter."""

    table: Table
    #: None for the orders and their lines.
    related: Related | None = None
    numbers: list[Column] = field(default_factory=list)
    #: Columns with a few values.
    labels: list[Column] = field(default_factory=list)
    #: Those of the labels that are states, kinds or flags.
    telling: list[Column] = field(default_factory=list)
    #: Dates and links, of which only some rows have one.
    marks: list[Column] = field(default_factory=list)

    @classmethod
    def of(cls, survey: Survey, table: Table, related: Related | None = None) -> Self:
        sheet = cls(table, related)
        for column in table.columns:
            seen = survey.samples.filled(column)
            if column is table.primary_key or seen.is_empty() or seen.dtype == pl.Binary:
                continue
            if column.kind == "time" or (column.named_like_a_time and survey.samples.holds_times(column)):
                sheet.marks += [column] * (survey.samples.of(column).null_count() > 0)
            elif _is_number(survey, column):
                sheet.numbers.append(column)
            elif seen.n_unique() <= MOST_LABELS and _is_label(survey, column):
                sheet.labels.append(column)
                sheet.telling += [column] * (column.called(f"{STATE_LIKE}|{KIND_LIKE}") or is_flag(survey, column))
            elif survey.samples.of(column).null_count() and names.referent(column.key):
                sheet.marks.append(column)
        return sheet

    @property
    def money(self) -> list[Column]:
        return [each for each in self.numbers if is_money(each)]


@dataclass
class Surroundings:
    orders: Sheet
    lines: Sheet | None
    others: list[Sheet]
    #: Columns of the orders that name another order, each with the column that it names it by.
    pointers: list[Link]
    #: Tables of refunds that no link leads from to a sale.
    untraced: list[Table]
    #: Tables with money that are named more like sales than ours is, and have nothing to do with it.
    likelier: list[Table]
    #: Tables of refunds that are empty so far.
    dormant: list[Table]

    @classmethod
    def of(cls, sales: Sales) -> Self:
        survey = sales.survey
        others = [Sheet.of(survey, path[0].column.table, _related(sales, path)) for path in _paths(sales)]
        traced: set[object] = {*sales.rows.aliases, *sales.understood, *(each.table for each in others)}
        refunds = [each for each in survey.tables if each.called(f"{v.REFUNDS}|{v.DISPUTES}") and each not in traced]
        dormant = [
            each
            for each in refunds
            if not each.handicap and not survey.samples.size(each) and each.named(*v.SURE_TOTAL, *v.REFUNDED)
        ]
        untraced = [
            each for each in refunds if not each.handicap and survey.samples.measure(each, *v.SURE_TOTAL, *v.REFUNDED)
        ]
        lines = Sheet.of(survey, sales.lines) if sales.lines else None
        return cls(
            Sheet.of(survey, sales.orders),
            lines,
            others,
            list(_pointers(survey, sales.orders)),
            untraced,
            _likelier(sales, traced),
            dormant,
        )

    @property
    def own(self) -> list[Sheet]:
        return [self.orders, *filter(None, [self.lines])]


def is_money(column: Column) -> bool:
    """Of a column of numbers."""
    if column.called(v.NOT_MONEY) and not (column.called(f"{v.ONLY_ADDS}|totalcost") and column.called(".*cost")):
        return False
    return column.kind != "integer" or column.called(f"{v.MONEY_LIKE}|{v.ONLY_ADDS}|{v.COMES_OFF}")


def in_words(survey: Survey, column: Column, value: Any) -> str:
    """A label's value, as the table that it points to names it. For a flag that is set, the flag's name."""
    link = survey.links.of(column) if column.called(f"{STATE_LIKE}|{KIND_LIKE}") else None
    if link and (
        label := survey.samples.label(link.target.table, "(technical)?name|label|title|.*status.*|state|code")
    ):
        pairs = zip(survey.samples.of(link.target), survey.samples.of(label), strict=True)
        return next((spelled(word) for key, word in pairs if str(key) == str(value)), spelled(value))
    if is_flag(survey, column):
        return column.name if says(SET, value) else ""
    return spelled(value)


def is_flag(survey: Survey, column: Column) -> bool:
    return survey.samples.is_flag(column) and not column.called(f"{STATE_LIKE}|{KIND_LIKE}|.*id")


def _is_number(survey: Survey, column: Column) -> bool:
    if column.references or column.kind == "boolean" or column.called(f"{STATE_LIKE}|{KIND_LIKE}"):
        return False
    words = names.words(column.name) or ("",)
    if (
        words[-1] in ("id", "key", "no", "zip", "phone")
        or (words[-1] == "number" and column.kind != "number")
        or words[0] in ("id", "is", "has")
        or survey.links.of(column)
    ):
        return False
    if column.kind == "text" and not column.called(
        f"{v.MONEY_LIKE}|{v.ONLY_ADDS}|{v.COMES_OFF}|{'|'.join(v.QUANTITY)}"
    ):
        seen = survey.samples.filled(column)
        if seen.dtype == pl.String and not seen.str.contains(r"\p{Sc}|^-?\d+[.,]\d\d$").any():
            return False
    figures = survey.samples.numbers(column)
    counts = column.named_in_minor_units or column.kind == "number" or any(map(column.called, v.QUANTITY))
    return figures is not None and (counts or not is_flag(survey, column))


def _is_label(survey: Survey, column: Column) -> bool:
    if column.called(f"{STATE_LIKE}|{KIND_LIKE}") and not column.called(
        ".*(post|zip|country|region|(billing|shipping)state).*"
    ):
        return True
    repeats = 2 * survey.samples.filled(column).n_unique() <= len(survey.samples.filled(column))
    return is_flag(survey, column) or (
        repeats and not column.called(f"{PERSONAL}|{v.OWNER}|({v.OWNER}|{v.PRODUCT}){v.ID}")
    )


def _paths(sales: Sales) -> list[list[Link]]:
    """For each table near the sales, the links from it to them."""
    survey = sales.survey
    own = [sales.orders, *filter(None, [sales.lines])]
    paths: dict[Column, list[Link]] = {}

    def add(path: list[Link]) -> None:
        """A table is taken again only if its rows can belong to different things, as adjustments do."""
        column, table = path[0].column, path[0].column.table
        is_other = table.called(f".*({v.PERSON})|{v.MIRROR}") or table in sales.rows.aliases or table.handicap
        linked = [
            survey.samples.of(each).is_not_null() for each in (*paths, column) if each.table is table and not is_other
        ]
        if linked and survey.samples.has_values(column) and not any((each & linked[-1]).any() for each in linked[:-1]):
            paths[column] = path

    for link in (link for table in own for link in survey.links.children(table)):
        add([link])
    for link in survey.links.parents(sales.orders):
        if link.target.table.called(HELD_APART):
            add([Link(link.target, link.column, link.reason)])
    for path in list(paths.values()):
        if (table := path[0].column.table).called(f"{v.PAYMENTS}|{v.BILLS}|{v.REFUNDS}|.*(slip|credit|unit|intent)"):
            for link in survey.links.children(table):
                if survey.samples.is_unique(link.target):
                    add([link, *path])
    return list(paths.values())[:MOST_TABLES]


def _related(sales: Sales, path: list[Link]) -> Related:
    """With their own date, in case they turn out to be refunds."""
    survey, table = sales.survey, path[0].column.table
    related, ours = Related.along(sales, Select.of(survey.sql, table), path), str(sales.rows.columns.get("occurred_at"))
    when, sold = (
        survey.samples.date_of_refund(table),
        (each for each in sales.orders.columns if sales.rows.ref(each) == ours),
    )
    if when and survey.sql.can_coalesce(when.type, next((each.type for each in sold), None)):
        related.columns["occurred_at"] = related.rows.ref(when)
    return related


def _likelier(sales: Sales, near: set[object]) -> list[Table]:
    survey, ours = sales.survey, max(sales.orders.activity_score, v.SALE - 1)
    if survey.choices.events or sales.total:
        return []
    above = {link.target.table for link in survey.links.parents(sales.orders)}
    named = (each for each in survey.tables if each.activity_score > ours and not each.handicap)
    related = near | above if sales.orders.activity_score >= v.SALE else set()
    return [each for each in named if each not in related and survey.samples.measure(each, *v.SURE_TOTAL)]


def _pointers(survey: Survey, orders: Table) -> Iterator[Link]:
    samples, key = survey.samples, survey.links.key(orders)
    for column in orders.columns:
        if column.references and column.references.table is orders:
            yield Link(column, column.references, "a foreign key")
        elif (
            key
            and not (column.references or column.unique)
            and column.called(f"{POINTER}|.+({orders.stem}|order){v.ID}")
        ):
            is_copy = samples.of(column).equals(samples.of(key))
            if not is_copy and (samples.overlap(column, key) or 0) >= UNNAMED_OVERLAP:
                yield Link(column, key, "its name and values")
