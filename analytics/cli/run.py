"""`userlore run`."""

from typing import Any

import click

from analytics.analyses.registry import ANALYSES
from analytics.cli import outcome
from analytics.cli.options import Command, analysis_options, project, refit_option
from analytics.errors import suggest


@click.command(cls=Command)
@click.option("--only", metavar="A,B", help="Run just these analyses.")
@refit_option
@analysis_options
def run(only: str | None, refit: bool, force: bool, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Run every analysis that the data allows.

    \b
    Examples:
      userlore run --db postgres://app@localhost/shop
      userlore run --db replica.sqlite3 --output-db results.sqlite3
      userlore run --only segment,forecast
    """
    names = None if only is None else {name.strip(): dict[str, Any]() for name in only.split(",")}
    for name in (names or {}).keys() - ANALYSES.keys():
        raise click.BadParameter(
            f"there is no analysis called '{name}'. {suggest(name, ANALYSES)}", param_hint="--only"
        )
    app = project(options)
    done = outcome.perform(app, names, refit=refit, dry_run=dry_run, force=force)
    outcome.print_all(app, done, dry_run=dry_run, as_json=as_json)
