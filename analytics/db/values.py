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
        if parsed.null_count() > column.null_count():
            parsed = _formatted_numbers(column, where)
    else:
        parsed = column.cast(pl.Float64)
    refuse(where, column, parsed.is_infinite(), "a finite number", "Leave such rows out in the query.")
    return parsed.fill_nan(None)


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
    point, comma = bare.str.contains(DECIMAL_POINT), bare.str.contains(DECIMAL_COMMA)
    advice = "Convert it in the query."
    refuse(where, column, ~(point | comma) | column.str.contains(SIGN_AMONG_DIGITS), "a number", advice)
    if point.all() and comma.all():
        refuse(where, column, bare.str.contains("[.,]"), "clear about its decimal mark", advice)
    if not point.all():
        refuse(where, column, ~comma, "written with the same decimal mark as the rest", advice)
        bare = bare.str.replace_all(".", "", literal=True).str.replace(",", ".")
    parsed = bare.str.replace_all(",", "").cast(pl.Float64, strict=False)
    refuse(where, column, parsed.is_null() & column.is_not_null(), "a number", advice)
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
        if (symbols or codes) and not self.decimal_mark:
            patterns.append("[.][0-9][0-9][0-9]")
        return patterns + ["%[^ ]"] * ("%" in self.ignored)


def notation(spellings: pl.Series, where: str) -> Notation:
    """The notation of text that `numbers` accepts, but for a closing percent sign. Refuses any other."""
    figures = spellings.str.strip_suffix("%")
    missing = numbers(figures, where).is_null()
    written, bare = spellings.filter(~missing), _bare(figures.filter(~missing))
    point, comma = bare.str.contains(DECIMAL_POINT).all(), bare.str.contains(DECIMAL_COMMA).all()
    ignored = written.str.extract_all(f"{IGNORED}|%").explode().drop_nulls().unique()
    return Notation(
        decimal_mark=None if point and comma else "." if point else ",",
        ignored=tuple(sorted({" ", *ignored})),
        has_gaps=written.str.contains(rf"\d.*{GAP}.*\d").any(),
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


def times(column: pl.Series, where: str) -> pl.Series:
    """UTC times from ISO text or epoch numbers, mixed or not. Zero and infinite dates become null."""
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
    return pl.select(pl.when(real).then(parsed).alias(column.name)).to_series()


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
    if column.is_between(19e6, 23e6).any() or column.is_between(19e12, 23e12).any():
        compact = pl.when(digits.str.len_bytes().is_in([8, 14])).then(digits.str.pad_end(14, "0"))
        moment = moment.fill_null(compact.str.to_datetime("%Y%m%d%H%M%S", time_unit="us", strict=False))
    parsed = pl.select(moment).to_series()
    unread = parsed.is_null() & (column != 0) & (column != -1) & column.cast(pl.Float64).is_finite()
    refuse(where, column, unread, "a date or an epoch number", "For a sequence number, use `position`.")
    return parsed
