"""Replacing an analysis's rows, whole or not at all."""

from collections.abc import Callable
from contextlib import suppress

import polars as pl

from analytics.dataset import Frames
from analytics.db.database import CannotContinue, Temporary
from analytics.errors import AnalyticsError
from analytics.results import layout
from analytics.results.replace import replace_rows
from analytics.results.result import Result
from analytics.results.store import Store
from analytics.results.tables import FORGOTTEN, STAGING, TABLES, USER_IDS, definition

KIND_NAMES = {"key": "text", "decimal": "very large integer"}


def publish(store: Store, result: Result, source: str, also: Callable[[int], None] | None = None) -> None:
    """Fill temporary tables at leisure, then move the rows and write the ledger in one transaction.

    Rows are changed in place, because dropping, renaming or truncating a table would lose a user's views,
    grants and foreign keys, or show a reader no rows. `also` is called within that transaction, with the ledger's row.
    """
    db = store.db
    with db.explained(f"Cannot publish {result.analysis} to {db.label}; the earlier results stand"):
        store.refuse_strangers(result.rows)
        owned = store.owned()
        _refuse_changed_ids(store, result, owned)
        staging = {table: store.name(result.staged.prefix + table) for table in result.staged.rows}
        temporaries = []
        for table, frame in result.tables.items():
            staging[table] = db.temporary(f"{store.prefix}new_{table}")
            columns = definition(db, TABLES[table], result.id_kinds, keyed=db.keys_staging)
            temporaries.append(Temporary(staging[table], columns, _storable(store, table, frame)))
        with db.transaction_with(temporaries):
            row = _swap(store, result, source, staging)
            if also:
                also(row)
        if result.staged.rows:
            with suppress(db.driver_error, CannotContinue):  # The rows are published; the next run would clear these.
                drop_staging(store)


def fill(store: Store, table: str, staging: str, frame: pl.DataFrame) -> None:
    store.db.fill(staging, _storable(store, table, frame))


def _storable(store: Store, table: str, frame: pl.DataFrame) -> pl.DataFrame:
    kinds = TABLES[table].columns
    return frame.select(store.db.storable(frame[name]) if kind == "text" else name for name, kind in kinds.items())


def _swap(store: Store, result: Result, source: str, staging: dict[str, str]) -> int:
    new = layout.missing(store, staging)
    row = store.ledger.start(result.analysis, [*staging, *new], result.id_kinds)
    if new:
        layout.create(store, new, result.id_kinds)
    for table, filled in staging.items():
        replace_rows(store, TABLES[table], filled, result.id_kinds)
        if table in result.staged.rows and store.db.execute(f"select count(*) from {store.name(table)}") != [
            (result.rows[table],)
        ]:
            raise AnalyticsError(
                f"The workers' rows for {store.prefix}{table} are incomplete, so the earlier ones stand. Run again."
            )
    store.ledger.finish(row, result, source, dict.fromkeys(new) | result.rows)
    return row


def _refuse_changed_ids(store: Store, result: Result, owned: dict[str, dict[str, str]]) -> None:
    used = {kind for table in [*result.rows, USER_IDS.name] for kind in TABLES[table].columns.values()} & {
        "user",
        "item",
    }
    for table in owned.keys() & TABLES.keys() - {FORGOTTEN.name}:
        for role in used & set(TABLES[table].columns.values()):
            old, new = owned[table][role], result.id_kinds[role]
            if old != new:
                raise AnalyticsError(
                    f"{store.prefix}{table} holds {KIND_NAMES.get(old, old)} {role} ids, but the query now gives "
                    f"{KIND_NAMES.get(new, new)} ones. Check the query, or start afresh with: userlore clean"
                )


def open_staging(store: Store, analysis: str, tables: list[str], id_kinds: dict[str, str]) -> str:
    """Make tables for workers to fill, and give the start of their names.

    The names are this run's own, so that a task left over from a killed run has nowhere to write.
    """
    db = store.db
    with db.explained(f"Cannot make staging tables in {db.label}"):
        prefix = f"{STAGING}{store.ledger.next_row() if store.ledger.exists() else 1}_"
        store.refuse_strangers(prefix + table for table in tables)
        with db.transaction():
            store.ledger.start(analysis, [prefix + table for table in tables], id_kinds)
            for table in tables:
                name = store.name(prefix + table)
                columns = definition(db, TABLES[table], id_kinds, keyed=db.keys_staging, part="integer")
                db.execute(f"create {db.staging_table()} {name} {columns}")
                db.execute(
                    f"create index {db.quote(store.prefix + 'part_' + prefix[len(STAGING) :] + table)} on {name} (part)"
                )
    return prefix


def stage(store: Store, prefix: str, part: int, tables: Frames) -> None:
    """Put one range's rows in staging, in place of any that an earlier try left."""
    for table, frame in tables.items():
        name = store.name(prefix + table)
        # Outside the transaction: within it, MySQL's gap locks would deadlock two workers.
        store.db.execute(f"delete from {name} where part = {part}")
        with store.db.transaction():
            store.db.fill(name, _storable(store, table, frame).with_columns(part=pl.lit(part)))


def drop_staging(store: Store) -> None:
    """The tables that workers fill. A run that was killed leaves them behind."""
    if any(table.startswith(STAGING) for table in store.present()):
        with store.db.transaction():
            for table in store.owned():
                if table.startswith(STAGING):
                    store.db.execute(f"drop table {store.name(table)}")
