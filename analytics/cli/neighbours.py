"""The questions that `similar` answers without writing."""

import csv
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analytics.cli import output
from analytics.files import read_text
from analytics.wording import number

if TYPE_CHECKING:
    from analytics.project import Project


def read_ids(path: Path) -> list[str]:
    """One id a line, as typed or as a spreadsheet saves a column: perhaps quoted, perhaps under a heading."""
    lines = (line.strip().rstrip(",;") for line in read_text(path).splitlines())
    ids = [cell for row in csv.reader(lines, delimiter="\n") if row and (cell := row[0].strip())]
    headed = ids and re.fullmatch(r"((user|customer|member|account)[ _]?)?ids?", ids[0], re.IGNORECASE)
    return ids[1:] if headed else ids


def answer(
    app: "Project",
    user: str | None,
    like: dict[str, float] | None,
    audience: Path | None,
    options: dict[str, Any],
) -> None:
    as_json = options.pop("as_json")
    del options["dry_run"]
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
