"""CSV files as people save them, read as text and converted with a message for what does not fit."""

import csv
import gzip
import zlib
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from analytics.blanks import is_blank
from analytics.errors import AnalyticsError


@dataclass
class Sheet:
    """`rows` holds the wanted columns as text, and the `line` that each row is on."""

    file: Path
    rows: pl.DataFrame

    def refuse(self, bad: pl.Series, column: str, fault: str) -> None:
        if bad.any():
            line, value = self.rows.filter(bad).select("line", column).row(0)
            shown = "empty" if value is None else repr(value[:40])
            raise AnalyticsError(f"Line {line:,} of {self.file}: {column} is {shown}, {fault}. Correct that line.")

    def whole(self, column: str, low: int = 0, high: int = 2**63 - 1, optional: bool = False) -> pl.Series:
        """Whole numbers, also where a spreadsheet wrote 30.0, 30,0 or 3.0E+01."""
        text = self.rows[column]
        numbers = text.cast(pl.Int64, strict=False)
        if numbers.null_count() > text.null_count():
            # 1.000 may be a thousand, so no more than two decimals are read.
            plain = text.str.replace(r"[.,]00?$", "").cast(pl.Int64, strict=False)
            powers = text.str.extract(r"^(\d(\.\d+)?[eE]\+?0?[0-2])$").cast(pl.Float64).round(9)
            numbers = plain.fill_null(powers.set((powers != powers.floor()).fill_null(False), None).cast(pl.Int64))
        absent = is_blank(text) if optional else False
        limits = f" from {low} to {high}" if high < 2**31 else ""
        self.refuse(~(numbers.is_between(low, high).fill_null(False) | absent), column, f"not a whole number{limits}")
        return numbers

    def key(self, column: str) -> pl.Series:
        ids = self.whole(column)
        self.refuse(~ids.is_first_distinct(), column, "which an earlier line has too")
        return ids


def decoded(file: Path, encoding: str = "UTF-8", advice: str = "Save it as UTF-8.") -> str:
    """The text of a file, plain or gzipped, with one kind of line end and no byte-order mark."""
    try:
        with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding=encoding) as stream:
            return stream.read().removeprefix("\ufeff")
    except UnicodeError:
        raise AnalyticsError(f"{file} is not {encoding} text. {advice}") from None
    except LookupError:
        raise AnalyticsError(f"There is no text encoding called {encoding!r}. Try cp1252 or utf-16.") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise AnalyticsError(f"Cannot read {file}: {cause}. Check the file, or fetch it again.") from None


def read_sheet(file: Path, columns: tuple[str, ...], may_be_empty: bool = False) -> Sheet:
    text = decoded(file)
    body = text.lstrip()
    header = body[:1000].partition("\n")[0]
    wanted = f"Its first line must name the columns {', '.join(columns)}"
    try:
        separator = csv.Sniffer().sniff(header, delimiters=",;\t|").delimiter
        rows = pl.read_csv(body.encode(), separator=separator, infer_schema=False)
    except csv.Error:
        raise AnalyticsError(f"{file} starts with {header[:60]!r}. {wanted}.") from None
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0][:120]
        raise AnalyticsError(f"{file} is not a table: {cause}. {wanted}, and each line have as many fields.") from None
    named = {name.strip().strip('"').lower().replace(" ", "_"): name for name in rows.columns}
    if missing := [name for name in columns if name not in named]:
        raise AnalyticsError(f"{file} has no column '{missing[0]}'. {wanted}.")
    rows = rows.select(pl.col(named[name]).str.strip_chars().replace("", None).alias(name) for name in columns)
    rows = rows.with_row_index("line", 2 + text[: len(text) - len(body)].count("\n"))
    rows = rows.filter(pl.any_horizontal(pl.col(columns).is_not_null()))
    if rows.is_empty() and not may_be_empty:
        raise AnalyticsError(f"{file} has a heading but no rows. Check the file, or fetch it again.")
    return Sheet(file, rows)
