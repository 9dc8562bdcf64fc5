"""What a database says of its tables, in one form for every dialect."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

KINDS = (
    ("text", r"^(enum|set\()"),
    ("other", r"\[\]|json|interval|point|geometry|geography|vector|xml|hstore|range|^time( |$|\()"),
    ("boolean", r"bool|^tinyint\(1\)|^bit"),
    ("integer", r"^(unsigned )?(tiny|small|medium|big)? ?int|serial|^year"),
    ("number", r"^(numeric|number|decimal|real|double|float|money)"),
    ("time", r"^(date|timestamp)"),
    ("uuid", r"^uuid"),
    ("binary", r"blob|bytea|binary"),
)
Rows = list[tuple[Any, ...]]


class SchemaRows(NamedTuple):
    """Keys of several columns are left out."""

    #: Schema, table, whether it can be named without its schema, whether it is a view, column, declared type.
    columns: Rows
    #: Schema, table, column, whether it is the primary key.
    unique: Rows
    #: Schema, table and column, then the same for what it refers to. No column there means the primary key.
    foreign: Rows


@dataclass(frozen=True)
class ColumnType:
    #: In lower case.
    declared: str

    @cached_property
    def kind(self) -> str:
        return next((kind for kind, pattern in KINDS if re.search(pattern, self.declared)), "text")

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("integer", "number")

    @property
    def is_free_text(self) -> bool:
        """Unlike an enum, it can be compared with any word."""
        return bool(re.search("char|text|string|^$", self.declared)) and not self.declared.startswith("enum")
