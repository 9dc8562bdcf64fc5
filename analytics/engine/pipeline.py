"""The steps of one analysis: reuse or fit a model, score every user, sum up."""

import logging
from datetime import timedelta
from functools import partial
from typing import Any

from analytics.analyses.declaration import Analysis, ItsFigures, ItsSettings
from analytics.analyses.model import Model
from analytics.analyses.overview import OVERVIEW
from analytics.dataset import Dataset
from analytics.engine.population import Population
from analytics.engine.reading import Reading
from analytics.errors import NotPossible
from analytics.results.ledger import Ledger
from analytics.results.result import Result

log = logging.getLogger(__name__)


def check(
    analysis: Analysis[ItsSettings, ItsFigures], settings: ItsSettings, sample: Dataset, reading: Reading
) -> None:
    """Raise `NotPossible` if the data does not allow the analysis."""
    if sample.users.is_empty():
        raise NotPossible("There are no users. Check the database, and the [users] query if you have one.")
    try:
        analysis.model().check(sample, settings)
    except NotPossible:
        if analysis.reads.events and sample.events.is_empty() and reading.account():
            raise NotPossible(" ".join(["No event is left to work with.", *reading.account()])) from None
        raise


def analyse(
    analysis: Analysis[ItsSettings, ItsFigures],
    settings: ItsSettings,
    population: Population,
    ledger: Ledger | None,
    refit: bool,
) -> Result:
    sample, reading = population.sample(analysis), population.reading
    population.admit(analysis.rows_a_user(settings) if analysis.rows_a_user else 1)
    recorded = settings.model_dump(mode="json") | {"seed": sample.seed, "queries": sample.queries_digest}
    stored, why_fitted = (None, "as asked") if refit else _reusable(analysis, settings, recorded, sample, ledger)
    if stored is None:
        check(analysis, settings, sample, reading)
        log.info("Fitting %s on %d users and %d events", analysis.name, sample.users.height, sample.events.height)
    model = stored or analysis.model().fit(sample, settings)

    log.info("Scoring %s", analysis.name)
    scorer = model.scorer(sample, settings, partial(population.survey, analysis))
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
        result.warnings += reading.warnings
    if analysis.storage:
        result.summary["refitted"] = stored is None
        if stored is not None:
            result.notes.append("Reused the stored model; --refit fits a new one.")
        else:
            result.model, result.seen_until = model, sample.latest_event
            result.notes += [f"Fitted a new model, {why_fitted}."] if why_fitted else []
    return result


def _reusable(
    analysis: Analysis[ItsSettings, ItsFigures],
    settings: ItsSettings,
    recorded: dict[str, Any],
    data: Dataset,
    ledger: Ledger | None,
) -> tuple[Model[ItsSettings, ItsFigures] | None, str]:
    """The stored model if it is still good, or else why it is not."""
    storage = analysis.storage
    if not (ledger and storage and data.users.height and (stored := ledger.stored_model(analysis.name))):
        return None, ""
    # A setting that the stored model does not mention was at its default.
    then = type(settings)().model_dump(mode="json") | stored.settings
    changed = [key for key in recorded if key not in storage.scoring_settings and recorded[key] != then[key]]
    if settings_changed := [key for key in changed if key != "queries"]:
        return None, f"as the setting '{settings_changed[0]}' changed"
    if stored.seen_until and data.as_of and data.as_of <= stored.seen_until:
        return None, "as the stored one had seen later events"
    if storage.lifetime:
        age = (data.as_of or data.started_at) - stored.dated
        if age >= timedelta(days=storage.lifetime):
            return None, f"as the stored one's data was {storage.lifetime} days old"
        # A predictor also learns from the silence after the last event.
        if age <= -timedelta(days=1) or data.purchases.is_empty():
            return None, "as the stored one was for a later date"
    model = ledger.load_model(analysis)
    if not model.is_compatible(data, settings):
        return None, "as the stored one no longer suits the data"
    # Another query may mean other units. Only a model that can tell that it still fits is kept.
    if changed and not model.still_fits(data):
        return None, "as the queries changed"
    return model, ""
