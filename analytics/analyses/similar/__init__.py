"""Similar users: a truncated SVD, then cosine neighbours."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from pydantic import Field
from typing_extensions import TypedDict

from analytics.analyses.declaration import NUMBERS, Analysis, Grid, Reads, Row, Show, Table
from analytics.config.settings import Names, Settings
from analytics.wording import counted

if TYPE_CHECKING:
    from analytics.analyses.similar.similar_users import SimilarModel

HELP = """Find similar users.

With --user, --like or --audience, it prints the answer and writes nothing.

\b
Examples:
  userlore similar --count 20
  userlore similar --user 42
  userlore similar --like '{"ruby_points": 94, "css_points": 10}'
  userlore similar --audience best-customers.txt --count 500
"""
SIMILAR_USERS = Table(
    "similar_users",
    key=("user_id", "position"),
    columns={"user_id": "user", "position": "integer", "similar_user_id": "user", "similarity": "real"},
)
Weighting = Literal["auto", "none"]


class Similar(Settings):
    count: int = Field(10, ge=1, le=1000, description="Neighbours for each user.")
    rank: int | None = Field(None, ge=1, description="Dimensions of the SVD; up to 64 if not given.")
    features: Names | None = Field(None, title="A,B", description="Compare by these features instead of by items.")
    weighting: Weighting = Field("auto", description="'none' is the classic raw-value SVD.")


class SimilarFigures(TypedDict):
    users: int
    with_neighbours: int
    without_activity: int
    basis: Literal["items", "features"]
    rank: int
    exact: bool


def _model() -> "type[SimilarModel]":
    from analytics.analyses.similar.similar_users import SimilarModel

    return SimilarModel


def _describe(figures: SimilarFigures) -> Iterator[str]:
    users = counted(figures["with_neighbours"], "user")
    yield f"Neighbours for {users}, by {figures['basis']} at rank {figures['rank']}."


def _show(rows: list[Row]) -> Iterator[Grid]:
    yield Grid(("similar user", "similarity"), [(row["similar_user_id"], f"{row['similarity']:.3f}") for row in rows])


SIMILAR = Analysis(
    name="similar",
    title="Similar users",
    help=HELP,
    settings=Similar,
    figures=SimilarFigures,
    model=_model,
    reads=Reads(numbers=True, events=True, needs=(("events.user_id",), (NUMBERS,))),
    tables=(SIMILAR_USERS,),
    rows_a_user=lambda settings: settings.count,
    predicts=True,
    fits_with="analytics.analyses.similar.similar_users",
    describe=_describe,
    show=Show("similar", SIMILAR_USERS, _show),
)
