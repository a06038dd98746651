"""SQLAlchemy's aiosqlite dialect, with a cheaper cursor.

A trip to aiosqlite's thread costs more CPU than most statements. The stock cursor makes one to open, one to fetch and
one to close, and the stock dialect one to roll back after a read.
"""

from collections import deque
from collections.abc import Awaitable, Sequence
from typing import Any

import aiosqlite
from cachetools import LRUCache
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.sqlite.aiosqlite import dialect as stock_dialect

DRIVER_NAME = "sqlite+chatops"
LOCKS_FIRST = "locks_first"
"""While this key of `Connection.info` is true, a transaction's first statement takes the write lock, even a read."""
_CHANGES = ("INSERT", "UPDATE", "DELETE")
"""Before these, sqlite3 begins a transaction by itself, in the same trip."""
_descriptions: LRUCache[str, Any] = LRUCache(500)
"""The columns of each query that has run, since `execute_fetchall` does not tell them."""


class _BufferedCursor:
    """A PEP 249 cursor that fetches all rows as it executes, and so has nothing to open or close."""

    def __init__(self, connection: Any, locks_first: bool) -> None:
        self.description: Any = None
        self.rowcount = -1
        self.lastrowid: int | None = None
        self._connection = connection
        self._locks_first = locks_first
        self._rows: deque[Any] = deque()

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        if self._locks_first and not sql.startswith(_CHANGES) and not _is_in_transaction(self._connection):
            self._connection.run_async(lambda driver: self._buffer(driver.execute("BEGIN IMMEDIATE")))
        if description := _descriptions.get(sql):
            self._rows = deque(self._connection.run_async(lambda driver: driver.execute_fetchall(sql, parameters)))
            self.description = description
            self.rowcount = len(self._rows)
            return
        self._connection.run_async(lambda driver: self._buffer(driver.execute(sql, parameters)))
        if self.description:
            _descriptions[sql] = self.description

    def executemany(self, sql: str, parameters: Sequence[Any]) -> None:
        self._connection.run_async(lambda driver: self._buffer(driver.executemany(sql, parameters)))

    def fetchone(self) -> Any:
        return self._rows.popleft() if self._rows else None

    def fetchmany(self, size: int = 1) -> list[Any]:
        count = min(size, len(self._rows))
        return [self._rows.popleft() for _ in range(count)]

    def fetchall(self) -> list[Any]:
        return self.fetchmany(len(self._rows))

    def close(self) -> None:
        self._rows.clear()

    async def _buffer(self, executing: Awaitable[aiosqlite.Cursor]) -> None:
        cursor = await executing
        self.description = cursor.description
        self._rows.clear()
        if cursor.description:
            self._rows.extend(await cursor.fetchall())
        self.rowcount = cursor.rowcount  # With RETURNING, it is known only after the fetch.
        self.lastrowid = cursor.lastrowid


class _ExecutionContext(stock_dialect.execution_ctx_cls):  # type: ignore[misc,valid-type]
    def create_cursor(self) -> Any:
        if self.execution_options.get("stream_results"):  # Such a result may not fit in memory.
            return super().create_cursor()
        connection = self.root_connection.connection
        return _BufferedCursor(connection.dbapi_connection, connection.info.get(LOCKS_FIRST, False))


class BufferedDialect(stock_dialect):
    supports_statement_cache = True
    execution_ctx_cls = _ExecutionContext

    def do_rollback(self, dbapi_connection: Any) -> None:
        if _is_in_transaction(dbapi_connection):
            dbapi_connection.rollback()


def _is_in_transaction(connection: Any) -> bool:
    return bool(connection.driver_connection.in_transaction)


registry.register(DRIVER_NAME.replace("+", "."), __name__, BufferedDialect.__name__)
