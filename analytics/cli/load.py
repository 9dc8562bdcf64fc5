"""`userlore load`."""

from importlib import import_module
from pathlib import Path
from typing import Any

import click

from analytics.cli import output
from analytics.cli.load_csv import csv
from analytics.cli.options import (
    Command,
    Decorator,
    combined,
    dry_run_option,
    json_option,
    new_config_option,
)


@click.group()
def load() -> None:
    """Put files in a new SQLite database, with its config.

    \b
    Examples:
      userlore load csv orders_export.csv
      userlore load instacart ~/Downloads/instacart
      userlore load baskets baskets.txt
    """


load.add_command(csv)


def _load_options(default: str) -> Decorator:
    database = click.option("--db", metavar="FILE", default=default, show_default=True, help="The SQLite file to make.")
    return combined(database, new_config_option, dry_run_option, json_option)


@load.command(cls=Command)
@click.argument("source", metavar="DIR", type=click.Path(path_type=Path))
@_load_options("instacart.db")
def instacart(**options: Any) -> None:
    """Load Kaggle's Instacart files, plain or gzipped.

    \b
    Examples:
      userlore load instacart ~/Downloads/instacart && userlore run
    """
    _load("instacart", **options)


@load.command(cls=Command)
@click.argument("source", metavar="FILE", type=click.Path(path_type=Path))
@_load_options("baskets.db")
def baskets(**options: Any) -> None:
    """Load one line of space-separated items for each user.

    \b
    Examples:
      userlore load baskets baskets.txt && userlore similar --user 1
    """
    _load("baskets", **options)


def _load(kind: str, source: Path, db: str, config: Path, dry_run: bool, as_json: bool) -> None:
    from analytics.load.target import Target

    reader = import_module(f"analytics.load.{kind}")
    target = Target.settle(db, config)
    target.refuse_strangers(reader.CONFIG, reader.TABLES)
    layout = reader.read(source.expanduser())
    if not dry_run:
        target.write(layout)
    if as_json:
        files = {"database": str(target.database), "config": str(target.config), "dry_run": dry_run}
        output.document(files | {"totals": layout.totals, "notes": layout.notes})
        return
    output.totals(layout.totals)
    for note in layout.notes:
        output.say(note)
    output.say(f"{'Dry run: would write' if dry_run else 'Wrote'} {target.database} and {target.config}.")
