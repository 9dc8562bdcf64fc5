"""Bringing results that an earlier release stored up to today's format.

Each step looks at what is there and does only what is left, so a run that is killed is finished by the next.
"""

from analytics.results import layout
from analytics.results.result import Result
from analytics.results.store import Store
from analytics.results.tables import RUNS, TABLES, USER_TABLES

MIGRATION = "migration"


def migrate(store: Store, source: str) -> None:
    """Call with the lock held, before anything is published."""
    if not store.ledger.exists():
        return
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
