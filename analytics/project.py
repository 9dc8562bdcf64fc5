"""The Python API, which the commands also use."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from analytics.analyses.registry import ANALYSES, PREDICTORS
from analytics.config import file as configuration
from analytics.config.settings import Run, Settings
from analytics.dataset import Dataset, Result, id_text, now
from analytics.db import urls
from analytics.engine.in_memory import Feed, InMemory
from analytics.engine.pipeline import Progress, analyse, backtest
from analytics.engine.reader import Databases, Reader, earlier_results
from analytics.errors import AnalyticsError, NotPossible, suggest
from analytics.files import refuse_overwriting, replacing
from analytics.modelling.cores import loading
from analytics.results import clean
from analytics.results import forget as people
from analytics.results import show as profile
from analytics.results.publish import drop_staging, publish
from analytics.results.store import Store
from analytics.wording import capitalised

if TYPE_CHECKING:
    from analytics.discovery.proposal import Proposal
    from analytics.engine.range_tasks import Delivery


@dataclass
class Outcome:
    """What a run did: the results, and for each other analysis why there is none."""

    results: dict[str, Result] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    #: About the data as a whole.
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def connect(
    db: str | Path | None = None,
    *,
    config: str | Path | None = None,
    output_db: str | Path | None = None,
    as_of: str | date | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
) -> "Project":
    """A project on the database `db`. Arguments win over the config file, and that over DATABASE_URL.

    >>> app = analytics.connect("sqlite:///app.db")
    >>> segments = app.segment(count=5)
    >>> app.write(segments)
    """
    loaded = configuration.load(config)
    run = loaded.section("run").updated({"as_of": as_of, "seed": seed, "jobs": jobs, "cluster": cluster})
    return Project(loaded, Databases.settle(loaded, db, output_db), run)


class Project:
    """One application's analyses. Keyword arguments are the settings of the command of the same name.

    Only `write`, `run`, `forget` and `clean` change the database. No connection stays open between calls.
    """

    def __init__(self, config: configuration.Config, databases: Databases, run: Run):
        self.config, self.databases, self.run_settings = config, databases, run
        self.source, self.output = urls.public(databases.source_url), urls.public(databases.output_url)
        self.prefix = databases.output.prefix
        self.progress: Progress = lambda doing, done, steps: None

    def __repr__(self) -> str:
        return f"Project({self.source!r})"

    def gender(self, **settings: Any) -> Result:
        """Gender from first name: the table `genders`."""
        return self._one("gender", settings)

    def locate(self, **settings: Any) -> Result:
        """Place from IP address: the table `locations`."""
        return self._one("locate", settings)

    def segment(self, **settings: Any) -> Result:
        """Named segments: the tables `segments` and `user_segments`."""
        return self._one("segment", settings)

    def similar(self, **settings: Any) -> Result:
        """Everyone's nearest neighbours: the table `similar_users`."""
        return self._one("similar", settings)

    def recommend(self, **settings: Any) -> Result:
        """Items for each user and each item: the tables `recommendations` and `similar_items`."""
        return self._one("recommend", settings)

    def next_order(self, **settings: Any) -> Result:
        """The chance of each category in each buyer's next order: the table `next_orders`."""
        return self._one("next-order", settings)

    def forecast(self, **settings: Any) -> Result:
        """Churn, orders and spend ahead: the table `forecasts`."""
        return self._one("forecast", settings)

    def backtest(self, name: str | None = None, **settings: Any) -> Result:
        """Hold back the latest data, and score one predictor or all of them beside their baselines."""
        if name is not None and name not in PREDICTORS:
            raise AnalyticsError(f"There is no predictor called '{name}'. {suggest(name, PREDICTORS)}")
        if name is None and settings:
            raise AnalyticsError(f"Name the predictor that '{next(iter(settings))}' is a setting of.")
        chosen = {each: self.settings(each, settings) for each in ([name] if name else PREDICTORS)}
        with self._opened(chosen, "return") as (_, feed, forgotten):
            result = backtest(chosen, feed, self.progress)
        result.forgotten = forgotten
        return result

    def export_vectors(self, path: str | Path) -> None:
        """Write the published Item2Vec input vectors in word2vec's text format."""
        from analytics.analyses.recommend.vectors import write_word2vec

        refuse_overwriting(Path(path), rb"\d+ \d+\s", "a file of vectors")
        with self.databases.store() as store:
            if store.ledger.stored_model("recommend") is None:
                raise AnalyticsError("There are no item vectors yet. Publish some with: userlore recommend")
            state = store.ledger.load_model("recommend")
        with replacing(Path(path)) as draft, draft.open("w", encoding="utf-8") as file:
            write_word2vec(state["items"], state["inputs"], file)

    def similar_to(self, user: Any, **settings: Any) -> dict[str, Any]:
        """The neighbours of one user, with what each shares with them."""
        from analytics.analyses.similar import questions

        return questions.similar_to(self.dataset(["similar"]), self.settings("similar", settings), user)

    def similar_like(self, profile: Mapping[str, float], **settings: Any) -> dict[str, Any]:
        """The users nearest to a newcomer, given as `{feature or item: value}`, and what the newcomer lacks."""
        from analytics.analyses.similar import questions

        return questions.similar_like(self.dataset(["similar"]), self.settings("similar", settings), profile)

    def lookalikes(self, audience: Iterable[Any], **settings: Any) -> dict[str, Any]:
        """The users who most resemble these ones."""
        from analytics.analyses.similar import questions

        return questions.lookalikes(
            self.dataset(["similar"]), self.settings("similar", settings), _flattened([audience])
        )

    def init(self, **choices: Any) -> "Proposal":
        """Discover the schema, and give the config for it with its evidence."""
        from analytics.discovery.proposal import propose

        with self.databases.source() as db:
            return propose(db, self.prefix, choices)

    def dataset(self, names: Iterable[str] = tuple(ANALYSES)) -> Dataset:
        """The cleaned users, events and items, as far as these analyses use them. Always read whole."""
        with self.databases.store_if_any() as store:
            return self._reader(names, store).whole().data

    def settings(self, name: str, changes: Mapping[str, Any] | None = None) -> Any:
        given = {key: str(value) if isinstance(value, Path) else value for key, value in (changes or {}).items()}
        return self.config.section(name).updated(given)

    def write(self, *results: Result) -> None:
        """Publish results, each whole or not at all."""
        with self.databases.locked_store(create=True) as store:
            for result in results:
                if len(store.forgotten()) > result.forgotten:
                    raise AnalyticsError(
                        f"Users were forgotten after this {result.analysis} result was made. Compute it again."
                    )
                publish(store, result, self.source)

    def run(
        self,
        analyses: Mapping[str, Mapping[str, Any]] | Iterable[str] | None = None,
        *,
        refit: bool = False,
        dry_run: bool = False,
    ) -> Outcome:
        """Compute and publish every analysis that the data allows. One that fails does not stop the others.

        `analyses` narrows the run to some names, or to `{name: settings}`.
        """
        names = ANALYSES if analyses is None else [analyses] if isinstance(analyses, str) else analyses
        asked = analyses if isinstance(analyses, Mapping) else {name: {} for name in names}
        for name in asked.keys() - ANALYSES.keys():
            raise AnalyticsError(f"There is no analysis called '{name}'. {suggest(name, ANALYSES)}")
        chosen = {name: self.settings(name, asked[name]) for name in ANALYSES if name in asked}
        outcome = Outcome()
        self.progress("Reading", 0, 2 * len(chosen) + 1)
        with self._opened(chosen, "count" if dry_run else "stage", refit) as (store, feed, forgotten):
            outcome.notes = self._discovered[1] + feed.reading.account()
            outcome.warnings = list(feed.reading.warnings)
            for name, settings in chosen.items():
                done = 2 * list(chosen).index(name) + 1
                with _recording_failure(outcome, name, store):
                    self.progress(f"Computing {name}", done, 2 * len(chosen) + 1)
                    result = analyse(name, settings, feed, store.ledger if store else None, refit)
                    result.forgotten = forgotten
                    if store and not dry_run:
                        self.progress(f"Publishing {name}", done + 1, 2 * len(chosen) + 1)
                        publish(store, result, self.source)
                    outcome.results[name] = result
            if store and not outcome.failed:
                outcome.warnings += _left_standing(store, outcome.skipped)
            if store and not dry_run and not outcome.failed:
                outcome.notes += store.db.cautions()
        return outcome

    def report(self, path: str | Path = "report.html") -> Path:
        """Write the HTML report from the published results."""
        from analytics.report.page import render
        from analytics.report.story import Story

        file, settings = Path(path).expanduser(), self.settings("report")
        refuse_overwriting(file, rb"(?i)\s*<(!doctype|html)", "an HTML page")
        with self.databases.store_if_any() as store:
            story = Story.read(store)
        name = Path(self.databases.source_url.database or "users").stem.replace("_", " ")
        page = render(
            story,
            settings.title or capitalised(name),
            synthetic=settings.synthetic,
        )
        with replacing(file) as draft:
            draft.write_text(page, encoding="utf-8")
        return file

    def show(self, user: Any) -> dict[str, Any]:
        """All that the published results say of one user."""
        with self.databases.store_if_any() as store:
            return profile.profile(store, user)

    def forget(self, *users: Any, dry_run: bool = False) -> dict[str, list[Any]]:
        """Erase users from the results and stored models, and leave them out of every later run."""
        with self.databases.store() if dry_run else self.databases.locked_store() as store:
            kind = people.user_kind(store) or self._reader(["gender"], store).user_kind()
            ids = people.typed_ids(_flattened(users), kind)
            known = {user for rows in people.rows_for(store, ids).values() for user in id_text(rows["user_id"])}
            if not dry_run:
                people.forget(store, ids, kind, self.source)
        return {"forgotten": ids.to_list(), "without_results": ids.filter(~id_text(ids).is_in(list(known))).to_list()}

    def clean(self, *, dry_run: bool = False) -> list[str]:
        """Drop our tables, except `forgotten`, and give their names."""
        with self.databases.store() if dry_run else self.databases.locked_store() as store:
            tables = clean.droppable(store) if dry_run else clean.clean(store)
        return [self.prefix + table for table in tables]

    def _one(self, name: str, changes: dict[str, Any]) -> Result:
        refit = changes.pop("refit", False)
        settings = self.settings(name, changes)
        with self._opened({name: settings}, "return", refit) as (store, feed, forgotten):
            result = analyse(name, settings, feed, store.ledger if store else None, refit)
        result.forgotten = forgotten
        result.notes += feed.reading.account()
        result.warnings += feed.reading.warnings
        return result

    @cached_property
    def _discovered(self) -> tuple[dict[str, str], list[str]]:
        """The queries, and the guesses behind them if they are not the user's own."""
        if self.config.queries:
            return self.config.queries, []
        from analytics.discovery.discover import discover

        with self.databases.source() as db, db.explained(f"Cannot read the schema of {db.label}"):
            found = discover(db, self.prefix, {})
        found.require_settled()
        return found.queries, found.notes

    def _reader(self, names: Iterable[str], store: Store | None) -> Reader:
        forgotten = store.forgotten() if store else pl.Series(dtype=pl.Int64)
        return Reader(self.databases, self._discovered[0], tuple(names), self.run_settings, forgotten, now())

    @contextmanager
    def _opened(
        self, chosen: dict[str, Settings], delivery: "Delivery", refit: bool = False
    ) -> Iterator[tuple[Store | None, Feed, int]]:
        publishing = delivery == "stage"
        with ExitStack() as stack:
            store = stack.enter_context(
                self.databases.locked_store(create=True) if publishing else self.databases.store_if_any()
            )
            if store:
                store.refuse_strangers(table for name in chosen for table in ANALYSES[name].tables)
            if store and publishing:
                drop_staging(store)
            reader = self._reader(chosen, store)
            feed: Feed
            if self.run_settings.cluster:
                from analytics.engine.in_ranges import InRanges
                from analytics.engine.workers import mapper

                feed = InRanges(
                    reader, stack.enter_context(mapper(self.run_settings.cluster, reader.cores)), store, delivery
                )
            else:
                fitted = [name for name in chosen if refit or not (store and store.ledger.stored_model(name))]
                with loading(filter(None, (ANALYSES[name].fits_with for name in fitted))):
                    feed = InMemory(reader.whole(), self.run_settings, partial(earlier_results, store))
            yield store, feed, len(reader.forgotten)


def _flattened(ids: Iterable[Any]) -> list[Any]:
    """Ids, whether they were given one by one or in a collection."""
    single = str | bytes | bytearray
    return [
        one for each in ids for one in (each if isinstance(each, Iterable) and not isinstance(each, single) else [each])
    ]


def _left_standing(store: Store, skipped: Iterable[str]) -> list[str]:
    earlier = store.ledger.latest() if skipped else {}
    return [
        f"{name} was skipped, so its rows of {earlier[name]['finished_at']:%Y-%m-%d} still stand. "
        "To remove them, run `userlore clean` and then `userlore run`."
        for name in skipped
        if name in earlier
    ]


@contextmanager
def _recording_failure(outcome: Outcome, name: str, store: Store | None) -> Iterator[None]:
    try:
        with store.db.explained(f"Cannot use {store.db.label}") if store else nullcontext():
            yield
    except NotPossible as reason:
        outcome.skipped[name] = str(reason)
    except AnalyticsError as error:
        outcome.failed[name] = str(error)
    except Exception as error:
        outcome.failed[name] = f"Unexpected {type(error).__name__}: {error}. This is a bug; please report it."
