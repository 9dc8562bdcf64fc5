"""`userlore backtest`."""

import warnings
from functools import partial
from typing import Any

import click

from analytics.analyses.forecast import Forecast
from analytics.analyses.recommend import Recommend
from analytics.analyses.registry import PREDICTORS
from analytics.cli import outcome, output
from analytics.cli.options import (
    Command,
    analysis_options,
    project,
    settings_options,
)
from analytics.errors import LookBackWarning
from analytics.modelling.comparison import Comparison, figure
from analytics.wording import counted


@click.command(cls=Command)
@click.argument("name", metavar="[NAME]", required=False, type=click.Choice(list(PREDICTORS)))
@click.option("--model", help="The model of NAME to judge.")
@settings_options(Recommend, "count", "repeats")
@settings_options(Forecast, "horizon")
@analysis_options
def backtest(name: str | None, force: bool, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Score the predictors on the latest data, beside simple rules.

    NAME is similar, recommend, next-order or forecast; all of them if not given.

    \b
    Examples:
      userlore backtest
      userlore backtest forecast --horizon 90
    """
    app = project(options)
    outcome.announce(app, dry_run)
    with output.progress() as app.progress:
        result = app.backtest(name, **options)
    with warnings.catch_warnings(action="ignore", category=LookBackWarning):  # It is among the result's warnings too.
        published = not dry_run and app.write(result, force=force)
    figures = partial(_print, result.summary["backtests"], result.summary["skipped"])
    outcome.print_result(app, result, figures, dry_run=dry_run, published=published, as_json=as_json)


def _print(backtests: dict[str, list[Comparison]], skipped: dict[str, str]) -> None:
    output.heading("Backtest")
    for name, comparisons in backtests.items():
        for each in comparisons:
            output.heading(f"{name}: {each['task']}")
            output.say(f"{each['split']}; {counted(each['users'], 'user')}.")
            metrics = list(dict.fromkeys(metric for row in each["models"].values() for metric in row))
            output.table(
                ("model", *metrics),
                [
                    (
                        model + " (baseline)" * (model == each["baseline"]),
                        *(figure(row.get(metric)) for metric in metrics),
                    )
                    for model, row in each["models"].items()
                ],
            )
            if each["model"] != each["baseline"]:
                low, high = map(figure, each["interval"])
                output.say(
                    f"Difference in {each['metric']}: {figure(each['difference'])} (95% interval {low} to {high})."
                )
            if tenths := each.get("calibration"):
                pairs = ", ".join(f"{row['predicted']:.0%} → {row['actual']:.0%}" for row in tenths)
                output.say(f"Calibration, predicted → actual: {pairs}.")
            output.say(each["verdict"])
    for name, reason in skipped.items():
        output.heading(f"{name}: skipped")
        output.say(reason)
