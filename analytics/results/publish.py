"""Replacing an analysis's rows, whole or not at all."""

from contextlib import suppress

import polars as pl

from analytics.analyses.declaration import Lookup
from analytics.dataset import Frames
from analytics.errors import AnalyticsError
from analytics.results.result import Result
from analytics.results.store import Store
from analytics.results.tables import IN_VIEW, TABLES, VIEW, definition

STAGING = "staging_"
KIND_NAMES = {"key": "text", "decimal": "very large integer"}


def publish(store: Store, result: Result, source: str) -> None:
    """Fill temporary tables at leisure, then move the rows and write the ledger in one transaction.

    Rows are deleted and inserted, because dropping, renaming or truncating a table would lose a user's
    views and grants, or show a reader no rows.
    """
    db = store.db
    with db.explained(f"Cannot publish {result.analysis} to {db.label}; the earlier results stand"):
        store.refuse_strangers(result.rows)
        owned = store.owned()
        _refuse_changed_ids(store, result, owned)
        staging = {table: store.name(result.staged.prefix + table) for table in result.staged.rows}
        try:
            for table, frame in result.tables.items():
                staging[table] = db.temporary(f"{store.prefix}new_{table}")
                columns = definition(db, TABLES[table], result.id_kinds, keyed=False)
                db.execute(f"create temporary table {staging[table]} {columns}")
                fill(store, table, staging[table], frame)
            with db.transaction():
                _swap(store, result, source, staging, list(owned))
            if result.staged.rows:
                with suppress(db.driver_error):  # The rows are published; the next run would clear these.
                    drop_staging(store)
        finally:
            with suppress(db.driver_error):  # They end with the connection in any case.
                for table in result.tables.keys() & staging.keys():
                    db.execute(f"drop table {staging[table]}")


def fill(store: Store, table: str, staging: str, frame: pl.DataFrame) -> None:
    store.db.fill(staging, frame.select(*TABLES[table].columns))


def _swap(store: Store, result: Result, source: str, staging: dict[str, str], owned: list[str]) -> None:
    db = store.db
    new = [table for table in staging if table not in owned]
    in_view = [table for table in [*owned, *new] if table in IN_VIEW]
    new_view = bool(in_view) and (VIEW not in owned or any(table in IN_VIEW for table in new))
    view = [VIEW] if new_view else []

    row = store.ledger.start(result.analysis, [*staging, *view], result.id_kinds)
    for table in new:
        db.execute(f"create table {store.name(table)} {definition(db, TABLES[table], result.id_kinds)}")
    if new_view:
        db.replace_view(store.name(VIEW), _view(store, in_view))
    if new or new_view or not owned:
        db.resume_transaction()
    for table, filled in staging.items():
        db.replace_rows(store.name(table), filled, list(TABLES[table].columns), TABLES[table].key)
        if table in result.staged.rows and db.execute(f"select count(*) from {store.name(table)}") != [
            (result.rows[table],)
        ]:
            raise AnalyticsError(
                f"The workers' rows for {store.prefix}{table} are incomplete, so the earlier ones stand. Run again."
            )
    store.ledger.finish(row, result, source, result.rows | dict.fromkeys(view))


def _view(store: Store, tables: list[str]) -> str:
    """Tables come in the order that they were made, since PostgreSQL lets a view gain columns only at the end."""
    everyone, quote = [], store.db.quote
    columns, joins = ["u.user_id"], []
    for place, table in enumerate(tables):
        unseen = " and ".join(
            f"not exists (select 1 from {store.name(other)} e where e.user_id = t.user_id)" for other in tables[:place]
        )
        everyone.append(f"select user_id from {store.name(table)} t" + (f" where {unseen}" if unseen else ""))
        joins.append(f"left join {store.name(table)} t{place} on t{place}.user_id = u.user_id")
        for name, shown in IN_VIEW[table].in_view.items():
            if isinstance(shown, Lookup):
                other, on = f"l{len(joins)}", f"{quote(shown.table.key[0])} = t{place}.{quote(shown.by)}"
                joins.append(f"left join {store.name(shown.table.name)} {other} on {other}.{on}")
                columns.append(f"{other}.{quote(shown.column)} as {quote(name)}")
            else:
                columns.append(f"t{place}.{quote(shown)} as {quote(name)}")
    return f"select {', '.join(columns)} from ({' union all '.join(everyone)}) u {' '.join(joins)}"


def _refuse_changed_ids(store: Store, result: Result, owned: dict[str, dict[str, str]]) -> None:
    used = {kind for table in result.rows for kind in TABLES[table].columns.values()} & {"user", "item"}
    for table in owned.keys() & TABLES.keys():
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
                db.execute(
                    f"create table {name} {definition(db, TABLES[table], id_kinds, keyed=False, part='integer')}"
                )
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
            store.db.fill(name, frame.select(*TABLES[table].columns, part=pl.lit(part)))


def drop_staging(store: Store) -> None:
    """The tables that workers fill. A run that was killed leaves them behind."""
    if any(table.startswith(STAGING) for table in store.present()):
        for table in store.owned():
            if table.startswith(STAGING):
                store.db.execute(f"drop table {store.name(table)}")
