"""Columns that are either set or not: flags, and dates such as deleted_at."""

from analytics.blanks import BLANKS, is_blank
from analytics.db import values
from analytics.db.dialect import FlagTests
from analytics.discovery.query import Select
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.survey import Survey

STAND_IN_DATE = "^(000[01]|1970-01-01|9999)"


def is_flag_or_date(survey: Survey, column: Column) -> bool:
    seen = survey.samples.filled(column)
    if column.kind in ("boolean", "time") or seen.is_empty() or survey.samples.holds_times(column):
        return column.kind != "other"
    return survey.samples.is_flag(column)


def flag_tests(survey: Survey, select: Select, column: Column) -> FlagTests:
    sql, ref, sample = survey.sql, select.ref(column), survey.samples.of(column)
    if by_type := sql.flag_tests(ref, column.type, sample):
        return by_type
    seen = values.text(sample).drop_nulls().unique().sort()
    falsehood = seen.str.strip_chars().str.to_lowercase().is_in([*values.FALSE_WORDS, "0.0", values.NOT_A_TIME])
    unset = seen.filter(is_blank(seen) | falsehood | seen.str.contains(STAND_IN_DATE))
    if column.kind != "time":
        usual = [values.NOT_A_TIME] if column.called(".*(at|on|date|time)") else values.FALSE_WORDS
        spelled = sql.listed(sorted({*BLANKS, *usual, *unset.str.strip_chars(" ").str.to_lowercase()}))
        lowered = f"lower(trim(coalesce({sql.text(ref)}, '')))"
        return FlagTests(f"{lowered} not in {spelled}", f"{lowered} in {spelled}")
    if unset.is_empty():
        return FlagTests(f"{ref} is not null", f"{ref} is null")
    return FlagTests(f"{sql.text(ref)} not in {sql.listed(unset)}", sql.among(sql.text(ref), [*unset, None]))


def leave_out_flagged(survey: Survey, select: Select, table: Table, pattern: str) -> list[str]:
    """Keep only rows where no such flag or date is set. Gives the names of those columns."""
    flags = [column for column in table.named(pattern) if is_flag_or_date(survey, column)]
    for column in flags:
        select.where(flag_tests(survey, select, column).is_unset, f"with {column} set", table=table)
    return [column.name for column in flags]
