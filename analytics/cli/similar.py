"""`userlore similar`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from analytics.analyses.similar import SIMILAR
from analytics.cli import output
from analytics.cli.analysis import command_of, publish
from analytics.cli.options import (
    project,
)
from analytics.wording import number

if TYPE_CHECKING:
    from analytics.project import Project


def _profile(ctx: click.Context, param: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    try:
        profile = json.loads(text)
    except ValueError:
        profile = None
    if not isinstance(profile, dict):
        raise click.BadParameter("""write a JSON object, such as '{"ruby_points": 94}'.""")
    return profile


@command_of(
    SIMILAR,
    click.option("--user", metavar="ID", help="Show one user's neighbours, and what they share."),
    click.option("--like", metavar="JSON", callback=_profile, help="Show the neighbours of someone new."),
    click.option("--audience", metavar="FILE", type=Path, help="Show lookalikes of the ids in this list or CSV file."),
)
def similar(user: str | None, like: dict[str, float] | None, audience: Path | None, **options: Any) -> None:
    questions = sum(question is not None for question in (user, like, audience))
    if questions > 1:
        raise click.UsageError("Give only one of --user, --like and --audience.")
    if questions:
        _answer(project(options), user, like, audience, options)
    else:
        publish(SIMILAR, options)


def _answer(
    app: "Project",
    user: str | None,
    like: dict[str, float] | None,
    audience: Path | None,
    options: dict[str, Any],
) -> None:
    from analytics.load.id_list import read_ids

    as_json = options.pop("as_json")
    del options["dry_run"], options["force"]
    output.note(f"Reading {app.source}; nothing is written.")
    if audience is not None:
        found = app.lookalikes(read_ids(audience), **options)
    else:
        found = app.similar_to(user, **options) if like is None else app.similar_like(like, **options)
    for warning in found.get("warnings", []):
        output.warn(warning)
    if as_json:
        output.document(found)
        return
    output.table(
        ("user", "similarity", "in common"),
        [(row["user_id"], f"{row['similarity']:.3f}", ", ".join(row["shared"])) for row in found["similar"]],
    )
    if found.get("lacks"):
        output.heading("What the nearest have that this user lacks")
        rows = [(row["name"], row["neighbours"], number(row["mean"])) for row in found["lacks"]]
        output.table(("", "neighbours with it", "their mean"), rows)
