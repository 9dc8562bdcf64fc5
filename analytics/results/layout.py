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
    shown = {name for table in IN_VIEW.values() for name in table.in_view}
    return absent if whole and shown <= set(store.columns(VIEW)) else [*absent, VIEW]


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


def _view(store: Store, collation: str | None) -> str:
    """In the form in which this database looks up the users who are asked for, and no others."""
    quote, user = store.db.quote, f"u.user_id collate {collation}" if collation else "u.user_id"
    columns, joins = {"user_id": "u.user_id"}, []
    for table in IN_VIEW.values():
        own = quote(table.name)
        source, theirs = f"{store.name(table.name)} {own}", f"{own}.user_id = {user}"
        joins.append(f"left join {source} on {theirs}")
        for name, shown in table.in_view.items():
            if isinstance(shown, Lookup):
                on = f"{quote(name)}.{quote(shown.table.key[0])} = {own}.{quote(shown.by)}"
                value, further = f"{quote(name)}.{quote(shown.column)}", f" left join {store.name(shown.table.name)}"
                further += f" {quote(name)} on {on}"
            else:
                value, further = f"{own}.{quote(shown)}", ""
            joins[-1] += further
            columns[name] = value if store.db.views_join else f"(select {value} from {source}{further} where {theirs})"
    # A view's columns keep their places, as PostgreSQL insists and a user's `select *` expects.
    order = dict.fromkeys([*(store.columns(VIEW) if VIEW in store.present() else ()), *columns])
    listed = ", ".join(f"{columns[name]} as {quote(name)}" for name in order)
    return " ".join([f"select {listed} from {store.name(USER_IDS.name)} u", *joins * store.db.views_join])
