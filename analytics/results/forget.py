"""Erasing users from the result tables, the ledger and the stored models."""

import polars as pl

from analytics.analyses.declaration import AnyAnalysis, Table
from analytics.analyses.registry import ANALYSES
from analytics.dataset import Frames, now
from analytics.errors import AnalyticsError
from analytics.ids import id_text, rows_of
from analytics.results import publish
from analytics.results.ledger import FORMAT_VERSION
from analytics.results.result import Result
from analytics.results.store import Store
from analytics.results.tables import FORGOTTEN, TABLES, USER_TABLES, definition


def forget(store: Store, ids: pl.Series, kind: str, source: str) -> None:
    """Erase users from every table and stored model, and put them on the list, in one transaction."""
    db, listed = store.db, store.forgotten()
    publish.drop_staging(store)
    db.wipe_deleted_rows()
    with db.transaction():
        row = store.ledger.start("forget", ["forgotten"], {"user": kind})
        if "forgotten" not in store.present():
            db.execute(f"create table {store.name('forgotten')} {definition(db, FORGOTTEN, {'user': kind})}")
        db.resume_transaction()
        new = ids.filter(rows_of(ids, listed).is_null()).to_frame()
        publish.fill(
            store,
            "forgotten",
            store.name("forgotten"),
            new.with_columns(forgotten_at=now(), format_version=FORMAT_VERSION),
        )

        owned, theirs = store.owned(), store.rows_of_users(ids)
        for analysis in ANALYSES.values():
            if analysis.storage and analysis.storage.keeps_individuals:
                _leave_analysis(store, analysis, ids, theirs)
        for table in (TABLES[name] for name in USER_TABLES if name in owned):
            _delete(store, table, ids)
            for column, holds in table.columns.items():
                if holds == "user" and column != "user_id":
                    _leave_lists(store, table, column, ids)
        store.ledger.finish(
            row, Result("forget", {}, {"users": new.height}), source, {"forgotten": len(listed) + new.height}
        )


def _leave_analysis(store: Store, analysis: AnyAnalysis, ids: pl.Series, theirs: Frames) -> None:
    """The analysis says what else describes these users."""
    ledger, owned = store.ledger, store.owned()
    shared = {each.name: store.read(each.name) for each in analysis.tables if not each.by_user and each.name in owned}
    erasure = analysis.model().erasure(theirs, shared)
    for name, rows in erasure.rows.items():
        _update(store, TABLES[name], rows)
    if erasure.amend:
        for row, figures in ledger.summaries(analysis.name):
            ledger.update(row, summary=erasure.amend(figures))
    if erasure.drop_model:
        ledger.drop_model(analysis.name)
    elif stored := ledger.stored_model(analysis.name):
        try:
            ledger.store_model(analysis.name, stored.row, ledger.load_model(analysis).without(set(id_text(ids))))
        except AnalyticsError:  # A damaged model cannot be edited, and must not stand in erasure's way.
            ledger.drop_model(analysis.name)


def _update(store: Store, table: Table, rows: pl.DataFrame) -> None:
    changed = [name for name in table.columns if name not in table.key]
    changes, key = ([f"{store.db.quote(name)} = ?" for name in names] for names in (changed, table.key))
    for row in rows.select(*changed, *table.key).iter_rows():
        store.db.execute(f"update {store.name(table.name)} set {', '.join(changes)} where {' and '.join(key)}", row)


def _delete(store: Store, table: Table, ids: pl.Series) -> None:
    for where in store.among("user_id", ids):
        store.db.execute(f"delete from {store.name(table.name)} where {where}")


def _leave_lists(store: Store, table: Table, column: str, ids: pl.Series) -> None:
    """Other users' rows that name them go. Lists close up, so that positions still run from 1."""
    holders = [store.read(table.name, ["user_id"], where)["user_id"] for where in store.among(column, ids)]
    affected = [some for some in holders if len(some)]
    if not affected:
        return
    users = pl.concat(affected).unique()
    rows = store.read_for(table.name, users).sort(table.key)
    rows = rows.filter(rows_of(rows[column], ids).is_null())
    if "position" in table.key:
        rows = rows.with_columns(position=pl.int_range(1, pl.len() + 1).over("user_id"))
    _delete(store, table, users)
    publish.fill(store, table.name, store.name(table.name), rows)
