"""URLs as people write them, passwords that stay secret, and servers that do not answer."""

import socket
import subprocess
import time
import tomllib
from pathlib import Path
from urllib.parse import quote

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.cli import main
from analytics.db import urls
from analytics.db.connect import open_database
from analytics.errors import AnalyticsError
from tests.conftest import MYSQL
from tests.servers import program

PIECES = [*"@/?#:&=%+ ,;[]'\\\n", "://", "%40", "1", "?sslmode=", "?user=", "Zq", "Zqő"]
PLACES = [
    "{scheme}://app:{password}@db/shop",
    "{scheme}://app:{password}@db:123/shop?sslmode=require",
    "{scheme}://app@db:123/shop?password={password}",
    "{scheme}://db?sslmode=require&password={password}&user=app",
    "{scheme}://app:x@db/shop?sslpassword={password}",
    "{scheme}://app:{password}@db",
    "{scheme}://db/shop?sslmode=require;password={password}",
    "{scheme}://db/shop?PWD={password}",
    "jdbc:{scheme}://db/shop;password={password}",
    "{scheme}:/app:{password}@db",
    "app:{password}@db/shop",
    "host=db password={password}",
    "Server=db;Password={password}",
    "sqlite://app:{password}@/app.db",
]


@pytest.mark.parametrize("place", PLACES)
@settings(max_examples=150)
@given(st.sampled_from(["postgres", "mysql"]), st.lists(st.sampled_from(PIECES), max_size=6))
def test_no_part_of_a_password_is_shown(place, scheme, pieces):
    try:
        url = urls.parse(place.format(scheme=scheme, password=f"Zq{''.join(pieces)}Zq"))
        shown = urls.public(url) + urls.for_config(url, Path()) + f"{url} {urls.with_known_password(url)!r}"
    except AnalyticsError as error:
        shown = str(error)
    assert "Zq" not in shown


@pytest.mark.parametrize("password", ["top@secret", "a/b?c#d:e", "12/3@4?x=y", "p@ss/w@rd", "Győr 100%"])
@pytest.mark.parametrize("place", PLACES[:4])
def test_a_password_needs_no_escaping(place, password):
    url = urls.parse(place.format(scheme="postgres", password=password))
    assert (url.host, url.password) == ("db", password)


@pytest.mark.parametrize("command", [[], ["run"], ["run", "--seed"]])
def test_a_misplaced_url_is_not_repeated(userlore, command):
    assert "hunter2" not in userlore(*command, "postgres://app:hunter2@db/shop", status=2).output


@pytest.mark.parametrize("password", ["?user=Zq", "12?user=Zq", "a@Zq?dbname=Zq", "a@b/Zq?application_name=Zq"])
def test_a_password_that_looks_like_options_is_not_shown(password):
    with pytest.raises(AnalyticsError, match="cannot be read") as refusal:
        urls.parse(f"postgres://app:{password}@db")
    assert "Zq" not in str(refusal.value)
    assert urls.parse("postgres://db:5432/shop?user=me@server").query["user"] == "me@server"


@pytest.mark.parametrize(
    "command", ["run --config", "init --config", "report -o", "similar --audience", "locate --geoip"]
)
def test_a_url_that_is_given_for_a_file_is_neither_repeated_nor_written(sqlite, userlore, command):
    sqlite.create("users", "id integer, first_name text, ip text", [(1, "Susan", "8.8.8.8")])
    for url in ("postgres://app:hunter2@db/shop", "host=db password=hunter2"):
        told = CliRunner().invoke(main, [*command.split(), url, "--db", sqlite.url])
        assert told.exit_code and "hunter2" not in told.output
    assert not list(Path().rglob("*hunter2*"))


def test_a_password_is_not_lent_to_a_host_in_the_options(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://app@a,b/shop?password=pw&sslpassword=key")
    same = urls.with_known_password(urls.parse("postgres://app@/shop?host=a,b"))
    assert (same.password, same.query["sslpassword"]) == ("pw", "key")
    assert urls.with_known_password(urls.parse("postgres://app@c,d/shop")).password is None


@pytest.fixture(scope="module")
def odd_names(servers):
    server = servers("postgresql")
    server.execute('create user "a+b c@d" superuser')
    server.execute('create database "my shop+1/%"')
    return server


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


WHERE_AM_I = """select concat_ws('|', current_user, current_database(), inet_server_addr(),
    current_setting('search_path'), current_setting('work_mem'), current_setting('my.note', true))"""


@pytest.mark.parametrize(
    "written",
    [
        "postgres://postgres@127.0.0.1:{closed},127.0.0.1:{port}/postgres?target_session_attrs=read-write",
        "postgres://postgres@/postgres?host={folder}/absent,127.0.0.1&port={port}",
        "postgres://postgres@{escaped}:{port}/postgres",
        "postgres://postgres@:{port}/postgres?host={folder}",
        "postgres://postgres@[::ffff:127.0.0.1]:{port}/postgres",
        "postgres://postgres@[::ffff:127.0.0.1]:{closed},[::ffff:127.0.0.1]:{port}",
        "postgres://:{port}?user=postgres",
        "postgres://a+b%20c%40d@127.0.0.1:{port}/my%20shop+1%2F%25",
        "postgres://nobody@127.0.0.1:{port}/absent?dbname=my%20shop+1/%25&user=a+b%20c@d",
        "postgres://postgres@127.0.0.1:{port}?options=-c%20my.note%3D1+1%20-c%20work_mem%3D7MB",
        "postgres://postgres@127.0.0.1:{port}?dbname=absent&dbname=template1",
        "postgres://?service=shop",
        "host=127.0.0.1 port = {port} user='a+b c@d' dbname='my shop+1/%' password='it\\'s'",
    ],
)
def test_a_postgresql_url_leads_where_psql_goes(odd_names, closed_port, written, monkeypatch):
    folder, port = odd_names.folder, odd_names.port
    Path("services").write_text(f"[shop]\nhost=127.0.0.1\nport={port}\nuser=postgres\ndbname=template1\n")
    monkeypatch.setenv("PGSERVICEFILE", "services")
    monkeypatch.setenv("PGHOST", str(folder))
    text = written.format(port=port, closed=closed_port, folder=folder, escaped=quote(str(folder), safe=""))
    expected = subprocess.check_output([program("psql"), "-XAtc", WHERE_AM_I, text], text=True).strip()
    for url in (urls.parse(text), urls.parse(urls.for_config(urls.parse(text), Path()))):
        with open_database(url) as db:
            assert db.execute(WHERE_AM_I) == [(expected,)]


def test_ssl_true_requires_tls_of_postgresql(servers):
    with pytest.raises(AnalyticsError, match="SSL was required"):
        open_database(urls.parse(servers("postgresql").url("postgres") + "?ssl=true"))


def test_hosts_as_sqlalchemy_lists_them(servers, closed_port):
    hosts = f"host=127.0.0.1:{closed_port}&host=127.0.0.1:{servers('postgresql').port}"
    with open_database(urls.parse(f"postgresql+psycopg2://postgres@/postgres?{hosts}")) as db:
        assert db.execute("show port") == [(str(servers("postgresql").port),)]


def test_init_writes_a_config_that_connects_again(servers, userlore, closed_port):
    url = servers("postgresql").new_database().replace("@", f":hunter2@127.0.0.1:{closed_port},")
    url += "?options=-c+work_mem%3D7MB&schema=app,%20public"
    with open_database(urls.parse(url), writable=True) as db:
        db.execute("create schema app; create table app.users as select 1 as id, 'Susan' as first_name")
    userlore("init", "--db", url)
    written = tomllib.loads(Path("analytics.toml").read_text())["database"]["url"]
    assert "hunter2" not in written
    with open_database(urls.parse(written)) as db:
        assert db.execute("select first_name, current_setting('work_mem') from users") == [("Susan", "7MB")]


@pytest.mark.parametrize("kind", ["mariadb", MYSQL])
def test_mysql_options_are_not_misread(servers, kind):
    server = servers(kind)
    server.execute("create user gyor@localhost identified by 'Győr@1'")
    server.execute("grant select on *.* to gyor@localhost")
    options = "local_infile=false&use_unicode=false&max_allowed_packet=1000000&connect_timeout=0.5&useSSL=false"
    for address in (f"127.0.0.1:{server.port}", quote(f"{server.folder}/socket", safe="")):
        with open_database(urls.parse(f"mysql://gyor:Győr@1@{address}/mysql?{options}")) as db:
            assert not db.driver._local_infile
            assert db.execute("select 'text', sleep(0.6)") == [("text", 0)]  # Longer than the wait to connect.


@pytest.mark.parametrize("scheme", ["postgres", "mysql"])
def test_a_silent_port_gives_one_message(userlore, monkeypatch, scheme):
    monkeypatch.setattr(urls, "CONNECT_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        started = time.monotonic()
        told = userlore("init", "--db", f"{scheme}://app@127.0.0.1:{silent.getsockname()[1]}/shop", status=1).stderr
    assert time.monotonic() - started < 8
    assert told.count("\n") == 1
    assert "Check the address, and that the server is running" in told
