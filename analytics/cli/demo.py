"""`userlore demo`."""

from pathlib import Path
from typing import Any

import click

from analytics.cli import outcome, output
from analytics.cli.options import Command, json_option, project, settings_options
from analytics.config.settings import Run


@click.command(cls=Command)
@click.argument("folder", metavar="[DIR]", default="demo", type=click.Path(file_okay=False, path_type=Path))
@click.option("--users", type=click.IntRange(50, 10_000_000), default=2000, show_default=True, help="Size of the shop.")
@settings_options(Run, "seed", "jobs")
@json_option
def demo(folder: Path, users: int, as_json: bool, **options: Any) -> None:
    """Build a synthetic shop, run everything on it and write the report.

    \b
    Examples:
      userlore demo
      userlore demo /tmp/big-shop --users 100000
    """
    from analytics.sample_db import demo_folder

    output.note(f"A synthetic shop of {users:,} users: its people, places and orders are all made up.")
    config = demo_folder.prepare(folder, users, options["seed"] or 0)
    app = project(options | {"config": config, "db": folder.resolve() / "sample.db"})
    done = outcome.perform(app, None, refit=False, dry_run=False, force=True)
    report = app.report(folder / "report.html")
    outcome.print_all(app, done, dry_run=False, as_json=as_json, synthetic=True, report=report)
    if not as_json:
        output.heading("Next")
        output.say(f"Open {report} in a browser, or look at one user: userlore show 7 --config {config}")
