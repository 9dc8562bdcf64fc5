"""Totals, growth and cohorts."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NotRequired

from typing_extensions import TypedDict

from analytics.analyses.declaration import Analysis, Reads
from analytics.config.settings import Settings
from analytics.wording import counted, percent

if TYPE_CHECKING:
    from analytics.analyses.overview.totals import OverviewModel


class Overview(Settings):
    pass


class Concentration(TypedDict):
    """The top `users`, as a share of all buyers, bring this `share` of the users' total."""

    users: float
    share: float


class Seller(TypedDict):
    value: float
    name: str
    share: float


class Country(TypedDict):
    country_code: str
    users: int


class Period(TypedDict):
    period: str
    new: int
    active: NotRequired[int]
    revenue: NotRequired[float]
    guest_revenue: NotRequired[float]


class OverviewFigures(TypedDict):
    users: int
    buyers: int
    repeat_buyers: int
    #: These three cover guests too.
    orders: int
    events: int
    revenue: float | None
    #: The guests' part. A ledger from before they counted has neither.
    guest_orders: NotRequired[int]
    guest_revenue: NotRequired[float | None]
    #: What to call an order, whether events have amounts and times, and the length of a period.
    noun: str
    money: bool
    dated: bool
    period: str | None
    #: Where the periods are cut. A ledger that does not say cut them in UTC.
    time_zone: NotRequired[str]
    concentration: Concentration | None
    top_items: list[Seller]
    top_categories: list[Seller]
    countries: NotRequired[list[Country]]
    first_event: NotRequired[str]
    last_event: NotRequired[str]
    #: The period of their first order, a period, and how many of them ordered in it.
    cohorts: NotRequired[list[tuple[str, str, int]]]
    growth: NotRequired[list[Period]]


def _model() -> "type[OverviewModel]":
    from analytics.analyses.overview.totals import OverviewModel

    return OverviewModel


def guest_share(figures: OverviewFigures) -> str | None:
    """Such as '15% of revenue and 7% of orders'. None if there are no guests."""
    shares = []
    if revenue := figures.get("guest_revenue"):
        total = figures["revenue"] or 0
        # Refunds can take either side below zero, and then a share means nothing.
        shares.append(f"{percent(revenue / total) if 0 < revenue <= total else f'{revenue:,.2f}'} of revenue")
    if orders := figures.get("guest_orders"):
        shares.append(f"{percent(orders / figures['orders'])} of {figures['noun']}s")
    return " and ".join(shares) or None


def _describe(figures: OverviewFigures) -> Iterator[str]:
    parts = [counted(figures["users"], "user")]
    parts += [counted(figures["orders"], figures["noun"])] if figures["orders"] else []
    parts += [f"revenue {figures['revenue']:,.2f}"] if figures["money"] else []
    parts += [f"from {figures['first_event']} to {figures['last_event']}"] if "first_event" in figures else []
    yield ", ".join(parts) + "."
    if share := guest_share(figures):
        yield f"Guests account for {share}."


OVERVIEW = Analysis(
    name="overview",
    title="Overview",
    help=None,
    settings=Overview,
    figures=OverviewFigures,
    model=_model,
    reads=Reads(profile=("country", "signed_up_at"), events=True, money=True),
    describe=_describe,
)
