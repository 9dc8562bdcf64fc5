"""The commands that only read results: the report, and one user's profile."""

from pathlib import Path
from typing import Any

import click

from analytics.cli import output
from analytics.cli.options import Command, database_options, json_option, project
from analytics.wording import number, percent

SHOWN = 10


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
    output.table(("", ""), _facts(profile))
    lists = {
        ("recommended", "why"): [(row["name"] or row["item_id"], row["reason"]) for row in profile["recommendations"]],
        ("in the next order", "chance"): [
            (row["category"], percent(row["probability"])) for row in profile["next_order"]
        ],
        ("similar user", "similarity"): [
            (row["similar_user_id"], f"{row['similarity']:.3f}") for row in profile["similar"]
        ],
    }
    for headers, rows in lists.items():
        if rows:
            output.say()
            output.table(headers, rows[:SHOWN])


def _facts(profile: dict[str, Any]) -> list[tuple[str, str]]:
    facts = []
    if gender := profile["gender"]:
        basis = {"name": "guessed from the name", "title": "from the title", "none": "no usable name"}
        facts.append(("gender", f"{gender['gender']} ({basis.get(gender['source'], gender['source'])})"))
    if place := profile["location"]:
        parts = dict.fromkeys(filter(None, (place["city"], place["region"], place["country"])))
        facts.append(("place", ", ".join(parts) or f"unknown (address {place['status'].replace('_', ' ')})"))
    if segment := profile["segment"]:
        facts.append(("segment", f"{segment['name']}. {segment['description']}"))
        if segment["changed_at"]:
            facts.append(
                (
                    "",
                    f"Moved on {segment['changed_at']:%Y-%m-%d} from: "
                    f"{segment['previous_name'] or 'an earlier segment'}.",
                )
            )
    if ahead := profile["forecast"]:
        spend = "" if ahead["expected_spend"] is None else f", {number(ahead['expected_spend'])} spent"
        facts.append(
            (
                "churn",
                f"{percent(ahead['churn_probability'])} chance of no order in {ahead['horizon']} days: "
                f"{ahead['reason']}",
            )
        )
        facts.append(("expected", f"{ahead['expected_orders']:.1f} orders{spend}"))
    return facts
