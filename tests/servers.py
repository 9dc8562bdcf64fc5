"""Throwaway PostgreSQL, MariaDB and MySQL servers on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from functools import cache
from glob import glob
from pathlib import Path

from analytics.db import urls
from analytics.db.connect import open_database
from analytics.errors import AnalyticsError

AS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
SEARCH = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *sorted(glob("/usr/lib/postgresql/*/bin"), reverse=True)])


def program(name):
    return shutil.which(name, path=SEARCH)


@cache
def mysql_server():
    """MySQL's own mysqld, from USERLORE_MYSQLD or else the PATH. MariaDB installs a link of the same name."""
    named = os.environ.get("USERLORE_MYSQLD")
    candidates = [named] if named else [os.path.join(folder, "mysqld") for folder in SEARCH.split(os.pathsep)]
    for candidate in filter(shutil.which, candidates):
        if b"MariaDB" not in subprocess.check_output([candidate, "--no-defaults", "--version"]):
            return candidate
    return None


class Server:
    #: No server will run as root.
    account = "nobody" if AS_ROOT else None

    def __init__(self, durable=False, options=()):
        self.durable, self.options = durable, options
        self.folder = Path(tempfile.mkdtemp(prefix="userlore-"))
        if self.account:
            shutil.chown(self.folder, self.account)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.made = 0
        subprocess.run(self.install_command(), check=True, capture_output=True, user=self.account, cwd=self.folder)
        self.start()

    @classmethod
    def installed(cls):
        return all(map(program, cls.programs))

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [*self.serve_command(), *self.options], stdout=log, stderr=log, user=self.account, cwd=self.folder
            )
        self.wait_until_ready()

    def wait_until_ready(self):
        deadline = time.monotonic() + 60
        while True:
            try:
                return self.execute("select 1")
            except AnalyticsError:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError((self.folder / "log").read_text()[-2000:]) from None
                time.sleep(0.05)

    def crash(self):
        self.process.send_signal(self.crash_signal)
        self.process.wait()

    def remove(self):
        self.crash()
        shutil.rmtree(self.folder, ignore_errors=True)

    def execute(self, sql):
        with open_database(urls.parse(self.url(self.own_database)), writable=True) as db, db.explained(sql):
            return db.execute(sql)

    def new_database(self):
        self.made += 1
        self.execute(f"create database shop{self.made} {self.database_options}")
        return self.url(f"shop{self.made}")


class PostgreSQL(Server):
    programs = ("initdb", "postgres")
    own_database, database_options, crash_signal = "postgres", "", signal.SIGQUIT

    def install_command(self):
        return [
            program("initdb"),
            "-D",
            "data",
            "-U",
            "postgres",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        ]

    def serve_command(self):
        # A date style and a time zone that would show if we relied on the server's.
        options = [f"fsync={self.durable}", "datestyle=SQL,DMY", "timezone=Asia/Kolkata", "listen_addresses=127.0.0.1"]
        return [
            program("postgres"),
            "-D",
            "data",
            "-p",
            str(self.port),
            "-k",
            str(self.folder),
            *(f"-c{each}" for each in options),
        ]

    def url(self, database):
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"


class MariaDB(Server):
    programs = ("mariadb-install-db", "mariadbd")
    own_database, database_options, crash_signal = "mysql", "character set utf8mb4", signal.SIGKILL

    def common_options(self):
        return [
            "--no-defaults",
            f"--datadir={self.folder}/data",
            "--innodb-log-file-size=16M",
            f"--tmpdir={self.folder}",
        ]

    def install_command(self):
        options = ["--auth-root-authentication-method=normal", "--skip-test-db"]
        return [program("mariadb-install-db"), *self.common_options(), *options]

    def serve_command(self):
        options = [f"--port={self.port}", "--bind-address=127.0.0.1", f"--socket={self.folder}/socket"]
        return [
            program("mariadbd"),
            *self.common_options(),
            *options,
            f"--innodb-flush-log-at-trx-commit={1 if self.durable else 2}",
        ]

    def url(self, database):
        return f"mysql2://root@127.0.0.1:{self.port}/{database}"


class MySQL(MariaDB):
    programs = ("mysqld (MySQL's own, on the PATH or in USERLORE_MYSQLD)",)

    @classmethod
    def installed(cls):
        return bool(mysql_server())

    def common_options(self):
        return ["--no-defaults", f"--datadir={self.folder}/data", f"--tmpdir={self.folder}", *self.speed_options()]

    def speed_options(self):
        # MySQL flushes several times for each CREATE TABLE, and the tests make thousands.
        return [] if self.durable else ["--skip-log-bin", "--innodb-doublewrite=off", "--innodb-flush-method=nosync"]

    def install_command(self):
        return [mysql_server(), *self.common_options(), "--initialize-insecure"]

    def serve_command(self):
        return [mysql_server(), *super().serve_command()[1:], "--mysqlx=off"]


SERVERS = {"postgresql": PostgreSQL, "mariadb": MariaDB, "mysql": MySQL}
