"""`userlore init`."""

import re
import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from analytics.analyses.registry import SETTINGS
from analytics.cli import output
from analytics.cli.options import Command, combined, db_option, dry_run_option, json_option, new_config_option
from analytics.cli.proposal import print_money, print_proposal
from analytics.cli.questions import ask, merged
from analytics.config.file import RELATIONS, Config, confirm_in_place, load
from analytics.config.settings import Output, Run
from analytics.errors import AnalyticsError
from analytics.files import read_text

if TYPE_CHECKING:
    from analytics.discovery.proposal import Proposal
    from analytics.project import Project

init_options = combined(
    new_config_option,
    click.option("--output-db", metavar="URL", help="Have the config keep results in this database."),
    click.option("--force", is_flag=True, help="Replace an existing config's queries. Its settings are kept."),
    click.option("--confirm", is_flag=True, help="Accept the reading shown for every open choice."),
    click.option(
        "--order", metavar="ID=AMOUNT", multiple=True, help="What an order came to. Give as many as you like."
    ),
    click.option("--revenue", metavar="[YYYY-MM=]AMOUNT", help="The revenue of all time, or of one month."),
    click.option("--amount", metavar="SQL", help="What each row of the sales came to, if no reading fits."),
    click.option("--users", metavar="TABLE[.COLUMN]", help="The table of users, or the column with their ids."),
    click.option(
        "--events", metavar="TABLE[.COLUMN]", help="The table of orders or events, and its user column; or none."
    ),
    click.option("--states", metavar="A,B", help="The order states that count as sales."),
    click.option(
        "--currency", metavar="CODE", help="Count only sales in this currency; or all, if amounts are in one."
    ),
    click.option("--money-unit", type=click.Choice(["whole", "cents"]), help="The unit of the money columns."),
    click.option(
        "--discount",
        type=click.Choice(["amount", "per-unit", "percent", "fraction", "none"]),
        metavar="KIND",
        help="What a line's discount is: amount, per-unit, percent, fraction or none.",
    ),
    dry_run_option,
    json_option,
)


@click.command(cls=Command)
@db_option
@init_options
def init(db: str | None, **options: Any) -> None:
    """Find the users, orders and items, prove the revenue, and write the config.

    \b
    Examples:
      userlore init --db postgres:///shop
      userlore init --db shop.sqlite3 --dry-run
      userlore init --revenue 2026-03=41250.90
      userlore init --force --states paid,shipped --currency EUR
    """
    discover_and_write(db, **options)


def discover_and_write(
    db: str | None,
    *,
    config: Path,
    output_db: str | None,
    force: bool,
    dry_run: bool,
    as_json: bool,
    more: Mapping[str, Any] | None = None,
    **given: Any,
) -> "Proposal | None":
    """`more` is added to the JSON. Its `database` is the one to name, if `db` is only a trial copy of that."""
    from analytics.discovery.proposal import refuse_to_overwrite
    from analytics.engine.databases import Databases
    from analytics.engine.reader import digest
    from analytics.project import Project

    config, answers = config.expanduser(), {name: each for name, each in given.items() if each not in (None, (), False)}
    earlier, sections = _earlier(config)
    databases = Databases.settle(earlier, db, output_db)
    same_source = bool(earlier.queries) and _is_about(earlier, databases.source_url)
    status = earlier.status
    # Until its questions are answered, a config that nobody has edited is only a draft.
    is_draft = same_source and bool(status.open) and status.queries == digest(earlier.queries.values())
    if same_source and answers.keys() == {"confirm"} and not (force or dry_run or is_draft):
        _confirm(config, earlier, as_json, more or {})
        return None
    force = force or (is_draft and bool(answers))
    refuse_to_overwrite(config, force or dry_run)
    app = Project(earlier, databases, earlier.section("run", Run))
    goes_on = same_source and bool(answers) and (bool(status.open) or "confirm" in answers)
    proposal = app.init(**(merged(status.answers, answers) if goes_on else answers))
    if not as_json:
        print_proposal(proposal)
    if not (as_json or dry_run) and sys.stdin.isatty() and sys.stdout.isatty():
        proposal = _interview(app, proposal)
    if not dry_run:
        kept = {name: section for name, section in sections.items() if name not in (*RELATIONS, "discovery")}
        elsewhere = output_db or earlier.section("output", Output).url
        proposal.write(config, force, databases.output_url if elsewhere else None, kept)

    for problem in proposal.evidence.problems:
        output.warn(f"A run will stop here: {problem}")
    for choice in proposal.open_choices:
        output.warn(f"Open choice. {choice}")
    results = app.output if databases.are_separate else (more or {}).get("database", app.output)
    if as_json:
        about = {"config": None if dry_run else str(config), "output": results}
        output.document({**about, **proposal.document(), **(more or {})})
        return proposal
    output.say()
    output.say(f"Dry run: {config} was not written." if dry_run else f"Wrote {config}.")
    if proposal.open_choices:
        output.say("The analyses that depend on an open choice do not run until it is settled.")
    else:
        output.say(f"Next: userlore run. It will write its tables to {results}.")
    return proposal


def _interview(app: "Project", proposal: "Proposal") -> "Proposal":
    """Ask until nothing is open, or the user leaves the rest for later."""
    while proposal.open_choices and (answer := ask(proposal.open_choices[0], proposal)):
        try:
            proposal = app.init(**merged(proposal.answers, answer))
        except AnalyticsError as error:
            output.error(str(error))
        else:
            print_money(proposal)
    return proposal


def _is_about(config: Config, source: Any) -> bool:
    from analytics.db import urls
    from analytics.engine.databases import Databases

    try:
        return urls.public(Databases.settle(config, None, None).source_url) == urls.public(source)
    except AnalyticsError:  # It names no database of its own.
        return True


def _confirm(file: Path, config: Config, as_json: bool, more: Mapping[str, Any]) -> None:
    """The queries stay as their owner has edited them."""
    is_open = bool(config.status.holding_up(events=True, money=True))
    if is_open:
        confirm_in_place(file)
    if as_json:
        money = load(file, SETTINGS).status.money
        output.document({"config": str(file), "money": money, "open_choices": [], "queries": config.queries, **more})
    else:
        output.say(f"Confirmed the queries in {file}." if is_open else f"Nothing is open in {file}.")


def _earlier(config: Path) -> tuple[Config, dict[str, Any]]:
    """The config that is about to be replaced. A broken one stands in the way only if it says where results go."""
    if not config.exists():
        return Config(), {}
    try:
        return load(config, SETTINGS), tomllib.loads(read_text(config))
    except AnalyticsError as error:
        if re.search(r"(?m)^\s*\[output\]", config.read_text(errors="replace")):
            raise AnalyticsError(f"{error} Replacing the file would lose where it keeps the results.") from None
        output.warn(f"The old config cannot be read, so --force would keep nothing of it. {error}")
        return Config(), {}
