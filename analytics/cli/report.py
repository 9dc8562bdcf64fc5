"""`userlore report`."""

from pathlib import Path
from typing import Any

import click

from analytics.cli import output
from analytics.cli.options import (
    Command,
    database_options,
    json_option,
    project,
)


@click.command(cls=Command)
@click.option(
    "-o",
    "--output",
    "file",
    metavar="FILE",
    type=Path,
    default="report.html",
    show_default=True,
    help="Where to write it.",
)
@database_options
@json_option
def report(file: Path, as_json: bool, **options: Any) -> None:
    """Write the story of your users, as one offline HTML file.

    It draws on what `run` and `backtest` have published.

    \b
    Example:
      userlore report -o users.html
    """
    app = project(options)
    written = app.report(file)
    if as_json:
        output.document({"database": app.output, "report": written, "bytes": written.stat().st_size})
    else:
        output.say(f"Wrote {written}, from the results in {app.output}.")
