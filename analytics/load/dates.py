"""Dates as spreadsheets write them, respelled with the year first for `values.times`."""

import re
from datetime import datetime

import polars as pl

from analytics.dataset import now
from analytics.db import values
from analytics.load.spellings import Reading, first_fault, mostly

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day-first", "month-first", "year-first"
#: Which of a date's three numbers are its year, its month and its day.
ORDERS = {DAY_FIRST: "cba", MONTH_FIRST: "cab", YEAR_FIRST: "abc"}
MONTHS = (
    *("jan(uary|uar)?", "feb(ruary|ruar)?", "mar(ch)?|märz?|mrz", "apr(il)?", "may|mai", "jun[ei]?", "jul[yi]?"),
    *("aug(ust)?", "sep(t|tember)?", "o[ck]t(ober)?", "nov(ember)?", "de[cz](ember)?"),
)
CLOCK = r"[0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.,][0-9]+)?)?( ?[AaPp][Mm])?"
_REST = r"(?:(?:,? at |,? +|T)(?P<clock>[0-9].*)|(?P<zone>Z| UTC))?$"
_DAY = r"[0-9]{1,2}"
_YEAR = r"(?P<c>[0-9]{4}|[0-9]{2})"
_WEEKDAY = r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
#: The date's parts are a, b and c. With a month's name they are the day, the month and the year.
NUMERIC = rf"^(?P<a>{_DAY})[/.-] ?(?P<b>{_DAY})[/.-] ?{_YEAR}{_REST}"
UNMISTAKABLE = (
    rf"^(?P<c>[0-9]{{4}})[/.-](?P<b>{_DAY})[/.-](?P<a>{_DAY}){_REST}",
    rf"{_WEEKDAY}(?P<a>{_DAY})(?:st|nd|rd|th|\.)?[ /-](?P<b>\pL{{3,9}})\.?,?[ /-]{_YEAR}{_REST}",
    rf"{_WEEKDAY}(?P<b>\pL{{3,9}})\.?[ /-](?P<a>{_DAY})(?:st|nd|rd|th)?,?[ /-]{_YEAR}{_REST}",
)
ZONE = r"(?i)(Z|UTC|GMT|[+-][0-9]{2}(:?[0-9]{2})?( [A-Z]{3,5})?)$"
#: A two-digit year is at most this far ahead. Otherwise it is of the last century, as a birthday is.
YEARS_AHEAD = 15
#: A spreadsheet counts days from here, and saves that count if the cell lost its format.
DAY_ZERO = datetime(1899, 12, 30)
NAMED_AS_A_DATE = r"(.*_)?date(_.*)?|.*ed_(at|on)|.*datum"


def day_counts(name: str, numbers: pl.Series) -> pl.Series | None:
    """The moments, if a column named as a date holds a spreadsheet's counts of days from 1954 to 2064."""
    if not (re.fullmatch(NAMED_AS_A_DATE, name) and numbers.is_between(20_000, 60_000).all()):
        return None
    seconds = (numbers * 86_400.0).round().cast(pl.Int64)
    moments = pl.select(pl.lit(DAY_ZERO) + pl.duration(seconds=pl.lit(seconds))).to_series()
    return moments.dt.date() if numbers.dtype.is_integer() else moments


class Dates:
    """The spellings of a column that may hold dates."""

    def __init__(self, name: str, spellings: pl.Series):
        self.name, self.spellings = name, spellings
        self.numeric = spellings.str.extract_groups(NUMERIC).struct.unnest()
        self.local = self.numeric["a"].is_not_null()
        parts, found = ["a", "b", "c", "clock"], self.numeric
        for pattern in UNMISTAKABLE:
            if found["a"].has_nulls():
                more = spellings.str.extract_groups(pattern).struct.unnest()
                found = pl.DataFrame(found[part].fill_null(more[part]) for part in parts)
        months = {each: _month(each) for each in found["b"].drop_nulls().unique()}
        self.parts = found.with_columns(pl.col("b").replace_strict(months, default=None, return_dtype=pl.String))
        self.days = {order: self._days(order) for order in (ORDERS if self.local.any() else [DAY_FIRST])}

    @classmethod
    def of(cls, name: str, spellings: pl.Series) -> "Dates | None":
        some = spellings.head(1000)
        if not any(some.str.contains(pattern).any() for pattern in (NUMERIC, *UNMISTAKABLE)):
            return None
        found = cls(name, spellings)
        return found if any(mostly(days.is_not_null()) for days in found.days.values()) else None

    def _days(self, order: str) -> pl.Series:
        local = pl.lit(self.local)
        year, month, day = (
            pl.when(local).then(pl.col(here)).otherwise(pl.col(usual))
            for here, usual in zip(ORDERS[order], ORDERS[DAY_FIRST], strict=True)
        )
        latest = now().year + YEARS_AHEAD
        in_full = (latest - (latest - year.cast(pl.Int64)) % 100).cast(pl.String)
        year = pl.when(year.str.len_bytes() == 2).then(in_full).when(year.str.len_bytes() == 4).then(year)
        spelled = pl.concat_str(year, month, day, separator="-")
        return self.parts.select(spelled.str.to_date("%Y-%m-%d", strict=False)).to_series()

    @property
    def possible(self) -> list[str]:
        """The orders that make sense of the most values."""
        days = dict(self.days)
        # 26/01/05 is as good a date from either end, but a log has more different days than years.
        if self.numeric["a"].n_unique() >= self.numeric["c"].n_unique():
            days.pop(YEAR_FIRST, None)
        most = max(each.count() for each in days.values())
        return [order for order, each in days.items() if each.count() == most]

    @property
    def shown(self) -> set[str]:
        possible = self.possible
        return set(possible) if self.local.any() and len(possible) == 1 else set()

    def read(self, order: str | None) -> Reading:
        """`order` is that of day, month and year where the column does not show its own."""
        spellings, possible = self.spellings, self.possible
        if order in self.days and self.days[order].count() == self.days[possible[0]].count():
            possible = [order]
        elif MONTH_FIRST in possible[1:] and spellings.filter(self.local).str.contains(r"^[0-9]+\.").all():
            possible.remove(MONTH_FIRST)  # Nobody who writes dates with dots puts the month first.
        days, clock = self.days[possible[0]], self.parts["clock"]
        # A clock that `values.times` would refuse is found here, so that its line can be named.
        spelled = days.cast(pl.String) + (" " + clock).fill_null("")
        timed = spelled.str.extract_groups(values.ISO_TIME).struct.unnest()
        limits = {"hour": 24, "minute": 59, "second": 60}
        too_large = pl.any_horizontal(pl.col(part).cast(pl.Int64) > most for part, most in limits.items())
        sound = timed.select(pl.col("year").is_not_null() & ~too_large.fill_null(False)).to_series()
        unread = ~sound & ~spellings.str.contains(values.NO_TIME)
        mixed = unread & pl.select(pl.any_horizontal(each.is_not_null() for each in self.days.values())).to_series()
        unclear = pl.select(pl.any_horizontal(days != self.days[each] for each in possible)).to_series()
        fault = (
            first_fault(
                spellings, mixed & days.is_null(), "but other lines put day and month the other way. Correct it"
            )
            or first_fault(spellings, unread, "which is not a date. Write it as 2026-03-31 or 2026-03-31 18:00")
            or first_fault(
                spellings,
                unclear,
                "and no date in the file shows which number is the day. "
                f"Say which comes first: {' or '.join(f'--dates {each}' for each in possible)}",
            )
        )
        if not clock.count():
            return Reading(days, fault)
        moments = values.times(spelled.set(~sound, None), self.name)
        zoned = clock.drop_nulls().str.contains(ZONE).all() or re.search(r"(^|_)(utc|gmt)$", self.name)
        return Reading(moments.dt.replace_time_zone("UTC") if zoned else moments, fault)


def _month(word: str) -> str | None:
    named = (str(number) for number, names in enumerate(MONTHS, 1) if re.fullmatch(names, word.lower()))
    return word if word.isdigit() else next(named, None)
