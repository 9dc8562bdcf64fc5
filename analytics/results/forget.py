"""Erasing users for good, and the list that keeps them out of later runs."""

import polars as pl

from analytics.analyses.registry import ANALYSES
from analytics.dataset import now
from analytics.errors import AnalyticsError
from analytics.ids import id_text, kind_of, typed_ids
from analytics.results.erasure import erase
from analytics.results.ledger import FORMAT_VERSION
from analytics.results.publish import drop_staging
from analytics.results.result import Result
from analytics.results.store import FORGOTTEN_LISTS, Store
from analytics.results.tables import FORGOTTEN, definition


def require_results(store: Store) -> None:
    """Anywhere else, erasing would succeed and change nothing that matters."""
    if not store.ledger.exists() and store.present().isdisjoint(FORGOTTEN_LISTS):
        raise AnalyticsError(
            f"There are no userlore results in {store.db.label} with the prefix {store.prefix}, so nobody was "
            "forgotten. Give forget the same --config and --output-db as the run that publishes them."
        )


def forget(store: Store, ids: pl.Series, kind: str, source: str) -> None:
    """Erase users from every table and stored model, and put them on the list, in one transaction."""
    drop_staging(store)
    ids = store.as_stored(ids)
    store.db.wipe_deleted_rows()
    with store.db.transaction():
        add_to_list(store, id_text(ids), kind, source)
        for name, analysis in ANALYSES.items():
            for shelved in store.ledger.shelved_models(name):  # No table says who was in its segments.
                figures = dict(store.ledger.summaries(name))[shelved.fitted_in]
                if analysis.model().may_single_out(figures, len(ids)):
                    store.ledger.drop_model(shelved.name)
        erase(store, ids)


def add_to_list(store: Store, ids: pl.Series, kind: str, source: str) -> None:
    """`ids` are text, and `kind` is that of the users' ids now. Call first within a transaction."""
    db, listed, (usual, as_text) = store.db, store.forgotten(), FORGOTTEN_LISTS
    new = ids.filter(~ids.is_in(listed.implode()))
    typed = typed_ids(new, kind, existing=lambda spellings: spellings).to_frame().with_columns(text=new)
    fits = typed["user_id"].is_not_null() & _holds(store, usual, typed["user_id"], kind)
    additions = {
        usual: (kind, typed.filter(fits).select("user_id")),
        as_text: ("key", typed.filter(~fits).select(user_id="text")),
    }
    additions = {table: each for table, each in additions.items() if each[1].height}
    row = store.ledger.start("forget", list(additions), {"user": kind})
    for table in additions.keys() - store.present():
        db.execute(f"create table {store.name(table)} {definition(db, FORGOTTEN, {'user': additions[table][0]})}")
    db.resume_transaction()
    for table, (_, rows) in additions.items():
        db.fill(store.name(table), rows.unique().with_columns(forgotten_at=now(), format_version=FORMAT_VERSION))
    store.ledger.finish(row, Result("forget", {}, {"users": len(new)}), source, dict.fromkeys(additions))


def _holds(store: Store, table: str, ids: pl.Series, kind: str) -> bool:
    if table not in store.present():
        return True
    takes_only_uuids = store.db.describe(f"select user_id from {store.name(table)}")["user_id"] == "uuid"
    return kind_of(store.forgotten_in(table)) == kind_of(ids) and (kind == "uuid" or not takes_only_uuids)
