"""Items for each user: several sources of candidates, and a ranker that orders them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from pydantic import Field
from typing_extensions import TypedDict

from analytics.analyses.declaration import Analysis, Grid, Reads, Row, Show, Storage, Table
from analytics.config.settings import Settings
from analytics.modelling.comparison import Comparison
from analytics.wording import counted, number

if TYPE_CHECKING:
    from analytics.analyses.recommend.recommendations import RecommendModel

HELP = """Recommend items to each user, and find similar items.

\b
Examples:
  userlore recommend --count 20 --no-repeats
  userlore recommend --model item2vec --vectors items.txt
"""
RECOMMENDATIONS = Table(
    "recommendations",
    key=("user_id", "position"),
    columns={"user_id": "user", "position": "integer", "item_id": "item", "score": "real", "reason": "text"},
)
SIMILAR_ITEMS = Table(
    "similar_items",
    key=("item_id", "position"),
    columns={"item_id": "item", "position": "integer", "similar_item_id": "item", "similarity": "real"},
)
RecommenderName = Literal["auto", "ranker", "item2vec", "rules", "ease", "history", "popular", "bestsellers"]


class Recommend(Settings):
    count: int = Field(10, ge=1, le=200, description="Items for each user, and similar items for each item.")
    model: RecommenderName = Field(
        "auto", description="'auto' takes the ranker if it beats the baseline on held-back data."
    )
    repeats: bool | None = Field(None, description="Offer items bought before; decided from the data if not given.")
    size: int | None = Field(None, ge=2, le=512, description="Item2Vec: length of a vector.")
    window: int | None = Field(None, ge=1, le=50, description="Item2Vec: neighbours on each side; tuned.")
    epochs: int | None = Field(None, ge=1, le=1000, description="Item2Vec: passes over the data; tuned.")
    subsampling: float | None = Field(None, ge=0, description="Item2Vec: thinning of common items; tuned.")
    exponent: float | None = Field(None, ge=-2, le=2, description="Item2Vec: of negative sampling; tuned.")
    negatives: int | None = Field(None, ge=1, le=50, description="Item2Vec: negative samples for a window.")
    learning_rate: float | None = Field(None, gt=0, le=0.5, description="Item2Vec: at the start; tuned.")
    directed: bool | None = Field(None, description="Item2Vec: predict only what comes after; tuned.")
    min_count: int | None = Field(None, ge=1, description="Item2Vec: rarer items get no vector.")


class Offered(TypedDict):
    name: str
    users: int


Pair = TypedDict("Pair", {"item": str, "with": list[str]})


class RecommendFigures(TypedDict):
    model: str
    repeats: bool
    repeat_share: float
    users: int
    without_history: int
    items_offered: int
    most_offered: list[Offered]
    pairs: list[Pair]
    item2vec: dict[str, bool | int | float]
    validation: list[Comparison]


def _model() -> "type[RecommendModel]":
    from analytics.analyses.recommend.recommendations import RecommendModel

    return RecommendModel


def _describe(figures: RecommendFigures) -> Iterator[str | Grid]:
    yield (
        f"Model: {figures['model']}, {'with' if figures['repeats'] else 'without'} repeats. "
        f"Lists for {counted(figures['users'], 'user')}, drawing on {counted(figures['items_offered'], 'item')}."
    )
    yield Grid(("offered most", "users"), [(row["name"], number(row["users"])) for row in figures["most_offered"][:5]])


def _show(rows: list[Row]) -> Iterator[Grid]:
    yield Grid(("recommended", "why"), [(row["name"] or row["item_id"], row["reason"]) for row in rows])


RECOMMEND = Analysis(
    name="recommend",
    title="Recommendations",
    help=HELP,
    settings=Recommend,
    figures=RecommendFigures,
    model=_model,
    reads=Reads(events=True, needs=(("events.item_id",),)),
    tables=(RECOMMENDATIONS, SIMILAR_ITEMS),
    rows_a_user=lambda settings: settings.count,
    storage=Storage(lifetime=30, scoring_settings=("count",)),
    predicts=True,
    describe=_describe,
    show=Show("recommendations", RECOMMENDATIONS, _show),
)
