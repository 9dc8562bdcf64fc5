"""Some analyses on one reading of the data: computing them, testing them, and publishing them."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from analytics.analyses.declaration import AnyAnalysis, Reads
from analytics.config.settings import Settings
from analytics.db.database import CannotContinue
from analytics.engine import guards
from analytics.engine.databases import Databases
from analytics.engine.in_memory import InMemory
from analytics.engine.pipeline import analyse, check
from analytics.engine.population import Population
from analytics.engine.publisher import Publisher
from analytics.engine.range_tasks import Delivery
from analytics.engine.reader import Reader, digest
from analytics.errors import NotPossible, explanation
from analytics.modelling.cores import loading
from analytics.results.ages import dated
from analytics.results.grants import withdrawal_warnings
from analytics.results.outline import Outline, Provenance
from analytics.results.publish import drop_staging
from analytics.results.result import Result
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
    #: False in a dry run, and in a look back.
    published: bool = False
    #: About the data as a whole.
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Job:
    chosen: Chosen
    reader: Reader
    population: Population
    store: Store | None
    refit: bool
    #: Why a job that was to publish does not.
    look_back: str | None
    out_of_turn: bool

    @classmethod
    @contextmanager
    def open(
        cls,
        databases: Databases,
        reader_for: Callable[[Iterable[AnyAnalysis], Store | None], Reader],
        chosen: Chosen,
        delivery: Delivery,
        *,
        refit: bool = False,
        force: bool = False,
    ) -> Iterator["Job"]:
        """Read the data. A job that is to publish holds the lock from before that until its end."""
        publishing = delivery == "stage"
        with ExitStack() as stack:
            store = stack.enter_context(databases.locked_store(create=True) if publishing else databases.store_if_any())
            if store:
                store.refuse_strangers(table.name for analysis in chosen for table in analysis.tables)
            reader = reader_for(chosen, store)
            as_of = reader.run.as_of
            out_of_turn = guards.is_ahead(as_of) or bool(store and as_of and store.ledger.has_been_past(as_of))
            look_back = guards.look_back(as_of, store.ledger.latest()) if store and publishing and not force else None
            if store and publishing:
                databases.suit(store, reader.queries)
                drop_staging(store)
            fitted = [each for each in chosen if refit or not (store and store.ledger.stored_model(each.name))]
            with loading(each.fits_with for each in fitted if each.fits_with):
                population = stack.enter_context(_population(reader, store, "count" if look_back else delivery))
            yield cls(chosen, reader, population, store, refit, look_back, out_of_turn)

    @cached_property
    def provenance(self) -> Provenance:
        reader = self.reader
        outline = self.population.outline(with_events=reader.reads_events)
        queries = "discovered" if reader.discovered else digest(reader.queries.values())
        unlisted = self.population.reading.unlisted if reader.reads_events else None
        return Provenance(outline, queries, reader.run.as_of, reader.forgotten, reader.started_at, unlisted)

    def compute(self, analysis: AnyAnalysis) -> Result:
        ledger = self.store.ledger if self.store else None
        result = analyse(analysis, self.chosen[analysis], self.population, ledger, self.refit, self.out_of_turn)
        result.provenance = self.provenance
        return result

    def run(self, progress: Progress, *, dry_run: bool, force: bool) -> Outcome:
        """One analysis that fails does not stop the others. A guard stops them all, before anything is changed."""
        reading, steps = self.population.reading, 2 * len(self.chosen) + 1
        outcome = Outcome(notes=reading.account(), warnings=reading.cautions(with_ids=True))
        publisher = self._publisher(outcome, dry_run=dry_run, force=force)
        outcome.published = publisher is not None
        for place, analysis in enumerate(self.chosen):
            with self._recording_failure(outcome, analysis.name):
                progress(f"Computing {analysis.name}", 2 * place + 1, steps)
                try:
                    result = self.compute(analysis)
                except NotPossible:
                    if publisher:
                        outcome.warnings += self._without_result(analysis, publisher)
                    raise
                if publisher:
                    progress(f"Publishing {analysis.name}", 2 * place + 2, steps)
                    publisher.publish(result)
                outcome.results[analysis.name] = result
        if publisher:
            with self._recording_failure(outcome, "tidying"):
                publisher.finish()
                outcome.notes += publisher.store.db.cautions()
            outcome.warnings += withdrawal_warnings(publisher.store)
        return outcome

    def _publisher(self, outcome: Outcome, *, dry_run: bool, force: bool) -> Publisher | None:
        """None if nothing is to be published."""
        if self.look_back:
            outcome.warnings.append(self.look_back)
            return None
        publisher = self.store and Publisher(
            self.reader.databases, self.store, self.provenance, partial(outline_with_events, self.reader)
        )
        if not (publisher and publisher.baseline):
            outcome.warnings += guards.first_run_warnings(self.provenance.outline, self.population.reading)
        if publisher and not dry_run:
            publisher.begin(force=force)
            outcome.warnings += publisher.warnings
            return publisher
        if publisher and not force and (doubt := publisher.doubt()):
            outcome.warnings.append(f"A run that publishes would stop here. {doubt}")
        return None

    def _without_result(self, analysis: AnyAnalysis, publisher: Publisher) -> list[str]:
        """What becomes of the earlier rows of an analysis that is skipped."""
        if not (last := publisher.runs.get(analysis.name)):
            return []
        if analysis.reads.is_met_by(self.population.reading.columns):
            return [
                f"{analysis.name} was skipped, so its rows ({dated(last)}) still stand. "
                f"To remove them, run: userlore clean {analysis.name}"
            ]
        publisher.withdraw(analysis)
        return [f"The rows of {analysis.name} were removed, as the queries no longer return the columns that it needs."]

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
            reading.cautions(with_ids=False),
            settings=recorded | {"seed": reading.data.seed},
            as_of=reading.data.as_of,
            started_at=reading.data.started_at,
            provenance=self.provenance,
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
        except CannotContinue:
            raise
        except Exception as error:
            log.exception("%s failed", name)
            outcome.failed[name], outcome.exceptions[name] = explanation(error), error


def outline_with_events(reader: Reader) -> Outline:
    with _population(replace(reader, reads=(Reads(events=True),)), None, "count") as population:
        return population.outline(with_events=True)


@contextmanager
def _population(reader: Reader, store: Store | None, delivery: Delivery) -> Iterator[Population]:
    if not reader.run.cluster:
        yield InMemory(reader.whole(), reader.run, reader.databases.published)
        return
    from analytics.engine.in_ranges import InRanges
    from analytics.engine.workers import mapper

    with mapper(reader.run.cluster, reader.cores) as workers:
        yield InRanges(reader, workers, store, delivery)
