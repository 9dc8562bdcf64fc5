"""Keeping default grants from opening our tables beyond the row-level security of their source."""

from analytics.results.store import FORGOTTEN_LISTS, Store
from analytics.results.tables import FORGOTTEN, RUNS, STAGING


class GrantKeeper:
    """Acts before each commit, so that no table is ever seen with those grants, whoever made it."""

    def __init__(self, store: Store):
        self._store, self._earlier = store, store.present()
        self._withdrawn: dict[str, set[str]] = {}

    def begun(self) -> None:
        self._withdrawn = {}

    def ending(self) -> None:
        store = self._store
        if not store.db.shares_row_security() or not store.ledger.exists():
            return
        lists = [name for name in store.present() & {*FORGOTTEN_LISTS} if FORGOTTEN.fits(store.columns(name))]
        ours = {*store.owned(), *lists, RUNS.name}
        if store.db.source_traits is None:  # A guess is enough to close a new table, but not one that is in use.
            ours -= self._earlier
        self._withdrawn = store.db.withdraw_default_grants([store.prefix + table for table in ours])

    def committed(self) -> None:
        self._store.db.withdrawn |= self._withdrawn


def withdrawal_warnings(store: Store) -> list[str]:
    """What was withdrawn through this store, with the way back. Empty if nothing was."""
    db = store.db
    books = tuple(store.prefix + name for name in (STAGING, RUNS.name, *FORGOTTEN_LISTS))
    results = {table: roles for table, roles in db.withdrawn.items() if not table.startswith(books)}
    if not results:
        return []
    roles = ", ".join(sorted(set().union(*results.values())))
    return [
        f"The source has row-level security, so the default grants to {roles} were taken off our tables. "
        "To let them read every user's results all the same, run: "
        f"grant select on {', '.join(map(db.qualified, sorted(results)))} to {roles};"
    ]
