"""`userlore recommend`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from analytics.analyses.recommend import RECOMMEND
from analytics.cli import output
from analytics.cli.analysis import command_of, publish

if TYPE_CHECKING:
    from analytics.project import Project


@command_of(
    RECOMMEND,
    click.option("--vectors", metavar="FILE", type=Path, help="Also export item vectors in word2vec's text format."),
)
def recommend(vectors: Path | None, **options: Any) -> None:
    def export(app: "Project") -> None:
        if vectors:
            app.export_vectors(vectors)
            output.note(f"Wrote the item vectors to {vectors}")

    publish(RECOMMEND, options, export)
