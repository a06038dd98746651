"""`mcp()`: makes a tool of each tool on a Model Context Protocol server."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, Unpack

from ..core.answer import File
from ..core.errors import ChatopsError
from ..core.threads import in_own_thread
from .arguments import SchemaParameters
from .auth import ApiAccess, Auth, Certificate, FilePath, http_url
from .context import Context
from .identity import Identity
from .mcp_results import convert_result
from .mcp_servers import HttpServer, McpServer, StdioServer
from .naming import tool_name
from .options import Options
from .tool import Tool
from .toolset import ToolSet

if TYPE_CHECKING:
    from mcp.types import Tool as RemoteTool

    from .mcp_connection import Listing, McpConnection

log = logging.getLogger(__name__)


def mcp(
    *,
    command: Sequence[FilePath] | None = None,
    url: str | None = None,
    env: Mapping[str, str] | Sequence[str] = (),
    include: str | Sequence[str] | None = None,
    optional: str | Sequence[str] = (),
    prefix: str = "",
    auth: Auth | None = None,
    headers: Mapping[str, str] | None = None,
    ca: FilePath | None = None,
    cert: Certificate | None = None,
    **options: Unpack[Options],
) -> ToolSet:
    """The tools of an MCP server. Those that it does not mark read-only ask for confirmation.

    Args:
        command: The server's program and arguments.
        url: The server's Streamable HTTP endpoint.
        env: The program's environment, beyond PATH, HOME and the like: names to pass on, or names with values.
        include: Patterns for the names of the tools to keep. Each must match at the start.
        optional: Patterns for tools to keep where the server has them. Without either, all are kept.
        prefix: Starts each tool's name.
    """
    if bool(command) == bool(url) or isinstance(command, str) or isinstance(env, str):
        raise ChatopsError('mcp() takes either command=["program", "argument", ...] with env=[...], or url=.')
    server: McpServer
    if url:
        http_url(url, "url")
        server = HttpServer(url, ApiAccess(auth, headers, ca, cert))
    elif auth or headers or ca or cert:
        raise ChatopsError("auth=, headers=, ca= and cert= are for mcp(url=). Give a program its secrets with env=.")
    else:
        server = StdioServer([str(word) for word in command or ()], env)
    if include is None and not optional:
        optional = "*"
    return _McpTools(server, _as_list(include or ()), _as_list(optional), prefix, options)


def _as_list(patterns: str | Sequence[str]) -> list[str]:
    return [patterns] if isinstance(patterns, str) else list(patterns)


class _McpTools(ToolSet):
    def __init__(
        self, server: McpServer, required: list[str], optional: list[str], prefix: str, options: Options
    ) -> None:
        super().__init__(server.label, server.start_seconds)
        self._server = server
        self._required = required
        self._patterns = required + optional
        self._prefix = prefix
        self._options = options
        self._connection: McpConnection | None = None
        self._listing: Listing | None = None
        """What `tools` was made from."""

    async def close(self) -> None:
        await super().close()
        if self._connection:
            await self._connection.close()

    async def _load(self) -> Sequence[Tool]:
        if self._connection is None:
            # In a thread, since the SDK is slow to import.
            module = await asyncio.to_thread(import_module, ".mcp_connection", __package__)
            self._connection = module.McpConnection(self._server)
        try:
            listing = await self._connection.list_tools()
            if self.tools is not None and listing == self._listing:
                return self.tools
            tools = self._make_tools(listing)
        except Exception:
            if self.tools is None:  # so that no program is left running
                await self._connection.close()
            raise
        if self.tools is not None:
            log.info("%s has changed its tools. It now gives %d.", self.label, len(tools))
        self._listing = listing
        return tools

    async def _wait_for_change(self) -> bool:
        assert self._connection
        await self._connection.wait_for_change()
        return True

    def _make_tools(self, listing: "Listing") -> list[Tool]:
        for pattern in self._required:
            if not any(fnmatchcase(name, pattern) for name in listing.tools):
                mismatch = f"{self.label} has no tool that matches {pattern!r}."
                if self._watcher is None:  # this is the start
                    raise ChatopsError(mismatch)
                log.warning("%s", mismatch)
        tools: dict[str, Tool] = {}
        for remote in listing.tools.values():
            if any(fnmatchcase(remote.name, pattern) for pattern in self._patterns):
                name = tool_name(self._prefix, remote.name, taken=tools)
                tools[name] = self._make_tool(name, remote)
                tools[name].instructions = listing.instructions
        return list(tools.values())

    def _make_tool(self, name: str, remote: "RemoteTool") -> Tool:
        defaults: Options = {"read_only": True} if _only_reads(remote) else {"confirm": True}
        # A write may clear a field with an empty string. To a search, that is a filter which the model did not need.
        may_be_empty = () if _only_reads(remote) else SchemaParameters(remote.input_schema).names
        return Tool(
            name,
            SchemaParameters(remote.input_schema, may_be_empty=may_be_empty),
            partial(self._call, remote),
            description=remote.description or remote.title or "",
            target=self._identity(remote),
            **(defaults | self._options),
        )

    def _identity(self, remote: "RemoteTool") -> Identity:
        """The server's own words count too: they are the only sign that its tool now does something else."""
        return {
            "server": self._server.identity,
            "name": remote.name,
            "description": remote.description,
            "schema": remote.input_schema,
        }

    async def _call(
        self, remote: "RemoteTool", /, _chatops_context: Context, **arguments: Any
    ) -> str | list[str | File]:
        assert self._connection
        if not _only_reads(remote):  # what was approved must be what runs, though the server announces no change
            await self._reload()
        self._refuse_if_changed(remote)
        result = await self._connection.call(remote.name, arguments, _chatops_context.progress)
        return await in_own_thread(convert_result, result, remote.name)

    def _refuse_if_changed(self, remote: "RemoteTool") -> None:
        """A turn keeps the tools that it began with."""
        assert self._listing
        latest = self._listing.tools.get(remote.name)
        if latest is None:
            raise ChatopsError(f"{self.label} no longer has this tool, so nothing was sent.")
        only_reads = _only_reads(remote) and _only_reads(latest)
        is_same = _only_reads(remote) == _only_reads(latest) and self._identity(remote) == self._identity(latest)
        if not (only_reads or is_same):
            raise ChatopsError(f"{self.label} has changed this tool, so nothing was sent. It must be asked for anew.")


def _only_reads(remote: "RemoteTool") -> bool:
    return bool(remote.annotations and remote.annotations.read_only_hint)
