"""Which of a table's columns are figures, which are labels, and what the labels say."""

from dataclasses import dataclass, field
from typing import Any, Self

import polars as pl

from analytics.discovery.sales import Related
from analytics.discovery.schema import meanings, names
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.survey import Survey, is_currency

MOST_LABELS, MOST_CODES = 16, 4
STATE_LIKE = r".*(status|state|stage|statut|estado)(id|code|name)?"
KIND_LIKE = r"(?!.*(currency|card|abletype)).*(type|kind|mode|code|class|action|event|reason|direction)(id|name)?"
PLACE_LIKE = r".*(post|zip|country|region|(billing|shipping)state).*"
PERSONAL = r".*(name|mail|phone|addr|street|city|province|company|note|comment|message|agent).*|.*ip"
SOMEONE = f"{v.OWNER}|({v.OWNER}|{v.PRODUCT}){v.ID}"
NAMED_AS_MONEY = f"{v.MONEY_LIKE}|{v.ONLY_ADDS}|{v.COMES_OFF}"
#: A column that is set for an order which came to nothing.
WENT_WRONG = f"{meanings.UNDONE}|.*(error|fail|declin|reject).*"


@dataclass(eq=False)
class Sheet:
    table: Table
    #: None for a table that the events query has.
    related: Related | None = None
    numbers: list[Column] = field(default_factory=list)
    #: Columns with a few values.
    labels: list[Column] = field(default_factory=list)
    #: Those of the labels that may tell a sale from something else.
    telling: list[Column] = field(default_factory=list)
    #: Dates, links and reasons, of which only some rows have one.
    marks: list[Column] = field(default_factory=list)

    @classmethod
    def of(cls, survey: Survey, table: Table, related: Related | None = None) -> Self:
        sheet = cls(table, related)
        for column in table.columns:
            seen = survey.samples.filled(column)
            if column is not table.primary_key and len(seen) and seen.dtype != pl.Binary:
                sheet._add(survey, column, seen.unique())
        return sheet

    def _add(self, survey: Survey, column: Column, seen: pl.Series) -> None:
        is_optional, is_few = survey.samples.of(column).has_nulls(), len(seen) <= MOST_LABELS
        if column.kind == "time" or (column.named_like_a_time and survey.samples.holds_times(column)):
            self.marks += [column] * is_optional
        elif _is_number(survey, column):
            self.numbers.append(column)
            # A few small whole numbers may as well be a code.
            is_code = column.kind == "integer" and len(seen) <= MOST_CODES and not is_money(column)
            self.labels += [column] * (is_code and not any(map(column.called, v.QUANTITY)))
        elif is_optional and column.called(WENT_WRONG) and not (column.called(STATE_LIKE) or is_flag(survey, column)):
            self.marks.append(column)
        elif is_few and _is_telling(survey, column, seen):
            self.labels.append(column)
            self.telling.append(column)
        elif is_few and 2 * len(seen) <= len(survey.samples.filled(column)):
            self.labels += [column] * (not column.called(f"{PERSONAL}|{PLACE_LIKE}|{SOMEONE}"))
        elif is_optional and names.referent(column.key):
            self.marks.append(column)

    @property
    def money(self) -> list[Column]:
        return [each for each in self.numbers if is_money(each)]


def is_money(column: Column) -> bool:
    """Of a column of numbers."""
    is_cost_of_sale = column.called(f"{v.ONLY_ADDS}|totalcost") and column.called(".*cost")
    if column.called(v.NOT_MONEY) and not is_cost_of_sale:
        return False
    return column.kind != "integer" or column.called(NAMED_AS_MONEY)


def is_flag(survey: Survey, column: Column) -> bool:
    return survey.samples.is_flag(column) and not column.called(f"{STATE_LIKE}|{KIND_LIKE}|.*id")


def in_words(survey: Survey, column: Column, value: Any) -> str:
    """A label's value, as the table that it points to names it. For a flag that is set, the flag's name."""
    link = survey.links.of(column) if column.called(f"{STATE_LIKE}|{KIND_LIKE}") else None
    label = link and survey.samples.label(link.target.table, "(technical)?name|label|title|.*status.*|state|code")
    if link and label:
        pairs = zip(survey.samples.of(link.target), survey.samples.of(label), strict=True)
        value = next((word for key, word in pairs if str(key) == str(value)), value)
    elif is_flag(survey, column):
        return column.name if meanings.says(meanings.SET, value) else ""
    if column.called(PERSONAL) and not column.called(f"{STATE_LIKE}|{KIND_LIKE}"):
        # Of a note, which may name people, only the word that matters is repeated.
        return next((word for word in str(value).split() if meanings.says(meanings.UNDONE, word)), "")
    return meanings.spelled(value)


def _is_number(survey: Survey, column: Column) -> bool:
    words, seen = names.words(column.name) or ("",), survey.samples.filled(column)
    is_key = words[-1] in ("id", "key", "no", "zip", "phone", "by") or (
        words[-1] == "number" and column.kind != "number"
    )
    if is_key or words[0] in ("id", "is", "has") or column.kind == "boolean" or survey.links.of(column):
        return False
    is_count = any(map(column.called, v.QUANTITY))
    is_plain_text = seen.dtype == pl.String and not seen.str.contains(r"\p{Sc}|^-?\d+[.,]\d\d$").any()
    if column.called(f"{STATE_LIKE}|{KIND_LIKE}") or (
        is_plain_text and not (is_count or column.called(NAMED_AS_MONEY))
    ):
        return False
    may_be_flag = is_flag(survey, column) and not (is_count or column.named_in_minor_units or column.kind == "number")
    return survey.samples.numbers(column) is not None and not may_be_flag


def _is_telling(survey: Survey, column: Column, seen: pl.Series) -> bool:
    if column.called(PLACE_LIKE):
        return False
    if column.called(f"{STATE_LIKE}|{KIND_LIKE}") or is_flag(survey, column):
        return True
    if len(seen) > 1 and all(map(is_currency, seen)):
        return True
    is_entry = column.table.called(f"{v.RECORD_OF_CHANGES}|.*(event|status|state|change|activity)")
    pattern = meanings.UNDONE * is_entry if column.called(f"{PERSONAL}|{SOMEONE}") else meanings.NO_SALE
    return seen.dtype == pl.String and any(meanings.says(pattern, each) for each in seen)
