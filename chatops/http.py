"""The HTTP client session that everything on an event loop shares."""

import asyncio
from collections.abc import AsyncGenerator

import aiohttp

_sessions: dict[asyncio.AbstractEventLoop, tuple[aiohttp.ClientSession, AsyncGenerator[None, None]]] = {}


async def session() -> aiohttp.ClientSession:
    """This loop's session: 30 s a request unless the request says otherwise, no cookies, closed with the loop."""
    loop = asyncio.get_running_loop()
    if loop not in _sessions:
        opened = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=30),
        )
        _sessions[loop] = opened, (closer := _close_with(loop))
        await anext(closer)
    return _sessions[loop][0]


async def _close_with(loop: asyncio.AbstractEventLoop) -> AsyncGenerator[None, None]:
    # A loop has no shutdown hook, but it does finalise suspended generators. So library users have nothing to close.
    try:
        yield
    finally:
        await _sessions.pop(loop)[0].close()
