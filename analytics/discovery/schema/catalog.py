"""The tables, columns and declared keys, read in a few queries however many tables there are."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from analytics.db.database import Database
from analytics.discovery.schema import names, vocabulary

KINDS = (
    ("other", r"\[\]|json|interval|point|geometry|geography|vector|xml|hstore|range|^time( |$|\()"),
    ("boolean", r"bool|^tinyint\(1\)|^bit"),
    ("integer", r"^(unsigned )?(tiny|small|medium|big)? ?int|serial|^year"),
    ("number", r"^(numeric|number|decimal|real|double|float|money)"),
    ("time", r"^(date|timestamp)"),
    ("uuid", r"^uuid"),
    ("binary", r"blob|bytea|binary"),
)

OUR_SCHEMAS = r"n.nspname !~ '^(pg_|information_schema$|_timescaledb)'"
POSTGRES_COLUMNS = f"""
    select n.nspname, c.relname, pg_table_is_visible(c.oid), c.relkind in ('v', 'm'), a.attname,
           format_type(coalesce(nullif(t.typbasetype, 0), t.oid), null)
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    join pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
    join pg_type t on t.oid = a.atttypid
    where c.relkind in ('r', 'p', 'v', 'm', 'f') and not c.relispartition and {OUR_SCHEMAS}
      and has_schema_privilege(n.oid, 'usage') and has_column_privilege(c.oid, a.attnum, 'select')
      and not exists (select from pg_inherits i where i.inhrelid = c.oid and c.relname ~ '[0-9]')
    order by 1, 2, a.attnum"""
POSTGRES_UNIQUE = f"""
    select n.nspname, c.relname, a.attname, i.indisprimary
    from pg_index i join pg_class c on c.oid = i.indrelid join pg_namespace n on n.oid = c.relnamespace
    join pg_attribute a on a.attrelid = c.oid and a.attnum = i.indkey[0]
    where i.indisunique and i.indnkeyatts = 1 and i.indpred is null and {OUR_SCHEMAS}"""
POSTGRES_FOREIGN = """
    select n.nspname, c.relname, a.attname, fn.nspname, f.relname, fa.attname
    from pg_constraint k join pg_class c on c.oid = k.conrelid join pg_namespace n on n.oid = c.relnamespace
    join pg_class f on f.oid = k.confrelid join pg_namespace fn on fn.oid = f.relnamespace
    join pg_attribute a on a.attrelid = c.oid and a.attnum = k.conkey[1]
    join pg_attribute fa on fa.attrelid = f.oid and fa.attnum = k.confkey[1]
    where k.contype = 'f' and cardinality(k.conkey) = 1 and not f.relispartition"""
MYSQL_VIEWS = "select table_name from information_schema.views where table_schema = database()"
MYSQL_COLUMNS = """
    select table_name, column_name, column_type from information_schema.columns
    where table_schema = database() order by table_name, ordinal_position"""
MYSQL_UNIQUE = """
    select '', table_name, min(column_name), index_name = 'PRIMARY' from information_schema.statistics
    where table_schema = database() and non_unique = 0 group by table_name, index_name having count(*) = 1"""
MYSQL_FOREIGN = """
    select '', table_name, min(column_name), '', min(referenced_table_name), min(referenced_column_name)
    from information_schema.key_column_usage
    where table_schema = database() and referenced_table_schema = database()
    group by table_name, constraint_name having count(*) = 1"""

Rows = list[tuple[Any, ...]]


@dataclass(eq=False)
class Column:
    table: "Table" = field(repr=False)
    name: str
    declared: str
    unique: bool = False
    references: "Column | None" = field(default=None, repr=False)
    #: How it is worked out from the table's real columns, if it is not one of them.
    expression: str = ""

    def __str__(self) -> str:
        return f"{self.table}.{self.name}"

    @cached_property
    def kind(self) -> str:
        if self.declared.startswith(("enum", "set(")):
            return "text"
        return next((kind for kind, pattern in KINDS if re.search(pattern, self.declared)), "text")

    @cached_property
    def key(self) -> str:
        return names.squashed(self.name).removeprefix(self.table.column_prefix)

    @property
    def named_like_a_time(self) -> bool:
        return self.called(vocabulary.TIME_LIKE) or names.words(self.name)[-1:] in (("at",), ("on",))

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

    def called(self, pattern: str) -> bool:
        return names.matches(pattern, self.stem)

    def column(self, name: str) -> Column | None:
        return next((column for column in self.columns if column.name.lower() == name.lower()), None)

    def named(self, *patterns: str) -> list[Column]:
        """The columns that fit any pattern, those of the first pattern first."""
        return list(dict.fromkeys(each for pattern in patterns for each in self.columns if each.called(pattern)))

    def has(self, columns: Iterable[str]) -> bool:
        return set(columns) <= {name.lower() for name in (*self.secrets, *(each.name for each in self.columns))}


def read_catalog(db: Database, prefix: str) -> list[Table]:
    """Every table and view except ours and the partitions of others."""
    read = {"sqlite": _sqlite, "postgresql": _postgres, "mysql": _mysql}[db.url.get_backend_name()]
    columns, unique, foreign = read(db)
    tables: dict[tuple[str, str], Table] = {}
    for schema, name, on_path, is_view, column, declared in columns:
        if not name.lower().lstrip("_").startswith(prefix.lstrip("_") or prefix):
            table = tables.setdefault((schema, name), Table(schema, name, bool(on_path), bool(is_view)))
            if names.matches(vocabulary.SECRET, names.squashed(column)):
                table.secrets.append(column)
            else:
                table.columns.append(Column(table, column, declared.lower()))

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


def _postgres(db: Database) -> tuple[Rows, Rows, Rows]:
    return db.execute(POSTGRES_COLUMNS), db.execute(POSTGRES_UNIQUE), db.execute(POSTGRES_FOREIGN)


def _mysql(db: Database) -> tuple[Rows, Rows, Rows]:
    views = {name for (name,) in db.execute(MYSQL_VIEWS)}
    columns = [("", name, True, name in views, *rest) for name, *rest in db.execute(MYSQL_COLUMNS)]
    return columns, db.execute(MYSQL_UNIQUE), db.execute(MYSQL_FOREIGN)


def _sqlite(db: Database) -> tuple[Rows, Rows, Rows]:
    columns: Rows = []
    unique: Rows = []
    foreign: Rows = []
    listing = "select name, type from sqlite_master where type in ('table', 'view') and name not glob 'sqlite_*'"
    for name, kind in sorted(db.execute(listing)):
        described: Rows = []
        with suppress(db.driver_error):  # A view of a dropped table, or a virtual table without its module.
            described = db.execute("select name, type, pk from pragma_table_xinfo(?) where hidden <> 1", [name])
        columns += [("", name, True, kind == "view", column, declared) for column, declared, _ in described]
        primary = [column for column, _, place in described if place]
        unique += [("", name, column, True) for column in primary if len(primary) == 1]
        if not described:
            continue
        indexes = """select min(c.name) from pragma_index_list(?) i, pragma_index_info(i.name) c
                     where i."unique" and not i.partial group by i.name having count(*) = 1"""
        unique += [("", name, column, False) for (column,) in db.execute(indexes, [name])]
        keys = defaultdict(list)
        for key, *ends in db.execute('select id, "from", "table", "to" from pragma_foreign_key_list(?)', [name]):
            keys[key].append(("", name, ends[0], "", *ends[1:]))
        foreign += [parts[0] for parts in keys.values() if len(parts) == 1]
    return columns, unique, foreign
