"""Spreadsheets of one kind as one table with real types. What one column or file shows may settle another."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from analytics.blanks import is_blank
from analytics.load.dates import CLOCK, Dates, day_counts
from analytics.load.figures import Figures, identifiers, is_identifier
from analytics.load.spellings import Fault, Reading
from analytics.load.spreadsheet import LINE, Spreadsheet, unused
from analytics.load.words import truth

#: The place of a row's file among the table's files.
FILE = "_file"
CURRENCY = r"(.*_)?(currency|ccy|währung|waehrung)(_code)?"
#: How spreadsheets are made to keep leading zeros: ="007" and '007.
PROTECTED = r"""^="(.*)"$|^'(\+?[0-9][0-9 -]*)$"""


@dataclass(frozen=True)
class Conventions:
    """What the user says of columns that do not show it themselves."""

    decimal_mark: str | None = None
    date_order: str | None = None


@dataclass
class Typed:
    """`rows` and `cells` are the same rows, with types and as text. Each has `FILE` and `LINE` as well."""

    files: list[Path]
    headings: dict[str, str]
    rows: pl.DataFrame
    cells: pl.DataFrame
    #: Why a column could not be read. In `rows` it holds a likeness of what it might have been.
    faults: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return [name for name in self.rows.columns if name not in (FILE, LINE)]

    def frame(self) -> pl.DataFrame:
        """The table to store, in which a column that could not be read is text."""
        return self.rows.with_columns(self.cells[name] for name in self.faults).select(self.columns)

    def keep(self, wanted: pl.Series) -> None:
        self.rows, self.cells = self.rows.filter(wanted), self.cells.filter(wanted)

    def complaint(self, name: str, bad: pl.Series, complaint: str) -> str:
        file, line, value = self.cells.filter(bad).select(FILE, LINE, name).row(0)
        shown = "empty" if value is None else repr(value[:40])
        return f"Line {line:,} of {self.files[file]}: {self.headings[name] or name} is {shown}, {complaint}."


class _Column:
    """One column of one file."""

    def __init__(self, cells: pl.Series):
        self.cells = cells
        distinct = cells.drop_nulls().unique(maintain_order=True)
        self.spellings = distinct.filter(~is_blank(distinct))
        name, self.text = cells.name, _unprotected(self.spellings)
        self.is_code = is_identifier(name) or not self.text.equals(self.spellings)
        self.dates = None if self.is_code else Dates.of(name, self.text)
        self.figures = None if self.is_code or self.dates else Figures.of(name, self.text)

    def read(self, mark: str | None, order: str | None) -> Reading:
        name, text = self.cells.name, self.text
        if text.is_empty():
            return Reading(text.cast(pl.Null))
        if self.is_code:
            return identifiers(name, text)
        if self.dates:
            return self.dates.read(order)
        if self.figures:
            reading = self.figures.read(mark)
            moments = None if reading.fault else day_counts(name, reading.values)
            return reading if moments is None else Reading(moments)
        flags = truth(text)
        return Reading(text if flags is None else flags)

    def spread(self, distinct: pl.Series) -> pl.Series:
        """From a value for each spelling, one for each row."""
        if distinct.dtype == pl.Null:
            return pl.Series(self.cells.name, dtype=pl.Null).extend_constant(None, len(self.cells))
        return self.cells.replace_strict(self.spellings, distinct, default=None, return_dtype=distinct.dtype)

    def as_text(self) -> pl.Series:
        """Here NA may be Namibia, and Nil a name."""
        return self.cells if self.text.equals(self.spellings) else _unprotected(self.cells)


def _unprotected(text: pl.Series) -> pl.Series:
    return text.str.replace(PROTECTED, "${1}${2}")


def typed(sheets: list[Spreadsheet], said: Conventions, usual_order: str | None = None) -> Typed:
    """`usual_order` is that of the dates if neither the files nor the user tell."""
    headings = {name: heading for sheet in sheets for name, heading in sheet.headings.items()}
    parts = [sheet.cells.with_columns(pl.lit(place).alias(FILE)) for place, sheet in enumerate(sheets)]
    cells = _with_clocks(pl.concat(parts, how="diagonal"))
    names = [name for name in headings if name in cells.columns]
    parts = cells.partition_by(FILE) if len(sheets) > 1 else [cells]
    files = [{name: _Column(part[name]) for name in names} for part in parts]
    table = Typed([sheet.file for sheet in sheets], headings, cells, cells)

    everything = [column for file in files for column in file.values()]
    readings = []
    for file in files:
        scopes = (list(file.values()), everything)
        mark = said.decimal_mark or _agreed([each.figures for each in scope] for scope in scopes)
        order = said.date_order or _agreed([each.dates for each in scope] for scope in scopes) or usual_order
        readings.append({name: column.read(mark, order) for name, column in file.items()})

    signs = {}
    for name in names:
        pairs = [(file[name], read[name]) for file, read in zip(files, readings, strict=True)]
        table.rows = table.rows.with_columns(_joined(pairs).alias(name))
        table.cells = table.cells.with_columns(pl.concat(column.as_text() for column, _ in pairs))
        if fault := next((reading.fault for _, reading in pairs if reading.fault), None):
            _blame(table, name, fault)
        elif table.rows[name].dtype.is_numeric() and any(each.currencies is not None for _, each in pairs):
            signs[name] = pl.concat(
                column.spread(pl.Series(dtype=pl.Null) if each.currencies is None else each.currencies).cast(pl.String)
                for column, each in pairs
            )
    if signs:
        _keep_currencies(table, pl.DataFrame(signs))
    return table


def _blame(table: Typed, name: str, fault: Fault) -> None:
    table.faults[name] = table.complaint(name, table.cells[name] == fault.value, fault.complaint)


def _agreed(scopes: Iterable[Iterable[Dates | Figures | None]]) -> str | None:
    """What the narrowest scope that shows anything shows, if it is one thing."""
    for scope in scopes:
        if shown := {way for column in scope if column for way in column.shown}:
            return shown.pop() if len(shown) == 1 else None
    return None


def _joined(pairs: list[tuple[_Column, Reading]]) -> pl.Series:
    """One column from those of the files. It is text unless they agree on its kind."""
    kinds = [reading.values.dtype for _, reading in pairs if reading.values.dtype != pl.Null]
    if kinds and (len(set(kinds)) == 1 or all(kind.is_numeric() for kind in kinds)) and pl.String not in kinds:
        common = pl.Float64() if pl.Float64 in kinds else kinds[0]
    elif kinds and all(kind.is_temporal() for kind in kinds):
        common = pl.Datetime("us", "UTC" if pl.Datetime("us", "UTC") in kinds else None)
    elif all(column.is_code for column, each in pairs if each.values.dtype != pl.Null) and kinds:
        common = pl.String()
    else:
        return pl.concat(column.as_text() for column, _ in pairs)
    return pl.concat(column.spread(reading.values).cast(common) for column, reading in pairs)


def _with_clocks(cells: pl.DataFrame) -> pl.DataFrame:
    """Date and Time, or Order Date and Order Time, become one moment under the first name."""
    for name in cells.columns:
        clocks = (re.sub("date|datum", word, name) for word in ("time", "uhrzeit", "zeit"))
        others = [*(each for each in clocks if each != name), *(["time", "uhrzeit"] * bool(re.search("dat[eu]", name)))]
        clock = next((each for each in others if each in cells.columns), None)
        if not clock or not cells[clock].count() or not cells[clock].str.contains(f"^{CLOCK}$").all():
            continue
        day = cells[name].str.replace(r"[ T]00?:00(:00)?$", "")
        counts = day.cast(pl.Int64, strict=False)
        if counts.count() and counts.count() == day.count() and (days := day_counts(name, counts)) is not None:
            day = days.cast(pl.String)
        if not day.str.contains(":").any() and Dates.of(name, day.drop_nulls().unique()):
            moment = (day + " " + cells[clock]).set(is_blank(day), None).fill_null(day)
            cells = cells.with_columns(moment.alias(name)).drop(clock)
    return cells


def _keep_currencies(table: Typed, signs: pl.DataFrame) -> None:
    """The signs that were taken off the numbers go in a column, unless there is one that says the same."""
    stated = next((name for name in table.columns if re.fullmatch(CURRENCY, name) and table.rows[name].count()), None)
    of_row = signs.select(pl.coalesce(pl.all())).to_series()
    if stated is None and all((column == of_row).all() for column in signs):
        seen = of_row.drop_nulls().unique().sort()
        name = "currency" if "currency" not in table.columns or not table.rows["currency"].count() else None
        currency = of_row.fill_null(seen[0]) if len(seen) == 1 else of_row
        table.rows = table.rows.with_columns(currency.alias(name or unused("currency", table.columns)))
        table.notes.append(f"The currency signs in {table.files[0]} became the column currency: {', '.join(seen)}.")
        return
    for column in signs:
        group = table.cells[stated] if stated else pl.lit("")
        usual = column.to_frame("sign").select(pl.col("sign").drop_nulls().first().over(group)).to_series()
        if (odd := column != usual).any():
            complaint = "in another currency than the lines before it, and the two cannot be summed. Convert it"
            table.faults[column.name] = table.complaint(column.name, odd, complaint)
        elif stated is None:
            table.rows = table.rows.with_columns(usual.alias(unused(f"{column.name}_currency", table.columns)))
