"""One analysis's outcome, ready to publish."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import polars as pl

from analytics.analyses.model import AnyModel
from analytics.dataset import Frames, now
from analytics.errors import AnalyticsError
from analytics.results.outline import Provenance


@dataclass(frozen=True)
class Staged:
    """Rows that workers have put in tables whose names start with `prefix`, counted by result table."""

    prefix: str = ""
    rows: dict[str, int] = field(default_factory=dict)


@dataclass(repr=False)
class Result:
    """One analysis, ready to publish. `result["genders"]` is a polars frame."""

    analysis: str
    tables: Frames
    summary: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    as_of: datetime | None = None
    started_at: datetime = field(default_factory=now)
    #: A newly fitted model to store, and the latest event that it saw.
    model: AnyModel | None = None
    seen_until: datetime | None = None
    item_names: dict[str, str] | None = None
    #: The SQL kind of user ids and of item ids.
    id_kinds: dict[str, str] = field(default_factory=dict)
    #: Whether the model that this one replaces is put aside.
    shelves_model: bool = False
    provenance: Provenance | None = None
    staged: Staged = Staged()

    @property
    def rows(self) -> dict[str, int]:
        return self.staged.rows | {name: frame.height for name, frame in self.tables.items()}

    def __getitem__(self, table: str) -> pl.DataFrame:
        if table in self.staged.rows:
            raise AnalyticsError(
                f"The rows of {table} went from the workers straight to the database. Read them there."
            )
        return self.tables[table]

    def __repr__(self) -> str:
        return f"Result({self.analysis!r}, rows={self.rows})"
