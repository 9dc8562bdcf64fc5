"""From CSV files to tables: which files belong together, and what each table is called."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from analytics.dataset import Frames
from analytics.db.sqlite import AS_EXPORTED
from analytics.errors import AnalyticsError
from analytics.load.dates import MONTHS
from analytics.load.gaps import fill_down, note_missing_prices
from analytics.load.layouts import LAYOUTS, shop
from analytics.load.layouts.export import Export, KnownLayout
from analytics.load.overlap import drop_repeats
from analytics.load.spreadsheet import Spreadsheet, column_name, read_spreadsheet, unused
from analytics.load.target import RESULTS
from analytics.load.typed import Conventions, Typed, typed
from analytics.load.words import with_folded_addresses
from analytics.wording import counted, listed

#: Words of a file's name that tell one download from the next.
PASSING_WORDS = "|".join((*MONTHS, "export(ed)?|download|copy|final|new|old|part|to|[qhv]|csv|tsv|txt|gz"))


@dataclass
class Tables:
    frames: Frames = field(default_factory=dict)
    #: The tables that are a file's own, as they were read.
    sources: dict[str, Typed] = field(default_factory=dict)
    layout: KnownLayout | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def faults(self) -> dict[tuple[str, str], str]:
        """By table and column, why it is stored as text. A known layout has refused those that it needs."""
        visible = {name: source for name, source in self.sources.items() if not name.endswith(AS_EXPORTED)}
        return {(name, column): why for name, source in visible.items() for column, why in source.faults.items()}

    def likeness(self) -> "Tables":
        """The tables as they might be if every column could be read."""
        frames = {name: source.rows.select(source.columns) for name, source in self.sources.items()}
        return Tables(self.frames | frames, self.sources, self.layout)

    def keys(self, table: str) -> dict[str, str]:
        return {} if table in self.sources else shop.KEYS

    def document(self) -> list[dict[str, Any]]:
        files = {name: list(map(str, source.files)) for name, source in self.sources.items()}
        return [
            {"name": name, "rows": frame.height, "files": files.get(name, [])} for name, frame in self.frames.items()
        ]


def read_exports(files: Sequence[Path], encoding: str, said: Conventions) -> Tables:
    sheets = [read_spreadsheet(file, encoding) for file in files]
    empty = [str(sheet.file) for sheet in sheets if sheet.cells.is_empty()]
    if len(empty) == len(sheets):
        raise AnalyticsError(f"{listed(empty)} {'have' if empty[1:] else 'has'} headings but no rows. Export it again.")
    tables = Tables(
        notes=[note for sheet in sheets for note in sheet.notes] + [f"{each} has no rows." for each in empty]
    )
    sheets = [sheet for sheet in sheets if not sheet.cells.is_empty()]
    known = {layout: its for layout in LAYOUTS if (its := [sheet for sheet in sheets if layout.fits(sheet.headings)])}
    if len(known) > 1:
        both = listed([f"{its[0].file} is {layout.title}" for layout, its in known.items()])
        raise AnalyticsError(f"{both}. They may hold the same sales, so load each with its own --db and --config.")
    for layout, its in known.items():
        table = _one_table(its, said, layout.usual_date_order)
        drop_repeats(table, layout.identity)
        _add_known(tables, layout, table)
        sheets = [sheet for sheet in sheets if not layout.fits(sheet.headings)]
    for group in _alike(sheets):
        table, name = _one_table(group, said), table_name([sheet.file for sheet in group])
        if tables.layout and name in ("customers", "orders", "order_lines", "products"):
            name += AS_EXPORTED
            tables.notes.append(f"{group[0].file} is kept as {name}, but not analysed: {tables.layout.title} are.")
            drop_repeats(table)
        else:
            table.rows = with_folded_addresses(table.rows)
            fill_down(table)
            drop_repeats(table)
            note_missing_prices(table)
        _add(tables, unused(name, list(tables.frames)), table)
    return tables


def _add(tables: Tables, name: str, table: Typed) -> None:
    tables.frames[name], tables.sources[name] = table.frame(), table
    tables.notes += table.notes


def _add_known(tables: Tables, layout: KnownLayout, table: Typed) -> None:
    lines = layout.lines(Export(table, layout.title))
    if not lines["customer"].count():
        raise AnalyticsError(
            f"{table.files[0]} holds {layout.title}, but no sale in it names a customer. "
            "Export it again with the customers' columns."
        )
    sold = lines.filter(status="paid") if "status" in lines.columns else lines
    if unnamed := sold["product"].null_count():
        are_most = 2 * unnamed > sold.height
        lines = lines.drop("product") if are_most else lines
        table.notes.append(
            f"{counted(unnamed, 'sale')} of {sold.height:,} named no product{', so there are no items' * are_most}."
        )
    tables.layout = layout
    tables.frames |= shop.plain_tables(lines)
    _add(tables, layout.name + AS_EXPORTED, table)


def _one_table(sheets: list[Spreadsheet], said: Conventions, usual_date_order: str | None = None) -> Typed:
    spellings: dict[str, str] = {}
    for sheet in sheets:  # ORDERID in one file is Order ID in another.
        names = {name: spellings.setdefault(_bare(name), name) for name in sheet.headings}
        if len(set(names.values())) == len(names):
            sheet.cells = sheet.cells.rename(names)
            sheet.headings = {names[name]: heading for name, heading in sheet.headings.items()}
    return typed(sheets, said, usual_date_order)


def _bare(name: str) -> str:
    return name.replace("_", "")


def _alike(sheets: list[Spreadsheet]) -> list[list[Spreadsheet]]:
    """Files with the same headings; or of the same name but for its date, where one year added some columns."""

    def belong(one: Spreadsheet, other: Spreadsheet) -> bool:
        ours, theirs = ({_bare(name) for name, text in each.headings.items() if text} for each in (one, other))
        similar = 2 * len(ours & theirs) > len(ours | theirs) and (ours <= theirs or theirs <= ours)
        return ours == theirs or (similar and table_name([one.file]) == table_name([other.file]))

    groups: list[list[Spreadsheet]] = []
    for sheet in sheets:
        if group := next((group for group in groups if any(belong(sheet, each) for each in group)), None):
            group.append(sheet)
        else:
            groups.append([sheet])
    return groups


def table_name(files: list[Path]) -> str:
    """What the files' names have in common, so that next month's download fills the same table."""
    named = [re.split(r"[_\d]+", column_name(file.name)) for file in files]
    lasting = [[word for word in words if word and not re.fullmatch(PASSING_WORDS, word)] for words in named]
    name = "_".join([word for word in lasting[0] if all(word in words for words in lasting)] or lasting[0]) or "records"
    return f"my_{name}" if name.startswith(("sqlite_", RESULTS)) else name
