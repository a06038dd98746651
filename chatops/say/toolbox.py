"""Decides which tools the model is offered."""

import logging
import sys
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import chain

from ..core.text import excerpt
from ..model.sizes import schema_tokens
from ..model.transcript import AnsweredCall
from ..tooling.built_in import with_built_ins
from ..tooling.selection import ToolIndex
from ..tooling.tool import Tool
from .read_result import read_result

log = logging.getLogger(__name__)

MOST_OFFERED = 128
"""OpenAI refuses more. Built-ins count."""
_SURE_PLACES = 32
"""For the best matches, ahead of the tools of small sets."""
_MOST_FOUND = 8
_NOT_WORTH_NARROWING = 2000
"""Tokens."""
_MOST_FOR_SMALL_MODEL = 64
"""It picks a few of these by their meaning."""
_BUILT_INS_FOR_SMALL_MODEL = ("read_channel",)
_SAY_BUILT_INS = (read_result,)
"""Those that need no engine. Every `Say` that has a tool has them."""
_SEARCH_DESCRIPTION = "Only some of the tools are listed. If none of them fits, find more by a few keywords."


class Toolbox:
    """All the tools of a `Say`."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        tools = with_built_ins(_SAY_BUILT_INS, tools) if tools else []
        self.by_name = {tool.name: tool for tool in tools}
        self.built_in_names = {tool.name for tool in tools if tool.built_in}
        self.guarded = [tool for tool in tools if _is_for_some(tool) or tool.function is None]
        """Those that some askers are not offered."""
        self._tokens = {tool.name: schema_tokens(tool.schema) for tool in tools}
        self.all_tokens = self.tokens(tools)
        if sum(tool.always or tool.built_in for tool in tools) > MOST_OFFERED:
            log.warning("Too many tools are marked `always`: a model gets at most %d tools.", MOST_OFFERED)

    def tokens(self, tools: Iterable[Tool]) -> int:
        return sum(self._tokens[tool.name] for tool in tools)

    @cached_property
    def index(self) -> ToolIndex:
        return ToolIndex(tool for tool in self.by_name.values() if not tool.built_in)

    @cached_property
    def search_tool(self) -> Tool:
        """Each offer gives it its function."""
        name = "chatops_search_tools" if "search_tools" in self.by_name else "search_tools"
        search = Tool(name, "query", description=_SEARCH_DESCRIPTION, read_only=True)
        search.built_in = True
        return search


class Offer:
    """The tools that one asker may use, and those of them that the model is shown."""

    def __init__(self, toolbox: Toolbox, hidden: Collection[str] = (), budget: int = sys.maxsize) -> None:
        """`budget` is in tokens."""
        self._toolbox = toolbox
        self._hidden = hidden
        self._usable = [tool for name, tool in toolbox.by_name.items() if name not in hidden]
        self._first_budget = budget
        self._set_budget(budget)

    def _set_budget(self, budget: int) -> None:
        self.budget = budget
        has_choice = not all(tool.built_in for tool in self._usable)
        all_fit = len(self._usable) <= MOST_OFFERED and self._toolbox.tokens(self._usable) <= budget
        self.is_partial = has_choice and not all_fit
        self._search = self._toolbox.search_tool.with_function(self._run_search) if self.is_partial else None

    def narrow(self, if_over: int = 0) -> bool:
        """Halves the room of the tools, if they take more tokens than that. Returns whether it did."""
        taken = min(self.budget, self._toolbox.tokens(self._usable))
        if taken <= max(if_over, _NOT_WORTH_NARROWING):
            return False
        self._set_budget(taken // 2)
        return True

    def undo_narrowing(self) -> None:
        self._set_budget(self._first_budget)

    def get(self, name: str) -> Tool | None:
        if self._search and name == self._search.name:
            return self._search
        return None if name in self._hidden else self._toolbox.by_name.get(name)

    def hides(self, name: str) -> bool:
        return name in self._hidden

    def may_show(self, tool: Tool, other_name: str) -> bool:
        """Whether a result of `tool` may hold what the other one gives, without getting round its guards."""
        other = self.get(other_name)
        if other is None or other.confirm or other.approvers or (other.private and not tool.private):
            return False
        return other.roles is None or (tool.roles is not None and set(tool.roles) <= set(other.roles))

    def tools(self, topic: str, calls: Iterable[AnsweredCall]) -> list[Tool]:
        """For a conversation about `topic`, with these calls so far. Only a search among them changes the list.

        Those that only some askers get go last, so that the provider's cache serves everybody up to there.
        """
        if not self._search:
            return sorted(self._usable, key=_is_for_some)
        ranked = self._ranked(topic)
        sure = [tool for tool in ranked if tool.built_in or tool.always]
        just_found, wanted_before = self._wanted(calls, self._search)
        # Only the limit on their number holds for these. A search must work even if all tools are marked `always`.
        required = _distinct([tool for tool in sure if tool.built_in], just_found, sure)[: MOST_OFFERED - 1]
        room = self.budget - self._toolbox.tokens(required) - schema_tokens(self._search.schema)
        others = _distinct(required, wanted_before, ranked)[len(required) :]
        chosen = {*required, *self._fitting(others, room, MOST_OFFERED - 1 - len(required))}
        return sorted([*(tool for tool in ranked if tool in chosen), self._search], key=_is_for_some)

    def tools_for_small_model(self, topic: str, may_read: bool = False) -> list[Tool]:
        """It narrows them down itself at each step, so it needs no search. `may_read` adds `read_result`."""
        built_ins = (*_BUILT_INS_FOR_SMALL_MODEL, read_result.name) if may_read else _BUILT_INS_FOR_SMALL_MODEL
        tools = [tool for tool in self._usable if not tool.built_in or tool.name in built_ins]
        if len(tools) <= _MOST_FOR_SMALL_MODEL:
            return tools
        place = {tool: position for position, tool in enumerate(self._ranked(topic))}
        best = set(sorted(tools, key=lambda tool: place[tool])[:_MOST_FOR_SMALL_MODEL])
        return [tool for tool in tools if tool in best]

    def _ranked(self, topic: str) -> list[Tool]:
        """All that are usable, in the order in which they get a place."""
        matches = self._matches(topic)
        built_ins = [tool for tool in self._usable if tool.built_in]
        always = [tool for tool in _distinct(matches, self._usable) if tool.always]
        # One large API has many weak matches for any question, which would crowd out the team's own tools.
        rest = sorted(_distinct(matches, self._usable), key=lambda tool: tool.set_size)
        return _distinct(built_ins, always, matches[:_SURE_PLACES], rest)

    def _matches(self, text: str) -> list[Tool]:
        return [tool for tool in self._toolbox.index.rank(text) if tool.name not in self._hidden]

    def _wanted(self, calls: Iterable[AnsweredCall], search: Tool) -> tuple[list[Tool], list[Tool]]:
        """What the last search found; and what was found or called before it, latest first."""
        just_found: list[Tool] = []
        before: list[Tool] = []
        for call in reversed(list(calls)):
            if call.name == search.name and not call.failed:
                (before if just_found else just_found).extend(self._found(str(call.arguments.get("query"))))
            elif just_found and call.name != search.name and (tool := self.get(call.name)):
                before.append(tool)
        return just_found, before

    def _found(self, query: str) -> list[Tool]:
        """The best match is among them however large it is, or it could never be called."""
        matches = self._matches(query)[:_MOST_FOUND]
        best = matches[:1]
        room = self.budget // 2 - self._toolbox.tokens(best)
        return best + self._fitting(matches[1:], room, _MOST_FOUND)

    def _fitting(self, tools: Iterable[Tool], room: int, most: int) -> list[Tool]:
        taken: list[Tool] = []
        for tool in tools:
            size = self._toolbox.tokens([tool])
            if size <= room and len(taken) < most:
                taken.append(tool)
                room -= size
        return taken

    async def _run_search(self, query: str) -> str:
        found = [excerpt(f"{tool.name}: {tool.description}", 200) for tool in self._found(query)]
        return "\n".join(["You can now call:", *found]) if found else "No tool matches. Try other words."


def _is_for_some(tool: Tool) -> bool:
    return tool.roles is not None or tool.approvers is not None


def _distinct(*lists: Iterable[Tool]) -> list[Tool]:
    return list(dict.fromkeys(chain(*lists)))
