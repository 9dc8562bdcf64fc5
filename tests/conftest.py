import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
import tomlkit
from click.testing import CliRunner
from hypothesis import settings

from analytics.db import urls
from analytics.db.connect import open_database
from analytics.sample_db import demo_folder
from tests.servers import SERVERS

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def unavailable(reason):
    """Skip, except in CI, where everything is meant to be installed."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keep the tests away from the developer's databases, downloads and caches."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("DATABASE_URL", raising=False)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data-home"))


@pytest.fixture(scope="session")
def servers():
    """`servers("postgresql")` is a running server, started on first use."""
    running = {}

    def server(kind):
        if kind not in running:
            if not SERVERS[kind].installed():
                unavailable(f"{' and '.join(SERVERS[kind].programs)} are not installed")
            running[kind] = SERVERS[kind]()
        return running[kind]

    yield server
    for each in running.values():
        each.remove()


@dataclass
class TestDatabase:
    """An empty database of one of the four kinds."""

    __test__ = False
    kind: str
    url: str

    @property
    def dialect(self):
        """The kind, except that MariaDB speaks mysql."""
        return urls.parse(self.url).get_backend_name()

    def open(self):
        return open_database(urls.parse(self.url), writable=True, create=True)

    def execute(self, *statements):
        """Run statements, and give the rows of the last."""
        with self.open() as db:
            return [db.execute(statement) for statement in statements][-1]

    def create(self, table, columns, rows):
        """`columns` is the inside of a CREATE TABLE; `rows` are tuples."""
        with self.open() as db, db.transaction():
            db.execute(f"create table {db.quote(table)} ({columns})")
            for row in rows:
                db.execute(f"insert into {db.quote(table)} values ({', '.join('?' * len(row))})", row)

    def tables(self):
        import sqlalchemy

        with self.open() as db:
            return set(sqlalchemy.inspect(db.connection).get_table_names())

    def configure(self, **sections):
        """Write ./analytics.toml for this database. A string is that section's query."""
        document = {name: {"sql": value} if isinstance(value, str) else value for name, value in sections.items()}
        Path("analytics.toml").write_text(tomlkit.dumps({"database": {"url": self.url}} | document))


@pytest.fixture
def sqlite(tmp_path):
    return TestDatabase("sqlite", str(tmp_path / "app.sqlite3"))


#: The kinds of server, as test parameters.
MYSQL = pytest.param("mysql", marks=pytest.mark.slow)
SERVER_KINDS = ["postgresql", "mariadb", MYSQL]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("slow_on_servers") and any(kind in item.name for kind in SERVERS):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(params=["sqlite", *SERVER_KINDS])
def database(request, servers, sqlite):
    return sqlite if request.param == "sqlite" else TestDatabase(request.param, servers(request.param).new_database())


@pytest.fixture(scope="session")
def shop_template(tmp_path_factory):
    return demo_folder.prepare(tmp_path_factory.mktemp("shop"), users=600, seed=1).parent


@pytest.fixture
def shop(shop_template, tmp_path):
    """The sample shop on SQLite, with its config in the current folder."""
    shutil.copytree(shop_template, tmp_path, dirs_exist_ok=True)
    return TestDatabase("sqlite", str(tmp_path / "sample.db"))


@pytest.fixture
def userlore():
    """Call the command and check its exit status. With --json, gives the parsed document."""
    from analytics.cli import main

    def call(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in arguments else result

    return call
