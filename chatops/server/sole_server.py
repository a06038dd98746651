"""The lock that allows one server on a SQLite file. A second would take the first's turns for crashed ones."""

import logging
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from os.path import realpath

from filelock import AsyncFileLock, Timeout

from ..core.errors import ChatopsError

log = logging.getLogger(__name__)


@asynccontextmanager
async def sole_server(database_file: str, platforms: Iterable[str], wait_seconds: float) -> AsyncIterator[None]:
    """Holds a file lock for each platform. It waits for a predecessor that is still finishing its answers."""
    real_file = realpath(database_file)  # noqa: ASYNC240  # a symbolic link leads to the same lock
    async with AsyncExitStack() as stack:
        for name in platforms:
            lock = AsyncFileLock(f"{real_file}.{name}.lock", mode=0o600)
            try:
                await _acquire(lock, name, wait_seconds)
            except Timeout:
                raise ChatopsError(
                    f"Another process serves {name} from this SQLite file. Several need Postgres as DATABASE_URL."
                ) from None
            stack.push_async_callback(lock.release)
        yield


async def _acquire(lock: AsyncFileLock, name: str, wait_seconds: float) -> None:
    try:
        await lock.acquire(timeout=0)
    except Timeout:
        log.info("Waiting up to %g s for the process that serves %s from this SQLite file to end.", wait_seconds, name)
        await lock.acquire(timeout=wait_seconds)
