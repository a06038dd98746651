"""A connection to an MCP server that is made again when it breaks, and never sends a call twice."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Any, NamedTuple

from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp.types import METHOD_NOT_FOUND, CallToolResult, Tool, ToolListChangedNotification
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from ..core.errors import ChatopsError
from .mcp_servers import McpServer
from .mcp_transports import open_transport
from .running import OutcomeUnknown
from .toolset import ServerDown

log = logging.getLogger(__name__)

START_TIMEOUT = 60
"""Launchers such as npx download the server first."""
PROBE_TIMEOUT = 10
POLL_SECONDS = 30
"""For servers that change their tools without a word."""
_SECONDS_BETWEEN_CHANGES = 0.2
"""A server that announces changes without end costs no more than this allows."""


class Listing(NamedTuple):
    tools: dict[str, Tool]
    instructions: str


class McpConnection:
    def __init__(self, server: McpServer) -> None:
        self._server = server
        self._label = server.label
        self._session: _Session | None = None
        self._calls_in_flight = 0
        self._last_error_output = ""
        """The program's last line on stderr, or the last HTTP error status. It often says why a server failed."""
        self._announced_change = False
        self._wake: asyncio.Event | None = None
        self._next_change_at = 0.0

    async def list_tools(self) -> Listing:
        client = await self._live_client()
        self._announced_change = False
        try:
            async with asyncio.timeout(self._unless_busy(START_TIMEOUT)):
                page = await client.list_tools()
                tools = list(page.tools)
                cursors = set()
                while page.next_cursor and page.next_cursor not in cursors:
                    cursors.add(page.next_cursor)
                    page = await client.list_tools(cursor=page.next_cursor)
                    tools += page.tools
        except (MCPError, ValueError, TypeError, AttributeError, TimeoutError) as error:
            raise ServerDown(f"{self._label} did not list its tools: {self._cause(error)}.") from None
        return Listing({tool.name: tool for tool in tools}, (client.instructions or "").strip())

    async def wait_for_change(self) -> None:
        """Until the server says that its tools have changed, or it is time to look anyway."""
        await asyncio.sleep(self._next_change_at - time.monotonic())
        self._wake = asyncio.Event()  # a new one, since a library user's next call may be on another loop
        if not self._announced_change:
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._wake.wait()
        self._wake = None
        self._next_change_at = time.monotonic() + _SECONDS_BETWEEN_CHANGES

    async def call(self, name: str, arguments: dict[str, Any], show_progress: Callable[[str], None]) -> CallToolResult:
        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            count = f"{progress:g} of {total:g}" if total else f"{progress:g}"
            show_progress(message or count)

        client = await self._live_client()
        self._calls_in_flight += 1
        try:
            return await client.call_tool(name, arguments, progress_callback=on_progress)
        except ConnectionClosedError:
            raise OutcomeUnknown(f"{self._label} went away during the call.") from None
        except MCPError as error:
            raise ChatopsError(f"{self._label} answered: {error.message}") from None
        finally:
            self._calls_in_flight -= 1

    async def close(self) -> None:
        session = self._session
        self._session = None
        if session:
            await session.close()

    async def _live_client(self) -> Client:
        """A client that answered just now. A break found only by the call itself would leave its outcome unknown."""
        session = self._session
        if session is None or not await self._is_alive(session):
            if session is self._session:  # otherwise another call has reconnected during the probe
                self._session = _Session(self._connect(), replaces=session)
            session = self._session
        if session is None:
            raise ChatopsError(f"{self._label} was shut down.")
        try:
            return await asyncio.shield(session.client)
        except Exception as error:
            raise ServerDown(f"{self._label} could not be connected to: {self._cause(error)}.") from None

    async def _is_alive(self, session: "_Session") -> bool:
        if session.task.done():
            return False
        if not session.client.done():  # still connecting
            return True
        try:
            await self._probe(session.client.result())
        except Exception as error:
            if isinstance(error, MCPError) and error.code == METHOD_NOT_FOUND:  # which is an answer too
                return True
            log.warning("%s is gone (%s); reconnecting", self._label, self._cause(error))
            return False
        return True

    async def _probe(self, client: Client) -> None:
        async with asyncio.timeout(self._unless_busy(PROBE_TIMEOUT)):
            if client.protocol_version in MODERN_PROTOCOL_VERSIONS:
                await client.session.send_discover(client.protocol_version)
            else:
                await client.session.send_ping()

    def _unless_busy(self, timeout: float) -> float | None:
        """A server that works on one call at a time is busy, not dead."""
        return None if self._calls_in_flight else timeout

    @asynccontextmanager
    async def _connect(self) -> AsyncIterator[Client]:
        self._last_error_output = ""
        async with open_transport(self._server, self._note_error_output) as (transport, stderr):
            # A result that breaks its own schema is still the only word on what the call did.
            client = Client(
                transport,
                validate_tool_results=False,
                cache=None,
                message_handler=self._on_message,
                middleware=[_complete_schemas],
            )
            async with client:
                self._last_error_output = ""
                if stderr:
                    stderr.close()  # so that the pipe ends when the program does
                listening = asyncio.create_task(self._listen(client))
                self._note_change()  # it may be another version than the last connection's
                try:
                    yield client
                finally:
                    listening.cancel()
                    await asyncio.wait([listening])

    async def _on_message(self, message: object) -> None:
        """Before the protocol of 2026, a server announces changes unasked."""
        if isinstance(message, ToolListChangedNotification):
            self._note_change()

    async def _listen(self, client: Client) -> None:
        """From the protocol of 2026 on, it announces them only to a subscriber."""
        tools = client.server_capabilities.tools
        if client.protocol_version not in MODERN_PROTOCOL_VERSIONS or not (tools and tools.list_changed):
            return
        while True:
            try:
                async with client.listen(tools_list_changed=True) as changes:
                    self._note_change()  # nothing is replayed
                    async for _ in changes:
                        self._note_change()
            except Exception as error:
                log.debug("%s stopped announcing changes: %r", self._label, error)
            await asyncio.sleep(PROBE_TIMEOUT)

    def _note_change(self) -> None:
        self._announced_change = True
        if self._wake:
            self._wake.set()

    def _note_error_output(self, text: str) -> None:
        self._last_error_output = text

    def _cause(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = str(error) or type(error).__name__
        if isinstance(error, TimeoutError):
            cause = "no answer in time"
        if self._last_error_output:
            cause += f"; {self._last_error_output}"
        return cause.rstrip(".")


async def _complete_schemas(message: Any, call_next: Callable[[Any], Awaitable[dict[str, Any]]]) -> dict[str, Any]:
    """The SDK refuses a whole list for one schema that does not say that it is an object's."""
    result = await call_next(message)
    if message.method == "tools/list":
        for tool in result.get("tools") or ():
            tool["inputSchema"] = {"type": "object"} | (tool.get("inputSchema") or {})
            tool.pop("outputSchema", None)  # which is not used
    return result


class _Session:
    """One connected client. The SDK must be entered and left by the same task, so a task of its own holds it."""

    def __init__(self, connect: AbstractAsyncContextManager[Client], replaces: "_Session | None") -> None:
        self.client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._closing = asyncio.Event()
        self.task = asyncio.create_task(self._hold_open(connect, replaces))

    async def close(self) -> None:
        if self.task.done():
            return
        self._closing.set()
        if not self.client.done():  # still connecting
            self.task.cancel()
        await asyncio.wait([self.task])

    async def _hold_open(self, connect: AbstractAsyncContextManager[Client], replaces: "_Session | None") -> None:
        failure: Exception = ConnectionError("it was shut down")
        try:
            if replaces:
                await replaces.close()
            async with asyncio.timeout(START_TIMEOUT) as deadline, connect as client:
                deadline.reschedule(None)
                self.client.set_result(client)
                await self._closing.wait()
        except Exception as error:
            failure = error
        finally:
            if not self.client.done():
                self.client.set_exception(failure)
                self.client.exception()  # marks it as retrieved, since whoever asked may have stopped waiting
