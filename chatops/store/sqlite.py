"""The store in a SQLite file: private, durable, and safe beside another process that writes."""

import asyncio
import logging
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import URL, Connection, event, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from ..core.tasks import Tasks
from .database import Database, StoreError, T, Work, json_column
from .migrate import is_migrated, is_outdated, migrate, wait_for_older_version
from .sqlite_dialect import DRIVER_NAME, LOCKS_FIRST
from .sqlite_file import SqliteFile

log = logging.getLogger(__name__)
_PRAGMAS = ("busy_timeout=20000", "journal_mode=WAL", "synchronous=FULL", "secure_delete=ON")
_ERRORS_THAT_STICK = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_READONLY")
"""A connection keeps the bad pages that it has read, and its lack of the right to write, after the file is mended."""
_LAST_TURN_ID = text("SELECT seq FROM sqlite_sequence WHERE name = 'turns'")
_FORGET_LAST_TURN_ID = text("DELETE FROM sqlite_sequence WHERE name = 'turns'")
_SET_LAST_TURN_ID = text("INSERT INTO sqlite_sequence (name, seq) VALUES ('turns', :turn_id)")


class SqliteDatabase(Database):
    def __init__(self, url: URL) -> None:
        super().__init__(url)
        self._file = SqliteFile(url.database or "")
        self._file.create()
        self._inode = self._file.inode()
        """That of the file which the connections have open."""
        self._must_reconnect = False
        self._last_turn_id = 0
        """That of a file which has been replaced."""
        self._scanning = asyncio.Lock()
        self._engine = create_async_engine(
            url.set(drivername=DRIVER_NAME),
            json_serializer=json_column,
            connect_args={"isolation_level": "IMMEDIATE"},
            pool_size=3,
            max_overflow=0,
            pool_timeout=None,
            pool_reset_on_return=None,
            pool_use_lifo=True,
        )
        event.listen(self._engine.sync_engine, "connect", _set_pragmas)
        self._reads = Tasks()
        self._write_connection: AsyncConnection | None = None
        """Kept between transactions, because taking one from the pool costs as much CPU as a statement."""

    async def prepare(self) -> None:
        if not await self.read(is_migrated):  # A command that only reads need not wait for the write lock.
            await wait_for_older_version(self._is_served_by_older_version)
            await self.write(migrate)

    async def _is_served_by_older_version(self) -> bool:
        return await self.read(is_outdated) and self._file.is_served()

    async def read(self, work: Work[T]) -> T:
        if self._file.inode() != self._inode:
            await self.write(lambda _: None)  # which reconnects
        # Shielded, because SQLAlchemy discards a connection whose query is cancelled, as by `stop`.
        reading = self._reads.start(self._read(work))
        return await asyncio.shield(reading)

    async def check(self) -> None:
        self._file.check_writable()

    async def scan(self) -> None:
        async with self._scanning:
            try:
                await self._file.check_pages()
            except StoreError:
                self._must_reconnect = True  # If the log has been deleted, closing saves what it held.
                raise

    async def scrub(self) -> None:
        """Empties the write-ahead log, where erased text would linger."""
        async with self._scanning:  # It would wait for a scan to end while it holds up every write.
            await self.read(_empty_log)

    async def close(self) -> None:
        if self._writer:
            await asyncio.wait([self._writer])
        await self._disconnect()

    async def _read(self, work: Work[T]) -> T:
        try:
            async with self._engine.connect() as connection:
                return await connection.run_sync(work)
        except DBAPIError as error:
            raise StoreError(error) from None

    async def _run_in_transaction(self, works: Sequence[Work[Any]]) -> list[Any]:
        if self._file.inode() != self._inode or self._must_reconnect:
            await self._reconnect()
        try:
            return await self._run_on_write_connection(works)
        except DBAPIError as error:
            self._must_reconnect = getattr(error.orig, "sqlite_errorname", "").startswith(_ERRORS_THAT_STICK)
            raise

    async def _run_on_write_connection(self, works: Sequence[Work[Any]]) -> list[Any]:
        if not self._write_connection:
            self._write_connection = await self._engine.connect()
        return await self._write_connection.run_sync(_run_with_write_lock, works)

    async def _reconnect(self) -> None:
        """To the file that is there now, which may be a backup or a new one."""
        inode = self._file.inode()
        is_replaced = inode != self._inode
        if is_replaced and self._write_connection:
            with suppress(DBAPIError):  # The old file's log must not be replayed into the new one.
                await self._write_connection.run_sync(_empty_log)
            with suppress(DBAPIError):
                self._last_turn_id = max(self._last_turn_id, await self._write_connection.run_sync(_last_turn_id))
        await self._disconnect()
        self._must_reconnect = False
        if is_replaced:
            await self._run_on_write_connection([migrate, self._skip_used_turn_ids])
            log.warning("%s has been replaced. What only the old file held is gone.", self._file.path.name)
            self._inode = inode

    def _skip_used_turn_ids(self, connection: Connection) -> None:
        """A turn of the old file may still be running, and must not take a new one's row for its own."""
        if self._last_turn_id > _last_turn_id(connection):
            connection.execute(_FORGET_LAST_TURN_ID)
            connection.execute(_SET_LAST_TURN_ID, {"turn_id": self._last_turn_id})

    async def _disconnect(self) -> None:
        await asyncio.gather(*self._reads, return_exceptions=True)
        connection = self._write_connection
        self._write_connection = None
        if connection:
            await connection.close()
        await self._engine.dispose()


def _last_turn_id(connection: Connection) -> int:
    return connection.scalar(_LAST_TURN_ID) or 0


def _empty_log(connection: Connection) -> None:
    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def _set_pragmas(connection: Any, _: object) -> None:
    for pragma in _PRAGMAS:
        connection.cursor().execute(f"PRAGMA {pragma}")


def _run_with_write_lock(connection: Connection, works: Sequence[Work[Any]]) -> list[Any]:
    """Left to itself, sqlite3 begins at the first change, and another process could alter a row read before that."""
    info = connection.info
    info[LOCKS_FIRST] = True
    try:
        with connection.begin():
            return [work(connection) for work in works]
    except DBAPIError:
        # A COMMIT that fails can leave the transaction open, and SQLAlchemy does not roll it back.
        with suppress(sqlite3.Error):
            connection.connection.rollback()
        raise
    finally:
        info[LOCKS_FIRST] = False
