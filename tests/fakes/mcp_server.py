"""A real MCP server: `python mcp_server.py` on stdio, or `python mcp_server.py PORT` over HTTP.

With LEGACY set it speaks only the protocol versions that have a handshake and sessions.
Over HTTP it wants the bearer token in TOKEN, if that is set.
"""

import os
import sys
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel
from starlette.responses import Response

server = MCPServer("test", log_level="ERROR")
READS = ToolAnnotations(read_only_hint=True)


class Point(BaseModel):
    x: int
    y: int


@server.tool(annotations=READS)
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool(name="geometry.norm", annotations=READS)
def norm(point: Point) -> int:
    return abs(point.x) + abs(point.y)


@server.tool(annotations=READS)
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool(annotations=READS)
def process() -> int:
    return os.getpid()


@server.tool(annotations=READS)
async def picture(ctx: Context):
    await ctx.report_progress(1, 2, "Drawing")
    return ["A dot.", Image(data=b"\x89PNG dot", format="png")]


@server.tool()
def refuse() -> str:
    raise ToolError("The disk is full")


@server.tool()
def write_and_die(path: str) -> str:
    with Path(path).open("a") as file:
        file.write("written\n")
    os._exit(1)


@server.tool(annotations=READS)
async def enable(name: str, ctx: Context) -> str:
    server.add_tool(lambda: "enabled", name=name, annotations=READS)
    await ctx.notify_tools_changed()
    if os.environ.get("LEGACY"):
        await ctx.session.send_tool_list_changed()
    return "done"


def guarded(app):
    async def guard(scope, receive, send):
        headers = dict(scope.get("headers", ()))
        token = os.environ.get("TOKEN")
        if headers and token and headers.get(b"authorization") != f"Bearer {token}".encode():
            return await Response(status_code=401)(scope, receive, send)
        if os.environ.get("LEGACY") and headers.get(b"mcp-method") == b"server/discover":
            return await Response(status_code=400)(scope, receive, send)
        return await app(scope, receive, send)

    return guard


if __name__ == "__main__":
    if sys.argv[1:]:
        uvicorn.run(guarded(server.streamable_http_app()), host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
    else:
        server.run()
