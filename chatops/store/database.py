"""The connection to the database: reads run side by side, and writes that arrive together share a commit."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import URL, Connection
from sqlalchemy.exc import DBAPIError

from ..core.errors import ChatopsError
from ..core.json_bytes import json_bytes

log = logging.getLogger(__name__)
T = TypeVar("T")
Work = Callable[[Connection], T]
"""A function that runs statements. A write's may be run again after a rollback, so it must do nothing else."""

_RETRY_SECONDS = 2


class StoreError(ChatopsError):
    def __init__(self, cause: DBAPIError | str) -> None:
        # The driver's message is used, because SQLAlchemy's quotes the statement's values.
        message = cause if isinstance(cause, str) else str(cause.orig)
        first_line = message.partition("\n")[0]
        super().__init__(f"The database failed: {first_line.rstrip('.')}.")


class TakenOver(ChatopsError):
    """Raised by a turn's write once the turn has passed to another replica. Nothing was written."""

    def __init__(self) -> None:
        super().__init__("Another replica has taken over this turn.")


def json_column(value: Any) -> str:
    """The engines' `json_serializer`."""
    return json_bytes(value).decode()


async def with_retries(write: Callable[[], Awaitable[T]]) -> T:
    """Retries until the database works again."""
    while True:
        try:
            return await write()
        except StoreError as error:
            log.error("%s Trying again.", error)
            await asyncio.sleep(_RETRY_SECONDS)


class _PendingWrite(NamedTuple):
    work: Work[Any]
    result: asyncio.Future[Any]


class Database(ABC):
    """What SQLite and Postgres have in common. One task commits all of a process's writes, in order."""

    def __init__(self, url: URL) -> None:
        self.url = url
        self.trouble: str | None = None
        """Why the last write failed, until one succeeds."""
        self._pending: list[_PendingWrite] = []
        self._writer: asyncio.Task[None] | None = None

    @property
    def is_shared(self) -> bool:
        """Replicas can share it: it is Postgres, and not SQLite."""
        return self.url.get_backend_name() != "sqlite"

    @abstractmethod
    async def prepare(self) -> None:
        """Creates or migrates the tables."""

    @abstractmethod
    async def read(self, work: Work[T]) -> T:
        """Runs outside a transaction, so each statement sees what is committed by then."""

    async def write(self, work: Work[T]) -> T:
        """Returns once it is committed, whole. It goes ahead even if the caller is cancelled."""
        result: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._pending.append(_PendingWrite(work, result))
        if not self._writer or self._writer.done():
            self._writer = asyncio.create_task(self._commit_pending())
        return await result

    async def write_with_retries(self, work: Work[T]) -> T:
        return await with_retries(lambda: self.write(work))

    @abstractmethod
    async def check(self) -> None:
        """Raises StoreError for a fault that writing a turn does not show. It is quick."""

    @abstractmethod
    async def scan(self) -> None:
        """Reads the stored turns from end to end, and raises StoreError if a page is damaged."""

    @abstractmethod
    async def scrub(self) -> None:
        """Removes the copies of erased text that a client can remove."""

    @abstractmethod
    async def close(self) -> None:
        """Lets pending writes finish, and closes the connections."""

    @abstractmethod
    async def _run_in_transaction(self, works: Sequence[Work[Any]]) -> list[Any]:
        """Commits all of them or none, and returns their results."""

    async def _commit_pending(self) -> None:
        while self._pending:
            batch = self._pending
            self._pending = []
            await self._commit(batch)

    async def _commit(self, batch: list[_PendingWrite]) -> None:
        try:
            results = await self._run_in_transaction([write.work for write in batch])
        except Exception as error:
            if len(batch) == 1:
                self._fail(batch[0], error)
            else:  # One by one, so that only the write at fault fails.
                for write in batch:
                    await self._commit([write])
            return
        self.trouble = None
        for write, result in zip(batch, results, strict=True):
            if not write.result.cancelled():
                write.result.set_result(result)

    def _fail(self, write: _PendingWrite, error: Exception) -> None:
        if isinstance(error, DBAPIError):
            error = StoreError(error)
        if isinstance(error, StoreError):
            self.trouble = str(error)
        if not write.result.cancelled():
            write.result.set_exception(error)
