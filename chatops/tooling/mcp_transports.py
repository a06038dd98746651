"""The two transports to an MCP server: Streamable HTTP, and a child process's standard streams."""

import asyncio
import logging
import os
import sys
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from typing import Any, TextIO

import httpx2
from mcp import StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from ..core.http import proxy_for
from ..core.processes import announcing_pid, watchdog
from .auth import ApiAccess
from .mcp_servers import HttpServer, McpServer, StdioServer

log = logging.getLogger(__name__)

MAX_MESSAGE_BYTES = 32 * 2**20

OpenTransport = tuple[AbstractAsyncContextManager[Any], TextIO | None]
"""The SDK's transport and, for a program, our end of its stderr. Close that once the program has started."""


def open_transport(
    server: McpServer, on_error_output: Callable[[str], None]
) -> AbstractAsyncContextManager[OpenTransport]:
    """`on_error_output` gets each line of a program's stderr, or each HTTP error status."""
    if isinstance(server, HttpServer):
        return _open_http(server, on_error_output)
    return _open_stdio(server, on_error_output)


@asynccontextmanager
async def _open_http(server: HttpServer, on_error_status: Callable[[str], None]) -> AsyncIterator[OpenTransport]:
    proxy = proxy_for(server.url)
    async with httpx2.AsyncClient(
        auth=_HttpAuth(server.access, on_error_status),
        verify=server.access.tls or True,
        proxy=str(proxy) if proxy else None,
        timeout=httpx2.Timeout(None, connect=10),
        trust_env=False,
    ) as client:
        transport = streamable_http_client(
            server.url, http_client=client, max_sse_event_size=MAX_MESSAGE_BYTES, keep_open_on_network_error=True
        )
        yield transport, None


@asynccontextmanager
async def _open_stdio(server: StdioServer, on_line: Callable[[str], None]) -> AsyncIterator[OpenTransport]:
    async with AsyncExitStack() as stack:
        # Not every server ends when its stdin closes. On Windows, the SDK sees to that.
        is_watched = sys.platform != "win32"
        watch = await stack.enter_async_context(watchdog()) if is_watched else None
        program, *arguments = announcing_pid(server.command) if is_watched else server.command
        stderr = stack.enter_context(_pipe_to_log(server.label, watch, on_line))
        environment = server.proxy_variables | server.environment
        parameters = StdioServerParameters(command=program, args=arguments, env=environment)
        yield stdio_client(parameters, stderr), stderr


def _pipe_to_log(label: str, watch: Callable[[int], None] | None, on_line: Callable[[str], None]) -> TextIO:
    """For the program's stderr, which so passes through the log's redaction and stays out of a terminal chat."""
    read_end, write_end = os.pipe()
    loop = asyncio.get_running_loop()

    def tell_watchdog(group: int) -> None:
        if watch and not loop.is_closed():
            loop.call_soon_threadsafe(watch, group)

    def relay() -> None:
        with os.fdopen(read_end, errors="replace") as lines:
            awaits_pid = watch is not None
            for line in map(str.strip, lines):
                if awaits_pid and line.isdecimal():
                    awaits_pid = False
                    tell_watchdog(int(line))
                elif line:
                    on_line(line)
                    log.debug("%s: %s", label, line)
        tell_watchdog(0)  # it has ended, and its id may be given to another process

    threading.Thread(target=relay, daemon=True).start()
    return os.fdopen(write_end, "w")


class _HttpAuth(httpx2.Auth):
    """Adds the credentials. It also watches the statuses, since it alone sees each response before the SDK does."""

    def __init__(self, access: ApiAccess, on_error_status: Callable[[str], None]) -> None:
        self._access = access
        self._on_error_status = on_error_status

    async def async_auth_flow(self, request: httpx2.Request) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        headers = await self._access.headers()
        request.headers.update(headers)
        response = yield request
        if response.status_code == 401 and self._access.discard_token(headers):
            request.headers.update(await self._access.headers())
            response = yield request
        if response.status_code in (502, 504):
            raise httpx2.ReadError("A gateway lost the server.")  # so that the call's outcome is unknown
        if response.is_error:  # the SDK's own message leaves the status out
            self._on_error_status(f"HTTP {response.status_code} {response.reason_phrase}")
