"""The commands that compute and publish."""

import json
from pathlib import Path
from typing import Any

import click

from analytics.analyses.registry import PREDICTORS
from analytics.cli import neighbours, outcome, output
from analytics.cli.options import Command, analysis_options, project, refit_option, settings_options
from analytics.config import settings


def _analyse(name: str, options: dict[str, Any], vectors: Path | None = None) -> None:
    app = project(options)
    dry_run, as_json, refit = options.pop("dry_run"), options.pop("as_json"), options.pop("refit", False)
    done = outcome.perform(app, {name: options}, refit=refit, dry_run=dry_run)
    if vectors and done.results and not dry_run:
        app.export_vectors(vectors)
        output.note(f"Wrote the item vectors to {vectors}")
    outcome.tell_one(app, done, dry_run=dry_run, as_json=as_json)


@click.command(cls=Command)
@refit_option
@analysis_options
def run(refit: bool, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Run every analysis that the data allows.

    \b
    Examples:
      userlore run --db postgres://app@localhost/shop
      userlore run --db replica.sqlite3 --output-db results.sqlite3
    """
    app = project(options)
    done = outcome.perform(app, None, refit=refit, dry_run=dry_run)
    outcome.tell_all(app, done, dry_run=dry_run, as_json=as_json)


@click.command(cls=Command)
@settings_options(settings.Gender)
@analysis_options
def gender(**options: Any) -> None:
    """Guess gender from first names.

    A statistical guess, fit for shares of a population and not for addressing a person.

    \b
    Example:
      userlore gender --db app.sqlite3 --min-confidence 0.9
    """
    _analyse("gender", options)


@click.command(cls=Command)
@settings_options(settings.Locate)
@analysis_options
def locate(**options: Any) -> None:
    """Find places from IP addresses, in a local file.

    \b
    Examples:
      userlore locate --geoip GeoLite2-City.mmdb
      userlore locate --download
    """
    _analyse("locate", options)


@click.command(cls=Command)
@settings_options(settings.Segment)
@refit_option
@analysis_options
def segment(**options: Any) -> None:
    """Group users into named segments.

    \b
    Examples:
      userlore segment --count 5
      userlore segment --method diana --features frequency,spend --refit
    """
    _analyse("segment", options)


@click.command(cls=Command)
@settings_options(settings.Recommend)
@click.option("--vectors", metavar="FILE", type=Path, help="Also export item vectors in word2vec's text format.")
@refit_option
@analysis_options
def recommend(vectors: Path | None, **options: Any) -> None:
    """Recommend items to each user, and find similar items.

    \b
    Examples:
      userlore recommend --count 20 --no-repeats
      userlore recommend --model item2vec --vectors items.txt
    """
    _analyse("recommend", options, vectors)


@click.command("next-order", cls=Command)
@settings_options(settings.NextOrder)
@refit_option
@analysis_options
def next_order(**options: Any) -> None:
    """Predict the categories in each buyer's next order.

    \b
    Examples:
      userlore next-order
      userlore next-order --model tutorial --target snacks --auxiliary drinks
    """
    _analyse("next-order", options)


@click.command(cls=Command)
@settings_options(settings.Forecast)
@refit_option
@analysis_options
def forecast(**options: Any) -> None:
    """Forecast churn, orders and spend.

    \b
    Example:
      userlore forecast --horizon 90
    """
    _analyse("forecast", options)


@click.command(cls=Command)
@click.argument("name", metavar="[NAME]", required=False, type=click.Choice(PREDICTORS))
@click.option("--model", help="The model of NAME to judge.")
@settings_options(settings.Recommend, "count", "repeats")
@settings_options(settings.Forecast, "horizon")
@analysis_options
def backtest(name: str | None, dry_run: bool, as_json: bool, **options: Any) -> None:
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
        result = app.backtest(name, **{key: value for key, value in options.items() if value is not None})
    if not dry_run:
        app.write(result)
    outcome.tell_result(app, result, dry_run=dry_run, as_json=as_json)


def _profile(ctx: click.Context, param: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    try:
        profile = json.loads(text)
    except ValueError:
        profile = None
    if not isinstance(profile, dict):
        raise click.BadParameter("""write a JSON object, such as '{"ruby_points": 94}'.""")
    return profile


@click.command(cls=Command)
@settings_options(settings.Similar)
@click.option("--user", metavar="ID", help="Show one user's neighbours, and what they share.")
@click.option("--like", metavar="JSON", callback=_profile, help="Show the neighbours of someone new.")
@click.option("--audience", metavar="FILE", type=Path, help="Show lookalikes of these ids, one a line.")
@analysis_options
def similar(user: str | None, like: dict[str, float] | None, audience: Path | None, **options: Any) -> None:
    """Find similar users.

    With --user, --like or --audience, it prints the answer and writes nothing.

    \b
    Examples:
      userlore similar --count 20
      userlore similar --user 42
      userlore similar --like '{"ruby_points": 94, "css_points": 10}'
      userlore similar --audience best-customers.txt --count 500
    """
    questions = sum(question is not None for question in (user, like, audience))
    if questions > 1:
        raise click.UsageError("Give only one of --user, --like and --audience.")
    if questions:
        neighbours.answer(project(options), user, like, audience, options)
    else:
        _analyse("similar", options)
