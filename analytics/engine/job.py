"""Some analyses on one reading of the data: computing them, testing them, and publishing them."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field

from analytics.analyses.declaration import AnyAnalysis
from analytics.config.settings import Settings
from analytics.engine.databases import Databases
from analytics.engine.in_memory import InMemory
from analytics.engine.pipeline import analyse, check
from analytics.engine.population import Population
from analytics.engine.range_tasks import Delivery
from analytics.engine.reader import Reader
from analytics.errors import NotPossible, explanation
from analytics.modelling.cores import loading
from analytics.results.migration import migrate
from analytics.results.publish import drop_staging, publish
from analytics.results.result import Result
from analytics.results.roster import Turnover
from analytics.results.store import Store

log = logging.getLogger(__name__)
#: Told what is being done, how many steps are done, and how many there are.
Progress = Callable[[str, int, int], None]
Chosen = Mapping[AnyAnalysis, Settings]


@dataclass
class Outcome:
    """What a run did: the results, and for each other analysis why there is none."""

    results: dict[str, Result] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    #: For each analysis that failed, what it raised, with the traceback.
    exceptions: dict[str, Exception] = field(default_factory=dict)
    #: About the data as a whole.
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Job:
    chosen: Chosen
    population: Population
    store: Store | None
    #: How many users had been forgotten when the data was read.
    forgotten: int
    refit: bool

    @classmethod
    @contextmanager
    def open(
        cls,
        databases: Databases,
        reader_for: Callable[[Iterable[AnyAnalysis], Store | None], Reader],
        chosen: Chosen,
        delivery: Delivery,
        refit: bool = False,
    ) -> Iterator["Job"]:
        """Read the data. A job that is to publish holds the lock from before that until its end."""
        publishing = delivery == "stage"
        with ExitStack() as stack:
            store = stack.enter_context(databases.locked_store(create=True) if publishing else databases.store_if_any())
            if store:
                store.refuse_strangers(table.name for analysis in chosen for table in analysis.tables)
            if store and publishing:
                drop_staging(store)
            reader = reader_for(chosen, store)
            population: Population
            if reader.run.cluster:
                from analytics.engine.in_ranges import InRanges
                from analytics.engine.workers import mapper

                workers = stack.enter_context(mapper(reader.run.cluster, reader.cores))
                population = InRanges(reader, workers, store, delivery)
            else:
                fitted = [each for each in chosen if refit or not (store and store.ledger.stored_model(each.name))]
                with loading(each.fits_with for each in fitted if each.fits_with):
                    population = InMemory(reader.whole(), reader.run, databases.published)
            yield cls(chosen, population, store, len(reader.forgotten), refit)

    def compute(self, analysis: AnyAnalysis) -> Result:
        ledger = self.store.ledger if self.store else None
        result = analyse(analysis, self.chosen[analysis], self.population, ledger, self.refit)
        result.forgotten, result.users = self.forgotten, self.population.ids
        return result

    def run(self, source: str, progress: Progress, *, dry_run: bool) -> Outcome:
        """One analysis that fails does not stop the others."""
        store, reading, steps = self.store, self.population.reading, 2 * len(self.chosen) + 1
        outcome = Outcome(notes=reading.account(), warnings=list(reading.warnings))
        if store and not dry_run:
            migrate(store, source)
        for place, analysis in enumerate(self.chosen):
            with self._recording_failure(outcome, analysis.name):
                progress(f"Computing {analysis.name}", 2 * place + 1, steps)
                result = self.compute(analysis)
                if store and not dry_run:
                    progress(f"Publishing {analysis.name}", 2 * place + 2, steps)
                    log.info("Publishing %s: %s", analysis.name, result.rows)
                    publish(store, result, source, lambda row: Turnover.of(store, self.population.ids).enrol(store))
                outcome.results[analysis.name] = result
        if store and not outcome.failed:
            outcome.warnings += _left_standing(store, outcome.skipped)
            outcome.notes += [] if dry_run else store.db.cautions()
        return outcome

    def backtest(self, progress: Progress) -> Result:
        """No stored model takes part: each has seen the data that is held back here."""
        reading, comparisons, skipped = self.population.reading, {}, {}
        for done, (analysis, settings) in enumerate(self.chosen.items()):
            progress(f"Backtesting {analysis.name}", done, len(self.chosen))
            sample = self.population.sample(analysis)
            try:
                check(analysis, settings, sample, reading)
                comparisons[analysis.name] = analysis.model().backtest(sample, settings)
            except NotPossible as reason:
                skipped[analysis.name] = str(reason)
        if not comparisons:
            raise NotPossible(" ".join(dict.fromkeys(skipped.values())))
        recorded = {analysis.name: settings.model_dump(mode="json") for analysis, settings in self.chosen.items()}
        return Result(
            "backtest",
            {},
            {"backtests": comparisons, "skipped": skipped},
            reading.account(),
            reading.warnings,
            settings=recorded | {"seed": reading.data.seed},
            as_of=reading.data.as_of,
            started_at=reading.data.started_at,
            forgotten=self.forgotten,
            users=self.population.ids,
            id_kinds=reading.id_kinds,
        )

    @contextmanager
    def _recording_failure(self, outcome: Outcome, name: str) -> Iterator[None]:
        db = self.store.db if self.store else None
        try:
            with db.explained(f"Cannot use {db.label}") if db else nullcontext():
                yield
        except NotPossible as reason:
            log.info("Skipped %s: %s", name, reason)
            outcome.skipped[name] = str(reason)
        except Exception as error:
            log.exception("%s failed", name)
            outcome.failed[name], outcome.exceptions[name] = explanation(error), error


def _left_standing(store: Store, skipped: Iterable[str]) -> list[str]:
    earlier = store.ledger.latest() if skipped else {}
    return [
        f"{name} was skipped, so its rows of {earlier[name]['finished_at']:%Y-%m-%d} still stand. "
        "To remove them, run `userlore clean` and then `userlore run`."
        for name in skipped
        if name in earlier
    ]
