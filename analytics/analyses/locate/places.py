"""Looking many addresses up in an .mmdb file."""

from pathlib import Path
from typing import Any

import maxminddb
import numpy as np
import polars as pl

from analytics.analyses.locate.addresses import address_object, is_ipv4
from analytics.dataset import Array
from analytics.errors import AnalyticsError

PLACE = {
    "country_code": pl.String,
    "country": pl.String,
    "region": pl.String,
    "city": pl.String,
    "latitude": pl.Float64,
    "longitude": pl.Float64,
    "time_zone": pl.String,
    "granularity": pl.String,
}


def look_up(path: Path, addresses: Array) -> tuple[pl.DataFrame, Array]:
    """The distinct places, and for each address its row among them. A place that is unknown is all null.

    Decoding a record is what takes time, and many addresses share one. So addresses are grouped by the
    record that they lead to, and the reader is asked about one of each group.
    """
    try:
        with maxminddb.open_database(path) as reader:
            metadata = reader.metadata()
            _, examples, rows = np.unique(_leaves(path, metadata, addresses), return_index=True, return_inverse=True)
            asked = map(address_object, addresses[examples])
            places = [_place(reader.get(ip) if ip.version <= metadata.ip_version else None) for ip in asked]
    except (maxminddb.InvalidDatabaseError, ValueError):
        raise AnalyticsError(f"The geo database {path} is damaged. Download it again.") from None
    return pl.DataFrame(places, schema=PLACE, orient="row"), rows


def _leaves(path: Path, metadata: Any, addresses: Array) -> Array:
    """Walk the file's binary tree with all addresses at once, a bit at a time, to where each one ends."""
    nodes = metadata.node_count
    children = _children(np.fromfile(path, np.uint8, nodes * metadata.record_size // 4).reshape(nodes, -1))
    ipv4_root = 0
    for _ in range(96 if metadata.ip_version == 6 else 0):
        ipv4_root = children[2 * ipv4_root] if ipv4_root < nodes else ipv4_root

    ipv4 = is_ipv4(addresses)
    leaves = np.where(ipv4, ipv4_root, 0 if metadata.ip_version == 6 else nodes)
    for family, first_byte in ((ipv4, 12), (~ipv4, 0)):
        walking = np.flatnonzero(family & (leaves < nodes))
        for byte in range(first_byte, 16):
            at, bits = leaves[walking], addresses[walking, byte]
            for shift in range(7, -1, -1):
                at = np.where(at < nodes, children.take(2 * at + (bits >> shift & 1), mode="clip"), at)
            leaves[walking] = at
            walking = walking[at < nodes]
    return leaves


def _children(nodes: Array) -> Array:
    """Each node is two big-endian numbers of 24, 28 or 32 bits. At 28, the middle byte has their top halves."""
    width = nodes.shape[1] // 2
    padded = np.zeros((len(nodes), 2, 4), np.uint8)
    padded[:, 0, -width:], padded[:, 1, -width:] = nodes[:, :width], nodes[:, -width:]
    if nodes.shape[1] == 7:
        padded[:, 0, 0], padded[:, 1, 0] = nodes[:, 3] >> 4, nodes[:, 3] & 15
    return padded.reshape(-1).view(">u4").astype(np.int64)


def _place(record: Any) -> tuple[Any, ...]:
    if not record or "iso_code" not in record.get("country", ()):
        return (None,) * len(PLACE)
    country, location = record["country"], record.get("location", {})
    region = _name(record["subdivisions"][0]) if record.get("subdivisions") else None
    city = _name(record.get("city", {}))
    granularity = "city" if city else "region" if region else "country"
    # A country's coordinates are its middle, where nobody in particular lives.
    pin = (None, None) if granularity == "country" else (location.get("latitude"), location.get("longitude"))
    return country["iso_code"], _name(country), region, city, *pin, location.get("time_zone"), granularity


def _name(part: dict[str, Any]) -> str | None:
    name: str | None = part.get("names", {}).get("en")
    return name
