"""Runs code that may block for ever, such as a team's tool."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from threading import Thread
from typing import Any, TypeVar

T = TypeVar("T")


async def in_own_thread(function: Callable[..., T], *arguments: Any) -> T:
    """A daemon thread for each call. A pool would fill up with hung calls, and be waited for at exit."""
    future: Future[tuple[Any, BaseException | None]] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result((function(*arguments), None))
        except BaseException as error:  # handed over as a value, since a future cannot carry StopIteration
            future.set_result((None, error))

    Thread(target=copy_context().run, args=(work,), name="tool", daemon=True).start()
    result: T
    result, error = await asyncio.wrap_future(future)
    if error is not None:
        raise error
    return result
