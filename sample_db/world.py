"""The shop's catalogue, tribes and places, from world.toml."""

import tomllib
from importlib.resources import files
from ipaddress import IPv4Network
from pathlib import Path

import polars as pl

WORLD = tomllib.loads((files(__package__) / "world.toml").read_text(encoding="utf-8"))
RANGES = ("Everyday", "Organic", "Finest")
#: Reserved for benchmarking, so no real person has one of these addresses.
RESERVED = IPv4Network("198.18.0.0/15")
CITY_PREFIX = 20

CITIES = pl.DataFrame(
    [
        (code, country["name"], country["share"] / len(country["cities"]), *city)
        for code, country in WORLD["countries"].items()
        for city in country["cities"]
    ],
    schema=["code", "country", "share", "city", "region", "latitude", "longitude", "time_zone"],
    orient="row",
)
PRODUCTS = pl.DataFrame(
    [
        (department, aisle, f"{product} ({line})", tier)
        for department, aisles in WORLD["departments"].items()
        for aisle, products in aisles.items()
        for product in products.split(", ")
        for tier, line in enumerate(RANGES)
    ],
    schema=["department", "aisle", "name", "tier"],
    orient="row",
).with_columns(department_id=pl.col("department").rle_id() + 1, aisle_id=pl.col("aisle").rle_id() + 1)


def write_geo_database(path: Path) -> None:
    """A City database in MaxMind's format that gives each city a slice of the reserved range."""
    from mmdb_writer import MMDBWriter
    from netaddr import IPSet

    writer = MMDBWriter(database_type="Synthetic-City")
    for network, city in zip(RESERVED.subnets(new_prefix=CITY_PREFIX), CITIES.iter_rows(named=True), strict=False):
        record = {
            "country": {"iso_code": city["code"], "names": {"en": city["country"]}},
            "subdivisions": [{"names": {"en": city["region"]}}],
            "city": {"names": {"en": city["city"]}},
            "location": {key: city[key] for key in ("latitude", "longitude", "time_zone")},
        }
        writer.insert_network(IPSet([str(network)]), record)
    writer.to_db_file(str(path))
