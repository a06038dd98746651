"""The store on Postgres, where a connection can break at any moment and other processes write too."""

import asyncio
import itertools
import logging
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from contextvars import ContextVar
from secrets import token_hex
from typing import Any

import psycopg
from psycopg.errors import DeadlockDetected
from sqlalchemy import URL, Connection, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection

from ...core.errors import ChatopsError
from ..database import Database, StoreError, T, Work
from ..migrate import is_outdated, migrate, wait_for_older_version
from .connections import Connections
from .schema import install

log = logging.getLogger(__name__)

fencing_check: ContextVar[Work[None] | None] = ContextVar("fencing_check", default=None)
"""Set in a job's task. It runs before each write, and raises TakenOver if the job has passed to another replica."""

_READ_RETRY_SECONDS = 10
"""About as long as a restart of Postgres takes."""
_MAX_BACKOFF_SECONDS = 1
_CLOSE_SECONDS = 2

# Returns no row if the transaction with this number is committed already. `lock_timeout` is set here to save a trip.
_ADD_RECEIPT = text("""
    INSERT INTO receipts (writer, number) VALUES (:writer, :number)
    ON CONFLICT (writer) DO UPDATE SET number = excluded.number, at = now() WHERE receipts.number < excluded.number
    RETURNING set_config('lock_timeout', :lock_timeout, true)
""")
_DELETE_OLD_RECEIPTS = text("DELETE FROM receipts WHERE at < now() - interval '7 days'")
_USE_OTHER_TABLES = text("SELECT FROM procrastinate_jobs, procrastinate_events, procrastinate_workers, ledgers LIMIT 0")
_LIVE_REPLICA = text("SELECT 1 FROM procrastinate_workers WHERE last_heartbeat > now() - interval '12 seconds'")
_READ_ALL_TURNS = text("SELECT count(text) FROM turns")  # No index holds that column, so every page is read.


class PostgresDatabase(Database):
    def __init__(self, url: URL) -> None:
        super().__init__(url)
        self.connections = Connections(url)
        self._writer_name = token_hex(8)
        self._receipt_numbers = itertools.count()

    async def prepare(self) -> None:
        try:
            await wait_for_older_version(self._is_served_by_older_version)
            async with self.transaction() as connection:
                await connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")
                await connection.run_sync(migrate)
                await connection.run_sync(install)
                await connection.execute(_DELETE_OLD_RECEIPTS)
        except StoreError as error:
            raise ChatopsError(f"{error} Check DATABASE_URL, and that Postgres is running there.") from None

    async def _is_served_by_older_version(self) -> bool:
        async with self.transaction() as connection:
            return await connection.run_sync(is_outdated) and bool(await connection.scalar(_LIVE_REPLICA))

    async def read(self, work: Work[T]) -> T:
        """Retries during an outage. A job's read never gives up, since its message has been acknowledged."""
        in_job = fencing_check.get() is not None
        began = time.monotonic()
        while True:
            try:
                async with self.connections.reads.connect() as connection:
                    return await connection.run_sync(work)
            except DBAPIError as error:
                may_retry = in_job or time.monotonic() - began <= _READ_RETRY_SECONDS
                if not (_is_outage(error) and may_retry):
                    raise StoreError(error) from None
                await _back_off(began)

    async def write(self, work: Work[T]) -> T:
        check = fencing_check.get()
        if check is None:
            return await super().write(work)

        def check_then_work(connection: Connection) -> T:
            check(connection)
            return work(connection)

        return await super().write(check_then_work)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[AsyncConnection]:
        """A transaction of its own. Unlike `write`, it waits for no other, is not fenced, and is not retried."""
        try:
            async with self.connections.transactions.begin() as connection:
                yield connection
        except DBAPIError as error:
            raise StoreError(error) from None

    async def write_or_disconnect(self, work: Work[T], timeout: float) -> T:
        """Runs in a `transaction`. If that fails or hangs, all connections are dropped, so that their users retry."""

        def on_timeout() -> None:
            self.trouble = f"The database has not answered for {timeout:.0f} s."
            self.connections.disconnect_all()

        timer = asyncio.get_running_loop().call_later(timeout, on_timeout)
        try:
            async with self.transaction() as connection:
                result = await connection.run_sync(work)
        except StoreError as error:
            self.trouble = self.trouble or str(error)
            self.connections.disconnect_all()  # After a failover of Postgres they may lead to a read-only server.
            raise
        finally:
            timer.cancel()
        self.trouble = None
        return result

    async def check(self) -> None:
        await self.read(lambda connection: connection.execute(_USE_OTHER_TABLES))

    async def scan(self) -> None:
        try:
            async with self.connections.transactions.begin() as connection:  # `read` would wait out an outage
                await connection.execute(_READ_ALL_TURNS)
        except DBAPIError as error:
            if not _is_outage(error):  # which is no damage, and must not be reported until the next scan
                raise StoreError(error) from None

    async def scrub(self) -> None:
        """Does nothing: Postgres vacuums its tables and recycles its log by itself."""

    async def close(self) -> None:
        if self._writer:
            await asyncio.wait([self._writer], timeout=_CLOSE_SECONDS)
            if not self._writer.done():
                self.connections.disconnect_all()
                self._writer.cancel()
        await self.connections.close()

    async def _run_in_transaction(self, works: Sequence[Work[Any]]) -> list[Any]:
        """Retries until Postgres answers. The receipt tells whether a commit that was not acknowledged took place."""
        # Two replicas' batches can want each other's rows. A batch soon gives way, and its writes then go one by one.
        lock_timeout = "100ms" if len(works) > 1 else "0"
        receipt = {"writer": self._writer_name, "number": next(self._receipt_numbers), "lock_timeout": lock_timeout}
        results: list[Any] = []

        def run_unless_committed(connection: Connection) -> None:
            nonlocal results
            is_new = connection.execute(_ADD_RECEIPT, receipt).first() is not None
            if is_new:
                results = [work(connection) for work in works]

        began = time.monotonic()
        while True:
            try:
                async with self.connections.transactions.begin() as connection:
                    await connection.run_sync(run_unless_committed)
                return results
            except DBAPIError as error:
                if not (_is_outage(error) or isinstance(error.orig, DeadlockDetected)):
                    raise
                self._report_waiting(StoreError(error))
                await _back_off(began)

    def _report_waiting(self, error: StoreError) -> None:
        if str(error) != self.trouble:
            log.warning("%s Writes wait for it.", error)
        self.trouble = str(error)


def _is_outage(error: DBAPIError) -> bool:
    """Whether the connection broke or could not be made, as opposed to Postgres refusing a statement."""
    server_gave_no_answer = isinstance(error.orig, psycopg.OperationalError) and not error.orig.sqlstate
    return error.connection_invalidated or server_gave_no_answer


async def _back_off(began: float) -> None:
    """Waits as long again as the attempts have taken so far, up to a limit."""
    elapsed = time.monotonic() - began
    await asyncio.sleep(min(elapsed, _MAX_BACKOFF_SECONDS))
