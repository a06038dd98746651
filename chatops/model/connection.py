"""One streamed request through the openai client, which all endpoints share."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from functools import cache
from typing import Any, cast

import aiohttp
import httpx2
import openai

from ..core.json_bytes import json_bytes
from .choice import OPENAI_URL, Hosted
from .contract import Completion, ModelEvent, Retraction
from .faults import Fault, FaultKind, broken_off, refused, silence
from .reader import ResponseReader
from .sse import EventParser
from .timeouts import Timeouts
from .transport import ResponseBody, Transport

_USAGE_WAIT = 2.0
"""Seconds to wait after the finish reason, for the usage that follows it."""
_CLOSE_WAIT = 0.1
"""Seconds to wait after the last event for the body's end, without which the connection cannot be used again."""
_PLAIN_HEADERS = {"Accept", "Content-Type", "User-Agent"}

# At INFO it logs each request's URL, whose query may hold a key.
logging.getLogger("httpx2").setLevel(logging.WARNING)


@cache
def client() -> openai.AsyncOpenAI:
    """Each request brings its own URL and key. The connections are the event loop's, so any loop can use this."""
    transport = httpx2.AsyncClient(transport=Transport(), trust_env=False)
    return openai.AsyncOpenAI(api_key="unused", base_url=OPENAI_URL, http_client=transport, max_retries=0, timeout=None)


async def stream_response(
    hosted: Hosted,
    url: str,
    body: dict[str, Any],
    reader: ResponseReader,
    timeouts: Timeouts,
    batch_seconds: Callable[[], float],
) -> AsyncGenerator[ModelEvent, None]:
    """The response's text, and then its completion. Raises Fault."""
    started = time.monotonic()
    response = await _post(hosted, url, body, timeouts.before_text)
    stream: ResponseBody = response.extensions["body"]
    parser = EventParser()
    watchdog = _Watchdog(stream, timeouts, started)
    batching = 0.0
    try:
        while data := await stream.read():
            if parser.done or reader.done:
                continue  # to the body's end, which frees the connection
            steps_before = reader.steps
            watchdog.reading = False
            events = reader.read(parser.feed(data))
            for event in _batched(events) if batching else events:
                yield event
            if reader.cut:
                break
            if parser.done or reader.done:
                watchdog.close_within(_CLOSE_WAIT)
            elif reader.finish_reason:
                watchdog.close_within(_USAGE_WAIT)
            elif reader.steps != steps_before:  # keep-alives do not count as progress
                if batching := batch_seconds():
                    await stream.pause_reading(batching)
                watchdog.note_progress(reader)
            watchdog.reading = True
        else:
            for event in reader.read(parser.finish()):
                yield event
        is_whole = reader.is_whole(parser.done)
    except (aiohttp.ClientError, OSError):
        # The connection may break after the response's end.
        is_whole = bool(reader.finish_reason) or (parser.done and reader.is_whole(saw_done=True))
    finally:
        watchdog.timer.cancel()
        stream.close()
    if not is_whole:
        raise silence() if watchdog.closed else broken_off()
    if not reader.cut and (rest := reader.rest()):
        yield rest
    yield Completion(reader.finish_reason, reader.calls(), phase=reader.phase)


def _batched(events: Iterator[str | Retraction]) -> Iterator[str | Retraction]:
    """All the text as one chunk, also when a fault follows it."""
    texts: list[str] = []
    try:
        for event in events:
            if isinstance(event, str):
                texts.append(event)
            else:
                texts.clear()
                yield event
    except Fault:
        yield from texts
        raise
    if texts:
        yield "".join(texts)


async def _post(hosted: Hosted, url: str, body: dict[str, Any], timeout_seconds: float) -> httpx2.Response:
    shared = client()
    # The client adds headers from OPENAI_* variables, which are no business of other endpoints.
    from_variables = [] if hosted.uses_openai_variables else shared.default_headers.keys() - _PLAIN_HEADERS
    headers: dict[str, Any] = dict.fromkeys([*from_variables, "Authorization"], openai.omit)
    try:
        async with asyncio.timeout(timeout_seconds):
            response = await shared.post(
                url,
                cast_to=httpx2.Response,
                content=json_bytes(body),
                options={"headers": headers | hosted.headers},
                stream=True,
                stream_cls=openai.AsyncStream[Any],
            )
    except TimeoutError:
        raise silence() from None
    except openai.APIStatusError as error:
        raise refused(error.status_code, error.response.text, error.response.headers, time.time()) from None
    except (openai.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError, OSError, ValueError) as error:
        raise Fault(FaultKind.BROKEN, "cannot be reached", _cause(error)) from None
    return cast(httpx2.Response, response)


def _cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    if isinstance(error, ConnectionRefusedError):
        return "the connection was refused"
    return (error.strerror or "") if isinstance(error, OSError) else "the connection failed"


class _Watchdog:
    """Closes a response at a deadline. Moving the deadline on is free, where a time-out per read costs a timer."""

    def __init__(self, body: ResponseBody, timeouts: Timeouts, started: float) -> None:
        self._body = body
        self._timeouts = timeouts
        self._interval = timeouts.silence
        self._started = self._last_text = started
        self._chunks = 0
        self._deadline = started + timeouts.before_text
        self.reading = True
        """False while the text is with its reader, whose slowness is not the endpoint's."""
        self.closed = False
        self._check()

    def note_progress(self, reader: ResponseReader) -> None:
        """Moves the deadline on. Raises Fault if the response as a whole has taken too long."""
        now = time.monotonic()
        if reader.chunks != self._chunks:
            self._chunks = reader.chunks
            self._last_text = now
        self._timeouts.check(since_start=now - self._started, since_text=now - self._last_text)
        self._deadline = now + self._timeouts.next_silence(reader.is_thinking, has_text=reader.chunks > 0)

    def close_within(self, seconds: float) -> None:
        self._deadline = min(self._deadline, time.monotonic() + seconds)
        self.timer.cancel()
        self._check_in(seconds)

    def _check_in(self, seconds: float) -> None:
        self.timer = asyncio.get_running_loop().call_later(min(seconds, self._interval), self._check)

    def _check(self) -> None:
        left = self._deadline - time.monotonic()
        self._check_in(left if left > 0 else self._interval)
        if left <= 0 and self.reading:
            self.closed = True
            self._body.close()
