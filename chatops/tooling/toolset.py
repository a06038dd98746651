"""Tools that come in a set and need opening, such as a server's."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from .param import BadTool
from .tool import Tool


class ToolSet(ABC):
    origin = ""
    """The tool file that holds it, once loaded from one."""
    needs_server = True
    """Opening it asks a server for the tools."""

    @abstractmethod
    async def open(self) -> Sequence[Tool]:
        """The tools. Only the first call connects; later ones give the same tools."""

    async def close(self) -> None:  # noqa: B027
        """Lets go of connections and processes. Harmless if the set was never opened."""


async def gather_tools(items: Iterable[Tool | ToolSet]) -> list[Tool]:
    """All the tools, in the order given. Sets open side by side. Two tools of one name are an error."""
    sources = list({id(item): item for item in items}.values())
    if strays := [item for item in sources if not isinstance(item, Tool | ToolSet)]:
        raise BadTool(f"{getattr(strays[0], '__name__', strays[0])!r} is not a tool. Decorate a function with @tool.")
    # Every set has settled before a failure is raised, so that the caller can close them all.
    sets = [item for item in sources if isinstance(item, ToolSet)]
    opened = iter(await asyncio.gather(*(item.open() for item in sets), return_exceptions=True))
    found: dict[str, tuple[Tool, str]] = {}
    for item in sources:
        tools = [item] if isinstance(item, Tool) else next(opened)
        if isinstance(tools, BaseException):
            raise tools
        origin = item.origin or "an imported set"
        for tool in tools:
            first, first_origin = found.setdefault(tool.name, (tool, origin))
            if first is not tool:
                raise BadTool(f"Two tools are named {tool.name}: one in {first_origin}, and one in {origin}.")
    return [tool for tool, _ in found.values()]
