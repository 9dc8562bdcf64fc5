"""Faults injected into real runs on real databases. The long form: python -m tests.faults --count 300

A run in a child process replaces one version of the results with another. Just after its n-th SQL statement,
for a random n, something goes wrong. Whatever happened, each analysis must then be wholly one version, the
one that the ledger names; the application's tables, one of which has a cascading key to ours, must be
unchanged; and the next run must succeed.
One run in four finds the results in format 1, and meets its fault while it migrates them.
"""

import argparse
import json
import multiprocessing
import os
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, chdir, suppress
from pathlib import Path

import polars as pl

import analytics
from analytics.db.database import Database
from analytics.engine import publisher
from analytics.results.migration import migrate
from tests.conftest import TestDatabase
from tests.format_1 import downgrade
from tests.pooler import CLEAN, left_behind, pgbouncer
from tests.servers import SERVERS

USERS = 1500
VERSIONS = [
    {"gender": {"min_confidence": 0.7}, "segment": {"count": 2}, "similar": {"count": 2}},
    {"gender": {"min_confidence": 0.99}, "segment": {"count": 4}, "similar": {"count": 4}},
]
#: Segment ids depend on what came before, so segments are compared by name.
CONTENT = {
    "gender": "select user_id, gender from analytics_genders",
    "segment": "select user_id, name, size, (select count(*) from analytics_segments) from analytics_user_segments "
    "left join analytics_segments on id = segment_id",
    "similar": "select * from analytics_similar_users",
}
RESULT_TABLES = {
    f"analytics_{name}"
    for name in ("genders", "segments", "user_segments", "similar_users", "runs", "user_ids", "locations", "forecasts")
}
PROCESSES = multiprocessing.get_context("forkserver")
# Nothing here may use polars as it loads: a process that has cannot be forked.
PROCESSES.set_forkserver_preload(
    [
        "analytics.project",
        "analytics.analyses.similar.similar_users",
        "sklearn.cluster",
        "psycopg",
        "pytest",
        "hypothesis",
    ]
)


def nightly_run(folder, url, version, cluster, statement, pipe):
    """In the child. Says when it reaches that statement, and does not wait."""
    os.chdir(folder)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    execute, count, migration = Database.execute, 0, []

    def counting(*arguments):
        nonlocal count
        count += 1
        if count == statement:
            pipe.send("now")
        return execute(*arguments)

    def marking(*arguments):
        migration.append(count + 1)
        migrate(*arguments)
        migration.append(count)

    Database.execute, publisher.migrate = counting, marking
    try:
        failed = list(analytics.connect(url, cluster=cluster, jobs=1).run(VERSIONS[version]).failed.values())
    except (analytics.AnalyticsError, KeyboardInterrupt) as error:
        failed = [repr(error)]
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    pipe.send({"statements": count, "migration": migration, "failed": failed})


class Trial:
    def __init__(self, database, server, pooler):
        """`pooler` is the port of one to go through."""
        self.database, self.server, self.url, self.pooler = database, server, database.url, pooler
        ids = pl.int_range(USERS, eager=True)
        people = {"id": ids, "first_name": pl.Series(["Susan", "Andrea", "Peter"]).gather(ids % 3)}
        with database.open() as db:
            db.execute("create table users (id integer, first_name varchar(20), a integer, b integer)")
            db.fill("users", pl.DataFrame(people | {"a": ids % 4 * 100 + ids % 7, "b": ids % 2 * 50 + ids % 11}))
        if pooler:
            self.url = database.url.replace(f":{server.port}/", f":{pooler}/")
        elif server:
            name = self.account = f"nightly_{database.url.rpartition('/')[2]}"
            self.url = database.url.replace("//postgres@", f"//{name}@").replace("//root@", f"//{name}@")
            self.account += "@'127.0.0.1'" * (database.dialect == "mysql")
            database.execute(f"create user {self.account}")
            self.privileges("grant", "to")
        database.configure(users="select * from users", output={"lock_timeout": 0.3}, run={"range_users": USERS // 2})
        self.users = database.execute("select * from users order by id")
        self.expected, self.statements = [], {}
        for version, cluster in ((0, None), (1, None), (0, "serial"), (1, None)):
            self.statements[cluster] = self.run(version, cluster)["statements"]
            self.expected += [self.content()] if len(self.expected) < 2 else []
        assert all(self.expected[0][name] != self.expected[1][name] for name in CONTENT)
        self.version = 1
        key = "foreign key (user_id) references analytics_genders (user_id) on delete cascade"
        database.create("notes", f"user_id bigint, {key}", [(7,)])
        if server and not pooler:
            self.privileges("grant", "to")
        self.downgrade()
        self.migration = self.run(self.version, None)["migration"]

    def downgrade(self):
        downgrade(TestDatabase(self.database.kind, self.url))

    def privileges(self, verb, preposition):
        places = ["schema public", "all tables in schema public"] if self.database.kind == "postgresql" else ["*"]
        for place in places:
            self.database.execute(f"{verb} all on {place} {preposition} {self.account}")

    def content(self):
        with self.database.open() as db:
            return {name: sorted(db.execute(sql)) for name, sql in CONTENT.items()}

    def run(self, version, cluster, statement=0, fault=None, delay=0):
        ours, theirs = PROCESSES.Pipe()
        child = PROCESSES.Process(target=nightly_run, args=(Path.cwd(), self.url, version, cluster, statement, theirs))
        child.start()
        theirs.close()
        report = None
        with ExitStack() as undo, suppress(EOFError):
            report = ours.recv()
            if report == "now":
                report = None
                time.sleep(delay)
                fault(child.pid, undo)
                assert ours.poll(60), "The run hangs."
                report = ours.recv()
        child.kill()
        child.join()
        return report

    def kill(self, pid, undo):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)

    def interrupt(self, pid, undo):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGINT)

    def sessions(self):
        name = self.account.partition("@")[0]
        listing = {
            "postgresql": "pid from pg_stat_activity where usename",
            "mysql": "id from information_schema.processlist where user",
        }
        return [session for (session,) in self.server.execute(f"select {listing[self.database.dialect]} = '{name}'")]

    def dropped_connection(self, pid, undo):
        for session in self.sessions():
            with suppress(analytics.AnalyticsError):
                self.server.execute(
                    f"kill {session}" if self.database.dialect == "mysql" else f"select pg_terminate_backend({session})"
                )

    def server_restart(self, pid, undo):
        self.server.crash()
        undo.callback(self.server.start)

    def full_disk(self, pid, undo):
        """Whichever process writes the database's files finds that they can take no more."""
        writers = (
            [pid]
            if not self.server
            else [self.server.process.pid]
            if self.database.dialect == "mysql"
            else self.sessions()
        )
        for writer in writers:
            # A process's limits are its owner's to lower. It may have ended already.
            owner = self.server.account if self.server else None
            subprocess.run(["prlimit", f"--pid={writer}", "--fsize=8192"], user=owner, capture_output=True, check=False)
        if self.server:
            undo.callback(self.server.start)
            undo.callback(self.server.crash)

    def missing_privilege(self, pid, undo):
        self.privileges("revoke", "from")
        undo.callback(self.privileges, "grant", "to")

    def lock(self, pid, undo):
        db = undo.enter_context(self.database.open())
        taking = {
            "sqlite": ["begin exclusive"],
            "postgresql": ["begin", "lock table analytics_user_segments"],
            "mysql": ["lock tables analytics_user_segments write"],
        }
        for statement in taking[self.database.dialect]:
            db.execute(statement)

    def faults(self):
        if self.pooler:
            return [self.kill, self.interrupt, self.lock]
        on_servers = [self.dropped_connection, self.missing_privilege, self.server_restart]
        return [self.kill, self.interrupt, self.lock, self.full_disk, *(on_servers if self.server else [self.kill])]

    def inject(self, fault, dice, migrating):
        """Gives whether the fault stopped the run."""
        target, cluster = 1 - self.version, None if migrating else dice.choice([None, None, "serial"])
        if migrating:
            self.downgrade()
        statement = dice.randint(*self.migration) if migrating else dice.randint(1, self.statements[cluster])
        report = self.run(target, cluster, statement, fault, dice.random() ** 3 * 0.01)
        assert not report or not any("This is a bug" in reason for reason in report["failed"]), report
        assert report or fault in (self.kill, self.interrupt, self.full_disk), f"A crash after {fault.__name__}"
        stopped = not report or bool(report["failed"])

        # A killed run's last statement may still be at work, and the lock says when it is over.
        app = analytics.connect(self.url)
        with suppress(analytics.AnalyticsError), app.databases.locked_store():
            pass
        for name, rows in self.content().items():
            latest = (
                f"select settings from analytics_runs where analysis = '{name}' and status = 'done' order by id "
                "desc limit 1"
            )
            recorded = json.loads(self.database.execute(latest)[0][0])
            [version] = [number for number in (0, 1) if VERSIONS[number][name].items() <= recorded.items()]
            assert rows == self.expected[version][name], f"{name} is torn after {fault.__name__}"
            assert stopped or version == target, f"{name} was lost after {fault.__name__}"
        assert self.database.execute("select * from users order by id") == self.users
        assert self.database.execute("select * from notes") == [(7,)]
        if self.pooler:
            assert left_behind(TestDatabase(self.database.kind, self.url)) == CLEAN
        assert self.database.execute("select count(gender), count(segment) from analytics_users") == [(USERS, USERS)]

        assert not app.run(VERSIONS[target]).failed
        assert self.content() == self.expected[target]
        assert self.database.tables() == {"users", "notes", *RESULT_TABLES}
        self.version = target
        return stopped


def survive(database, server, count, seed, pooler=None):
    """By kind of fault: how many were injected, and how many of those stopped the run."""
    trial, dice = Trial(database, server, pooler), random.Random(seed)
    injected, stopped = Counter(), Counter()
    for turn in range(count):
        fault = trial.faults()[turn % len(trial.faults())]
        if not server and turn % 20 == 10:
            database.execute(f"pragma journal_mode = {'wal' if turn % 40 == 10 else 'delete'}")
        injected[fault.__name__] += 1
        stopped[fault.__name__] += trial.inject(fault, dice, migrating=turn % 4 == 3)
    return {name: (injected[name], stopped[name]) for name in injected}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300, help="faults on each database")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("databases", nargs="*", default=["sqlite", *SERVERS, "pgbouncer"])
    options = parser.parse_args()
    for target in options.databases:
        kind = "postgresql" if target == "pgbouncer" else target
        with tempfile.TemporaryDirectory() as folder, chdir(folder), ExitStack() as stack:
            server = SERVERS[kind](durable=True) if kind in SERVERS else None
            if server:
                stack.callback(server.remove)
            database = TestDatabase(kind, server.new_database() if server else f"{folder}/app.sqlite3")
            pooler = stack.enter_context(pgbouncer(server)) if target == "pgbouncer" else None
            counts = survive(database, server, options.count, options.seed, pooler)
        told = ", ".join(f"{name} {injected} ({stopped})" for name, (injected, stopped) in counts.items())
        print(f"{target}: nothing torn or lost in {options.count} faults. Injected (and stopped the run): {told}")


if __name__ == "__main__":
    main()
