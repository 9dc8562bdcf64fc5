"""What ties our tables to the application's, in one form for every dialect."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Reference:
    """A foreign key to one of our tables."""

    #: SQLite does not tell it.
    name: str | None
    #: The table that holds the key: for people, and in SQL.
    table: str
    table_in_sql: str
    columns: tuple[str, ...]
    our_columns: tuple[str, ...]
    #: Whether we can read every row of that table.
    readable: bool = True
    #: Whether the database itself refuses to delete, or to change, a row that is referred to.
    stops_deleting: bool = False
    stops_changing: bool = False

    def __str__(self) -> str:
        return f"the foreign key {f'{self.name} ' if self.name else ''}on {self.table} ({', '.join(self.columns)})"


@dataclass(frozen=True)
class SourceTraits:
    """What our tables must take after in the tables that the queries read."""

    #: The schema and name of each table and view, where they can have row-level security.
    relations: frozenset[tuple[str, str]] = frozenset()
    #: For `user` and `item`, the collation that our ids need in order to join.
    collations: dict[str, str] = field(default_factory=dict)
