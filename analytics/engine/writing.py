"""Publishing results that were computed earlier, without the lock."""

import warnings
from collections.abc import Callable, Sequence

from analytics.engine.databases import Databases
from analytics.engine.guards import look_back
from analytics.engine.job import outline_with_events
from analytics.engine.publisher import Publisher
from analytics.engine.reader import Reader
from analytics.errors import AnalyticsError, LookBackWarning
from analytics.results.grants import withdrawal_warnings
from analytics.results.outline import Provenance
from analytics.results.result import Result
from analytics.results.store import Store


def publish_all(
    databases: Databases, store: Store, results: Sequence[Result], reader: Callable[[], Reader], *, force: bool
) -> bool:
    """False if any was a look back."""
    publishable = []
    for result in results:
        provenance = _still_valid(result, store)
        if not force and (why := look_back(provenance.as_of, store.ledger.latest())):
            result.warnings.append(why)
            warnings.warn(why, LookBackWarning, stacklevel=3)
        else:
            publishable.append((result, provenance))
    for result, provenance in publishable:
        publisher = Publisher(databases, store, provenance, lambda: outline_with_events(reader()))
        publisher.begin(force=force)
        publisher.publish(result)
        publisher.finish()
        result.warnings += publisher.warnings
    for result in results[-1:]:
        result.warnings += withdrawal_warnings(store)
    return len(publishable) == len(results)


def _still_valid(result: Result, store: Store) -> Provenance:
    if result.provenance is None:
        raise AnalyticsError(f"This {result.analysis} result was not computed by a Project.")
    if not store.forgotten().is_in(result.provenance.forgotten.implode()).all():
        raise AnalyticsError(f"Users were forgotten after this {result.analysis} result was made. Compute it again.")
    return result.provenance
