"""Making our tables and the view over them."""

from collections.abc import Iterable

from analytics.analyses.declaration import Lookup
from analytics.results.store import Store
from analytics.results.tables import IN_VIEW, TABLES, UNDER_VIEW, USER_IDS, USER_TABLES, VIEW, definition


def missing(store: Store, tables: Iterable[str] = ()) -> list[str]:
    """What must be made for these tables and the whole view to exist. The view, if it is among them, is last."""
    owned = store.owned()
    absent = [table for table in dict.fromkeys([*tables, *UNDER_VIEW]) if table not in owned]
    whole = VIEW in owned and not set(absent) & set(UNDER_VIEW) and _reads_user_ids(store)
    return absent if whole and _view_columns(store).keys() <= set(store.columns(VIEW)) else [*absent, VIEW]


def create(store: Store, names: list[str], id_kinds: dict[str, str]) -> None:
    """Call within a transaction, once the ledger has a claim on them. The transaction goes on afterwards."""
    db = store.db
    for name in names:
        if name != VIEW:
            db.execute(f"create table {store.name(name)} {definition(db, TABLES[name], id_kinds)}")
    if VIEW in names:
        _list_users_with_results(store)
        restate_view(store)
    db.resume_transaction()


def restate_view(store: Store, collation: str | None = None) -> None:
    """With a collation, the view works while its tables have unlike ones."""
    store.db.replace_view(store.name(VIEW), _view(store, collation))


def _reads_user_ids(store: Store) -> bool:
    """Format 1's view did not. On MySQL, a run may have been killed before it could replace that one."""
    return USER_IDS.name in store.ledger.finished_tables()


def _list_users_with_results(store: Store) -> None:
    owned, listed = store.owned(), store.name(USER_IDS.name)
    for table in (store.name(name) for name in USER_TABLES if name in owned and name != USER_IDS.name):
        unlisted = f"not exists (select 1 from {listed} u where u.user_id = t.user_id)"
        store.db.execute(f"insert into {listed} (user_id) select distinct user_id from {table} t where {unlisted}")


def _view_columns(store: Store) -> dict[str, str]:
    quote, columns = store.db.quote, {"user_id": "u.user_id"}
    for table in IN_VIEW.values():
        for name, shown in table.in_view.items():
            alias, column = (name, shown.column) if isinstance(shown, Lookup) else (table.name, shown)
            columns[name] = f"{quote(alias)}.{quote(column)}"
    return columns


def _view(store: Store, collation: str | None) -> str:
    """Nothing but joins by key, so that a database looks up the users who are asked for and no others."""
    quote, joins = store.db.quote, []
    user = f"u.user_id collate {collation}" if collation else "u.user_id"
    for table in IN_VIEW.values():
        own = quote(table.name)
        joins.append(f"left join {store.name(table.name)} {own} on {own}.user_id = {user}")
        for name, shown in table.in_view.items():
            if isinstance(shown, Lookup):
                on = f"{quote(name)}.{quote(shown.table.key[0])} = {own}.{quote(shown.by)}"
                joins.append(f"left join {store.name(shown.table.name)} {quote(name)} on {on}")
    columns = _view_columns(store)
    # A view's columns keep their places, as PostgreSQL insists and a user's `select *` expects.
    order = dict.fromkeys([*(store.columns(VIEW) if VIEW in store.present() else ()), *columns])
    listed = ", ".join(f"{columns[name]} as {quote(name)}" for name in order)
    return f"select {listed} from {store.name(USER_IDS.name)} u {' '.join(joins)}"
