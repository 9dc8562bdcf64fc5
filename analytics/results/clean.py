"""Dropping our tables, and no others; or emptying some."""

import re
from collections.abc import Sequence

import sqlalchemy as sa

from analytics.analyses.declaration import AnyAnalysis
from analytics.errors import AnalyticsError
from analytics.results import references
from analytics.results.store import FORGOTTEN_LISTS, Store
from analytics.results.tables import VIEW


def droppable(store: Store) -> list[str]:
    """The view goes first, as it needs the tables, and the ledger last, as it says what is ours."""
    tables = sorted(store.owned().keys() - {*FORGOTTEN_LISTS}, key=lambda table: (table != VIEW, table))
    return [*tables, "runs"] if store.ledger.exists() else []


def clean(store: Store) -> list[str]:
    db, tables = store.db, droppable(store)
    with db.transaction():
        _refuse_if_needed_by_views(store, tables)
        references.refuse_dropping(store, tables)
        for table in tables:
            db.execute(f"drop {'view' if table == VIEW else 'table'} {store.name(table)}")
    return tables


def filled(store: Store, analyses: Sequence[AnyAnalysis]) -> list[str]:
    """The tables of these analyses that a run has published."""
    owned, published = store.owned(), store.ledger.latest()
    return [table.name for each in analyses if each.name in published for table in each.tables if table.name in owned]


def empty(store: Store, analyses: Sequence[AnyAnalysis]) -> list[str]:
    """Remove their rows and models. The tables stay, and with them every view, index and grant."""
    tables, published = filled(store, analyses), store.ledger.latest()
    with store.db.transaction():
        for table in tables:
            references.delete(store, table)
        for analysis in analyses:
            if analysis.name in published:
                store.ledger.withdraw(analysis)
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
