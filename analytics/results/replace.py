"""Making a table hold the rows of a staging table, by touching only those that differ."""

from collections.abc import Sequence

import polars as pl

from analytics.analyses.declaration import Table
from analytics.db.database import Temporary
from analytics.results import references
from analytics.results.store import Store
from analytics.results.tables import definition


def replace_rows(store: Store, table: Table, staging: str, id_kinds: dict[str, str]) -> None:
    """Call within a transaction. Refuses if a row that would go or change is referred to."""
    db, name = store.db, store.name(table.name)
    listed = ", ".join(map(db.quote, table.columns))
    insert = f"insert into {name} ({listed}) select {listed} from {staging} s"
    [(held,)] = db.execute(f"select count(*) from {name}")
    if not held:
        db.execute(insert)
        return

    same_key, found = _same_key(store, table), f"t.{db.quote(table.key[0])}"
    changed = _changed(store, table, _values(table), id_kinds)
    db.prepare_comparing(staging, table.key)
    # One pass tells which of the three statements are needed. On most nights, not all are.
    [(wanted, kept, altered)] = db.execute(
        f"select count(*), count({found}), count(case when {changed} then {found} end) "
        f"from {staging} s left join {name} t on {same_key}"
    )
    if kept < held:
        references.delete(store, table.name, f"not exists (select 1 from {staging} s where {same_key})", id_kinds)
    if altered:
        _update(store, table, staging, id_kinds)
    if kept < wanted:
        db.execute(f"{insert} where not exists (select 1 from {name} t where {same_key})")


def update_rows(store: Store, table: Table, rows: pl.DataFrame) -> None:
    """Give some rows that the table holds new values. Call within a transaction, once for each table."""
    if rows.is_empty():
        return
    db, id_kinds = store.db, store.ledger.claims()[table.name]
    staging = db.temporary(f"{store.prefix}changed_{table.name}")
    columns = definition(db, table, id_kinds, keyed=db.keys_staging)
    with db.filled(Temporary(staging, columns, rows.select(*table.columns))):
        db.prepare_comparing(staging, table.key)
        _update(store, table, staging, id_kinds)


def _update(store: Store, table: Table, staging: str, id_kinds: dict[str, str]) -> None:
    def differing(columns: Sequence[str]) -> str:
        return f"{_same_key(store, table)} and {_changed(store, table, columns, id_kinds)}"

    references.refuse_changing(
        store, table.name, lambda columns: f"exists (select 1 from {staging} s where {differing(columns)})"
    )
    store.db.update_rows(store.prefix + table.name, staging, _values(table), differing(_values(table)))


def _values(table: Table) -> list[str]:
    return [column for column in table.columns if column not in table.key]


def _same_key(store: Store, table: Table) -> str:
    return " and ".join(f"t.{column} = s.{column}" for column in map(store.db.quote, table.key))


def _changed(store: Store, table: Table, columns: Sequence[str], id_kinds: dict[str, str]) -> str:
    db = store.db
    kinds = {db.quote(column): id_kinds.get(table.columns[column], table.columns[column]) for column in columns}
    return f"({' or '.join(db.differs(f't.{each}', f's.{each}', kind) for each, kind in kinds.items()) or '1 = 0'})"
