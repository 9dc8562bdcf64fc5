"""The steps of one analysis: reuse or fit a model, score every user, sum up."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from analytics.analyses.registry import ANALYSES
from analytics.config.settings import Settings
from analytics.dataset import Dataset, Result, State
from analytics.engine.in_memory import Feed
from analytics.errors import NotPossible
from analytics.results.ledger import Ledger

#: Told what is being done, how many steps are done, and how many there are.
Progress = Callable[[str, int, int], None]


def analyse(name: str, settings: Settings, feed: Feed, ledger: Ledger | None, refit: bool) -> Result:
    module = ANALYSES[name].module
    sample = feed.sample(name)
    if sample.users.is_empty():
        raise NotPossible("There are no users. Check the database, and the [users] query if you have one.")
    feed.admit(getattr(settings, "count", 1) if ANALYSES[name].lists else 1)
    recorded = settings.model_dump(mode="json") | {"seed": sample.seed, "queries": sample.queries_digest}
    stored, why_fitted = (None, "as asked") if refit else _reusable(name, settings, recorded, sample, ledger)
    try:
        fitted = module.fit(sample, settings) if stored is None else stored
    except NotPossible:
        if ANALYSES[name].events and sample.events.is_empty() and feed.reading.account():
            raise NotPossible(" ".join(["No event is left to work with.", *feed.reading.account()])) from None
        raise

    state = module.refresh(fitted, sample, settings) if hasattr(module, "refresh") else fitted
    if hasattr(module, "survey"):
        state = module.index(state, feed.survey(name, state), settings, sample.jobs)
    scored, staged = feed.score(name, state, settings)
    summary = module.summarise(state, scored.tallies)

    result = Result(
        name,
        summary.tables | scored.tables,
        summary.figures,
        summary.notes,
        summary.warnings,
        settings=recorded,
        as_of=sample.as_of,
        started_at=sample.started_at,
        id_kinds=feed.reading.id_kinds,
        staged=staged,
        item_names=summary.item_names,
    )
    if name == "overview":  # The report tells of the data as a whole from this row of the ledger.
        result.notes += feed.reading.account()
        result.warnings += feed.reading.warnings
    if ANALYSES[name].stored:
        result.summary["refitted"] = stored is None
        if stored is not None:
            result.notes.append("Reused the stored model; --refit fits a new one.")
        else:
            result.model, result.seen_until = fitted, sample.latest_event
            result.notes += [f"Fitted a new model, {why_fitted}."] if why_fitted else []
    return result


def backtest(chosen: dict[str, Settings], feed: Feed, progress: Progress) -> Result:
    """No stored model takes part: each has seen the data that is held back here."""
    comparisons, skipped = {}, {}
    for done, (name, settings) in enumerate(chosen.items()):
        progress(f"Backtesting {name}", done, len(chosen))
        try:
            comparisons[name] = ANALYSES[name].module.backtest(feed.sample(name), settings)
        except NotPossible as reason:
            skipped[name] = str(reason)
    if not comparisons:
        raise NotPossible(" ".join(dict.fromkeys(skipped.values())))
    data = feed.reading.data
    return Result(
        "backtest",
        {},
        {"backtests": comparisons, "skipped": skipped},
        feed.reading.account(),
        feed.reading.warnings,
        settings={name: settings.model_dump(mode="json") for name, settings in chosen.items()} | {"seed": data.seed},
        as_of=data.as_of,
        started_at=data.started_at,
    )


def _reusable(
    name: str, settings: Settings, recorded: dict[str, Any], data: Dataset, ledger: Ledger | None
) -> tuple[State | None, str]:
    """The stored model if it still holds, or else why it does not."""
    analysis = ANALYSES[name]
    stored = ledger.stored_model(name) if ledger and analysis.stored else None
    if ledger is None or stored is None:
        return None, ""
    # A setting that the stored model does not mention was at its default.
    then = type(settings)().model_dump(mode="json") | stored.settings
    changed = [key for key in recorded if key not in analysis.scoring_settings and recorded[key] != then[key]]
    if settings_changed := [key for key in changed if key != "queries"]:
        return None, f"as the setting '{settings_changed[0]}' changed"
    if stored.seen_until and data.as_of and data.as_of <= stored.seen_until:
        return None, "as the stored one had seen later events"
    if analysis.lifetime:
        age = (data.as_of or data.started_at) - stored.dated
        if age >= timedelta(days=analysis.lifetime):
            return None, f"as the stored one's data was {analysis.lifetime} days old"
        # A predictor also learns from the silence after the last event.
        if age <= -timedelta(days=1) or data.purchases.is_empty():
            return None, "as the stored one was for a later date"
    module, state = analysis.module, ledger.load_model(name)
    if not module.is_compatible(state, data, settings):
        return None, "as the stored one no longer suits the data"
    # Another query may mean other units. Only a model that can tell that it still holds is kept.
    if changed and not (hasattr(module, "still_fits") and module.still_fits(state, data)):
        return None, "as the queries changed"
    return state, ""
