"""`userlore clean`."""

import sys
from typing import Any

import click

from analytics.cli import output
from analytics.cli.options import (
    Command,
    database_options,
    dry_run_option,
    json_option,
    project,
)
from analytics.errors import AnalyticsError


@click.command(cls=Command)
@click.option("--yes", is_flag=True, help="Do not ask first.")
@database_options
@dry_run_option
@json_option
def clean(yes: bool, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Drop userlore's tables, and no others.

    The list of forgotten users stays.

    \b
    Example:
      userlore clean --db app.sqlite3 --yes
    """
    app = project(options)
    tables = app.clean(dry_run=True)
    if tables and not dry_run:
        if not yes and not sys.stdin.isatty():
            raise AnalyticsError(f"This would drop {', '.join(tables)} from {app.output}. Add --yes to do it.")
        if not yes:
            click.confirm(f"Drop {', '.join(tables)} from {app.output}?", abort=True, err=True)
        tables = app.clean()
    if as_json:
        output.document({"database": app.output, "dry_run": dry_run, "dropped": tables})
    elif tables:
        output.say(f"{'Would drop' if dry_run else 'Dropped'} {', '.join(tables)} from {app.output}.")
    else:
        output.say(f"There are no userlore tables in {app.output}.")
