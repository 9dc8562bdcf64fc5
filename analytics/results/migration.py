"""Bringing results that an earlier release stored up to today's format.

Each step looks at what is there and does only what is left, so a run that is killed is finished by the next.
"""

from analytics.results import collations, layout
from analytics.results.result import Result
from analytics.results.store import Store
from analytics.results.tables import RUNS, TABLES, USER_TABLES

MIGRATION = "migration"


def migrate(store: Store, source: str) -> None:
    """Call with the lock held, before anything is published."""
    if store.ledger.exists():
        _withdraw_default_grants(store)
        _add_columns_and_tables(store, source)
        _follow_source_collations(store, source)
    store.db.id_collations = collations.wanted(store)


def _withdraw_default_grants(store: Store) -> None:
    """Any transaction under the lock does it. This one is for a run that goes on to publish nothing."""
    if store.db.shares_row_security():
        doing = f"Cannot take the default grants off the results in {store.db.label}"
        with store.db.explained(doing), store.db.transaction():
            pass


def _follow_source_collations(store: Store, source: str) -> None:
    db, wanted = store.db, collations.wanted(store)
    changes = collations.changes(store, wanted)
    if not changes and not (wanted and _was_cut_short(store)):
        return
    with db.explained(f"Cannot give the ids in {db.label} the collation of the source's"):
        db.require_alter(store.ledger.table)
        whole = not layout.missing(store)
        with db.transaction():
            row = store.ledger.start(MIGRATION, [], {})
            if whole:
                layout.restate_view(store, wanted.get("user"))
            for table, columns in changes.items():
                db.collate(store.prefix + table, columns)
            if whole:
                layout.restate_view(store)
            db.resume_transaction()
            store.ledger.finish(row, Result(MIGRATION, {}, {}), source, {})


def _was_cut_short(store: Store) -> bool:
    last = f"select status from {store.ledger.table} where analysis = ? order by id desc limit 1"
    return store.db.execute(last, [MIGRATION]) == [("started",)]


def _add_columns_and_tables(store: Store, source: str) -> None:
    db, owned = store.db, store.owned()
    lacking = _lacking_columns(store)
    if not lacking and not store.ledger.awaits(MIGRATION):
        return
    with db.explained(f"Cannot upgrade the results in {db.label}; they stand as they were"):
        db.require_alter(store.ledger.table)
        id_kinds = next((owned[table] for table in USER_TABLES if table in owned), {})
        new = layout.missing(store) if id_kinds else []
        with db.transaction():
            row = store.ledger.start(MIGRATION, new, id_kinds)
            for table, column in lacking:
                kind = TABLES[table].columns[column]
                db.execute(f"alter table {store.name(table)} add column {db.quote(column)} {db.sql_type(kind)}")
            layout.create(store, new, id_kinds)
            store.ledger.finish(row, Result(MIGRATION, {}, {}), source, dict.fromkeys(new))


def _lacking_columns(store: Store) -> list[tuple[str, str]]:
    grown = [TABLES[name] for name in (RUNS.name, *store.owned()) if name in TABLES and TABLES[name].added]
    return [
        (table.name, column) for table in grown for column in table.added if column not in store.columns(table.name)
    ]
