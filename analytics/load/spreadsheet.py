"""The table in a CSV file as people save it: under a title, above its totals, with any separator."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise
from pathlib import Path

import polars as pl

from analytics.errors import AnalyticsError
from analytics.load.delimited import decoded
from analytics.wording import counted

SEPARATORS = ",;\t|"
#: The separator and the headings are judged by this many rows.
FIRST_ROWS = 40
#: How a number, a date or an address begins, and a heading does not.
DATA = re.compile(r"[^\w\s]{0,3} ?\d[\d\W]*(\W\w{1,3})?$|\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d\d|\S+@\S+\.")
FIGURE = r"^[^\w]*([A-Z]{3})?[^\w]*\d[\d.,' ]*[^\w]*([A-Z]{3})?$"
TOTALS = r"(?i)^((grand |sub-? ?)?totals?|sum|(gesamt|zwischen)?summe|gesamt(ergebnis)?|totaal|totale|total général):?$"
#: Headings lose their leading underscores, so none can be taken for this.
LINE = "_line"

Row = tuple[int, list[str]]


@dataclass
class Spreadsheet:
    """`cells` holds text, under headings made fit for SQL, and the `LINE` on which each row starts."""

    file: Path
    cells: pl.DataFrame
    #: For each column, its heading as written.
    headings: dict[str, str]
    notes: list[str] = field(default_factory=list)


def read_spreadsheet(file: Path, encoding: str) -> Spreadsheet:
    advice = "Save it as CSV in UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
    text = unicodedata.normalize("NFC", decoded(file, encoding, advice))
    text = text.replace("\xa0", " ").replace("\u202f", " ")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise AnalyticsError(f"Line {line:,} of {file} holds a NUL character, as text does not. {advice}")
    separator, first = first_rows(text, file)
    place = _heading_place(file, first)
    line, written = first[place]
    above = sum(not cells[0].lower().startswith("sep=") for _, cells in first[:place])
    notes = [f"Left out {counted(above, 'line')} above the headings of {file}."] if above else []
    names = column_names(written)
    start = first[place + 1][0] if place + 1 < len(first) else None
    body = text.split("\n", start - 1)[-1] if start else ""
    read = _regular_rows if _is_regular(body, separator, len(names)) else _irregular_rows
    sheet = Spreadsheet(file, pl.DataFrame(), dict(zip(names, written, strict=True)), notes)
    cells = read(sheet, body, separator, start or line)
    cells = cells.with_columns(pl.col(names).str.strip_chars().replace("", None))
    repeats_headings = pl.all_horizontal(pl.col(name).eq_missing(text or None) for name, text in sheet.headings.items())
    cells = cells.filter(pl.any_horizontal(pl.col(names).is_not_null()) & ~repeats_headings)
    sheet.headings = {name: text for name, text in sheet.headings.items() if text or cells[name].count()}
    sheet.cells = cells.select(LINE, *sheet.headings)
    _drop_summaries(sheet)
    return sheet


def rows_of(text: str, separator: str, file: Path, start: int = 1) -> Iterator[Row]:
    """The rows that are not blank, each with the line on which it starts."""
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(io.StringIO(text + "\n\0"), delimiter=separator, skipinitialspace=True)
    line = start
    for cells in reader:
        if cells == ["\0"]:
            return
        if cells and cells[-1].endswith("\0"):  # The mark that was put after the text has been swallowed.
            raise UnclosedQuote(f"Line {line:,} of {file} opens a quotation mark that is never closed. Correct it.")
        if any(map(str.strip, cells)):
            yield line, cells
        line = start + reader.line_num


class UnclosedQuote(AnalyticsError):
    """The rest of the file would be one cell."""


def first_rows(text: str, file: Path) -> tuple[str, list[Row]]:
    """The separator that gives the most rows of one width, and the first rows as it parts them."""

    def parted(separator: str) -> list[Row]:
        rows: list[Row] = []
        try:
            for line, cells in islice(rows_of(text[:1_000_000], separator, file), FIRST_ROWS):
                rows.append((line, [cell.strip() for cell in cells]))
        except UnclosedQuote:  # Perhaps only with this separator, or where the text was cut.
            if separator == SEPARATORS[0] and len(rows) < 2 and not any(each in text for each in SEPARATORS[1:]):
                raise
        return rows

    def evenness(separator: str) -> tuple[bool, int, int]:
        rows = [cells for _, cells in readings[separator] if len(cells) > 1]
        width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
        return any(map(_is_wordy, rows)), count, width

    declared = re.match(r'(?i)"?sep=(.)', text)
    readings = {separator: parted(separator) for separator in (declared[1] if declared else SEPARATORS)}
    best = max(readings, key=evenness)
    return best, readings[best]


def _is_wordy(cells: list[str]) -> bool:
    return not any(map(DATA.match, cells))


def _breadth(cells: list[str]) -> int:
    return len(set(cells) - {""})


def _values(cells: list[str]) -> list[str]:
    """Years are not among them, since they may be headings."""
    return [cell for cell in cells if DATA.match(cell) and not re.fullmatch(r"(19|20)\d\d(-\d\d)?", cell)]


def _is_under_title(rows: list[Row], title: int, at: int) -> bool:
    """Whether the headings are `at`, below a title as wide as they: one that holds values, or that stands apart."""
    (line_above, _), (line, cells), (line_below, first) = rows[at - 1 : at + 2]
    below = [each for _, each in rows[at + 1 :]]
    if not _is_wordy(cells) or _is_wordy(first) or _breadth(cells) < max(map(_breadth, below)):
        return False

    def shape(row: list[str]) -> list[int]:
        return [place for place, cell in enumerate(row) if DATA.match(cell)]

    if cells == rows[title][1] or any(shape(each) == shape(first) for _, each in rows[title:at]):
        return False  # The table has begun already.
    stands_apart = line - line_above > 1 and line_below - line == 1 and _breadth(cells) == _breadth(rows[title][1])
    return bool(_values(rows[title][1])) or (stands_apart and len(shape(first)) > 1)


def _heading_place(file: Path, rows: list[Row]) -> int:
    """A title is narrower than the table. Of several rows of words above the data, the fullest has the headings."""
    if not rows:
        raise AnalyticsError(f"{file} is empty. Export it again.")
    table = [cells for _, cells in rows]
    filled = [sum(map(bool, cells)) for cells in table]
    place = next(place for place, count in enumerate(filled) if count > max(filled) / 2)
    above_data = (at for at, (this, below) in enumerate(pairwise(table)) if _is_wordy(this) and not _is_wordy(below))
    fuller = (at for at in above_data if at > place and _breadth(table[at]) > _breadth(table[place]))
    place = next(fuller, place)
    place = next((at for at in range(place + 1, len(rows) - 1) if _is_under_title(rows, place, at)), place)
    data = _values(table[place])
    if 3 * len(data) >= filled[place]:
        raise AnalyticsError(
            f"{file} has no headings: line {rows[place][0]:,} holds values, such as {data[0][:40]!r}. "
            "Put a line above it that names the columns."
        )
    return place


def column_name(heading: str) -> str:
    """'Customer ID' and 'CustomerID' both give customer_id."""
    spelled = heading.replace("%", " percent ").replace("#", " number ")
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", spelled).lower()
    return "_".join("".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in parted).split())


def column_names(headings: list[str]) -> list[str]:
    names: list[str] = []
    for place, heading in enumerate(headings, 1):
        names.append(unused(column_name(heading) or f"unnamed_{place}", names))
    return names


def unused(name: str, taken: list[str]) -> str:
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 3))
    return next(each for each in (name, *numbered) if each not in taken)


def _is_regular(body: str, separator: str, width: int) -> bool:
    """Whether polars, which is ten times as fast as `csv`, reads the same: each row is full and quoted by the book."""
    mark = f"\\x{{{ord(separator):x}}}"
    cell = f'(?:"(?:[^"]|"")*"|[^"\\n{mark}]*)'
    row = f"(?:{cell}(?:{mark}{cell}){{{width - 1}}})?"
    return (
        bool(body)
        and separator.isascii()
        and width < 300
        and pl.Series([body]).str.contains(f"^{row}(?:\\n{row})*$")[0]
    )


def _regular_rows(sheet: Spreadsheet, body: str, separator: str, start: int) -> pl.DataFrame:
    schema = dict.fromkeys(sheet.headings, pl.String)
    cells = pl.read_csv(body.encode(), separator=separator, has_header=False, schema=schema)
    line = pl.int_range(start, start + pl.len())
    if body.count("\n") + (not body.endswith("\n")) > cells.height:
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        line += breaks.cum_sum() - breaks
    return cells.with_columns(line.cast(pl.Int64).alias(LINE))


def _irregular_rows(sheet: Spreadsheet, body: str, separator: str, start: int) -> pl.DataFrame:
    rows, width = list(rows_of(body, separator, sheet.file, start)), len(sheet.headings)
    for line, cells in rows:
        if any(map(str.strip, cells[width:])):
            raise AnalyticsError(
                f"Line {line:,} of {sheet.file} has {len(cells)} cells, under {counted(width, 'heading')}. "
                f"Put quotation marks around any value that holds {separator!r}."
            )
    named = max(place for place, heading in enumerate(sheet.headings.values(), 1) if heading)
    short = [line for line, cells in rows if 1 < len(cells) < named and not re.match(TOTALS, cells[0].strip())]
    if short and short == [rows[-1][0]] and not body.endswith("\n"):
        raise AnalyticsError(f"{sheet.file} breaks off in the middle of line {short[0]:,}. Export it again.")
    if short:
        sheet.notes.append(
            f"{sheet.file} has fewer cells than headings on {counted(len(short), 'line')}, from line {short[0]:,}. "
            "The last columns were taken to be empty there."
        )
    columns = {
        name: [cells[place] if place < len(cells) else None for _, cells in rows]
        for place, name in enumerate(sheet.headings)
    }
    lines = pl.Series(LINE, [line for line, _ in rows], dtype=pl.Int64)
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String)).with_columns(lines)


def _drop_summaries(sheet: Spreadsheet) -> None:
    """Totals anywhere, and remarks or unlabelled sums at the foot."""
    cells, names = sheet.cells, list(sheet.headings)
    labelled = cells.filter(pl.coalesce(names).str.contains(TOTALS))
    words = pl.sum_horizontal(~pl.col(names).str.contains(FIGURE) | pl.col(names).str.contains(r"\..*\.\d\d(\d\d)?$"))
    apart = pl.any_horizontal(pl.col(names).is_null()) | (pl.col(LINE).eq_missing(cells[LINE].max()))
    dropped = labelled.filter((words == 1) & apart)[LINE].to_list() if labelled.height else []
    cells = cells.filter(~pl.col(LINE).is_in(dropped)) if dropped else cells
    while cells.height > 1 and _is_foot(cells.drop(LINE)):
        dropped.append(cells[LINE][-1])
        cells = cells.head(-1)
    if dropped:
        sheet.cells = cells
        sheet.notes.append(
            f"Left out {counted(len(dropped), 'line')} of totals or remarks in {sheet.file}, "
            f"from line {min(dropped):,}."
        )


def _is_foot(cells: pl.DataFrame) -> bool:
    last, above = cells.row(-1, named=True), cells.head(-1)
    filled = {name: text for name, text in last.items() if text}
    if not any(column.count() >= 0.8 * above.height for column in above if column.name not in filled):
        return False  # It lacks nothing that the other rows have.
    if len(filled) == 1 and cells.width > 2 and (remark := last[cells.columns[0]]):
        spaced = above[:, 0].str.contains(" ").sum() > above.height / 2
        if not re.search(r"\w", remark) or (" " in remark and not spaced):
            return True
    figures = [name for name, text in filled.items() if re.match(FIGURE, text)]
    labels = [text for name, text in filled.items() if name not in figures]
    alike = above.filter(pl.col(name).is_null() == (text is None) for name, text in last.items())
    if labels and (alike.height or any(text in above[name] for name, text in filled.items() if name not in figures)):
        return False  # A further line of an order, whose quantity may happen to be the sum of the others.
    return len(labels) <= 1 and _is_wordy(labels) and any(_ends_in_its_sum(cells[name]) for name in figures)


def _ends_in_its_sum(column: pl.Series) -> bool:
    for mark in ".,":
        figures = column.str.replace_all(f"[^0-9{mark}-]", "").str.replace(",", ".").cast(pl.Float64, strict=False)
        parts = figures.head(-1).drop_nulls()
        if (parts != 0).sum() > 2 and figures[-1] and abs(parts.sum() - figures[-1]) < 0.005:
            return True
    return False
