"""Runs work that is cut into short steps, either at once or without holding the event loop."""

import asyncio
import time
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")
Steps = Generator[int, None, T]
"""Yields the size of each step before it takes it, in characters, and returns the result."""

_SIZE_ON_LOOP = 16_384
_SIZE_OF_SLICE = 32_768
_SECONDS_ON_THREAD = 0.01

# One thread, since more would only take the GIL from the loop more often.
_thread = ThreadPoolExecutor(1, "steps")


def run_steps(steps: Steps[T]) -> T:
    try:
        while True:
            next(steps)
    except StopIteration as stop:
        result: T = stop.value
        return result


async def run_steps_async(steps: Steps[T]) -> T:
    """Small work ends on the loop. Large work queues for the thread slice by slice, so none waits for another's end."""
    finished = _advance(steps, _SIZE_ON_LOOP)
    while not finished:
        finished = await asyncio.get_running_loop().run_in_executor(_thread, _advance_for_a_while, steps)
    return finished[0]


async def run_sized(size: int, function: Callable[..., T], *arguments: Any) -> T:
    """For work that cannot be cut, and whose input has a limit: a single step of that size."""

    def steps() -> Steps[T]:
        yield size
        return function(*arguments)

    return await run_steps_async(steps())


def _advance_for_a_while(steps: Steps[T]) -> tuple[T] | None:
    """Several slices if they are quick, since each trip to the thread costs time too."""
    ends_at = time.monotonic() + _SECONDS_ON_THREAD
    finished = None
    while not finished and time.monotonic() < ends_at:
        finished = _advance(steps, _SIZE_OF_SLICE)
    return finished


def _advance(steps: Steps[T], size: int) -> tuple[T] | None:
    """The result, if the work ends within this size. It comes in a tuple, since it may itself be None."""
    try:
        while size >= 0:
            size -= next(steps)
    except StopIteration as stop:
        return (stop.value,)
    return None
