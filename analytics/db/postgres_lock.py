"""A lock for the length of a run that is safe behind a pooler, because it belongs to an open transaction.

That transaction has a connection of its own, writes nothing and holds no snapshot, so vacuum is not held up.
"""

import selectors
import time
from contextlib import closing, suppress
from typing import Any

import psycopg
import sqlalchemy as sa

#: A pool that gives no connection for so long, while we hold one, is taken to have no other.
SPARE_SECONDS = 1
POLL_SECONDS = 0.1
TAKE = """begin isolation level read committed read only;
    select pg_try_advisory_xact_lock({key}), count(set_config(name, '0', true)) from pg_settings
    where name in ('idle_in_transaction_session_timeout', 'transaction_timeout')"""


class SideConnection:
    def __init__(self, engine: sa.Engine):
        self._pooled = engine.raw_connection()
        self._driver: Any = self._pooled.driver_connection

    def close(self) -> None:
        if self._driver.info.transaction_status == psycopg.pq.TransactionStatus.INTRANS:
            self.answers(SPARE_SECONDS, b"rollback")  # Or a pooler would throw its server connection away.
        self._pooled.invalidate()

    def take(self, key: int, seconds: float) -> bool:
        """Waits outside any transaction, so as not to keep a pooled connection from the run that has the lock."""
        deadline = time.monotonic() + seconds
        while True:
            cursor = self._driver.execute(TAKE.format(key=key))
            cursor.nextset()
            if cursor.fetchone()[0]:
                return True
            self._driver.execute("rollback")
            if time.monotonic() >= deadline:
                return False
            time.sleep(POLL_SECONDS)

    def answers(self, seconds: float, statement: bytes = b"select 1") -> bool:
        wire, deadline = self._driver.pgconn, time.monotonic() + seconds
        with suppress(psycopg.Error), selectors.DefaultSelector() as waiting:
            wire.send_query(statement)
            wire.flush()
            waiting.register(wire.socket, selectors.EVENT_READ)
            while True:
                while wire.is_busy():
                    if not waiting.select(deadline - time.monotonic()):
                        return False
                    wire.consume_input()
                if (result := wire.get_result()) is None:
                    return True
                if result.status == psycopg.pq.ExecStatus.FATAL_ERROR:
                    return False
        return False


def has_spare_connection(engine: sa.Engine, seconds: float) -> bool:
    with suppress(psycopg.Error, sa.exc.SQLAlchemyError), closing(SideConnection(engine)) as probe:
        return probe.answers(seconds)
    return False
