"""Foreign keys to our tables: no row of the application's may go, change or be left dangling because of us.

A `where` is a condition on our table, which is called `t` in it. Call within the transaction that makes the change.
"""

from collections.abc import Callable, Iterable, Sequence

import polars as pl

from analytics.db.traits import Reference
from analytics.errors import AnalyticsError
from analytics.results.store import Store
from analytics.results.tables import TABLES


def delete(store: Store, table: str, where: str = "1 = 1", id_kinds: dict[str, str] | None = None) -> None:
    """Delete rows, unless any is referred to. Unlike a check alone, this also minds keys that MySQL hides from us."""
    refuse_deleting(store, table, where)
    id_kinds = store.ledger.claims()[table] if id_kinds is None else id_kinds
    kinds = TABLES[table].columns
    key = {name: id_kinds.get(kinds[name], kinds[name]) for name in TABLES[table].key}
    store.db.delete_rows(store.prefix + table, key, where)


def delete_users(store: Store, table: str, ids: pl.Series) -> None:
    id_kinds = store.ledger.claims()[table]
    for where in store.among("user_id", ids) if len(ids) else ():
        delete(store, table, where, id_kinds)


def refuse_deleting(store: Store, table: str, where: str = "1 = 1") -> None:
    for key in store.db.references_to(store.prefix + table):
        if key.readable or not key.stops_deleting:
            _refuse(store, table, key, where, "deleted")


def refuse_changing(store: Store, table: str, where: Callable[[Sequence[str]], str]) -> None:
    """`where` is given some columns outside the primary key, and gives the rows in which any would change."""
    for key in store.db.references_to(store.prefix + table):
        ours = TABLES[table]
        columns = [name for name in key.our_columns if name in ours.columns and name not in ours.key]
        if columns and (key.readable or not key.stops_changing):
            _refuse(store, table, key, where(columns), "changed")


def refuse_dropping(store: Store, tables: Iterable[str]) -> None:
    for table in tables:
        for key in store.db.references_to(store.prefix + table):
            raise AnalyticsError(
                f"{store.prefix}{table} is the target of {key}, so nothing was dropped. Drop that key first."
            )


def _refuse(store: Store, table: str, key: Reference, where: str, fate: str) -> None:
    db, name = store.db, store.prefix + table
    ours = [f"t.{db.quote(column)}" for column in key.our_columns]
    # Once they are locked, nothing new can refer to them.
    locking = f"select 1 as one from {store.name(table)} t where {where} {db.for_update}"
    if db.execute(f"select count(*) from ({locking}) locked") == [(0,)]:
        return
    if not key.readable:
        raise AnalyticsError(
            f"Rows of {name} would be {fate}, and {key} may refer to them, so nothing was changed. "
            f"Let this user read all of {key.table}, so that it can tell, or drop that key."
        )
    same = " and ".join(f"{one} = r.{db.quote(other)}" for one, other in zip(ours, key.columns, strict=True))
    going = f"select * from {store.name(table)} t where {where}"
    for values in db.execute(
        f"select {', '.join(ours)} from ({going}) t join {key.table_in_sql} r on {same} limit 1 {db.newest_rows}"
    ):
        row = ", ".join(f"{column} = {value}" for column, value in zip(key.our_columns, values, strict=True))
        raise AnalyticsError(
            f"The row of {name} with {row} would be {fate}, but {key} refers to it, so nothing was changed. "
            f"Change or delete the rows of {key.table} that refer to it, or drop that key."
        )
