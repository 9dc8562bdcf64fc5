"""The Python API, which the commands also use."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from analytics.analyses.behavioral import NEXT_ORDER, PredictorName
from analytics.analyses.declaration import Analysis, AnyAnalysis, ItsSettings, Reads
from analytics.analyses.forecast import FORECAST
from analytics.analyses.gender import GENDER
from analytics.analyses.locate import LOCATE
from analytics.analyses.recommend import RECOMMEND, RecommenderName
from analytics.analyses.registry import ANALYSES, PREDICTORS, SETTINGS
from analytics.analyses.segment import SEGMENT, Method, Scale
from analytics.analyses.similar import SIMILAR, Weighting
from analytics.config.file import Config, load
from analytics.config.settings import Report, Run
from analytics.config.status import Status
from analytics.dataset import Dataset, now
from analytics.db import urls
from analytics.engine.databases import Databases
from analytics.engine.forgotten import forgotten_ids, left_behind
from analytics.engine.job import Job, Outcome, Progress
from analytics.engine.range_tasks import Delivery
from analytics.engine.reader import Reader
from analytics.engine.unsettled import in_the_way, new_values, waiting_for
from analytics.engine.writing import publish_all
from analytics.errors import AnalyticsError, Unsettled, suggest
from analytics.files import refuse_overwriting, replacing
from analytics.ids import flattened, id_text
from analytics.results.clean import clean, droppable, empty, filled
from analytics.results.forget import forget, require_results
from analytics.results.result import Result
from analytics.results.show import profile
from analytics.results.store import Store
from analytics.wording import capitalised

if TYPE_CHECKING:
    from analytics.analyses.similar.questions import Answer
    from analytics.discovery.findings import Discount, MoneyUnit
    from analytics.discovery.proposal import Proposal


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
    loaded = load(config, SETTINGS)
    run = loaded.section("run", Run).updated({"as_of": as_of, "seed": seed, "jobs": jobs, "cluster": cluster})
    return Project(loaded, Databases.settle(loaded, db, output_db), run)


class Project:
    """One application's analyses. Keyword arguments are the settings of the command of the same name.

    One that is left at None is taken from the config file, or else has its default.
    Only `write`, `run`, `forget` and `clean` change the database. No connection stays open between calls.
    """

    def __init__(self, config: Config, databases: Databases, run: Run):
        self.config, self.databases, self.run_settings = config, databases, run
        self.source, self.output = urls.public(databases.source_url), urls.public(databases.output_url)
        self.prefix = databases.output.prefix
        self.progress: Progress = lambda doing, done, steps: None

    def __repr__(self) -> str:
        return f"Project({self.source!r})"

    def gender(self, *, min_confidence: float | None = None, refit: bool = False) -> Result:
        """Gender from first name: the table `genders`."""
        return self._compute(GENDER, refit, min_confidence=min_confidence)

    def locate(self, *, geoip: str | Path | None = None, download: bool | None = None, refit: bool = False) -> Result:
        """Place from IP address: the table `locations`."""
        return self._compute(LOCATE, refit, geoip=geoip, download=download)

    def segment(
        self,
        *,
        method: Method | None = None,
        count: int | None = None,
        features: Sequence[str] | str | None = None,
        scale: Scale | None = None,
        refit: bool = False,
    ) -> Result:
        """Named segments: the tables `segments` and `user_segments`."""
        return self._compute(SEGMENT, refit, method=method, count=count, features=features, scale=scale)

    def similar(
        self,
        *,
        count: int | None = None,
        rank: int | None = None,
        features: Sequence[str] | str | None = None,
        weighting: Weighting | None = None,
        refit: bool = False,
    ) -> Result:
        """Everyone's nearest neighbours: the table `similar_users`."""
        return self._compute(SIMILAR, refit, count=count, rank=rank, features=features, weighting=weighting)

    def recommend(
        self,
        *,
        count: int | None = None,
        model: RecommenderName | None = None,
        repeats: bool | None = None,
        size: int | None = None,
        window: int | None = None,
        epochs: int | None = None,
        subsampling: float | None = None,
        exponent: float | None = None,
        negatives: int | None = None,
        learning_rate: float | None = None,
        directed: bool | None = None,
        min_count: int | None = None,
        refit: bool = False,
    ) -> Result:
        """Items for each user and each item: the tables `recommendations` and `similar_items`."""
        return self._compute(
            RECOMMEND,
            refit,
            count=count,
            model=model,
            repeats=repeats,
            size=size,
            window=window,
            epochs=epochs,
            subsampling=subsampling,
            exponent=exponent,
            negatives=negatives,
            learning_rate=learning_rate,
            directed=directed,
            min_count=min_count,
        )

    def next_order(
        self,
        *,
        model: PredictorName | None = None,
        target: str | None = None,
        auxiliary: str | None = None,
        refit: bool = False,
    ) -> Result:
        """The chance of each category in each buyer's next order: the table `next_orders`."""
        return self._compute(NEXT_ORDER, refit, model=model, target=target, auxiliary=auxiliary)

    def forecast(self, *, horizon: int | None = None, refit: bool = False) -> Result:
        """Churn, orders and spend ahead: the table `forecasts`."""
        return self._compute(FORECAST, refit, horizon=horizon)

    def backtest(
        self,
        name: str | None = None,
        *,
        model: str | None = None,
        count: int | None = None,
        repeats: bool | None = None,
        horizon: int | None = None,
        **settings: Any,
    ) -> Result:
        """Hold back the latest data, and score one predictor or all of them beside their baselines.

        Further keywords are any other settings of the predictor that is named.
        """
        named = {"model": model, "count": count, "repeats": repeats, "horizon": horizon}
        settings |= {key: value for key, value in named.items() if value is not None}
        if name is not None and name not in PREDICTORS:
            raise AnalyticsError(f"There is no predictor called '{name}'. {suggest(name, PREDICTORS)}")
        if name is None and settings:
            raise AnalyticsError(f"Name the predictor that '{next(iter(settings))}' is a setting of.")
        chosen = {each: self._settings(each, **settings) for each in PREDICTORS.values() if name in (None, each.name)}
        self._require_settled(chosen)
        with Job.open(self.databases, self._reader, chosen, "return") as job:
            return job.backtest(self.progress)

    def export_vectors(self, path: str | Path) -> None:
        """Write the published Item2Vec input vectors in word2vec's text format."""
        from analytics.analyses.recommend.recommendations import RecommendModel
        from analytics.analyses.recommend.vectors import write_word2vec

        refuse_overwriting(Path(path), rb"\d+ \d+\s", "a file of vectors")
        with self.databases.store() as store:
            model = store.ledger.stored_model(RECOMMEND.name) and store.ledger.load_model(RECOMMEND)
        if not isinstance(model, RecommendModel):
            raise AnalyticsError("There are no item vectors yet. Publish some with: userlore recommend")
        with replacing(Path(path)) as draft, draft.open("w", encoding="utf-8") as file:
            write_word2vec(model.items, model.inputs, file)

    def similar_to(
        self,
        user: Any,
        *,
        count: int | None = None,
        rank: int | None = None,
        features: Sequence[str] | str | None = None,
        weighting: Weighting | None = None,
    ) -> "Answer":
        """The neighbours of one user, with what each shares with them."""
        from analytics.analyses.similar import questions

        settings = self._settings(SIMILAR, count=count, rank=rank, features=features, weighting=weighting)
        return questions.similar_to(self._comparable_users(), settings, user)

    def similar_like(
        self,
        profile: Mapping[str, float],
        *,
        count: int | None = None,
        rank: int | None = None,
        features: Sequence[str] | str | None = None,
        weighting: Weighting | None = None,
    ) -> "Answer":
        """The users nearest to a newcomer, given as `{feature or item: value}`, and what the newcomer lacks."""
        from analytics.analyses.similar import questions

        settings = self._settings(SIMILAR, count=count, rank=rank, features=features, weighting=weighting)
        return questions.similar_like(self._comparable_users(), settings, profile)

    def lookalikes(
        self,
        audience: Iterable[Any],
        *,
        count: int | None = None,
        rank: int | None = None,
        features: Sequence[str] | str | None = None,
        weighting: Weighting | None = None,
    ) -> "Answer":
        """The users who most resemble these ones."""
        from analytics.analyses.similar import questions

        settings = self._settings(SIMILAR, count=count, rank=rank, features=features, weighting=weighting)
        return questions.lookalikes(self._comparable_users(), settings, flattened([audience]))

    def init(
        self,
        *,
        users: str | None = None,
        events: str | None = None,
        states: Sequence[str] | str | None = None,
        currency: str | None = None,
        money_unit: "MoneyUnit | None" = None,
        discount: "Discount | None" = None,
        order: Mapping[Any, float] | Sequence[str] | str | None = None,
        revenue: Mapping[str, float] | float | str | None = None,
        amount: str | None = None,
        confirm: bool = False,
    ) -> "Proposal":
        """Discover the schema, and give the config for it with its evidence.

        `order` is `{id: what it came to}`, and `revenue` the total of all time or `{"2026-03": that month's}`.
        """
        from analytics.discovery.proposal import propose

        tables = {"users": users, "events": events, "states": states}
        money: dict[str, Any] = {"currency": currency, "money_unit": money_unit, "discount": discount, "amount": amount}
        money |= {"order": order, "revenue": revenue, "confirm": confirm or None}
        with self.databases.store_if_any() as store:
            forgotten = forgotten_ids(self.databases, store)
        with self.databases.source() as db:
            return propose(db, self.config, self.run_settings, tables | money, forgotten)

    def dataset(self, names: Iterable[str] = tuple(ANALYSES)) -> Dataset:
        """The cleaned users, events and items, as far as these analyses use them. Always read whole."""
        self._require_settled(analyses := _named(names))
        with self.databases.store_if_any() as store:
            return self._reader(analyses, store).whole().data.facts

    def write(self, *results: Result, force: bool = False) -> bool:
        """Publish results, each whole or not at all. Gives False, with a warning, if one was only a look back."""
        with self.databases.locked_store(create=True) as store:
            self.databases.suit(store, self._source.queries)
            return publish_all(self.databases, store, results, lambda: self._reader([], store), force=force)

    def run(
        self,
        analyses: Mapping[str, Mapping[str, Any]] | Iterable[str] | None = None,
        *,
        refit: bool = False,
        dry_run: bool = False,
        force: bool = False,
    ) -> Outcome:
        """Compute and publish every analysis that the data allows. One that fails does not stop the others.

        `analyses` narrows the run to some names, or to `{name: settings}`. `force` overrules the guards.
        """
        left_out = [each.name for each in _named(self.run_settings.skip)] if analyses is None else []
        names = (
            ANALYSES.keys() - left_out if analyses is None else [analyses] if isinstance(analyses, str) else analyses
        )
        asked = analyses if isinstance(analyses, Mapping) else {name: {} for name in names}
        chosen = {analysis: self._settings(analysis, **asked[analysis.name]) for analysis in _named(asked)}
        waiting = waiting_for(self._source.status, chosen)
        if len(waiting) == len(chosen):
            self._require_settled(chosen)
        chosen = {analysis: settings for analysis, settings in chosen.items() if analysis.name not in waiting}
        self.progress("Reading", 0, 2 * len(chosen) + 1)
        delivery: Delivery = "count" if dry_run else "stage"
        new = self._new_values(chosen)
        with Job.open(self.databases, self._reader, chosen, delivery, refit=refit, force=force) as job:
            outcome = job.run(self.progress, dry_run=dry_run, force=force)
        outcome.notes[:0] = self._source.guesses
        outcome.warnings += new
        outcome.failed |= waiting
        outcome.exceptions |= {name: Unsettled(why) for name, why in waiting.items()}
        outcome.skipped |= dict.fromkeys(left_out, "It is named in [run] skip.")
        return outcome

    def report(self, path: str | Path = "report.html") -> Path:
        """Write the HTML report from the published results."""
        from analytics.report.page import render
        from analytics.report.story import Story

        file, settings = Path(path).expanduser(), self.config.section("report", Report)
        refuse_overwriting(file, rb"(?i)\s*<(!doctype|html)", "an HTML page")
        with self.databases.store_if_any() as store:
            story = Story.read(store)
        name = Path(self.databases.source_url.database or "users").stem.replace("_", " ")
        page = render(
            story, settings.title or capitalised(name), synthetic=settings.synthetic, currency=settings.currency
        )
        with replacing(file) as draft:
            draft.write_text(page, encoding="utf-8")
        return file

    def show(self, user: Any) -> dict[str, Any]:
        """All that the published results say of one user."""
        with self.databases.store_if_any() as store:
            return profile(store, user)

    def forget(self, *users: Any, dry_run: bool = False) -> dict[str, list[Any]]:
        """Erase users from the results and stored models, and leave them out of every later run."""
        with self.databases.store() if dry_run else self.databases.locked_store() as store:
            require_results(store)
            kind = store.user_kind() or self._reader([], store).user_kind()
            ids = store.user_ids(flattened(users), kind)
            known = {user for rows in store.rows_of_users(ids).values() for user in id_text(rows["user_id"])}
            if not dry_run:
                forget(store, ids, kind, self.source)
        unknown = ids.filter(~id_text(ids).is_in(list(known)))
        erased = {"forgotten": ids.to_list(), "without_results": unknown.to_list()}
        return erased | {"still_in": [self.source]} if left_behind(self.databases, ids) else erased

    def clean(self, *names: str, dry_run: bool = False) -> list[str]:
        """Drop our tables, except `forgotten`; or with `names`, only empty those analyses'. Gives the tables' names."""
        analyses = _named(names)
        with self.databases.store() if dry_run else self.databases.locked_store() as store:
            if names:
                tables = filled(store, analyses) if dry_run else empty(store, analyses)
            else:
                tables = droppable(store) if dry_run else clean(store)
        return [self.prefix + table for table in tables]

    def _require_settled(self, analyses: Iterable[AnyAnalysis]) -> None:
        if waiting := waiting_for(self._source.status, analyses):
            raise Unsettled(max(waiting.values(), key=len))

    def _new_values(self, analyses: Iterable[AnyAnalysis]) -> list[str]:
        if not (self.config.status.watch and any(each.reads.events for each in analyses)):
            return []
        with self.databases.source() as db:
            return new_values(db, self.config.status)

    def _comparable_users(self) -> Dataset:
        self._require_settled([SIMILAR])
        with self.databases.store_if_any() as store:
            return self._reader([SIMILAR], store).whole().data

    def _settings(self, analysis: Analysis[ItsSettings, Any], /, **changes: Any) -> ItsSettings:
        return self.config.section(analysis.name, analysis.settings).updated(changes)

    def _compute(self, analysis: AnyAnalysis, refit: bool, /, **changes: Any) -> Result:
        chosen = {analysis: self._settings(analysis, **changes)}
        self._require_settled(chosen)
        with Job.open(self.databases, self._reader, chosen, "return", refit=refit) as job:
            result = job.compute(analysis)
        result.notes += job.population.reading.account()
        result.warnings += job.population.reading.cautions(with_ids=False) + self._new_values(chosen)
        return result

    @cached_property
    def _source(self) -> "_Source":
        if self.config.queries:
            return _Source(self.config.queries, self.config.status, [])
        from analytics.discovery.discover import discover

        with self.databases.source() as db:
            found = discover(db)
        return _Source(found.queries, found.status, found.notes)

    def _reader(self, analyses: Iterable[AnyAnalysis], store: Store | None) -> Reader:
        reads, forgotten = tuple(analysis.reads for analysis in analyses), forgotten_ids(self.databases, store)
        queries, discovered = self._source.queries, not self.config.queries
        doubt = in_the_way(self._source.status, Reads(money=True))
        return Reader(self.databases, queries, reads, self.run_settings, forgotten, now(), discovered, doubt)


class _Source(NamedTuple):
    queries: dict[str, str]
    status: Status
    #: What lies behind the queries, if they are not the user's own.
    guesses: list[str]


def _named(names: Iterable[str]) -> list[AnyAnalysis]:
    """In the order of a run."""
    wanted = set(names)
    for name in wanted - ANALYSES.keys():
        raise AnalyticsError(f"There is no analysis called '{name}'. {suggest(name, ANALYSES)}")
    return [analysis for name, analysis in ANALYSES.items() if name in wanted]
