"""Running analyses for a command, and printing what came of it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from analytics.analyses.declaration import Grid
from analytics.analyses.overview import OVERVIEW
from analytics.analyses.registry import ANALYSES
from analytics.cli import output
from analytics.errors import AnalyticsError, Unsettled
from analytics.wording import counted, listed

if TYPE_CHECKING:
    from analytics.engine.job import Outcome
    from analytics.project import Project
    from analytics.results.result import Result


def announce(app: "Project", dry_run: bool) -> None:
    output.note(f"Dry run: nothing is written to {app.output}" if dry_run else f"Writing to {app.output}")


def perform(app: "Project", analyses: dict[str, Any] | None, *, refit: bool, dry_run: bool, force: bool) -> "Outcome":
    announce(app, dry_run)
    with output.progress() as app.progress:
        outcome = app.run(analyses, refit=refit, dry_run=dry_run, force=force)
    for note in outcome.notes:
        output.note(note)
    for warning in outcome.warnings:
        output.warn(warning)
    return outcome


def print_one(app: "Project", outcome: "Outcome", *, dry_run: bool, as_json: bool) -> None:
    for reason in (outcome.skipped | outcome.failed).values():
        raise AnalyticsError(reason)
    [result] = outcome.results.values()
    more = {"data_notes": outcome.notes, "data_warnings": outcome.warnings}
    print_result(
        app, result, partial(_figures, result), dry_run=dry_run, published=outcome.published, as_json=as_json, **more
    )


def print_result(
    app: "Project",
    result: "Result",
    figures: Callable[[], None],
    *,
    dry_run: bool,
    published: bool,
    as_json: bool,
    **more: Any,
) -> None:
    """`figures` prints the result's heading and figures."""
    _print(app, result, figures, published, as_json)
    if as_json:
        output.document(
            {"database": app.output, "dry_run": dry_run, "published": published} | _described(app, result) | more
        )


def print_all(app: "Project", outcome: "Outcome", *, dry_run: bool, as_json: bool, **more: Any) -> None:
    """Exits with status 1 if anything failed, or if nothing could be done."""
    for result in outcome.results.values():
        _print(app, result, partial(_figures, result), outcome.published, as_json)
    if as_json:
        results = {name: _described(app, result) for name, result in outcome.results.items()}
        told = {name: getattr(outcome, name) for name in ("published", "skipped", "failed", "notes", "warnings")}
        output.document({"database": app.output, "dry_run": dry_run, "results": results} | told | more)
    elif outcome.skipped:
        output.heading("Skipped")
        output.table(("", ""), outcome.skipped.items())
    waiting = [name for name, error in outcome.exceptions.items() if isinstance(error, Unsettled)]
    for name, reason in outcome.failed.items():
        if name not in waiting:
            output.error(f"{name} failed. {reason}")
    if waiting:
        output.error(f"{listed(waiting)} did not run. {max((outcome.failed[name] for name in waiting), key=len)}")
    if not outcome.results and not outcome.failed:
        output.error("The data allows no analysis. See what was found with: userlore init")
    if outcome.failed or not outcome.results:
        raise SystemExit(1)


def _described(app: "Project", result: "Result") -> dict[str, Any]:
    return {
        "analysis": result.analysis,
        "as_of": result.as_of,
        "tables": {app.prefix + table: rows for table, rows in result.rows.items()},
        **result.summary,
        "notes": result.notes,
        "warnings": result.warnings,
    }


def _figures(result: "Result") -> None:
    analysis = ANALYSES[result.analysis]
    output.heading(analysis.title)
    for line in analysis.describe(result.summary):
        if isinstance(line, Grid):
            output.table(*line)
        else:
            output.say(line)
    for comparison in result.summary.get("validation", []):
        output.say(f"Tested on {comparison['task'][0].lower()}{comparison['task'][1:]}. {comparison['verdict']}")


def _print(app: "Project", result: "Result", figures: Callable[[], None], published: bool, as_json: bool) -> None:
    if result.analysis == OVERVIEW.name:  # Its notes and warnings are the run's, which have been told.
        result = replace(result, notes=[], warnings=[])
    if not as_json:
        figures()
        for note in result.notes:
            output.say(note)
        if result.rows:
            tables = ", ".join(f"{app.prefix}{name} ({counted(rows, 'row')})" for name, rows in result.rows.items())
            output.say(f"{'Wrote' if published else 'Would write'} {tables}.")
    for warning in result.warnings:
        output.warn(warning)
