"""Which published results are older than the rest."""

from collections.abc import Mapping
from datetime import timedelta

from analytics.analyses.overview import OVERVIEW
from analytics.analyses.registry import ANALYSES
from analytics.results.ledger import LastRun


def older(runs: Mapping[str, LastRun]) -> dict[str, str]:
    """For each such analysis, its date in words. `runs` are in the order that they were published."""
    if not runs:
        return {}
    finished = max(run.finished_at for run in runs.values())
    as_of = next((run.as_of for run in reversed(list(runs.values())) if run.as_of), None)
    # A whole run begins with the overview, so it passed over whatever is from before that.
    whole_run = runs[OVERVIEW.name].row if OVERVIEW.name in runs else 0
    return {
        name: dated(run)
        for name, run in runs.items()
        if run.as_of not in (None, as_of)
        or finished - run.finished_at >= timedelta(days=1)
        or (name in ANALYSES and run.row < whole_run)
    }


def dated(run: LastRun) -> str:
    published = f"published on {run.finished_at:%Y-%m-%d}"
    return f"as of {run.as_of:%Y-%m-%d}, {published}" if run.as_of else published
