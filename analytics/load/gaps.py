"""Empty cells in an export of no known layout: those that stand for the cell above, and prices that are missing."""

import re

import polars as pl

from analytics.errors import AnalyticsError
from analytics.load import roles
from analytics.load.figures import MEASURE, is_identifier
from analytics.load.spreadsheet import LINE
from analytics.load.typed import FILE, Typed
from analytics.wording import counted, listed

#: Among a table's cells, whether a row is a further line of the order above it.
FURTHER = "_further"
#: With no order id, fewer bare rows than this share are gaps in the data rather than the file's shape.
LEAST_SHARE = 0.02
#: So many bare rows, all at the foot and below as many orders, were put there by sorting.
SORTED_AWAY = 4
OF_A_LINE = rf"{roles.ITEM}|.*(line|size|colou?r|category|return).*"
A_LINES_PRICE = r"(?!.*(total|order|gesamt)).*(price|preis|prix|precio).*|.*(line|item).*"


def fill_down(table: Typed) -> None:
    """Copy an order's own cells to its further lines. Its figures stay on the first, so that they count once."""
    further = _further_lines(table)
    table.cells = table.cells.with_columns(further.alias(FURTHER))
    empty = _only_on_first_rows(table)
    if not {*roles.sale_dates(table)[:1], *roles.named(table, f"{roles.SALE_ID}|{roles.BUYER}")} & set(empty):
        return
    copied = [name for name in empty if _describes_order(table.rows[name])]
    first = pl.select(pl.when(~further).then(pl.int_range(len(further))).forward_fill()).to_series()
    table.rows = table.rows.with_columns(pl.col(copied).gather(first))
    table.cells = table.cells.with_columns(pl.col(name).gather(first) for name in copied if name in table.cells)
    table.notes.append(
        f"Filled in {listed([table.headings.get(name) or name for name in copied])} from the order's first row "
        f"on {counted(int(further.sum()), 'further line')}, from {_place(table, further)}."
    )


def note_missing_prices(table: Typed) -> None:
    once = [name for name in _only_on_first_rows(table) if not re.fullmatch(A_LINES_PRICE, name)]
    for name in roles.named(table, roles.PRICE):
        column = table.rows[name]
        missing = column.is_null() & ~table.cells[FURTHER] if name in once else column.is_null()
        if column.dtype.is_numeric() and not is_identifier(name) and name not in table.faults and missing.any():
            table.notes.append(
                f"{table.headings.get(name) or name} has no value in {counted(int(missing.sum()), 'row')} of "
                f"{len(column):,}, from {_place(table, missing)}. It adds no money there."
            )


def _further_lines(table: Typed) -> pl.Series:
    """Rows that repeat the order id above them, and bare ones: with an item, but no order id, date or customer."""
    rows, ids = table.rows, roles.named(table, roles.SALE_ID)[:1]
    dates, buyers = roles.sale_dates(table)[:1], roles.named(table, roles.BUYER)
    items = [name for name in roles.named(table, roles.ITEM) if not re.fullmatch(MEASURE, name)]
    repeats = bare = pl.repeat(False, rows.height, eager=True)
    if ids:
        order = pl.col(ids[0])
        repeats = rows.select(order == order.forward_fill().shift().over(FILE)).to_series().fill_null(False)
    if dates and (ids or buyers) and items:
        nameless = pl.all_horizontal(pl.col(*ids, *dates, *buyers).is_null())
        bare = rows.select(nameless & pl.any_horizontal(pl.col(items).is_not_null())).to_series()
    if not bare.any() or (not ids and bare.sum() < LEAST_SHARE * rows.height):
        return repeats
    _refuse_doubtful(table, bare, undated=rows[dates[0]].is_null() & ~bare & (not ids))
    return repeats | bare


def _refuse_doubtful(table: Typed, bare: pl.Series, undated: pl.Series) -> None:
    own = ~pl.col("bare")
    at_the_foot = (own.cum_sum() == own.sum()) | own
    sorted_away = at_the_foot.all() & (pl.min_horizontal(own.sum(), (~own).sum()) >= SORTED_AWAY)
    doubt = (own.cum_sum() == 0) | sorted_away | pl.col("undated").any()
    marks = table.rows.select(FILE, bare=bare, undated=undated)
    doubtful = marks.select(doubt.over(FILE) & ~own).to_series()
    if doubtful.any():
        raise AnalyticsError(
            f"There is an item but no order, date or customer on {counted(int(doubtful.sum()), 'line')}, from "
            f"{_place(table, doubtful)}, and the file does not show that they belong to the order above. "
            "Fill in those cells, or export it again and do not sort it."
        )


def _only_on_first_rows(table: Typed) -> list[str]:
    further = table.rows.filter(table.cells[FURTHER])
    return [name for name in table.columns if further.height and table.rows[name].count() > further[name].count() == 0]


def _describes_order(column: pl.Series) -> bool:
    name = column.name
    if re.fullmatch(f"{roles.SALE_ID}|{roles.BUYER}", name) or column.dtype.is_temporal():
        return True
    if re.fullmatch(f"{OF_A_LINE}|{roles.PRICE}", name):
        return False
    is_flag = column.dtype.is_integer() and column.is_between(0, 1).all() and not re.fullmatch(MEASURE, name)
    return is_identifier(name) or is_flag or not column.dtype.is_numeric()


def _place(table: Typed, rows: pl.Series) -> str:
    file, line = table.rows.filter(rows).select(FILE, LINE).row(0)
    return f"line {line:,} of {table.files[file]}"
