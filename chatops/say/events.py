"""What a run of a turn yields. The run waits while each is being handled."""

from dataclasses import dataclass

from ..tooling.tool import Tool
from ..turn.calls import Call
from ..turn.turn import Turn


@dataclass(frozen=True)
class Rewrite:
    """Some of the pieces so far were reasoning. This text takes the place of them all."""

    text: str


@dataclass(frozen=True)
class CallsStarting:
    """These calls run once the next event is asked for. To survive a crash, store the turn first."""

    turn: Turn
    calls: tuple[Call, ...]


@dataclass(frozen=True)
class CallEnded:
    """A call has its outcome, whether or not it ran."""

    turn: Turn


@dataclass(frozen=True)
class ToolProgress:
    text: str
    tool: Tool


@dataclass(frozen=True)
class Summarised:
    """The oldest messages no longer fit. Whoever keeps the history should pass this summary to the next run."""

    text: str
    """It includes the summary that the run began with."""
    keys: frozenset[int]
    """Those of the exchanges that were summarised in this run."""


CallEvent = CallsStarting | CallEnded | ToolProgress
RunEvent = str | Rewrite | Summarised | CallEvent
"""A string is a piece of the answer."""
