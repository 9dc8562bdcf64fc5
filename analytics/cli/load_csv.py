"""`userlore load csv`."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from analytics.analyses.registry import SETTINGS
from analytics.cli import output
from analytics.cli.init import discover_and_write, init_options
from analytics.cli.options import Command
from analytics.config.file import Config, confirm_in_place, load
from analytics.config.settings import Run, Source
from analytics.errors import AnalyticsError
from analytics.wording import counted, listed

if TYPE_CHECKING:
    from analytics.load.export_target import ExportTarget
    from analytics.load.exports import Tables

DECIMAL_MARKS = {"point": ".", "comma": ","}


@click.command(cls=Command)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--db", metavar="FILE", default="exports.db", show_default=True, help="The SQLite file to make.")
@click.option("--encoding", metavar="NAME", default="UTF-8", show_default=True, help="That of the files' text.")
@click.option(
    "--decimal", type=click.Choice(list(DECIMAL_MARKS)), help="The decimal mark, if the files do not show it."
)
@click.option(
    "--dates",
    type=click.Choice(["day-first", "month-first", "year-first"]),
    metavar="ORDER",
    help="How to read 01/02/03, if the files do not show it: day-first, month-first or year-first.",
)
@init_options
def csv(
    files: tuple[Path, ...],
    db: str,
    encoding: str,
    decimal: str | None,
    dates: str | None,
    config: Path,
    force: bool,
    dry_run: bool,
    as_json: bool,
    **answers: Any,
) -> None:
    """Load exports from Shopify, Stripe, PayPal, Square, Etsy or any spreadsheet, and then do as init does.

    \b
    Examples:
      userlore load csv orders_export.csv && userlore run
      userlore load csv customers.csv orders-2025.csv orders-2026.csv
      userlore load csv bestellungen.csv --encoding cp1252 --dry-run
    """
    from analytics.load.export_target import ExportTarget
    from analytics.load.exports import read_exports
    from analytics.load.typed import Conventions

    target = ExportTarget.settle(db, config)
    target.refuse_stranger()
    given = {name for name, answer in answers.items() if answer not in (None, False, ())}
    keeps_config = not (force or dry_run) and _keeps_config(target, bool(given - {"confirm"}))
    said = Conventions(DECIMAL_MARKS.get(decimal or ""), dates)
    tables = read_exports([file.expanduser() for file in files], encoding, said)
    _refuse_needed_faults(target, tables, answers)
    warnings = [f"{why} Until then that column is text." for why in tables.faults.values()] + _losses(target, tables)
    more = {
        "database": str(target.database),
        "dry_run": dry_run,
        "layout": tables.layout and tables.layout.name,
        "tables": tables.document(),
        "notes": tables.notes + warnings,
    }
    for warning in warnings:
        output.warn(warning)
    if not as_json:
        _print(tables)
    with target.trial(tables) if dry_run else target.filled(tables) as file:
        try:
            if keeps_config:
                _keep_config(target, "confirm" in given, as_json, more)
                return
            proposal = discover_and_write(
                str(file), config=config, force=True, dry_run=dry_run, as_json=as_json, more=more, **answers
            )
        except AnalyticsError as error:
            cause = (
                str(error).replace(str(file), str(target.database)).replace("userlore init", "userlore load csv FILE…")
            )
            raise AnalyticsError(f"Nothing was loaded. {cause}") from error
    if proposal and not dry_run:
        target.note_config(answered=bool(proposal.answers) or proposal.money == "confirmed")


def _keeps_config(target: "ExportTarget", answered: bool) -> bool:
    """A config with the user's edits stays, and so does one with their answers unless they give new ones."""
    from analytics.db import urls

    if not target.config.exists():
        return False
    state = target.config_state()
    if state != "edited":
        return state == "answered" and not answered
    written = load(target.config, SETTINGS)
    url = written.section("database", Source).url
    if (
        answered
        or not (url and written.queries)
        or urls.public(urls.parse(url, written.folder)) != str(target.database)
    ):
        raise AnalyticsError(
            f"{target.config} exists, and is not as this command left it. Pass --force to replace its queries and "
            "keep its settings, or --config to name another file."
        )
    return True


def _refuse_needed_faults(target: "ExportTarget", tables: "Tables", answers: dict[str, Any]) -> None:
    """A column that cannot be read stops the load only if the events would use it, were it sound."""
    from analytics.engine.databases import Databases
    from analytics.project import Project

    if not tables.faults:
        return
    words: set[str] = set()
    with target.trial(tables.likeness()) as file, suppress(AnalyticsError):  # The real attempt reports this.
        app = Project(Config(), Databases.settle(Config(), file, None), Config().section("run", Run))
        queries = app.init(users=answers["users"], events=answers["events"]).queries
        # Of the users, only the id is needed. It is selected first.
        words = set(re.findall(r"\w+", queries.get("events") or re.sub(r"(?s),.*\bfrom\b", " ", queries["users"])))
    for (table, column), why in tables.faults.items():
        if {table, column} <= words:
            raise AnalyticsError(why)


def _losses(target: "ExportTarget", tables: "Tables") -> list[str]:
    """A load replaces the one before it, which surprises whoever meant to add a month."""
    now = {name: frame.height for name, frame in tables.frames.items()}
    fewer = [
        f"{name} had {counted(rows, 'row')}" for name, rows in target.earlier_rows().items() if now.get(name, 0) < rows
    ]
    advice = "To keep those rows, name the earlier files too."
    return [f"This load replaces a larger one, in which {listed(fewer)}. {advice}"] if fewer else []


def _print(tables: "Tables") -> None:
    if tables.layout:
        output.say(f"Recognised {tables.layout.title}.")
    rows = ((each["name"], f"{each['rows']:,}", ", ".join(each["files"])) for each in tables.document())
    output.table(("Table", "Rows", "From"), rows)
    for note in tables.notes:
        output.say(note)


def _keep_config(target: "ExportTarget", confirm: bool, as_json: bool, more: dict[str, Any]) -> None:
    """Show that its queries read the new tables, whether or not a choice is still open."""
    from analytics.engine.databases import Databases
    from analytics.project import Project

    config = load(target.config, SETTINGS)
    settled = replace(config, sections={name: each for name, each in config.sections.items() if name != "discovery"})
    try:
        data = Project(settled, Databases.settle(config, None, None), config.section("run", Run)).dataset()
    except AnalyticsError as error:
        raise AnalyticsError(
            f"{target.config} does not fit these files. {error} Pass --force to discover its queries anew."
        ) from None
    if confirm and config.status.holding_up(events=True, money=True):
        confirm_in_place(target.config)
    status = load(target.config, SETTINGS).status
    for question in status.open.values():
        output.warn(f"Open choice. {question}")
    users, orders, events, revenue = data.totals
    money = {"revenue": revenue, "guest_revenue": data.guest_totals.revenue}
    totals: dict[str, Any] = {"users": users, "orders": orders, "events": events, "items": data.items.height}
    totals |= {name: amount and round(amount, 2) for name, amount in money.items()}
    if as_json:
        choices = [{"option": option, "question": question} for option, question in status.open.items()]
        about = {"config": str(target.config), "kept_config": True, "queries": config.queries}
        output.document({**about, "totals": totals, "money": status.money, "open_choices": choices, **more})
        return
    output.heading("Totals")
    output.totals(totals)
    output.say(
        f"Refilled {target.database}, and kept the queries of {target.config}. --force would discover them anew."
    )
