"""Single tools and those of sets as one list, which follows the sets' changes."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from operator import is_

from .param import BadTool
from .tool import Tool
from .toolset import ToolSet

log = logging.getLogger(__name__)


class Catalog(Mapping[str, Tool]):
    """The tools by name as they are now, in the order given. `adapt` filters or alters each new list of them."""

    def __init__(self, items: Iterable["ToolSource"], adapt: Callable[[list[Tool]], Iterable[Tool]] = list) -> None:
        self._items = list({id(item): item for item in items}.values())
        self._sets = [item for item in self._items if isinstance(item, ToolSet | Catalog)]
        self._adapt = adapt
        self._merged_lists: list[Sequence[Tool] | None] | None = None
        """What each set held at the last merge."""
        self._owners: dict[str, ToolSource] = {}
        self._tools: list[Tool] = []
        self._by_name: dict[str, Tool] = {}

    async def start(self) -> list[Tool]:
        """Starts its own sets side by side. A catalog inside it is started by whoever made that."""
        await _await_all(item.start() for item in self._sets if isinstance(item, ToolSet))
        return self.tools

    @property
    def tools(self) -> list[Tool]:
        """The same list until something changes. Two tools of one name are an error at first, and later logged."""
        self._follow_changes()
        return self._tools

    @property
    def toolsets(self) -> Iterator[ToolSet]:
        for item in self._sets:
            yield from item.toolsets if isinstance(item, Catalog) else [item]

    @property
    def is_complete(self) -> bool:
        """Every set has given its tools."""
        return all(toolset.tools is not None for toolset in self.toolsets)

    def __getitem__(self, name: str) -> Tool:
        self._follow_changes()
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return (tool.name for tool in self.tools)

    def __len__(self) -> int:
        return len(self.tools)

    def _follow_changes(self) -> None:
        lists = [item.tools for item in self._sets]
        if self._merged_lists is not None and all(map(is_, lists, self._merged_lists)):
            return
        self._tools = list(self._adapt(self._merge()))
        self._by_name = {tool.name: tool for tool in self._tools}
        self._merged_lists = lists

    def _merge(self) -> list[Tool]:
        offers = [(item, tool) for item in self._items for tool in _tools_of(item)]
        # Whoever had a name keeps it, so that no server can take the place of another's tool.
        owners = {tool.name: item for item, tool in offers if self._owners.get(tool.name) is item}
        tools: dict[str, Tool] = {}
        for item, tool in offers:
            owner = owners.setdefault(tool.name, item)
            if owner is item:
                tools[tool.name] = tool
            elif tools.get(tool.name) is not tool:
                clash = f"Two tools are named {tool.name}: one in {_origin(owner)}, and one in {_origin(item)}."
                if self._merged_lists is None:
                    raise BadTool(clash)
                log.error("%s The second is left out. Give its set a prefix=.", clash)
        self._owners = owners
        return list(tools.values())


ToolSource = Tool | ToolSet | Catalog


async def gather_tools(items: Iterable[Tool | ToolSet]) -> list[Tool]:
    """All the tools, once. Unlike at the bot's start, a server that is down is an error."""
    catalog = Catalog(items)
    await _await_all(toolset.open() for toolset in catalog.toolsets)
    return catalog.tools


def _tools_of(item: object) -> Sequence[Tool]:
    if isinstance(item, Tool):
        return [item]
    if isinstance(item, ToolSet | Catalog):
        return item.tools or ()
    raise BadTool(f"{getattr(item, '__name__', item)!r} is not a tool. Decorate a function with @tool.")


def _origin(item: ToolSource) -> str:
    return getattr(item, "origin", "") or "an imported set"


async def _await_all(works: Iterable[Awaitable[object]]) -> None:
    """All have ended before a failure is raised, so that the caller can close every set."""
    for result in await asyncio.gather(*works, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
