"""`userlore init`."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from analytics.analyses.registry import SETTINGS
from analytics.cli import output
from analytics.cli.options import (
    Command,
    db_option,
    dry_run_option,
    json_option,
    new_config_option,
)
from analytics.config.file import RELATIONS, Config, load
from analytics.config.settings import Output, Run
from analytics.errors import AnalyticsError
from analytics.files import read_text

if TYPE_CHECKING:
    from analytics.discovery.proposal import Proposal


@click.command(cls=Command)
@db_option
@new_config_option
@click.option("--output-db", metavar="URL", help="Have the config keep results in this database.")
@click.option("--force", is_flag=True, help="Replace an existing config's queries. Its settings are kept.")
@click.option("--users", metavar="TABLE[.COLUMN]", help="The table of users, or the column with their ids.")
@click.option("--events", metavar="TABLE[.COLUMN]", help="The table of orders or events, and its user column; or none.")
@click.option("--states", metavar="A,B", help="The order states that count as sales.")
@click.option("--currency", metavar="CODE", help="Count only sales in this currency.")
@click.option("--money-unit", type=click.Choice(["whole", "cents"]), help="The unit of the money columns.")
@click.option(
    "--discount",
    type=click.Choice(["amount", "per-unit", "percent", "fraction", "none"]),
    metavar="KIND",
    help="What a line's discount is: amount, per-unit, percent, fraction or none.",
)
@dry_run_option
@json_option
def init(
    db: str | None, config: Path, output_db: str | None, force: bool, dry_run: bool, as_json: bool, **choices: Any
) -> None:
    """Find the users, orders and items, and write the config.

    \b
    Examples:
      userlore init --db postgres:///shop
      userlore init --db shop.sqlite3 --dry-run
      userlore init --force --states paid,shipped --currency EUR
    """
    from analytics.discovery.proposal import refuse_to_overwrite
    from analytics.engine.databases import Databases
    from analytics.project import Project

    config = config.expanduser()
    refuse_to_overwrite(config, force or dry_run)
    earlier, sections = _earlier(config)
    app = Project(earlier, Databases.settle(earlier, db, output_db), earlier.section("run", Run))
    proposal = app.init(**choices)
    if not dry_run:
        kept = {name: section for name, section in sections.items() if name not in RELATIONS}
        elsewhere = output_db or earlier.section("output", Output).url
        proposal.write(config, force, app.databases.output_url if elsewhere else None, kept)

    for problem in proposal.evidence.problems:
        output.warn(f"A run will stop here: {problem}")
    for choice in proposal.open_choices:
        output.warn(f"Open choice. {choice} --force (Until then the config uses {choice.assumed}.)")
    if as_json:
        output.document({"config": None if dry_run else str(config), "output": app.output, **proposal.document()})
        return
    _print(proposal)
    output.say()
    output.say(f"Dry run: {config} was not written." if dry_run else f"Wrote {config}.")
    output.say(f"Check the totals against your own, then: userlore run. It will write its tables to {app.output}.")


def _earlier(config: Path) -> tuple[Config, dict[str, Any]]:
    """The config that is about to be replaced. A broken one must not stand in the way of that."""
    if config.exists():
        try:
            return load(config, SETTINGS), tomllib.loads(read_text(config))
        except AnalyticsError as error:
            output.warn(f"Nothing is kept of the old config. {error}")
    return Config(), {}


def _print(proposal: "Proposal") -> None:
    evidence, found = proposal.evidence, proposal.found
    if found.applications:
        output.say(f"Recognised {', '.join(found.applications)}.")
    for relation in proposal.queries:
        output.heading(relation.capitalize())
        for guess in found.guesses:
            if guess.relation == relation:
                output.say(f"  {guess}")
    if evidence.states:
        output.heading("States")
        rows = (
            (each["column"], each["value"], f"{each['rows']:,}", "counted" if each["counted"] else "left out")
            for each in evidence.states
        )
        output.table(("Column", "Value", "Rows", ""), rows)
    output.heading("Totals")
    output.totals(proposal.totals, found.currency)
    for sentence in proposal.account:
        output.say(sentence)
    output.heading("Analyses")
    output.table(("", ""), ((name, f"no: {why}" if why else "yes") for name, why in evidence.obstacles.items()))
