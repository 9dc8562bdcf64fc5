"""Publishing the results of one reading of the data: past the guards, and with the list of users kept true."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl

from analytics.analyses.declaration import AnyAnalysis
from analytics.db import urls
from analytics.engine import guards
from analytics.engine.databases import Databases
from analytics.engine.guards import Baseline
from analytics.errors import AnalyticsError
from analytics.ids import kind_of
from analytics.results import clean
from analytics.results.erasure import erase
from analytics.results.forget import add_to_list
from analytics.results.migration import MIGRATION, migrate
from analytics.results.outline import Outline, Provenance
from analytics.results.publish import publish
from analytics.results.result import Result
from analytics.results.roster import Turnover
from analytics.results.store import Store

log = logging.getLogger(__name__)
#: With no orders to judge by, it takes this share of the users gone to stop a run.
MOST_USERS = 0.5


@dataclass
class Publisher:
    """Call `doubt`, then `begin`, `publish` each result, and `finish`. The store's lock must be held for those."""

    databases: Databases
    store: Store
    provenance: Provenance
    #: Reads the data again with its events, for a guard that needs them.
    outline_with_events: Callable[[], Outline]
    warnings: list[str] = field(default_factory=list)
    #: For the next baseline, so that a night which undoes a doubtful change passes.
    _earlier: guards.Days = field(default_factory=list)
    _written: set[str] = field(default_factory=set)
    _enrolled: bool = False
    _forced: bool = False

    def __post_init__(self) -> None:
        self.source = urls.public(self.databases.source_url)
        self.runs = self.store.ledger.latest()
        self.baseline = Baseline.stored(self.store.ledger.baseline(), self.provenance)
        self.turnover = Turnover.of(self.store, self.provenance.outline.users)

    def doubt(self) -> str | None:
        """Why this data should not replace the results that stand."""
        last_source = next((run.source for run in reversed(self.runs.values())), self.source)
        moved = self.databases.are_separate and last_source != self.source
        if self.provenance.outline.days is None and (moved or (self.baseline and guards.many_gone(self.turnover))):
            self._read_events()
        if moved and (seen := guards.other_ids(self.turnover) or guards.other_first_orders(self.turnover)):
            return (
                f"The results in {self.store.db.label} came from {last_source}, and {self.source} looks like another "
                f"application: {seen}. Give each its own [output] prefix or database."
            )
        days, baseline = self.provenance.outline.days, self.baseline
        if not baseline or days is None:
            return None
        seen = self._changed(baseline, days) or guards.lost_items(baseline, self.provenance)
        if seen or (not baseline.days and (seen := guards.many_gone(self.turnover, MOST_USERS))):
            return f"The data has changed too much since the last run: {seen}. Check the database."
        return None

    def _changed(self, baseline: Baseline, days: pl.DataFrame) -> str | None:
        """A slight change is only a warning, and so is the return from one."""
        changed, self._earlier = (
            partial(guards.changed_history, days=days, as_of=self.provenance.as_of),
            baseline.earlier,
        )
        if not (slight := changed(baseline.days, slightly=True)):
            return None
        if baseline.earlier and not changed(baseline.restored(), slightly=True):
            self._earlier = []
            self.warnings.append(f"The data is back to what it was: {slight}. To fit the models to it, use --refit.")
            return None
        self._earlier = baseline.days
        self.warnings.append(f"The data has changed since the last run: {slight}. Check the database.")
        return changed(baseline.days)

    def _read_events(self) -> None:
        self.provenance = replace(self.provenance, outline=self.outline_with_events())
        self.turnover = Turnover.of(self.store, self.provenance.outline.users)

    def begin(self, *, force: bool) -> None:
        if not force and (doubt := self.doubt()):
            raise AnalyticsError(f"{doubt} Nothing was changed. If this is as it should be, run again with --force.")
        outdated = self.store.ledger.exists() and self.store.ledger.awaits(MIGRATION)
        migrate(self.store, self.source)
        if outdated:  # One that was killed may have listed nobody until now.
            self.turnover = Turnover.of(self.store, self.provenance.outline.users)
        if self.databases.are_separate and self.provenance.outline.days is None and not self.baseline:
            with suppress(AnalyticsError):  # First orders will tell this source from another, but are not needed.
                self._read_events()
        self._forced = force

    def publish(self, result: Result) -> None:
        log.info("Publishing %s: %s", result.analysis, result.rows)
        publish(self.store, result, self.source, None if self._enrolled else self._enrol)
        self._enrolled = True
        self._written |= result.rows.keys()

    def _enrol(self, row: int) -> None:
        self.turnover.enrol(self.store)
        if (days := self.provenance.outline.days) is not None:
            self.store.ledger.set_baseline(row, Baseline.of(self.provenance, days, self._earlier).document())
        elif self._forced:
            self.store.ledger.drop_baseline()

    def withdraw(self, analysis: AnyAnalysis) -> list[str]:
        return clean.empty(self.store, [analysis])

    def finish(self) -> None:
        """Those who have gone leave every table, and the forgotten of other lists join ours."""
        store, ids, gone = self.store, self.provenance.outline.users["user_id"], self.turnover.gone
        superseded = any(run.started_at > self.provenance.read_at for run in self.runs.values())
        if ids.is_empty() or superseded or not store.ledger.exists():
            return
        with store.db.explained(f"Cannot remove the users who have gone from {store.db.label}"):
            if not self.provenance.forgotten.is_in(store.forgotten().implode()).all():
                with store.db.transaction():
                    add_to_list(store, self.provenance.forgotten, store.user_kind() or kind_of(ids), self.source)
            if len(gone) and kind_of(gone) == kind_of(ids):
                log.info("Removing %d users who have gone", len(gone))
                with store.db.transaction():
                    erase(store, gone, clear=self._written)
