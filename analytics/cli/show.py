"""`userlore show`."""

from typing import Any

import click

from analytics.analyses.declaration import Fact, Grid
from analytics.analyses.registry import ANALYSES
from analytics.cli import output
from analytics.cli.options import Command, database_options, json_option, project

SHOWN = 10


@click.command(cls=Command)
@click.argument("user_id")
@database_options
@json_option
def show(user_id: str, as_json: bool, **options: Any) -> None:
    """Show all that the results say of one user.

    \b
    Example:
      userlore show 42
    """
    profile = project(options).show(user_id)
    if as_json:
        output.document(profile)
        return
    output.heading(f"User {output.plain(profile['user_id'])}")
    lines: list[Fact | Grid] = []
    for shown in (analysis.show for analysis in ANALYSES.values() if analysis.show):
        if rows := profile[shown.key]:
            lines += shown.lines(rows[:SHOWN] if isinstance(rows, list) else [rows])
    output.table(("", ""), [line for line in lines if isinstance(line, Fact)])
    for grid in (line for line in lines if isinstance(line, Grid)):
        output.say()
        output.table(*grid)
    for name, dates in profile["published"].items():
        if dates["older"]:
            output.say(f"{ANALYSES[name].title}: older than the rest ({dates['older']}).")
