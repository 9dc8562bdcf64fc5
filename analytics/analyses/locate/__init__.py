"""Places from IP addresses."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pydantic import Field
from typing_extensions import TypedDict

from analytics.analyses.declaration import Analysis, Fact, Grid, Reads, Row, Show, Table
from analytics.config.settings import File, Settings
from analytics.wording import number

if TYPE_CHECKING:
    from analytics.analyses.locate.locations import LocateModel

HELP = """Find places from IP addresses, in a local file.

\b
Examples:
  userlore locate --geoip GeoLite2-City.mmdb
  userlore locate --download
"""
PLACE = {
    "country_code": "text",
    "country": "text",
    "region": "text",
    "city": "text",
    "latitude": "real",
    "longitude": "real",
    "time_zone": "text",
}
LOCATIONS = Table(
    "locations",
    key=("user_id",),
    columns={"user_id": "user", "status": "text", **PLACE, "granularity": "text"},
    in_view={name: name for name in PLACE},
)


class Locate(Settings):
    geoip: File | None = Field(None, title="FILE", description="A MaxMind or DB-IP City or Country .mmdb file.")
    download: bool = Field(False, description="Fetch DB-IP's free City Lite file (CC BY 4.0).")


class Country(TypedDict):
    country_code: str
    country: str | None
    users: int


class City(TypedDict):
    city: str
    country_code: str
    users: int
    latitude: float | None
    longitude: float | None


class GeoFile(TypedDict):
    database_type: str
    built: str
    attribution: str | None


class LocateFigures(GeoFile):
    users: int
    #: By status.
    counts: dict[str, int]
    countries: list[Country]
    cities: list[City]


def _model() -> "type[LocateModel]":
    from analytics.analyses.locate.locations import LocateModel

    return LocateModel


def _describe(figures: LocateFigures) -> Iterator[str | Grid]:
    yield ", ".join(f"{number(count)} {status.replace('_', ' ')}" for status, count in figures["counts"].items())
    largest = {row["country"] or row["country_code"]: row["users"] for row in figures["countries"][:6]}
    yield Grid.of_shares("country", largest, figures["users"])


def _show(rows: list[Row]) -> Iterator[Fact]:
    [place] = rows
    parts = dict.fromkeys(filter(None, (place["city"], place["region"], place["country"])))
    yield Fact("place", ", ".join(parts) or f"unknown (address {place['status'].replace('_', ' ')})")


LOCATE = Analysis(
    name="locate",
    title="Locations",
    help=HELP,
    settings=Locate,
    figures=LocateFigures,
    model=_model,
    reads=Reads(profile=("ip",), needs=(("users.ip",),)),
    tables=(LOCATIONS,),
    describe=_describe,
    show=Show("location", LOCATIONS, _show),
)
