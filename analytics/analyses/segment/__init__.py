"""Named segments that keep their ids from one night to the next."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from analytics.analyses.declaration import (
    NUMBERS,
    Analysis,
    Fact,
    Grid,
    Lookup,
    Published,
    Reads,
    Row,
    Show,
    Storage,
    Table,
)
from analytics.config.settings import Names, Settings
from analytics.wording import number, percent

if TYPE_CHECKING:
    from analytics.analyses.segment.segments import SegmentModel

HELP = """Group users into named segments.

\b
Examples:
  userlore segment --count 5
  userlore segment --method diana --features frequency,spend --refit
"""
SEGMENTS = Table(
    "segments", key=("id",), columns={"id": "integer", "name": "text", "description": "text", "size": "integer"}
)
USER_SEGMENTS = Table(
    "user_segments",
    key=("user_id",),
    columns={"user_id": "user", "segment_id": "integer", "previous_segment_id": "integer", "changed_at": "time"},
    in_view={
        "segment_id": "segment_id",
        "previous_segment_id": "previous_segment_id",
        "segment": Lookup(SEGMENTS, "name", by="segment_id"),
    },
)
Method = Literal["kmeans", "diana", "ward", "complete"]
Scale = Literal["auto", "none"]


class Segment(Settings):
    method: Method = Field("kmeans", description="How to group.")
    count: int | None = Field(None, ge=1, le=100, description="Number of segments; chosen if not given.")
    features: Names | None = Field(None, title="A,B", description="Features to group by, separated by commas.")
    scale: Scale = Field("auto", description="'auto' tames skew and standardises.")


class TraitFigures(TypedDict):
    label: str
    typical: float
    overall: float
    is_share: bool


class Description(TypedDict):
    name: str
    description: str
    traits: list[TraitFigures]


class OneSegment(Description):
    id: int
    size: int
    revenue: float


Move = TypedDict("Move", {"from": int, "to": int, "users": int})


class Branch(TypedDict, total=False):
    """A `segment`, or a fork at some `height`."""

    segment: int
    height: float
    children: "list[Branch]"


class SegmentFigures(TypedDict):
    users: int
    method: str
    features: list[str]
    segments: list[OneSegment]
    #: None on the first run.
    moved: int | None
    moves: list[Move]
    #: For some users: x, y and their segment's id.
    map: list[list[int]]
    #: Of the methods that grow a tree.
    built_on: NotRequired[str]
    heights: NotRequired[list[float]]
    divisive_coefficient: NotRequired[float]
    tree: NotRequired[Branch]


def _model() -> "type[SegmentModel]":
    from analytics.analyses.segment.segments import SegmentModel

    return SegmentModel


def _describe(figures: SegmentFigures) -> Iterator[Grid]:
    rows = [
        (each["id"], each["name"], number(each["size"]), percent(each["size"] / figures["users"]), each["description"])
        for each in figures["segments"]
    ]
    yield Grid(("id", "segment", "users", "share", "description"), rows)


def _with_names(rows: list[Row], published: Published[SegmentFigures]) -> list[Row]:
    [row], segments = rows, {each["id"]: each for each in published.rows(SEGMENTS)}
    now, before = (segments.get(row[column], {}) for column in ("segment_id", "previous_segment_id"))
    return [row | {"name": now.get("name"), "description": now.get("description"), "previous_name": before.get("name")}]


def _show(rows: list[Row]) -> Iterator[Fact]:
    [row] = rows
    yield Fact("segment", f"{row['name']}. {row['description']}")
    if row["changed_at"]:
        yield Fact("", f"Moved on {row['changed_at']:%Y-%m-%d} from: {row['previous_name'] or 'an earlier segment'}.")


SEGMENT = Analysis(
    name="segment",
    title="Segments",
    help=HELP,
    settings=Segment,
    figures=SegmentFigures,
    model=_model,
    reads=Reads(numbers=True, events=True, money=True, needs=(("events.user_id",), (NUMBERS,))),
    builds_on={USER_SEGMENTS.name: tuple(USER_SEGMENTS.columns)},
    tables=(SEGMENTS, USER_SEGMENTS),
    storage=Storage(keeps_individuals=True, outlasts_trials=True),
    fits_with="sklearn.cluster",
    describe=_describe,
    show=Show("segment", USER_SEGMENTS, _show, _with_names),
)
