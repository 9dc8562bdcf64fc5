"""Whether a stored model is still good."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Generic

from analytics.analyses.declaration import Analysis, ItsFigures, ItsSettings, Reads, Storage
from analytics.analyses.model import Model
from analytics.dataset import ALL_UTC, Dataset
from analytics.engine.reader import digest
from analytics.engine.reading import Reading
from analytics.results.ledger import OUT_OF_TURN, Ledger, StoredModel, same_settings


@dataclass(frozen=True)
class Choice(Generic[ItsSettings, ItsFigures]):
    """A `model` to use; or `why` to fit a new one, which succeeds the `model` if there is both."""

    model: Model[ItsSettings, ItsFigures] | None = None
    why: str = ""
    #: Where the model is from, if it had been put aside.
    shelved: StoredModel | None = None


def queries_digest(reads: Reads, reading: Reading) -> str:
    """Of the queries that an analysis learns from, and of how their times are read."""
    used = {"users": bool(reads.profile or reads.numbers), "events": reads.events, "items": reads.events}
    queries = digest(sql for relation, sql in reading.queries.items() if used[relation])
    return queries + (_zones_mark(reading) if reads.events else "")


def _zones_mark(reading: Reading) -> str:
    zones = reading.data.zones
    return "" if zones == ALL_UTC else f" {zones.stored} {zones.days}"


def choose(
    analysis: Analysis[ItsSettings, ItsFigures],
    settings: ItsSettings,
    recorded: dict[str, Any],
    data: Dataset,
    reading: Reading,
    ledger: Ledger | None,
) -> Choice[ItsSettings, ItsFigures]:
    """`recorded` are this run's settings, as the ledger will have them."""
    if not (ledger and analysis.storage and data.users.height and (stored := ledger.stored_model(analysis.name))):
        return Choice()
    # A setting that the stored model does not mention was at its default.
    then = type(settings)().model_dump(mode="json") | stored.settings
    unimportant = ("queries", OUT_OF_TURN, *analysis.storage.scoring_settings)
    changed = [key for key in recorded if key not in unimportant and recorded[key] != then[key]]
    shelved = None
    if changed or (OUT_OF_TURN in then and OUT_OF_TURN not in recorded):
        shelved = next(
            (each for each in ledger.shelved_models(analysis.name) if same_settings(each.settings, recorded)), None
        )
        if not shelved:
            return Choice(
                why=f"as the setting '{changed[0]}' changed" if changed else "as the stored one was for another date"
            )
        stored = shelved
    if stored.settings["queries"].partition(" ")[2] != recorded["queries"].partition(" ")[2]:
        return Choice(why="as a time zone changed")
    if why := _wrong_date(stored, analysis.storage, data):
        return Choice(why=why)
    model = ledger.load_model(analysis, stored)
    if not model.is_compatible(data, settings):
        return Choice(why="as the stored one no longer suits the data")
    # Format 1 recorded all three queries. Another query may mean other units, so the model must know that it fits.
    edited = stored.settings["queries"] not in (recorded["queries"], digest(reading.queries.values()))
    if edited and not model.still_fits(data):
        return Choice(why="as the queries changed")
    outdated = model.outdated(data)
    return Choice(model, f"as {outdated}" if outdated else "", shelved)


def _wrong_date(stored: StoredModel, storage: Storage, data: Dataset) -> str | None:
    if stored.seen_until and data.as_of and data.as_of <= stored.seen_until:
        return "as the stored one had seen later events"
    if storage.lifetime:
        age = (data.as_of or data.started_at) - stored.dated
        if age >= timedelta(days=storage.lifetime):
            return f"as the stored one's data was {storage.lifetime} days old"
        # A predictor also learns from the silence after the last event.
        if age <= -timedelta(days=1) or data.purchases.is_empty():
            return "as the stored one was for a later date"
    return None
