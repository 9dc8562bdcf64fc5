"""Gender from first names."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pydantic import Field
from typing_extensions import TypedDict

from analytics.analyses.declaration import Analysis, Fact, Grid, Reads, Row, Show, Table
from analytics.config.settings import Settings

if TYPE_CHECKING:
    from analytics.analyses.gender.genders import GenderModel

HELP = """Guess gender from first names.

A statistical guess, fit for shares of a population and not for addressing a person.

\b
Example:
  userlore gender --db app.sqlite3 --min-confidence 0.9
"""
GENDERS = Table(
    "genders",
    key=("user_id",),
    columns={"user_id": "user", "gender": "text", "probability_female": "real", "source": "text"},
    in_view={"gender": "gender", "probability_female": "probability_female"},
)


class Gender(Settings):
    min_confidence: float = Field(0.7, ge=0.5, le=1, description="Answer 'unknown' below this probability.")


class GenderFigures(TypedDict):
    users: int
    counts: dict[str, int]
    shares: dict[str, float]
    sources: dict[str, int]
    min_confidence: float


def _model() -> "type[GenderModel]":
    from analytics.analyses.gender.genders import GenderModel

    return GenderModel


def _describe(figures: GenderFigures) -> Iterator[Grid]:
    yield Grid.of_shares("gender", figures["counts"], figures["users"])


def _show(rows: list[Row]) -> Iterator[Fact]:
    [row] = rows
    basis = {"name": "guessed from the name", "title": "from the title", "none": "no usable name"}
    yield Fact("gender", f"{row['gender']} ({basis.get(row['source'], row['source'])})")


GENDER = Analysis(
    name="gender",
    title="Gender",
    help=HELP,
    settings=Gender,
    figures=GenderFigures,
    model=_model,
    reads=Reads(
        profile=("first_name", "full_name", "gender", "country"),
        needs=(("users.first_name",), ("users.full_name",), ("users.gender",)),
    ),
    builds_on={"locations": ("user_id", "country_code")},
    tables=(GENDERS,),
    describe=_describe,
    show=Show("gender", GENDERS, _show),
)
