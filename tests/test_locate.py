import gzip
import os
import threading
from datetime import date
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from ipaddress import ip_address

import geoip2.database
import geoip2.errors
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mmdb_writer import MMDBWriter
from netaddr import IPSet

from analytics import AnalyticsError
from analytics.analyses.locate import addresses, geo_file, places
from tests.frames import reading, result


def record(code, city=None):
    place = {
        "country": {"iso_code": code, "names": {"en": code.lower()}},
        "location": {"latitude": 1.5, "longitude": 2.5},
    }
    return place | ({"city": {"names": {"en": city}}} if city else {})


def write(path, networks, kind="GeoLite2-City", version=6):
    writer = MMDBWriter(ip_version=version, ipv4_compatible=version == 6, database_type=kind)
    for network, content in networks.items():
        writer.insert_network(IPSet([network]), content)
    writer.to_db_file(str(path))
    return str(path)


@pytest.fixture
def geo(tmp_path):
    networks = {
        "11.22.8.0/24": record("NO", "Oslo"),
        "200.1.1.0/24": record("CL", "Arica"),
        "12.0.0.0/8": record("PE"),
        "10.9.0.0/16": record("FR", "Head office"),
        "13.0.0.0/8": {"registered_country": {"iso_code": "US"}},
        "2a00:1::/32": record("FI", "Oulu"),
    }
    return write(tmp_path / "city.mmdb", networks)


def located(geo, ips):
    return result("locate", reading({"ip": ips}), geoip=geo)


@pytest.mark.parametrize(
    ("expected", "ips"),
    [
        ("Oslo", ["11.22.8.1", "\t11.22.8.1\n", "11.22.8.1:80", "11.22.8.1/32", "011.022.008.001", "::FFFF:11.22.8.1"]),
        ("Oslo", ["::ffff:b16:801", "185993217", "192.168.0.1,11.22.8.1, 200.1.1.1", "unknown, 11.22.8.1"]),
        ("Oslo", [185993217, 185993218]),
        ("Oslo", [185993217.0]),
        ("Oslo", [bytes([11, 22, 8, 1]), b"11.22.8.1"]),
        ("Arica", [int(ip_address("200.1.1.1")) - 2**32]),
        ("Oulu", ["2a00:1::5", "[2A00:1::5]:8080", "2a00:1::5/128", "2a00:0001:0:0:0:0:0:5"]),
        ("Head office", ["10.9.0.1"]),
        ("not_found", ["9.9.9.9", "13.0.0.1", "2a01::1", "9.9.9.9, 11.22.8.1"]),
        (
            "private",
            ["10.0.0.1", "172.31.0.1", "169.254.0.1", "100.127.0.1", "0.0.0.0", "fe80::1%eth0", "fd00::1", "::"],
        ),
        (
            "invalid",
            ["11.22.8", "11.22.8.256", "11.22.8.1.1", "localhost", "42", "١١.22.8.1", "1::2::3", "0x0b.22.8.1"],
        ),
        ("missing", [None, "", "  ", "NULL"]),
        ("missing", [None]),
    ],
)
def test_addresses_as_they_are_stored(geo, expected, ips):
    rows = located(geo, ips)["locations"]
    assert rows["city"].fill_null(rows["status"]).to_list() == [expected] * len(ips)


def test_a_country_gets_no_pin(geo):
    rows = located(geo, ["12.0.0.1", "11.22.8.1"])["locations"].select("country_code", "latitude", "granularity")
    assert rows.rows() == [("PE", None, "country"), ("NO", 1.5, "city")]


@pytest.mark.parametrize("version", [4, 6])
def test_the_bulk_lookup_equals_geoip2(tmp_path, version):
    random = np.random.default_rng(0)
    networks = {
        f"{a}.{b}.0.0/{random.integers(16, 20)}": record("NO", f"{a}-{b}") for a in range(20, 30) for b in range(9)
    }
    path = write(tmp_path / "many.mmdb", networks, version=version)
    ips = [".".join(map(str, row)) for row in random.integers([19, 0, 0, 0], [31, 10, 256, 256], (3000, 4))]

    def city(ip):
        try:
            return reader.city(ip).city.name
        except geoip2.errors.AddressNotFoundError:
            return None

    with geoip2.database.Reader(path) as reader:
        expected = list(map(city, ips))
    assert len(set(expected)) > 50
    assert located(path, [*ips, "2a00::1"])["locations"]["city"].to_list() == [*expected, None]


@pytest.mark.parametrize(
    ("node", "children"),
    [
        ("010203040506", [0x010203, 0x040506]),
        ("010203ab040506", [0xA010203, 0xB040506]),
        ("f1020304f5060708", [0xF1020304, 0xF5060708]),
    ],
)
def test_every_record_size(node, children):
    assert places._children(np.frombuffer(bytes.fromhex(node), np.uint8)[None]).tolist() == children


@given(st.ip_addresses(), st.sampled_from(["{}", " {} ", "[{}]:443", "{}/32", "nonsense, {}"]))
def test_any_address_survives_its_spelling(address, spelling):
    _, packed, _ = addresses.hops(pl.Series([spelling.format(address)]))
    assert int(addresses.address_object(packed[0])) == int(getattr(address, "ipv4_mapped", None) or address)


@given(st.lists(st.text(max_size=20), min_size=1, max_size=5))
def test_any_text_is_parsed_without_error(texts):
    rows, packed, blank = addresses.hops(pl.Series(texts))
    assert packed.shape == (len(rows), 16)
    assert not blank.gather(rows).any()


def test_a_crowded_address_is_called_a_proxy(geo):
    spread = [f"11.22.8.{host}" for host in range(100)]
    assert not located(geo, spread).warnings
    [warning] = located(geo, spread + ["200.1.1.1"] * 30).warnings
    assert "proxy" in warning and "200.1.1.1" not in warning


def test_wrong_files_are_named(tmp_path):
    (tmp_path / "text.mmdb").write_text("not a database")
    write(tmp_path / "asn.mmdb", {"11.0.0.0/8": {"autonomous_system_number": 1}}, kind="GeoLite2-ASN")
    for name, message in {"text": "not an .mmdb", "asn": "holds no places", "absent": "No such file"}.items():
        with pytest.raises(AnalyticsError, match=message):
            located(str(tmp_path / f"{name}.mmdb"), ["11.0.0.1"])


def test_geoipupdate_folders_are_searched_for_a_city_file_first(geo, tmp_path, monkeypatch):
    write(tmp_path / "newer-Country.mmdb", {"11.0.0.0/8": record("SE")}, kind="GeoLite2-Country")
    write(tmp_path / "older-City.mmdb", {"11.0.0.0/8": record("SE", "Lund")})
    os.utime(tmp_path / "older-City.mmdb", (0, 0))
    monkeypatch.setattr(geo_file, "GEOIPUPDATE_FOLDERS", [tmp_path])
    assert located(None, ["11.22.8.1"])["locations"]["city"].item() == "Oslo"


@pytest.fixture
def published(tmp_path, monkeypatch):
    """A folder that a loopback server offers in DB-IP's place."""
    folder = tmp_path / "served"
    folder.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.setattr(geo_file, "DOWNLOAD_URL", f"http://127.0.0.1:{server.server_port}/{{month:%Y-%m}}.gz")
    yield folder
    server.shutdown()
    server.server_close()


def test_download_falls_back_on_last_month_and_survives_a_cut_transfer(published, tmp_path):
    write(tmp_path / "dbip", {"11.0.0.0/8": record("SE", "Lund")}, kind="DBIP-City-Lite")
    archive = gzip.compress((tmp_path / "dbip").read_bytes())
    with pytest.raises(AnalyticsError, match="no file for this month or the last"):
        geo_file.download(date(2031, 1, 1))
    (published / "2030-12.gz").write_bytes(archive)
    path = geo_file.download(date(2031, 1, 1))

    (published / "2031-01.gz").write_bytes(archive[:-20])
    with pytest.raises(AnalyticsError, match="Cannot download"):
        geo_file.download(date(2031, 1, 2))
    assert list(path.parent.iterdir()) == [path]
    found = located(None, ["11.0.0.1"])
    assert found["locations"]["city"].item() == "Lund"
    assert "CC BY 4.0" in found.summary["attribution"]
