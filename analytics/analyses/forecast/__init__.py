"""Churn, orders and spend ahead."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pydantic import Field
from typing_extensions import TypedDict

from analytics.analyses.declaration import Analysis, Fact, Grid, Published, Reads, Row, Show, Storage, Table
from analytics.config.settings import Settings
from analytics.modelling.comparison import Comparison
from analytics.wording import counted, number, percent

if TYPE_CHECKING:
    from analytics.analyses.forecast.forecasts import ForecastModel

HELP = """Forecast churn, orders and spend.

\b
Example:
  userlore forecast --horizon 90
"""
FORECASTS = Table(
    "forecasts",
    key=("user_id",),
    columns={
        "user_id": "user",
        "churn_probability": "real",
        "expected_orders": "real",
        "expected_spend": "real",
        "reason": "text",
        "spend_at_risk": "real",
    },
    in_view={
        "churn_probability": "churn_probability",
        "expected_orders": "expected_orders",
        "expected_spend": "expected_spend",
        "forecast_reason": "reason",
    },
)


class Forecast(Settings):
    horizon: int | None = Field(
        None, ge=1, le=3650, title="DAYS", description="Days ahead; from the gaps between orders if not given."
    )


class ForecastFigures(TypedDict):
    model: str
    users: int
    horizon: int
    expected_churners: float
    expected_orders: float
    expected_spend: float | None
    spend_at_risk: float | None
    #: Customers in each tenth of the scale.
    churn_histogram: list[int]
    parameters: dict[str, float]
    validation: list[Comparison]


def _model() -> "type[ForecastModel]":
    from analytics.analyses.forecast.forecasts import ForecastModel

    return ForecastModel


def _describe(figures: ForecastFigures) -> Iterator[str | Grid]:
    customers, days = counted(figures["users"], "customer"), counted(figures["horizon"], "day")
    yield f"Model: {figures['model']}, for {customers} over {days}."
    totals = {
        "customers expected not to order": figures["expected_churners"],
        "expected orders": figures["expected_orders"],
        "expected spend": figures["expected_spend"],
        "spend at risk": figures["spend_at_risk"],
    }
    yield Grid(("", ""), [(label, number(round(total))) for label, total in totals.items() if total is not None])


def _with_horizon(rows: list[Row], published: Published[ForecastFigures]) -> list[Row]:
    return [row | {"horizon": published.figures["horizon"]} for row in rows]


def _show(rows: list[Row]) -> Iterator[Fact]:
    [row] = rows
    chance = percent(row["churn_probability"])
    yield Fact("churn", f"{chance} chance of no order in {row['horizon']} days: {row['reason']}")
    spend = "" if row["expected_spend"] is None else f", {number(row['expected_spend'])} spent"
    yield Fact("expected", f"{row['expected_orders']:.1f} orders{spend}")


FORECAST = Analysis(
    name="forecast",
    title="Forecast",
    help=HELP,
    settings=Forecast,
    figures=ForecastFigures,
    model=_model,
    reads=Reads(events=True, money=True, needs=(("events.occurred_at",),)),
    tables=(FORECASTS,),
    storage=Storage(lifetime=30),
    predicts=True,
    describe=_describe,
    show=Show("forecast", FORECASTS, _show, _with_horizon),
)
