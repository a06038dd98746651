"""One streamed request through the openai client, which all endpoints share."""

import asyncio
import json
import logging
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from functools import cache
from typing import Any, cast

import aiohttp
import httpx2
import openai

from .choice import OPENAI_URL, Hosted
from .events import Events
from .faults import Fault, broken_off, refused, silence
from .reading import Reading
from .transport import Body, Transport

_USAGE_WAIT = 2.0
"""Seconds to wait after the finish reason, for the usage that follows it."""
_CLOSE_WAIT = 0.1
"""Seconds to wait after [DONE] for the body's end, without which the connection cannot be used again."""
_PLAIN_HEADERS = ("Accept", "Content-Type", "User-Agent")

# At INFO it logs each request's URL, whose query may hold a key.
logging.getLogger("httpx2").setLevel(logging.WARNING)


@cache
def client() -> openai.AsyncOpenAI:
    """Each request brings its own URL and key. The connections are the event loop's, so any loop can use this."""
    transport = httpx2.AsyncClient(transport=Transport(), trust_env=False)
    return openai.AsyncOpenAI(api_key="unused", base_url=OPENAI_URL, http_client=transport, max_retries=0, timeout=None)


async def exchange(
    hosted: Hosted, body: dict[str, Any], reading: Reading, patience: float, leisure: Callable[[], float]
) -> AsyncGenerator[str, None]:
    """The response's text. `patience` is the longest wait, in seconds, before there is any. Raises Fault."""
    started = time.monotonic()
    stream: Body = (await _post(hosted, body, patience)).extensions["body"]
    events, watchdog = Events(), _Watchdog(stream, started + patience, hosted.silence_timeout)
    unhurried = 0.0
    try:
        while data := await stream.read():
            if events.done:
                continue
            steps, watchdog.reading = reading.steps, False
            texts = reading.text(events.feed(data))
            for text in _joined(texts) if unhurried else texts:
                yield text
            if reading.cut:
                return
            if events.done or reading.finish_reason:
                watchdog.hasten(_CLOSE_WAIT if events.done else _USAGE_WAIT)
            elif reading.steps != steps:  # keep-alives are no sign of life
                if unhurried := leisure():
                    await stream.gather(unhurried)
                watchdog.deadline = time.monotonic() + (hosted.silence_timeout if reading.chunks else patience)
            watchdog.reading = True
        for text in reading.text(events.finish()):
            yield text
        if not (events.done or reading.ended):  # a proxy that loses the stream may still end its own body cleanly
            raise silence() if watchdog.closed else broken_off()
    except (aiohttp.ClientError, OSError):
        if not (events.done or reading.finish_reason):
            raise (silence() if watchdog.closed else broken_off()) from None
    finally:
        watchdog.timer.cancel()
        stream.close()
    if rest := reading.rest():
        yield rest


def _joined(texts: Iterator[str]) -> Iterator[str]:
    """All as one, also when a fault follows them."""
    gathered: list[str] = []
    try:
        gathered.extend(texts)
    except Fault:
        yield from gathered
        raise
    if gathered:
        yield "".join(gathered)


async def _post(hosted: Hosted, body: dict[str, Any], patience: float) -> httpx2.Response:
    shared = client()
    # The client adds headers from OPENAI_* variables, which are no business of other endpoints.
    ambient = () if hosted.is_default else (name for name in shared.default_headers if name not in _PLAIN_HEADERS)
    headers: dict[str, Any] = dict.fromkeys([*ambient, "Authorization"], openai.omit)
    path = hosted.url.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    try:
        async with asyncio.timeout(patience):
            response = await shared.post(
                hosted.url._replace(path=path).geturl(),
                cast_to=httpx2.Response,
                content=json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace"),
                options={"headers": headers | hosted.headers},
                stream=True,
                stream_cls=openai.AsyncStream[Any],
            )
    except TimeoutError:
        raise silence() from None
    except openai.APIStatusError as error:
        raise refused(error.status_code, error.response.text, error.response.headers, time.time()) from None
    except (openai.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError, OSError, ValueError) as error:
        raise Fault("cannot be reached", _cause(error)) from None
    return cast(httpx2.Response, response)


def _cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    if isinstance(error, ConnectionRefusedError):
        return "the connection was refused"
    return (error.strerror or "") if isinstance(error, OSError) else "the connection failed"


class _Watchdog:
    """Closes a response at a deadline. Moving the deadline on is free, where a time-out per read costs a timer."""

    def __init__(self, body: Body, deadline: float, interval: float) -> None:
        self._body, self._interval = body, interval
        self.deadline = deadline
        self.reading = True
        """False while the text is with its reader, whose slowness is not the endpoint's."""
        self.closed = False
        self._check()

    def hasten(self, seconds: float) -> None:
        self.deadline = min(self.deadline, time.monotonic() + seconds)
        self.timer.cancel()
        self._wait(seconds)

    def _wait(self, seconds: float) -> None:
        self.timer = asyncio.get_running_loop().call_later(min(seconds, self._interval), self._check)

    def _check(self) -> None:
        left = self.deadline - time.monotonic()
        self._wait(left if left > 0 else self._interval)
        if left <= 0 and self.reading:
            self.closed = True
            self._body.close()
