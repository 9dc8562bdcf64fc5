"""The categories of each buyer's next order."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from pydantic import Field
from typing_extensions import TypedDict

from analytics.analyses.declaration import Analysis, Grid, Published, Reads, Row, Show, Storage, Table
from analytics.config.settings import Settings
from analytics.modelling.comparison import Comparison
from analytics.wording import counted, percent

if TYPE_CHECKING:
    from analytics.analyses.behavioral.next_order import NextOrderModel

HELP = """Predict the categories in each buyer's next order.

\b
Examples:
  userlore next-order
  userlore next-order --model tutorial --target snacks --auxiliary drinks
"""
NEXT_ORDERS = Table(
    "next_orders", key=("user_id", "category"), columns={"user_id": "user", "category": "key", "probability": "real"}
)
PredictorName = Literal["auto", "frequency", "boosting", "lstm", "tutorial"]


class NextOrder(Settings):
    model: PredictorName = Field("auto", description="'auto' takes boosting if it wins on held-back data.")
    target: str | None = Field(None, description="The tutorial model's main category; breakfast if there is one.")
    auxiliary: str | None = Field(None, description="Its second category, or 'none'; dairy if there is one.")


class MeanChance(TypedDict):
    category: str
    probability: float


class NextOrderFigures(TypedDict):
    model: str
    users: int
    categories: list[MeanChance]
    validation: list[Comparison]


def _model() -> "type[NextOrderModel]":
    from analytics.analyses.behavioral.next_order import NextOrderModel

    return NextOrderModel


def _describe(figures: NextOrderFigures) -> Iterator[str | Grid]:
    yield f"Model: {figures['model']}, for {counted(figures['users'], 'buyer')}."
    rows = [(row["category"], percent(row["probability"])) for row in figures["categories"][:6]]
    yield Grid(("category", "mean chance"), rows)


def _likeliest_first(rows: list[Row], published: Published[NextOrderFigures]) -> list[Row]:
    return sorted(rows, key=lambda row: -row["probability"])


def _show(rows: list[Row]) -> Iterator[Grid]:
    yield Grid(("in the next order", "chance"), [(row["category"], percent(row["probability"])) for row in rows])


NEXT_ORDER = Analysis(
    name="next-order",
    title="Next order",
    help=HELP,
    settings=NextOrder,
    figures=NextOrderFigures,
    model=_model,
    reads=Reads(events=True, needs=(("events.item_id", "items.category"),)),
    tables=(NEXT_ORDERS,),
    storage=Storage(lifetime=30),
    predicts=True,
    describe=_describe,
    show=Show("next_order", NEXT_ORDERS, _show, _likeliest_first),
)
