"""IP addresses as applications store them."""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from socket import AF_INET6, inet_pton

import numpy as np
import polars as pl

from analytics.blanks import is_blank
from analytics.dataset import Array

#: Every address is held as 16 bytes, an IPv4 one behind twelve zeros, as in a MaxMind file.
IPV4_PADDING = bytes(12)
IPV4_IN_IPV6 = bytes(10) + b"\xff\xff"
OCTET = "(?:25[0-5]|2[0-4][0-9]|[01]?[0-9]?[0-9])"
DOTTED = re.compile(rf"{OCTET}(?:\.{OCTET}){{3}}")
WITH_PORT = re.compile(r"\[(.*)\](?::\d+)?|([\d.]+):\d+|(::ffff:[\d.]+):\d+", re.IGNORECASE)
NOT_PUBLIC = [
    ip_network(network)
    for network in """
        0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24
        192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
        100::/64 2001:db8::/32 3fff::/20 fc00::/7 fe80::/9 ff00::/8
    """.split()  # noqa: SIM905
]


def hops(values: pl.Series) -> tuple[Array, Array, pl.Series]:
    """The addresses in a column: the row of each, its 16 bytes, and which rows are blank.

    A row has several addresses if it is a forwarded list, and none if it is blank or invalid.
    """
    if values.dtype == pl.Binary:
        values = pl.Series([value and _unpacked(value) for value in values], dtype=pl.String, strict=False)
    text = values.cast(pl.String).str.strip_chars()
    blank = is_blank(text)
    # Nearly every value is a plain IPv4 address, and those need no loop.
    plain = text.str.contains(f"^{DOTTED.pattern}$").fill_null(False)
    octets = text.filter(plain).str.split_exact(".", 3).struct.unnest().cast(pl.UInt8).to_numpy()
    others = (~plain & ~blank).arg_true()
    listed = [
        (row, address) for row, value in zip(others, text.gather(others), strict=True) for address in _listed(value)
    ]
    packed = np.frombuffer(b"".join(address for _, address in listed), np.uint8).reshape(-1, 16)
    rows = np.concatenate([plain.arg_true().to_numpy(), np.array([row for row, _ in listed], np.uint32)])
    return rows, np.concatenate([np.pad(octets, ((0, 0), (12, 0))), packed]), blank


def _unpacked(value: bytes) -> str:
    text = value.decode(errors="replace")
    return str(ip_address(value)) if len(value) in (4, 16) and not (len(value) == 16 and _listed(text)) else text


def is_address(text: str) -> bool:
    return bool(_listed(text))


def _listed(value: str) -> list[bytes]:
    return [address for hop in re.split(r"[,;\s]+", value) if (address := _parsed(hop))]


def _parsed(hop: str) -> bytes | None:
    hop = hop.removeprefix("for=").strip("\"'")
    if ported := WITH_PORT.fullmatch(hop):
        hop = ported[ported.lastindex or 0]
    hop = re.sub(r"/\d{1,3}$|%\w+$", "", hop)
    if DOTTED.fullmatch(hop):
        return IPV4_PADDING + bytes(map(int, hop.split(".")))
    if whole := re.fullmatch(r"(-?[0-9]{1,39})(?:\.0)?", hop):
        number = int(whole[1])
        number += 2**32 if -(2**31) <= number < 0 else 0  # A signed column wraps the upper half.
        if not (2**24 <= number < 2**32 or number >> 32 == 0xFFFF or 2**120 <= number < 2**128):
            return None
        packed = number.to_bytes(16)
    else:
        try:
            packed = inet_pton(AF_INET6, hop)
        except (OSError, ValueError):
            return None
    return IPV4_PADDING + packed[12:] if packed.startswith(IPV4_IN_IPV6) else packed


def is_ipv4(addresses: Array) -> Array:
    return np.asarray(~addresses[:, :12].any(axis=1))


def address_object(address: Array) -> IPv4Address | IPv6Address:
    packed = address.tobytes()
    return IPv4Address(packed[12:]) if packed.startswith(IPV4_PADDING) else IPv6Address(packed)


def is_private(addresses: Array) -> Array:
    """Private, loopback, link-local, carrier NAT, multicast and other reserved ranges."""
    high, low = np.ascontiguousarray(addresses).view(">u8").astype(np.uint64).T
    private = np.zeros(len(addresses), bool)
    for network in NOT_PUBLIC:
        first, last = int(network.network_address), int(network.broadcast_address)
        if network.version == 4:
            private |= (high == 0) & (low >= first) & (low <= last)
        else:
            private |= (high >= first >> 64) & (high <= last >> 64)
    return private
