"""The tables, columns and declared keys."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from analytics.db.database import Database
from analytics.db.dialect import Dialect
from analytics.db.schema_rows import ColumnType
from analytics.discovery.schema import names, vocabulary
from analytics.results.ledger import our_tables


@dataclass(eq=False)
class Column:
    table: "Table" = field(repr=False)
    name: str
    type: ColumnType
    unique: bool = False
    references: "Column | None" = field(default=None, repr=False)
    #: How it is worked out from the table's real columns, if it is not one of them.
    expression: str = ""

    def __str__(self) -> str:
        return f"{self.table}.{self.name}"

    @property
    def kind(self) -> str:
        return self.type.kind

    @cached_property
    def key(self) -> str:
        return names.squashed(self.name).removeprefix(self.table.column_prefix)

    @property
    def named_like_a_time(self) -> bool:
        return self.called(vocabulary.TIME_LIKE) or names.words(self.name)[-1:] in (("at",), ("on",))

    @property
    def named_in_minor_units(self) -> bool:
        return self.called(f".*(?<!per){vocabulary.MINOR}")

    def stands_for(self, pattern: str) -> bool:
        """Whether the name fits once it is rid of words such as 'excl_tax' and 'before_discount'."""
        return names.matches(pattern, self._unqualified)

    @cached_property
    def _unqualified(self) -> str:
        return re.sub(vocabulary.QUALIFIER, "", self.key)

    def called(self, pattern: str) -> bool:
        """Whether the name fits, with or without its table's name in front."""
        bare = self.key.removeprefix(self.table.stem)
        return names.matches(pattern, self.key) or (bool(bare) and names.matches(pattern, bare))


@dataclass(eq=False)
class Table:
    """`columns` holds no passwords, tokens or secret keys, so nothing can select them."""

    schema: str
    name: str
    on_path: bool
    is_view: bool
    columns: list[Column] = field(default_factory=list, repr=False)
    secrets: list[str] = field(default_factory=list, repr=False)
    primary_key: Column | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return self.name if self.on_path else f"{self.schema}.{self.name}"

    @cached_property
    def stem(self) -> str:
        return names.table_stem(self.name)

    @cached_property
    def column_prefix(self) -> str:
        """The letter or two that some schemas put before every column of a table, as in o_orderdate."""
        split = [names.words(column.name) for column in self.columns]
        firsts = {parts[0] if len(parts) > 1 else "" for parts in split}
        shared = firsts.pop() if len(firsts) == 1 and len(split) > 2 else ""
        return shared if len(shared) <= 3 and shared != "id" else ""

    @property
    def handicap(self) -> int:
        """How much less likely this is to be the application's own live table."""
        return 3 * self.is_view + 2 * (not self.on_path) + 5 * self.called(vocabulary.COPY)

    @cached_property
    def activity_score(self) -> int:
        """How surely its name means that something was bought, or done."""
        return next((score for pattern, score in vocabulary.ACTIVITY if self.called(pattern)), 1)

    def called(self, pattern: str) -> bool:
        return names.matches(pattern, self.stem)

    def column(self, name: str) -> Column | None:
        return next((column for column in self.columns if column.name.lower() == name.lower()), None)

    def named(self, *patterns: str) -> list[Column]:
        """The columns that fit any pattern, those of the first pattern first."""
        return list(dict.fromkeys(each for pattern in patterns for each in self.columns if each.called(pattern)))

    def in_sql(self, sql: Dialect, alias: str = "") -> str:
        """The table for a FROM clause, with any columns that are worked out."""
        name = sql.name(self.name) if self.on_path else f"{sql.name(self.schema)}.{sql.name(self.name)}"
        if derived := [f"{each.expression} as {sql.name(each.name)}" for each in self.columns if each.expression]:
            real = ", ".join(sql.name(each.name) for each in self.columns if not each.expression)
            terms = ",\n         ".join([real, *derived])
            return f"(\n  select {terms}\n  from {name}\n) {alias or 't'}"
        return f"{name} {alias}" if alias else name

    def has(self, columns: Iterable[str]) -> bool:
        return set(columns) <= {name.lower() for name in (*self.secrets, *(each.name for each in self.columns))}


def read_catalog(db: Database) -> list[Table]:
    """Every table and view except ours and the partitions of others."""
    columns, unique, foreign = db.schema_rows()
    ours = our_tables(db, ((schema, name, column) for schema, name, _, _, column, _ in columns))
    tables: dict[tuple[str, str], Table] = {}
    for schema, name, on_path, is_view, column, declared in columns:
        if (schema, name) not in ours:
            table = tables.setdefault((schema, name), Table(schema, name, bool(on_path), bool(is_view)))
            if names.matches(vocabulary.SECRET, names.squashed(column)):
                table.secrets.append(column)
            else:
                table.columns.append(Column(table, column, ColumnType(declared.lower())))

    folded = {(schema, name.lower()): table for (schema, name), table in tables.items()}

    def find(schema: str, name: str, column: str | None) -> Column | None:
        table = tables.get((schema, name)) or folded.get((schema, name.lower()))
        if table is None:
            return None
        return table.column(column) if column else table.primary_key

    for schema, name, column, primary in unique:
        if column and (found := find(schema, name, column)):
            found.unique = True
            if primary:
                found.table.primary_key = found
    for row in foreign:
        if found := find(*row[:3]):
            found.references = find(*row[3:])
    return [table for table in tables.values() if table.columns]
