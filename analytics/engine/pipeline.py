"""The steps of one analysis: reuse or fit a model, score every user, sum up."""

import logging
from functools import partial

from analytics.analyses.declaration import Analysis, ItsFigures, ItsSettings
from analytics.analyses.model import Context
from analytics.analyses.overview import OVERVIEW
from analytics.dataset import Dataset
from analytics.engine.population import Population
from analytics.engine.reading import Reading
from analytics.engine.reuse import Choice, choose, queries_digest
from analytics.errors import NotPossible
from analytics.results.ledger import OUT_OF_TURN, Ledger, same_settings
from analytics.results.result import Result

log = logging.getLogger(__name__)


def check(
    analysis: Analysis[ItsSettings, ItsFigures], settings: ItsSettings, sample: Dataset, reading: Reading
) -> None:
    """Raise `NotPossible` if the data does not allow the analysis."""
    if not analysis.model().has_anyone(sample):
        if sample.guests.height:
            raise NotPossible("There are no users, only guests. Check events.user_id, and any [users] query.")
        raise NotPossible("There are no users. Check the database, and the [users] query if you have one.")
    try:
        analysis.model().check(sample, settings)
    except NotPossible:
        guests = ["Those of guests belong to no user."] * bool(sample.guests.height)
        if analysis.reads.events and sample.events.is_empty() and (why := [*guests, *reading.account()]):
            raise NotPossible(" ".join(["No event is left to work with.", *why])) from None
        raise


def analyse(
    analysis: Analysis[ItsSettings, ItsFigures],
    settings: ItsSettings,
    population: Population,
    ledger: Ledger | None,
    refit: bool,
    out_of_turn: bool = False,
) -> Result:
    """A model for a date `out_of_turn` is like one of a trial: the next ordinary run does not go on with it."""
    sample, reading = population.sample(analysis), population.reading
    population.admit(analysis.rows_a_user(settings) if analysis.rows_a_user else 1)
    recorded = settings.model_dump(mode="json") | {
        "seed": sample.seed,
        "queries": queries_digest(analysis.reads, reading),
    }
    recorded |= {OUT_OF_TURN: True} if out_of_turn and analysis.storage else {}
    choice = (
        Choice[ItsSettings, ItsFigures](why="as asked")
        if refit
        else choose(analysis, settings, recorded, sample, reading, ledger)
    )
    model = choice.model
    if model is None or choice.why:
        check(analysis, settings, sample, reading)
        log.info("Fitting %s on %d users and %d events", analysis.name, sample.users.height, sample.events.height)
        model = model.refitted(sample, settings) if model else analysis.model().fit(sample, settings)

    log.info("Scoring %s", analysis.name)
    last = ledger.latest().get(analysis.name) if ledger and analysis.storage else None
    settings_changed = last is not None and not same_settings(last.settings, recorded)
    scorer = model.scorer(sample, settings, Context(partial(population.survey, analysis), settings_changed))
    scored, staged = population.score(analysis, scorer)
    summary = scorer.summarise(scored.tallies)

    result = Result(
        analysis.name,
        summary.tables | scored.tables,
        dict(summary.figures),
        summary.notes,
        summary.warnings,
        settings=recorded,
        as_of=sample.as_of,
        started_at=sample.started_at,
        id_kinds=reading.id_kinds,
        staged=staged,
        item_names=summary.item_names,
    )
    if analysis.name == OVERVIEW.name:  # The report tells of the data as a whole from this row of the ledger.
        result.notes += reading.account()
        result.warnings += reading.cautions(with_ids=False)
    if analysis.storage:
        result.summary["refitted"] = model is not choice.model
        result.shelves_model = analysis.storage.outlasts_trials and settings_changed
        if model is not choice.model:
            result.model, result.seen_until = model, sample.latest_event
            result.notes += [f"Fitted a new model, {choice.why}."] if choice.why else []
        elif choice.shelved:
            result.model, result.seen_until = model, choice.shelved.seen_until
            result.notes.append("Returned to the model that these settings had before.")
        else:
            result.notes.append("Reused the stored model; --refit fits a new one.")
    return result
