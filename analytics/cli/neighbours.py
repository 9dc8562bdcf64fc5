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
    """One id a line, as typed or as a spreadsheet saves its first column: perhaps quoted, perhaps headed."""
    lines = [line.strip() for line in read_text(path).splitlines() if line.strip(" \t,;")]
    heading = r'(?i)"?((user|customer|member|account)[ _]?)?ids?"?\s*?(?P<delimiter>[,;\t]|$)'
    headed = re.match(heading, lines[0]) if lines else None
    delimiter = (headed["delimiter"] if headed else None) or "\t"
    rows = csv.reader((line.rstrip(",;") for line in lines[bool(headed) :]), delimiter=delimiter)
    return [cell for row in rows if (cell := row[0].strip())]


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
