"""Numbers as spreadsheets write them, and the ids that only look like numbers."""

import re
from contextlib import suppress
from decimal import Decimal

import polars as pl

from analytics.db import values
from analytics.errors import BadColumn
from analytics.load.spellings import Fault, Reading, first_fault, mostly

#: These match whole column names.
NEVER_A_NUMBER = (
    r".*(zip|zip_?code|post(al)?_?code|postleitzahl|phone(_number)?|telefon|mobile|last_?4)|(.*_)?(plz|tel|fax)"
)
IDENTIFIER = (
    r"(.*_)?(id|no|nr|num|number|code|ref|reference|key|sku|ean|upc|gtin|isbn|barcode)|id_.*|.*(nummer|nr)"
    r"|(customer|user|client|member|order|invoice|product|item|transaction|stock)(id|no|number|code)"
)
MEASURE = r".*(price|amount|total|revenue|sales|quantity|qty|discount|refund|preis|betrag|menge|summe|umsatz).*"
#: Beyond this a float, and so a spreadsheet, no longer holds every digit.
MOST_DIGITS = 15
SIGN = r"[A-Z]{0,2}\p{Sc}|[A-Z]{3}|zł|Kč|kr\.?"
NUMBER = (
    rf"^(?P<open>[-+−(]?) ?(?P<before>{SIGN})? ?(?P<minus>[-−(]?)"
    r"(?P<digits>[.,]?[0-9][0-9.,' ]*?(?:[eE][-+]?[0-9]{1,2})?)"
    rf"(?:[.,]-)? ?(?P<after>{SIGN})?(?P<close>[-)]?)$"
)
#: The accounting format pads its cells, and writes zero as a dash beside the currency's sign.
ACCOUNTING_ZERO = rf"^(?:({SIGN}) ?[-–—−]|[-–—−] ?({SIGN}))$"
CODES = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP", "₹": "INR", "R$": "BRL", "zł": "PLN", "Kč": "CZK"}
CODES |= {"A$": "AUD", "AU$": "AUD", "C$": "CAD", "CA$": "CAD", "NZ$": "NZD"}
EXPONENT = r"^[0-9](?:[.,][0-9]+)?[eE]\+[0-9]{1,2}$"
MARKS = {".": values.DECIMAL_POINT, ",": values.DECIMAL_COMMA}


def is_identifier(name: str) -> bool:
    return re.fullmatch(f"{NEVER_A_NUMBER}|{IDENTIFIER}", name) is not None


def identifiers(name: str, spellings: pl.Series) -> Reading:
    """Integers only if that changes none of them. 12.0 and 1.2E+01 are what other programs make of 12."""
    whole = spellings.str.replace(r"^([0-9]+)[.,]00?$", "$1")
    if not whole.str.contains("^[0-9]+$").all():
        whole = spellings  # Beside 12.5, it is a code of its own.
    powers = spellings.filter(spellings.str.contains(EXPONENT))
    if len(powers):
        if fault := _rounded(powers):
            return Reading(spellings, fault)
        whole = whole.replace(powers, [f"{Decimal(each.replace(',', '.')).normalize():f}" for each in powers])
    plain = whole.str.contains(f"^(0|-?[1-9][0-9]{{0,{MOST_DIGITS - 1}}})$").all()
    return Reading(whole.cast(pl.Int64) if plain and not re.fullmatch(NEVER_A_NUMBER, name) else whole)


def _rounded(powers: pl.Series) -> Fault | None:
    power = powers.str.extract(r"\+([0-9]+)").cast(pl.Int64)
    decimals = powers.str.extract("[.,]([0-9]+)").str.len_bytes().fill_null(0)
    complaint = (
        "to which a spreadsheet has rounded a long id, so that different ids look alike. "
        "Export the file again, and do not save it from a spreadsheet"
    )
    return first_fault(powers, (power > decimals) & (power > 5), complaint)


def _plain(spellings: pl.Series) -> pl.Series:
    return spellings.str.replace_all(r"\s+", " ").str.replace(ACCOUNTING_ZERO, "${1} 0 ${2}").str.strip_chars()


class Figures:
    """The spellings of a column that may hold numbers."""

    def __init__(self, name: str, spellings: pl.Series):
        self.name, self.spellings = name, spellings
        self.plain = spellings = _plain(spellings)
        self.parts = spellings.str.extract_groups(NUMBER).struct.unnest()
        self.signs = _currencies(self.parts["before"].fill_null(self.parts["after"]))
        self.digits = self.parts["digits"].str.replace_all(values.GAP, "")
        unsigned = self.parts["before"].is_null() & self.parts["after"].is_null()
        balanced = spellings.str.contains("(", literal=True) == spellings.str.ends_with(")")
        sound = (unsigned | self.signs.is_not_null()) & balanced & ~spellings.str.contains(values.SIGN_AMONG_DIGITS)
        mantissa = self.digits.str.replace("[eE].*", "")
        self.fits = {mark: (sound & mantissa.str.contains(form)).fill_null(False) for mark, form in MARKS.items()}
        self.readable = self.fits["."] | self.fits[","]

    @classmethod
    def of(cls, name: str, spellings: pl.Series) -> "Figures | None":
        if not _plain(spellings.head(1000)).str.contains(NUMBER).any():
            return None
        found = cls(name, spellings)
        if re.fullmatch(MEASURE, name) or found.signs.count() or found.digits.str.contains("[.,]").any():
            return found if mostly(found.readable) else None
        coded = spellings.str.contains(rf"^(0[0-9]+|\+[0-9 ]{{7,}}|[0-9]{{{MOST_DIGITS + 1},}})$").any()
        return found if found.readable.all() and not coded else None

    @property
    def shown(self) -> set[str]:
        """The decimal marks without which some value makes no sense."""
        return {mark for mark, other in (".,", ",.") if (self.fits[mark] & ~self.fits[other]).any()}

    def read(self, mark: str | None) -> Reading:
        """`mark` is the decimal mark where the column does not show its own."""
        spellings, shown = self.spellings, self.shown
        if len(shown) == 2:
            mark = max(MARKS, key=lambda each: self.fits[each].sum())
        elif shown:
            (mark,) = shown
        elif mark is None:
            with suppress(BadColumn):  # Its sign and its sizes may tell, as in 1.200 € beside 950 €.
                mark = values.notation(self.plain.filter(self.readable), self.name).decimal_mark
        fits, marked = self.fits[mark or "."], self.digits.str.contains("[.,]")
        fault = (
            first_fault(spellings, ~self.readable, "which is not a number. Correct that line")
            or first_fault(spellings, ~fits, "but the other lines have another decimal mark. Correct that line")
            or _rounded(spellings.filter(spellings.str.contains(r"^[0-9]([.,][0-9]+)?E\+(1[1-9]|[2-9][0-9])$")))
        )
        if mark is None:
            complaint = (
                "whose mark may part the decimals or the thousands. Say which: --decimal point or --decimal comma"
            )
            fault = fault or first_fault(spellings, marked, complaint)
        mark = mark or "."
        plain = self.digits.set(~fits, None).str.replace_all(values.THOUSANDS_MARK[mark], "", literal=True)
        sizes = plain.str.replace(",", ".").cast(pl.Float64)
        negative = self.parts.select(pl.concat_str("open", "minus", "close").str.contains("[-−(]")).to_series()
        numbers = sizes * (1 - 2 * negative.cast(pl.Int8)) + 0.0
        # 29.00 stays a decimal, and so does $29: neither can be a count of cents.
        whole = not (plain.str.contains("[.,eE]").any() or self.signs.count()) and (sizes < 10**MOST_DIGITS).all()
        return Reading(numbers.cast(pl.Int64) if whole else numbers, fault, self.signs if self.signs.count() else None)


def _currencies(signs: pl.Series) -> pl.Series:
    """Codes for the signs. Three capitals that are no currency, as in SKU 100, give null."""
    if capitals := signs.filter(signs.str.contains("^[A-Z]{3}$")).unique().to_list():
        import pycountry

        signs = signs.set(signs.is_in([each for each in capitals if not pycountry.currencies.get(alpha_3=each)]), None)
    return signs.replace(CODES)
