"""`userlore clean`."""

import sys
from typing import Any

import click

from analytics.analyses.registry import ANALYSES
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
@click.argument("names", metavar="[NAME]...", nargs=-1, type=click.Choice(list(ANALYSES)))
@click.option("--yes", is_flag=True, help="Do not ask first.")
@database_options
@dry_run_option
@json_option
def clean(names: tuple[str, ...], yes: bool, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Drop userlore's tables, and no others.

    With names, it only empties the tables of those analyses. The list of forgotten users stays.

    \b
    Examples:
      userlore clean --db app.sqlite3 --yes
      userlore clean gender locate
    """
    app = project(options)
    tables = app.clean(*names, dry_run=True)
    do, done, place = ("empty", "emptied", "in") if names else ("drop", "dropped", "from")
    what = f"{', '.join(tables)} {place} {app.output}"
    if (tables or names) and not dry_run:
        if tables and not yes:
            if not sys.stdin.isatty():
                raise AnalyticsError(f"This would {do} {what}. Add --yes to do it.")
            click.confirm(f"{do.capitalize()} {what}?", abort=True, err=True)
        tables = app.clean(*names)
    if as_json:
        output.document({"database": app.output, "dry_run": dry_run, done: tables})
    elif tables:
        output.say(f"{f'Would {do}' if dry_run else done.capitalize()} {what}.")
    else:
        output.say(f"There are no userlore tables to {do} in {app.output}.")
