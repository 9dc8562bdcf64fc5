"""Everyone who must be left out: on our own list, or on one that was kept where the results used to go."""

import re
from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from analytics.db import urls
from analytics.db.database import Database
from analytics.engine.databases import Databases
from analytics.errors import AnalyticsError
from analytics.ids import every_spelling, id_text
from analytics.results.store import FORGOTTEN_LISTS, Store
from analytics.results.tables import FORGOTTEN


def forgotten_ids(databases: Databases, store: Store | None) -> pl.Series:
    """As text."""
    source, shared = urls.public(databases.source_url), databases.are_separate
    lists = [store.forgotten(), *_lists(store.db, source, is_source=not shared)] if store else []
    if shared:
        with databases.source() as db:
            lists += _lists(db, source, is_source=True)
    return pl.concat([pl.Series(dtype=pl.String), *lists]).unique(maintain_order=True)


def left_behind(databases: Databases, ids: pl.Series) -> bool:
    """Whether results from before a move to another output database still mention these users."""
    if databases.are_separate:
        # Erasure must not depend on the application's database, which may be out of reach.
        with suppress(AnalyticsError), databases.source() as db, db.explained("Cannot look for earlier results"):
            earlier = Store(db, databases.output.prefix)
            if kind := earlier.user_kind():
                return bool(earlier.rows_of_users(earlier.as_stored(every_spelling(ids, kind))))
    return False


def _lists(db: Database, source: str, *, is_source: bool) -> Iterator[pl.Series]:
    """A list in the application's own schema is its own. Elsewhere, the ledger beside a list says whose it is."""
    with db.explained(f"Cannot look for forgotten users in {db.label}"):
        tables = db.tables_ending(FORGOTTEN.name)
    for schema, table in tables:
        ending = max((name for name in FORGOTTEN_LISTS if table.endswith(name)), key=len, default="")
        there, nearby = Store(db.in_schema(schema), table.removesuffix(ending)), schema in (None, db.schema)
        if not ending or not re.fullmatch(r"[a-z0-9_]+", there.prefix):
            continue
        advice = "Let this user read it, so that nobody on it comes back."
        with db.explained(f"Cannot read {table}, which may list forgotten users", advice):
            try:
                if not FORGOTTEN.fits(there.columns(ending)):
                    continue
                if not (is_source and nearby):
                    sources = {_without_user(each) for each in there.ledger.sources()}
                    if _without_user(source) not in sources and (sources or not nearby):
                        continue
                yield id_text(there.forgotten_in(ending))
            except db.driver_error:
                if nearby:
                    raise


def _without_user(url: str) -> str:
    return re.sub(r"//[^/@]*@", "//", url)
