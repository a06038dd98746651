"""Makes views without holding the event loop: on a thread, or where the cost has no small bound, in a child process."""

import asyncio
import gc
import json
import pickle
import sys
from collections.abc import Callable
from weakref import WeakKeyDictionary

from ..errors import ChatopsError
from ..processes import child_process, exit_with_parent, limit_memory, python_command
from ..text import shorten
from ..threads import in_own_thread
from .first_view import first_view
from .json_view import may_be_json
from .look_up import look_up

MAX_SECONDS = 60
_MAX_SECONDS_FOR_PATH = 10
_MAX_MEMORY = 2**30
_LONGEST_ON_THREAD = 1_000_000
"""Parsing JSON and matching keep the GIL, for about 10 ms at this length."""
_LONGEST_LOG_ON_THREAD = 4_000_000
_MOST_LINES_AND_CODES = 200_000
_AT_ONCE = 3
_CHARACTERS_A_WRITE = 2**20
_FUNCTIONS: dict[str, Callable[..., str]] = {"first_view": first_view, "look_up": look_up}

_job_limits: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


async def first_view_async(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    try:
        async with _job_limit():
            if _suits_a_thread(text):
                return await in_own_thread(first_view, text, limit)
            return await _in_child("first_view", text, [limit], MAX_SECONDS)
    except (ChatopsError, RecursionError):  # the call has run, so the model must get something
        return shorten(text, limit)


async def look_up_async(text: str, limit: int, find: str, lines: str, path: str) -> str:
    """A short JMESPath can ask for any amount of work, so none runs in this process."""
    async with _job_limit():
        if not path and _suits_a_thread(text):
            return await in_own_thread(look_up, text, limit, find, lines, path)
        seconds = _MAX_SECONDS_FOR_PATH if path else MAX_SECONDS
        return await _in_child("look_up", text, [limit, find, lines, path], seconds)


def _suits_a_thread(text: str) -> bool:
    """Starting a child costs more than the view of a usual log, which is read line by line."""
    if len(text) <= _LONGEST_ON_THREAD:
        return True
    if len(text) > _LONGEST_LOG_ON_THREAD or may_be_json(text):
        return False
    return text.count("\n") + text.count("\x1b") <= _MOST_LINES_AND_CODES


def _job_limit() -> asyncio.Semaphore:
    return _job_limits.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(_AT_ONCE))


async def _in_child(function: str, text: str, arguments: list[object], seconds: float) -> str:
    too_costly = ChatopsError("That takes too much time or memory. Ask for less.")
    try:
        async with asyncio.timeout(seconds), child_process(python_command(__name__)) as process:
            assert process.stdin and process.stdout
            # The text goes in slices, since encoding it at once would hold the loop.
            starts = range(0, len(text), _CHARACTERS_A_WRITE)
            process.stdin.write(pickle.dumps((function, arguments, len(starts))))
            for start in starts:
                process.stdin.write(pickle.dumps(text[start : start + _CHARACTERS_A_WRITE]))
                await process.stdin.drain()
            output = await process.stdout.read()
            status = await process.wait()
    except (TimeoutError, OSError):
        raise too_costly from None
    if status != 0:
        raise too_costly
    report: dict[str, str] = json.loads(output)
    if "error" in report:
        raise ChatopsError(report["error"])
    return report["view"]


def _main() -> None:
    limit_memory(_MAX_MEMORY)
    gc.disable()  # it would scan parsed JSON again and again, and this process ends soon
    function, arguments, slices = pickle.load(sys.stdin.buffer)
    text = "".join(pickle.load(sys.stdin.buffer) for _ in range(slices))
    exit_with_parent()
    try:
        report = {"view": _FUNCTIONS[function](text, *arguments)}
    except ChatopsError as error:
        report = {"error": str(error)}
    print(json.dumps(report))


if __name__ == "__main__":
    _main()
