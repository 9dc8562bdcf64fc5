"""Running analyses for a command, and telling what came of it."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from analytics.cli import output
from analytics.cli.summaries import SUMMARIES
from analytics.errors import AnalyticsError
from analytics.wording import counted

if TYPE_CHECKING:
    from analytics.dataset import Result
    from analytics.project import Outcome, Project


def announce(app: "Project", dry_run: bool) -> None:
    output.note(f"Dry run: nothing is written to {app.output}" if dry_run else f"Writing to {app.output}")


def perform(app: "Project", analyses: dict[str, Any] | None, *, refit: bool, dry_run: bool) -> "Outcome":
    announce(app, dry_run)
    with output.progress() as app.progress:
        outcome = app.run(analyses, refit=refit, dry_run=dry_run)
    for note in outcome.notes:
        output.note(note)
    for warning in outcome.warnings:
        output.warn(warning)
    return outcome


def tell_one(app: "Project", outcome: "Outcome", *, dry_run: bool, as_json: bool) -> None:
    for reason in (outcome.skipped | outcome.failed).values():
        raise AnalyticsError(reason)
    [result] = outcome.results.values()
    tell_result(
        app,
        result,
        dry_run=dry_run,
        as_json=as_json,
        data_notes=outcome.notes,
        data_warnings=outcome.warnings,
    )


def tell_result(app: "Project", result: "Result", *, dry_run: bool, as_json: bool, **more: Any) -> None:
    _print(app, result, dry_run, as_json)
    if as_json:
        output.document({"database": app.output, "dry_run": dry_run} | _described(app, result) | more)


def tell_all(app: "Project", outcome: "Outcome", *, dry_run: bool, as_json: bool, **more: Any) -> None:
    """Exits with status 1 if anything failed, or if nothing could be done."""
    for result in outcome.results.values():
        _print(app, result, dry_run, as_json)
    if as_json:
        results = {name: _described(app, result) for name, result in outcome.results.items()}
        output.document({"database": app.output, "dry_run": dry_run} | vars(outcome) | {"results": results} | more)
    elif outcome.skipped:
        output.heading("Skipped")
        output.table(("", ""), outcome.skipped.items())
    for name, reason in outcome.failed.items():
        output.error(f"{name} failed. {reason}")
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


def _print(app: "Project", result: "Result", dry_run: bool, as_json: bool) -> None:
    if result.analysis == "overview":  # Its notes and warnings are the run's, which have been told.
        result = replace(result, notes=[], warnings=[])
    if not as_json:
        title, show = SUMMARIES[result.analysis]
        output.heading(title)
        show(result.summary)
        for comparison in result.summary.get("validation", []):
            output.say(f"Tested on {comparison['task'][0].lower()}{comparison['task'][1:]}. {comparison['verdict']}")
        for note in result.notes:
            output.say(note)
        if result.rows:
            tables = ", ".join(f"{app.prefix}{name} ({counted(rows, 'row')})" for name, rows in result.rows.items())
            output.say(f"{'Would write' if dry_run else 'Wrote'} {tables}.")
    for warning in result.warnings:
        output.warn(warning)
