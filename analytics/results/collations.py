"""The collation of our text ids, where ids of unlike ones cannot be joined."""

from collections.abc import Iterator

from analytics.results.store import Store
from analytics.results.tables import FORGOTTEN, TABLES


def current(store: Store) -> dict[str, str]:
    """For `user` and `item`, what our tables have."""
    return {role: collation for table, _, role, collation in _id_columns(store) if table != FORGOTTEN.name}


def wanted(store: Store) -> dict[str, str]:
    """The source's, if ours would not join to it. Columns that a foreign key refers to cannot be changed."""
    db = store.db
    source = db.source_traits.collations if db.source_traits else {}
    if not source:
        return current(store)
    fixed = {
        role
        for table, column, role, _ in _id_columns(store)
        if any(column in key.our_columns for key in db.references_to(store.prefix + table))
    }
    return current(store) | {
        role: name for role, name in source.items() if role not in fixed and db.has_collation(name)
    }


def changes(store: Store, collations: dict[str, str]) -> dict[str, dict[str, str]]:
    """By table and column, where those are not yet in force."""
    found: dict[str, dict[str, str]] = {}
    for table, column, role, collation in _id_columns(store):
        if collations.get(role, collation) != collation:
            found.setdefault(table, {})[column] = collations[role]
    # The list may be older than any result. It alone is not worth asking for the privilege to alter tables.
    return {} if found.keys() == {FORGOTTEN.name} else dict(sorted(found.items(), key=_list_first))


def _list_first(change: tuple[str, object]) -> bool:
    return change[0] != FORGOTTEN.name


def _id_columns(store: Store) -> Iterator[tuple[str, str, str, str]]:
    """The table, column, role and collation of each."""
    if not any("key" in id_kinds.values() for id_kinds in store.ledger.claims().values()):
        return
    for table in (name for name in store.owned() if name in TABLES):
        for column, collation in store.db.collations(store.prefix + table).items():
            if (role := TABLES[table].columns.get(column, "")) in ("user", "item"):
                yield table, column, role, collation
