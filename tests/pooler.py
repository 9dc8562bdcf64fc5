"""A throwaway PgBouncer in front of a test server."""

import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest

from tests.conftest import TestDatabase, unavailable
from tests.servers import program

STATE = """select array(select name || '=' || setting from pg_settings where source = 'session'
                        and name not in ('application_name', 'client_encoding')),
    (select count(*) from pg_locks where locktype = 'advisory'),
    (select count(*) from pg_class where relpersistence = 't'), (select count(*) from pg_prepared_statements)"""
CLEAN = ([], 0, 0, 0)


def left_behind(database):
    """What the application finds on the pool's connection."""
    with psycopg.connect(database.url, autocommit=True, prepare_threshold=None) as application:
        return application.execute(STATE).fetchone()


@contextmanager
def pgbouncer(server, **settings):
    """Gives its port."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = {"pool_mode": "transaction", "listen_addr": "127.0.0.1", "listen_port": port, **settings}
    with tempfile.TemporaryDirectory(prefix="userlore-") as folder:
        if server.account:
            shutil.chown(folder, server.account)
        Path(folder, "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port} user=postgres\n"
            "[pgbouncer]\nauth_type = any\nunix_socket_dir =\n"
            + "".join(f"{name} = {value}\n" for name, value in settings.items())
        )
        process = subprocess.Popen([program("pgbouncer"), "-q", "pgbouncer.ini"], user=server.account, cwd=folder)
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.01)
            yield port
        finally:
            process.kill()
            process.wait()


@pytest.fixture
def pooled(servers):
    """`pooled(database, default_pool_size=1)` is the same PostgreSQL database, through a pooler."""
    if not program("pgbouncer"):
        unavailable("pgbouncer is not installed")
    with ExitStack() as stack:

        def through(database, **settings):
            server = servers("postgresql")
            port = stack.enter_context(pgbouncer(server, **settings))
            return TestDatabase(database.kind, database.url.replace(f":{server.port}/", f":{port}/"))

        yield through
