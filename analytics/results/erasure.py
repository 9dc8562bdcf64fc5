"""Taking users out of the result tables, the ledger and the stored models."""

from collections.abc import Collection

import polars as pl

from analytics.analyses.declaration import AnyAnalysis, Table
from analytics.analyses.registry import ANALYSES
from analytics.dataset import Frames
from analytics.errors import AnalyticsError
from analytics.ids import id_text, rows_of
from analytics.results import publish, references
from analytics.results.store import Store
from analytics.results.tables import TABLES, USER_TABLES


def erase(store: Store, ids: pl.Series, clear: Collection[str] = ()) -> None:
    """Call within a transaction. The tables in `clear` are known not to mention them."""
    owned = store.owned()
    tables = [TABLES[name] for name in USER_TABLES if name in owned and name not in clear]
    for analysis in ANALYSES.values():
        if analysis.storage and analysis.storage.keeps_individuals:
            theirs = {table.name: store.read_for(table.name, ids) for table in analysis.tables if table in tables}
            _leave_analysis(store, analysis, ids, theirs)
    for table in tables:
        references.delete_users(store, table.name, ids)
        for column, holds in table.columns.items():
            if holds == "user" and column != "user_id":
                _leave_lists(store, table, column, ids)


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
    for stored in filter(None, [ledger.stored_model(analysis.name), *ledger.shelved_models(analysis.name)]):
        try:
            model = None if erasure.drop_model else ledger.load_model(analysis, stored).without(set(id_text(ids)))
        except AnalyticsError:  # A damaged model cannot be edited, and must not stand in erasure's way.
            model = None
        if model:
            ledger.store_model(stored.name, stored.row, model)
        else:
            ledger.drop_model(stored.name)


def _update(store: Store, table: Table, rows: pl.DataFrame) -> None:
    changed = [name for name in table.columns if name not in table.key]
    changes, key = ([f"{store.db.quote(name)} = ?" for name in names] for names in (changed, table.key))
    for row in rows.select(*changed, *table.key).iter_rows():
        store.db.execute(f"update {store.name(table.name)} set {', '.join(changes)} where {' and '.join(key)}", row)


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
    references.delete_users(store, table.name, users)
    publish.fill(store, table.name, store.name(table.name), rows)
