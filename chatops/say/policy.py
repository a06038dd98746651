"""Decides whether a call may run. A policy writes nothing."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Protocol

from ..tooling.tool import Tool
from ..turn.calls import Call
from ..turn.life import NotRun
from ..turn.pauses import Approval, Background, Time
from ..turn.turn import Turn
from .toolbox import Toolbox


@dataclass(frozen=True)
class ReadyCall:
    """A call whose arguments are all there, and valid."""

    call: Call
    tool: Tool
    values: dict[str, Any]


@dataclass(frozen=True)
class Allow:
    pass


Decision = Allow | NotRun | Approval | Background | Time


class CallPolicy(Protocol):
    async def hidden_tools(self, toolbox: Toolbox) -> Collection[str]:
        """The names of the tools that are not on offer."""

    async def decide(self, turn: Turn, ready: ReadyCall) -> Decision:
        """Asked just before a call would run, and again after each pause."""

    def can_ask(self, turn: Turn) -> bool:
        """Whether somebody is there to supply a missing value."""


class LibraryPolicy:
    """Default policy: no roles, no approvals."""

    async def hidden_tools(self, toolbox: Toolbox) -> Collection[str]:
        return {tool.name for tool in toolbox.guarded if tool.roles is not None}

    async def decide(self, turn: Turn, ready: ReadyCall) -> Decision:
        if ready.tool.confirm or ready.tool.approvers is not None:
            return NotRun.refused("it needs a person's approval, and there is nobody here to ask.")
        return Allow()

    def can_ask(self, turn: Turn) -> bool:
        return True
