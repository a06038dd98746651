"""The one retry loop for calls to a platform, and its backoff."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from .writer import CannotEdit, Declined, Gone, RateLimited, TooLong, WriteFailed

T = TypeVar("T")

_PERMANENT = (Gone, TooLong, CannotEdit)


def backoff(failures: int, error: Exception | None = None, *, first: float = 0.4, longest: float = 15) -> float:
    """Seconds to wait after this many failures in a row: as long as the platform asks, or else doubling with jitter."""
    if isinstance(error, RateLimited) and error.retry_after:
        return error.retry_after
    doublings = min(failures - 1, 16)
    return min(first * 2.0**doublings, longest) * random.uniform(0.75, 1)


async def with_retries(attempt: Callable[[], Awaitable[T]], seconds: float, *, max_attempts: int | None = None) -> T:
    """Calls `attempt` until it succeeds. Raises its last error if the next attempt would start after `seconds`.

    An error that no retry can mend is raised at once.
    """
    loop = asyncio.get_running_loop()
    deadline = loop.time() + seconds
    failures = 0

    def pause_after(error: WriteFailed) -> float | None:
        nonlocal failures
        failures += 1
        pause = backoff(failures, error)
        if isinstance(error, Declined) or failures == max_attempts or loop.time() + pause > deadline:
            return None
        return pause

    return await retry(attempt, pause_after)


async def retry(attempt: Callable[[], Awaitable[T]], pause_after: Callable[[WriteFailed], float | None]) -> T:
    """Calls `attempt` until it succeeds. `pause_after` gives the seconds until the next call, or None to give up."""
    while True:
        try:
            return await attempt()
        except _PERMANENT:
            raise
        except WriteFailed as error:
            pause = pause_after(error)
            if pause is None:
                raise
        await asyncio.sleep(pause)
