"""Keeping a run from writing once another has, which can happen only if the lock was lost or could not be held."""

from typing import Any

from analytics.db.database import CannotContinue
from analytics.results.store import FORGOTTEN_LISTS, Store


class Fence:
    """Make it with the lock held, before anything is read from the store."""

    def __init__(self, store: Store):
        self._store = store
        self._left = self._leaving = self._state()

    def begun(self) -> None:
        if self._state() != self._left:
            raise CannotContinue(
                f"Another userlore run has written to {self._store.db.label} since this one began, so this one "
                "writes nothing more. Run it again if it is still needed."
            )

    def ending(self) -> None:
        self._leaving = self._state()

    def committed(self) -> None:
        self._left = self._leaving

    def _state(self) -> list[tuple[Any, ...]]:
        """Only finished runs count: on MySQL, one that fails may leave its first row behind."""
        store, state = self._store, []
        if store.ledger.exists():
            finished = f"from {store.ledger.table} where status = 'done'"
            state += store.db.execute(f"select count(*), max(id), max(finished_at) {finished}")
        for name in sorted(store.present() & {*FORGOTTEN_LISTS}):  # They outlive the ledger.
            state += store.db.execute(f"select count(*) from {store.name(name)}")
        return [row for row in state if row[0]]
