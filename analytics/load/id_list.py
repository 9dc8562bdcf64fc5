"""A file of users' ids: one a line, or a column among others."""

import re
from pathlib import Path

from analytics.errors import AnalyticsError
from analytics.files import read_text
from analytics.load.spreadsheet import TOTALS, column_name, first_rows, rows_of
from analytics.wording import listed

PERSON = "(user|customer|client|member|account|subscriber|buyer)"
#: The likeliest first. Addresses are the ids where there are no others.
HEADINGS = (f"{PERSON}s?(ids?|uuid|no|number)", "ids?|uu?id", f"{PERSON}s?", f"{PERSON}?email(address)?")


def read_ids(file: Path) -> list[str]:
    text = read_text(file)
    separator, first = first_rows(text, file)
    rows = list(rows_of(text, separator, file))
    headed = [(rank, place) for place, (_, cells) in enumerate(first) for rank in _ranks(cells).values()]
    # A line such as "Customer,All" may stand above the headings.
    rank, place = min(headed, default=(None, -1))
    if rank is None:
        _refuse_several_columns(file, [cells for _, cells in first], separator)
        column = 0
    else:
        headings = first[place][1]
        column, *others = (at for at, each in _ranks(headings).items() if each == rank)
        if others:
            both = listed([repr(headings[at]) for at in (column, *others)])
            raise AnalyticsError(f"In {file}, {both} may each hold the users' ids. Keep only one of them.")
    ids = (cells[column].strip() for _, cells in rows[place + 1 :] if column < len(cells))
    return [each for each in ids if each and not re.match(TOTALS, each) and not each.startswith("sep=")]


def _ranks(cells: list[str]) -> dict[int, int]:
    """For each cell that could head the ids, how likely that is; 0 is best."""
    ranks = {}
    for at, cell in enumerate(cells):
        name = column_name(cell).replace("_", "")
        fitting = [rank for rank, pattern in enumerate(HEADINGS) if re.fullmatch(pattern, name)]
        if fitting and "@" not in cell:
            ranks[at] = fitting[0]
    return ranks


def _refuse_several_columns(file: Path, rows: list[list[str]], separator: str) -> None:
    """Cells pasted from a spreadsheet have tabs and no headings. Their first column is taken."""
    widest = max(rows, key=lambda cells: sum(map(bool, cells)), default=[])
    pasted = separator == "\t" and any(each.isdigit() for each in rows[0][0])
    if any(widest[1:]) and not pasted:
        raise AnalyticsError(
            f"{file} has several columns ({', '.join(map(repr, widest[:6]))}), and none is headed as the users' ids. "
            "Head that one user_id."
        )
