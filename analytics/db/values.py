"""Values as databases really hold them, turned into one type each or refused with a sample."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from analytics.blanks import BLANKS, is_blank
from analytics.errors import BadColumn

TIME = pl.Datetime("us")
#: What pandas writes for a missing time. Anywhere else, Nat is a name.
NOT_A_TIME = "nat"
FALSE_WORDS = ("0", "f", "false", "n", "no", "off")
NO_TIME = r"(?i)^([+-]?infinity|0000-.*|\d{4}-00-.*|\d{4}-\d\d-00.*|.* BC|\d{5,}-\d\d-\d\d.*)$"
ISO_TIME = (
    r"(?i)^(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)"
    r"(?:[T\s]+(?P<hour>\d\d?):?(?P<minute>\d\d)?:?(?P<second>\d\d)?(?:[.,](?P<fraction>\d+))?"
    r"\s*(?P<half>[AP]M)?)?"
    r"\s*(?:Z|UTC|GMT)?\s*(?:(?P<sign>[+-])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?(?::\d\d)?(?: [A-Z]{3,5})?)?$"
)
DAY_AND_MONTH = r"^(?P<first>\d\d?)[/.-](?P<second>\d\d?)[/.-](?P<year>\d{4})(?P<clock>(?:[T ,].*)?)$"
#: These two sort text that is known to be a time.
BARE_DATE = r"^\d+[-/.]\d+[-/.]\d+$"
OWN_ZONE = r"(?i)Z|UTC|GMT|^\d+[-/.]\d+[-/.]\d+.*[+-]|^\d{8}[T ].*[+-]"
#: Such as 20200304 and 20200304120000.
COMPACT_DATES, COMPACT_TIMES = (19e6, 23e6), (19e12, 23e12)
#: Numbers without a sign. The database servers match these too, so they keep to what every regex engine knows.
PLAIN = "[0-9]+[.]?[0-9]*|[.][0-9]+"
WITH_EXPONENT = f"({PLAIN})[eE][+-]?[0-9]+"
GROUPED = {
    ".": f"[1-9][0-9]{{0,2}}(,[0-9]{{3}})+([.][0-9]*)?|{PLAIN}",
    ",": "([1-9][0-9]{0,2}([.][0-9]{3})+|[0-9]+)(,[0-9]+)?",
}
THOUSANDS_MARK = {".": ",", ",": "."}
DECIMAL_POINT = f"^[+-]?({GROUPED['.']}|{WITH_EXPONENT})$"
DECIMAL_COMMA = f"^[+-]?({GROUPED[',']})$"
CURRENCY_SIGN = r"\p{Sc}|\b[A-Z]{3}\b"
GAP = r"[\s']"
IGNORED = f"{CURRENCY_SIGN}|{GAP}"
#: 12€50 is not 1250, and neither is 12 50. Among the digits there may only be a gap before a group of three.
SIGN_AMONG_DIGITS = rf"(?s)\d.*(({CURRENCY_SIGN}).*\d|{GAP}(\d\d?(\D|$)|\d{{4}}))"
MINUS_SIGN = "−"
CONVERT = "Convert it in the query."
#: A number whose dot may part the thousands, and the size of the others from which that is likely.
ONE_GROUP, HUNDREDS = "[1-9][0-9]{0,2}[.][0-9]{3}", 100
#: Symbols of currencies that may have three decimals or more, and of those that have none.
FINELY_DIVIDED, UNDIVIDED = "₿﷼¤", "₩₫₲"
#: Prices with three decimals, such as those of fuel, are written the other way round: $3.499 and 1,799 €.
CUSTOMARY_THOUSANDS = r"[$£¥₹].*,|[.].*€"
#: Stand-ins for "never" and "unknown" lie outside these.
FIRST_TIME, LAST_TIME = datetime(1900, 1, 2), datetime(9000, 1, 1)
UNIX_EPOCH = datetime(1970, 1, 1)
UNIX_EPOCH_JULIAN_DAY = 2_440_587.5


def refuse(where: str, column: pl.Series, bad: pl.Series, wanted: str, advice: str) -> None:
    if bad.any():
        sample = str(column.filter(bad).sort()[0])[:60]
        rows = "1 row" if bad.sum() == 1 else f"{bad.sum():,} rows"
        raise BadColumn(f"{where} is not {wanted} in {rows}, such as {sample!r}. {advice}", where)


def text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Binary:
        decoded = [value if value is None else value.decode(errors="replace") for value in column]
        return pl.Series(column.name, decoded, dtype=pl.String)
    return whole_if_possible(column).cast(pl.String)


def whole_if_possible(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if ((column == column.floor()) & (column.abs() <= 2**53)).all():
            return column.cast(pl.Int64)
    return column


def ids(column: pl.Series, where: str) -> pl.Series:
    """Ids keep their type, except that whole floats, which dataframe exports leave behind, become integers."""
    column = whole_if_possible(column)
    if column.dtype.is_float():
        inexact = (column != column.floor()) | (column.abs() > 2**53)
        refuse(where, column, inexact, "an exact id", "Select a column of integers or text.")
    if column.dtype == pl.String:
        return column.replace("", None)
    return column.cast(pl.Int64) if column.dtype in (pl.Null, pl.Boolean) else column


def like(column: pl.Series, model: pl.Series) -> pl.Series:
    """Ids in the type of the ids that they refer to; null where they cannot be of that type."""
    if column.dtype == model.dtype:
        return column
    if model.dtype == pl.Binary:
        return column.cast(pl.String).str.replace_all("-", "").str.decode("hex", strict=False)
    if column.dtype == pl.String and model.dtype.is_integer():
        column = column.str.strip_chars().str.replace(r"\.0+$", "")
    return text(column).cast(model.dtype, strict=False)


def _blank_to_null(column: pl.Series) -> pl.Series:
    stripped = text(column).str.strip_chars()
    return stripped.set(is_blank(stripped), None)


def numbers(column: pl.Series, where: str) -> pl.Series:
    """Floats from numbers or from text such as '$1,234.50' and '(3.00)'. NaN becomes null."""
    if column.dtype in (pl.String, pl.Binary):
        column = _blank_to_null(column)
        parsed = column.cast(pl.Float64, strict=False)
        if parsed.null_count() > column.null_count() or _dots_may_group(column, parsed):
            parsed = _formatted_numbers(column, where)
    else:
        parsed = column.cast(pl.Float64)
    refuse(where, column, parsed.is_infinite(), "a finite number", "Leave such rows out in the query.")
    return parsed.fill_nan(None)


def _dots_may_group(column: pl.Series, parsed: pl.Series) -> bool:
    """As in 1.200 beside 950. Beside only 2 and 3, it is rather a weight."""
    dotted = column.str.contains(".", literal=True)
    if not (dotted.any() and column.filter(dotted).str.contains(f"^[+-]?{ONE_GROUP}$").all()):
        return False
    sizes = parsed.filter(~dotted).abs()
    return bool((sizes >= HUNDREDS).any() and (sizes < 1000).all())


def _minor_digits(sign: str) -> int | None:
    """Those of a currency's code or symbol. None where three decimals would be no surprise."""
    if not sign.isalpha():
        return None if sign in FINELY_DIVIDED else 0 if sign in UNDIVIDED else 2
    import iso4217

    digits: int | None = next((each.exponent for each in iso4217.Currency if each.code == sign), None)
    return digits if digits is not None and digits < 3 else None


def _groups_thousands(column: pl.Series, bare: pl.Series) -> bool:
    """Whether the mark parts thousands, in a column where it is only ever alone and before three digits."""
    has_mark = bare.str.contains("[.,]")
    marked, sizes = bare.filter(has_mark), bare.filter(~has_mark).cast(pl.Float64).abs()
    if marked.str.extract("([.,])").n_unique() > 1:
        return False
    # Whoever writes three decimals writes them on whole amounts too, and has a use for the third.
    small_are_unmarked = (sizes > 0).any() and (sizes < 1000).all()
    signs = column.str.extract(f"({CURRENCY_SIGN})").drop_nulls()
    if signs.is_empty():
        return small_are_unmarked and (sizes >= HUNDREDS).any() and marked.str.ends_with("0").any()
    if (digits := _minor_digits(signs[0])) is None:
        return False
    customary = column.filter(has_mark).str.contains(CUSTOMARY_THOUSANDS).any()
    return digits == 0 or small_are_unmarked or customary or (marked.str.ends_with("0").all() and (sizes < 1000).all())


def _decimal_mark(column: pl.Series, bare: pl.Series, where: str) -> str | None:
    """None if no value has a mark."""
    point, comma = bare.str.contains(DECIMAL_POINT), bare.str.contains(DECIMAL_COMMA)
    refuse(where, column, ~(point | comma) | column.str.contains(SIGN_AMONG_DIGITS), "a number", CONVERT)
    if not point.all():
        refuse(where, column, ~comma, "written with the same decimal mark as the rest", CONVERT)
        return ","
    if not comma.all():
        return "."
    marked = bare.str.contains("[.,]")
    if not marked.any():
        return None
    if not _groups_thousands(column, bare):
        refuse(where, column, marked, "clear about its decimal mark", CONVERT)
    return "." if bare.str.contains(",").any() else ","


def _bare(column: pl.Series) -> pl.Series:
    bare = column.str.replace_all(IGNORED, "").str.replace(MINUS_SIGN, "-")
    return bare.str.replace(r"^\((.*)\)$", "-$1")


def _formatted_numbers(column: pl.Series, where: str) -> pl.Series:
    signs = column.str.extract(f"({CURRENCY_SIGN})").drop_nulls().unique().sort()
    if len({{"USD": "$", "EUR": "€", "GBP": "£"}.get(sign, sign) for sign in signs}) > 1:
        raise BadColumn(
            f"{where} mixes currencies ({', '.join(signs)}), which cannot be summed. "
            "Keep one in the query, or convert them.",
            where,
        )
    bare = _bare(column)
    if _decimal_mark(column, bare, where) == ",":
        bare = bare.str.replace_all(".", "", literal=True).str.replace(",", ".")
    parsed = bare.str.replace_all(",", "").cast(pl.Float64, strict=False)
    refuse(where, column, parsed.is_null() & column.is_not_null(), "a number", CONVERT)
    return parsed


@dataclass(frozen=True)
class Notation:
    """How one column writes its numbers.

    `numbers` judges the currency and the decimal mark by the whole column, and SQL sees a value at a time. So SQL
    is held to the notation: within it, a value means what `numbers` would say, and any other value is refused.
    """

    #: None if no value has shown which it is. A comma then cannot be read.
    decimal_mark: str | None = None
    #: Currency signs, spaces and the like.
    ignored: tuple[str, ...] = (" ",)
    #: Whether gaps part the thousands, as in 1 234.
    has_gaps: bool = False
    #: Whether whole numbers reach the hundreds and stop short of 1000, so that a later 1.200 may be the next.
    has_hundreds: bool = False
    has_minus_sign: bool = False
    has_exponents: bool = False
    blanks: tuple[str, ...] = BLANKS

    @property
    def pattern(self) -> str:
        """Matches a number once the ignored signs are gone."""
        unsigned = GROUPED[self.decimal_mark] if self.decimal_mark else PLAIN
        unsigned += f"|{WITH_EXPONENT}" * self.has_exponents
        return f"^[+-]?({unsigned})$|^[(]({unsigned})[)]$"

    @property
    def misplaced(self) -> list[str]:
        """Signs where they cannot be ignored, as patterns for `Dialect.contains`."""
        gaps = "".join(sign for sign in self.ignored if re.fullmatch(GAP, sign))
        codes = [sign for sign in self.ignored if sign.isalpha()]
        symbols = "".join(sign for sign in self.ignored if sign not in (*gaps, *codes, "%"))
        never_inside = symbols if self.has_gaps else symbols + gaps
        patterns = [f"[0-9].*{sign}.*[0-9]" for sign in (f"[{never_inside}]", *codes) if sign != "[]"]
        patterns += [each for code in codes for each in (f"[0-9A-Za-z]{code}", f"{code}[0-9A-Za-z]")]
        if self.has_gaps:
            no_groups = [digits + end for digits in ("[0-9]", "[0-9][0-9]") for end in ("$", "[^0-9]")]
            patterns += [f"[0-9].*[{gaps}]{each}" for each in (*no_groups, "[0-9]" * 4)]
        if (symbols or codes or self.has_hundreds) and not self.decimal_mark:
            patterns.append("[.][0-9][0-9][0-9]")
        return patterns + ["%[^ ]"] * ("%" in self.ignored)


def notation(spellings: pl.Series, where: str) -> Notation:
    """The notation of text that `numbers` accepts, but for a closing percent sign. Refuses any other."""
    figures = spellings.str.strip_suffix("%")
    sizes = numbers(figures, where).abs()
    missing = sizes.is_null()
    written, bare = spellings.filter(~missing), _bare(figures.filter(~missing))
    is_plain = (figures.str.strip_chars().cast(pl.Float64, strict=False).abs().eq_missing(sizes) | missing).all()
    plain_mark = None if bare.str.contains(DECIMAL_COMMA).all() else "."
    whole = sizes.filter(~figures.str.contains(".", literal=True))
    ignored = written.str.extract_all(f"{IGNORED}|%").explode().drop_nulls().unique()
    return Notation(
        decimal_mark=plain_mark if is_plain else _decimal_mark(figures.filter(~missing), bare, where),
        ignored=tuple(sorted({" ", *ignored})),
        has_gaps=written.str.contains(rf"\d.*{GAP}.*\d").any(),
        has_hundreds=(whole >= HUNDREDS).any() and (whole < 1000).all(),
        has_minus_sign=written.str.contains(MINUS_SIGN).any(),
        has_exponents=bare.str.contains("[eE]").any(),
        blanks=tuple(sorted({*BLANKS, *spellings.filter(missing).str.strip_chars(" ").str.to_lowercase()})),
    )


def flags(column: pl.Series, where: str) -> pl.Series:
    if column.dtype == pl.Boolean:
        return column
    if column.dtype.is_numeric():
        return column > 0
    words = _blank_to_null(column).str.to_lowercase()
    yes = words.is_in(["1", "t", "true", "y", "yes", "on"])
    no = words.is_in(FALSE_WORDS)
    refuse(where, column, ~(yes | no), "true or false", "Select a comparison, such as status = 'active'.")
    return yes


def times(column: pl.Series, where: str, zone: str = "UTC", *, day_zone: str | None = None) -> pl.Series:
    """UTC times from ISO text or epoch numbers, mixed or not. Zero and infinite dates become null.

    A time with no offset of its own is in `zone`. A bare date is its midnight in `day_zone`, by default `zone` too.
    """
    if column.dtype.is_numeric():
        parsed = _numeric_times(column, where)
    else:
        column = text(column)
        parsed = column.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False, cache=False)
        # chrono reads '01-02-03 …' as the year 1; such text must reach the stricter parser and be refused.
        odd = ((parsed.is_null() | (parsed < FIRST_TIME)) & column.is_not_null()).arg_true()
        if len(odd):
            parsed = parsed.scatter(odd, _spelled_times(column.gather(odd), where))
    real = parsed.is_between(FIRST_TIME, LAST_TIME) & (parsed != UNIX_EPOCH)
    parsed = pl.select(pl.when(real).then(parsed).alias(column.name)).to_series()
    day_zone = day_zone or zone
    if zone == day_zone == "UTC":
        return parsed
    written = text(column).str.strip_chars()
    number = written.cast(pl.Float64, strict=False)
    is_date = written.str.contains(BARE_DATE) | number.is_between(*COMPACT_DATES).fill_null(False)
    is_epoch = ~number.is_between(*COMPACT_TIMES)
    is_absolute = is_epoch.fill_null(written.str.contains(OWN_ZONE))
    moment = pl.when(is_date).then(_from_zone(parsed, day_zone)).when(is_absolute).then(parsed)
    return pl.select(moment.otherwise(_from_zone(parsed, zone)).alias(column.name)).to_series()


def _from_zone(clock: pl.Series, zone: str) -> pl.Series:
    """A time that the clocks skipped or showed twice has the offset from before they changed."""

    def in_utc(times: pl.Series) -> pl.Series:
        placed = times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        return placed.dt.convert_time_zone("UTC").dt.replace_time_zone(None)

    if zone == "UTC":
        return clock
    moments, day = in_utc(clock), timedelta(days=1)
    return moments if moments.null_count() == clock.null_count() else moments.fill_null(in_utc(clock - day) + day)


def _spelled_times(column: pl.Series, where: str) -> pl.Series:
    column = _blank_to_null(column)
    column = column.set(column.str.to_lowercase().eq_missing(NOT_A_TIME), None)
    number = column.cast(pl.Float64, strict=False)
    dashed = _year_first(column, where).str.replace(r"^(\d{4})(\d\d)(\d\d)([T ])", "${1}-${2}-${3}${4}")
    parts = dashed.str.extract_groups(ISO_TIME).struct.unnest()

    def whole(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    day = pl.concat_str("year", "month", "day", separator="-").str.to_date("%Y-%m-%d", strict=False)
    offset = (whole("zone_hours") * 60 + whole("zone_minutes")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    afternoon = pl.col("half").str.to_uppercase() == "PM"
    clock = pl.duration(
        hours=(whole("hour") % 12 + 12 * afternoon.cast(pl.Int64)).fill_null(whole("hour")),
        minutes=whole("minute") - offset,
        seconds=whole("second"),
        microseconds=pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0),
    )
    valid = (whole("hour") <= 24) & (whole("minute") < 60) & (whole("second") <= 60) & number.is_null()
    parsed = parts.select(pl.when(valid).then(day.cast(TIME) + clock)).to_series()
    unread = parsed.is_null() & number.is_null() & ~column.str.contains(NO_TIME)
    refuse(where, column, unread, "an ISO date or an epoch number", "Convert it to YYYY-MM-DD in the query.")
    return parsed.fill_null(_numeric_times(number, where))


def _year_first(column: pl.Series, where: str) -> pl.Series:
    """Rewrite 31/12/2020 or 12/31/2020, if the column as a whole shows which comes first."""
    local = column.str.contains(DAY_AND_MONTH)
    if not local.any():
        return column
    parts = column.str.extract_groups(DAY_AND_MONTH).struct.unnest()
    day_first, month_first = ((parts[name].cast(pl.Int8) > 12).any() for name in ("first", "second"))
    if day_first == month_first:
        refuse(where, column, local, "clear about day and month", "Convert it to YYYY-MM-DD in the query.")
    order = "${second}-${first}" if day_first else "${first}-${second}"
    return column.str.replace(DAY_AND_MONTH, f"${{year}}-{order}${{clock}}")


def _numeric_times(column: pl.Series, where: str) -> pl.Series:
    """The size of a number tells its unit, for any date from 1973 to 2286."""
    value = pl.lit(column.cast(pl.Float64))
    day = timedelta(days=1) / timedelta(microseconds=1)
    digits = value.cast(pl.Int64, strict=False).cast(pl.String)
    microseconds = (
        pl.when(value.is_between(2_415_020, 2_525_000))
        .then(((value - UNIX_EPOCH_JULIAN_DAY) * day / 1000).round() * 1000)
        .when(value.is_between(1e8, 1e10))
        .then(value * 1e6)
        .when(value.is_between(1e11, 1e13))
        .then(value * 1e3)
        .when(value.is_between(1e14, 1e16))
        .then(value)
        .when(value.is_between(1e17, 9e18))
        .then((value / 1e6).round() * 1e3)  # A float holds no more than the milliseconds.
    )
    moment = microseconds.round().cast(pl.Int64).cast(TIME)
    if column.is_between(*COMPACT_DATES).any() or column.is_between(*COMPACT_TIMES).any():
        compact = pl.when(digits.str.len_bytes().is_in([8, 14])).then(digits.str.pad_end(14, "0"))
        moment = moment.fill_null(compact.str.to_datetime("%Y%m%d%H%M%S", time_unit="us", strict=False))
    parsed = pl.select(moment).to_series()
    unread = parsed.is_null() & (column != 0) & (column != -1) & column.cast(pl.Float64).is_finite()
    refuse(where, column, unread, "a date or an epoch number", "For a sequence number, use `position`.")
    return parsed
