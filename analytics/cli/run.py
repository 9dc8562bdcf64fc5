"""`userlore run`."""

from typing import Any

import click

from analytics.cli import outcome
from analytics.cli.options import Command, analysis_options, project, refit_option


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
    outcome.print_all(app, done, dry_run=dry_run, as_json=as_json)
