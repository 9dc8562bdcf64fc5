"""A known export: how it is recognised, and its columns by any of the names that they have had."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import polars as pl

from analytics.blanks import is_blank
from analytics.errors import AnalyticsError
from analytics.load.overlap import Identity
from analytics.load.typed import Typed
from analytics.load.words import TRUTH
from analytics.wording import counted


class Export:
    """A `needed` column must be there. A column that is asked for must be readable; the others need not."""

    def __init__(self, table: Typed, title: str):
        self.table, self.title = table, title

    def text(self, *names: str, needed: bool = False) -> pl.Series:
        """Of these columns, the first that has a value in each row."""
        return self._first([self.table.cells[name] for name in self._present(names, needed)], pl.String())

    def word(self, *names: str) -> pl.Series:
        """A state or a kind, in lower case with underscores; empty if there is none."""
        text = self.text(*names)
        return text.str.to_lowercase().str.replace_all(r"\W+", "_").str.strip_chars("_").set(is_blank(text), "")

    def one_of(self, name: str, known: Iterable[str], where: pl.Series | bool = True) -> pl.Series:
        """A `word` that decides whether money counts, and so must be `known` in the rows `where` it matters."""
        words = self.word(name)
        self.refuse_unknown([name], ~words.is_in(list(known)) & ~is_blank(self.text(name)) & where)
        return words

    def flag(self, name: str) -> pl.Series:
        """Null where the cell is empty."""
        meanings = TRUTH | {"1": True, "0": False}
        words = self.one_of(name, meanings)
        return words.replace_strict(meanings, default=None, return_dtype=pl.Boolean)

    def refuse_unknown(self, names: Iterable[str], unknown: pl.Series) -> None:
        complaint = (
            f"which is not known in {self.title}, so it is unclear whether the money counts. "
            "Export it again in English, or correct that line"
        )
        if unknown.any():
            raise AnalyticsError(self.table.complaint(self._present(names, needed=True)[0], unknown, complaint))

    def id(self, *names: str, needed: bool = False) -> pl.Series:
        columns = [self._readable(name).cast(pl.String) for name in self._present(names, needed)]
        return self._filled(
            self._first([each.set(is_blank(each), None) for each in columns], pl.String()), names, needed
        )

    def number(self, *names: str, needed: bool = False) -> pl.Series:
        columns = []
        for name in self._present(names, needed):
            column = self._readable(name)
            if not column.dtype.is_numeric():
                cells = self.table.cells[name]
                odd = ~is_blank(cells) & cells.cast(pl.Float64, strict=False).is_finite().not_().fill_null(True)
                self.refuse(name, odd, "which is not a number")
            columns.append(column.cast(pl.Float64, strict=False))
        return self._filled(self._first(columns, pl.Float64()), names, needed)

    def moment(self, *names: str) -> pl.Series:
        columns = [self._readable(name) for name in self._present(names, needed=True)]
        for column in (each for each in columns if not each.dtype.is_temporal()):
            self.refuse(column.name, ~is_blank(self.table.cells[column.name]), "which is not a date")
        dated = [each for each in columns if each.dtype.is_temporal()]
        return self._filled(self._first(dated, dated[0].dtype if dated else pl.Date()), names, needed=True)

    def has_moment(self, name: str) -> pl.Series:
        """Whether each row has a date there, such as that of a cancellation. Which date it is does not matter."""
        text = self.text(name)
        self.refuse_unknown([name], ~is_blank(text) & ~text.str.contains(r"[1-9].*[0-9]"))
        return ~is_blank(text)

    def currency(self, *names: str) -> pl.Series:
        """Also where the column was made from the signs beside the money."""
        columns = [self.table.rows[name].cast(pl.String) for name in self._present(names, needed=False)]
        return self._first(columns, pl.String()).str.to_uppercase()

    def refuse(self, name: str, bad: pl.Series, complaint: str) -> None:
        if bad.any():
            raise AnalyticsError(self.table.complaint(name, bad, f"{complaint}. Correct that line"))

    def note(self, rows: pl.DataFrame, sentence: str, noun: str) -> None:
        if rows.height:
            self.table.notes.append(sentence.format(counted(rows.height, noun)))

    def note_zones(self, zones: pl.Series) -> None:
        if named := ", ".join(zones.drop_nulls().unique().sort()):
            self.table.notes.append(f"Times are kept as the export gives them, in {named}.")

    def _present(self, names: Iterable[str], needed: bool) -> list[str]:
        """Headings are matched whatever their case and spaces."""
        wanted = list(names)
        held = {name.replace("_", ""): name for name in self.table.columns}
        found = [held[key] for name in wanted if (key := name.replace("_", "")) in held]
        if needed and not found:
            raise AnalyticsError(
                f"{self.table.files[0]} looks like {self.title}, but has no column "
                f"'{wanted[0].replace('_', ' ').capitalize()}'. Export it again with that column."
            )
        return found

    def _readable(self, name: str) -> pl.Series:
        if name in self.table.faults:
            raise AnalyticsError(self.table.faults[name])
        return self.table.rows[name]

    def _first(self, columns: list[pl.Series], kind: pl.DataType) -> pl.Series:
        nothing = pl.repeat(None, self.table.rows.height, dtype=kind)
        return pl.select(pl.coalesce(nothing, *(each.cast(kind) for each in columns))).to_series()

    def _filled(self, column: pl.Series, names: Iterable[str], needed: bool) -> pl.Series:
        if needed:
            self.refuse(self._present(names, needed)[0], column.is_null(), "but every row needs one")
        return column


@dataclass(frozen=True)
class KnownLayout:
    #: Such as shopify_orders.
    name: str
    title: str
    #: Patterns for columns, without their underscores, that together no other export has.
    signature: tuple[str, ...]
    identity: Identity
    #: Gives a row for each line, with the columns that `shop` describes.
    lines: Callable[[Export], pl.DataFrame]
    usual_date_order: str | None = None

    def fits(self, columns: Iterable[str]) -> bool:
        bare = [name.replace("_", "") for name in columns]
        return all(any(re.fullmatch(pattern, name) for name in bare) for pattern in self.signature)
