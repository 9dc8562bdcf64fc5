"""An event log's items and money, where it keeps them in a JSON column."""

import json
import re
from contextlib import suppress

from analytics.db.schema_rows import ColumnType
from analytics.discovery.infer import activity as activities
from analytics.discovery.schema import names
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.schema.samples import SAMPLE_ROWS
from analytics.discovery.survey import Survey

HOLDER = "(event)?(property|prop|payload|metadata|meta|data|param|parameter|attribute|detail|context)(json)?"
WANTED = "|".join((*v.ITEM_ID, *v.SELLING_PRICE, *v.LINE_TOTAL, v.PLAIN_QUANTITY, v.CURRENCY_CODE))


def unpack(survey: Survey, table: Table) -> None:
    """Make columns of the properties that matter, so that the rest of discovery finds them like any others."""
    if activities.has_items(table) and activities.has_money(table):
        return
    for holder in (each for each in table.named(HOLDER) if each.kind in ("text", "other")):
        column, taken = survey.sql.name(holder.name), {each.key for each in table.columns}
        for key in _keys(survey, holder):
            squashed = names.squashed(key)
            if re.fullmatch(r"\w+", key, re.ASCII) and names.matches(WANTED, squashed) and squashed not in taken:
                taken.add(squashed)
                expression = survey.sql.json_member_if_any(column, key)
                table.columns.append(Column(table, key, ColumnType("text"), expression=expression))
                survey.guess("events", f"{key} is read from the JSON in {holder}")
    survey.samples.forget(table)


def _keys(survey: Survey, holder: Column) -> list[str]:
    """The top-level keys that hold single values in the sampled rows."""
    column = survey.sql.name(holder.name)
    rows = survey.db.execute(
        f"select {survey.sql.text(column)} from {holder.table.in_sql(survey.sql)} "
        f"where {column} is not null limit {SAMPLE_ROWS}"
    )
    keys: set[str] = set()
    for (text,) in rows:
        with suppress(ValueError, AttributeError):
            keys |= {key for key, value in json.loads(text).items() if isinstance(value, str | int | float)}
    return sorted(keys)
