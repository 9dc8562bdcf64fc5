"""Dropping our tables, and no others."""

import re

import sqlalchemy as sa

from analytics.errors import AnalyticsError
from analytics.results.store import Store
from analytics.results.tables import VIEW


def droppable(store: Store) -> list[str]:
    """The view goes first, as it needs the tables, and the ledger last, as it says what is ours."""
    tables = sorted(store.owned().keys() - {"forgotten"}, key=lambda table: (table != VIEW, table))
    return [*tables, "runs"] if store.ledger.exists() else []


def clean(store: Store) -> list[str]:
    db, tables = store.db, droppable(store)
    _refuse_if_needed_by_views(store, tables)
    with db.transaction():
        for table in tables:
            db.execute(f"drop {'view' if table == VIEW else 'table'} {store.name(table)}")
    return tables


def _refuse_if_needed_by_views(store: Store, tables: list[str]) -> None:
    # PostgreSQL would refuse by itself. The others would leave the view broken.
    inspector = sa.inspect(store.db.connection)
    for view in set(inspector.get_view_names(store.db.schema)) - {store.prefix + VIEW}:
        try:
            definition = inspector.get_view_definition(view, store.db.schema)
        except sa.exc.SQLAlchemyError:  # Not ours to see, or broken already.
            continue
        for table in tables:
            if re.search(rf"\b{store.prefix}{table}\b", definition, re.IGNORECASE):
                raise AnalyticsError(
                    f"Your view '{view}' depends on {store.prefix}{table}, so nothing was dropped. Drop the view first."
                )
