"""What a paused turn waits for. Each pause is a stored call that waits."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class _Waiting:
    call: str
    """The key of the call that waits."""
    expires_at: float | None = None
    """The library's pauses do not expire."""


@dataclass(frozen=True, kw_only=True)
class Value(_Waiting):
    """The asker is to supply a value that is missing or unreadable."""

    kind: Literal["value"] = "value"
    parameter: str
    question: str
    choices: tuple[str, ...] = ()
    """The values to offer for pressing."""
    several: bool = False
    asked: float = 0
    """When the question was put. What was said before that is no reply to it."""


@dataclass(frozen=True, kw_only=True)
class Approval(_Waiting):
    """Somebody is to press a card's button."""

    kind: Literal["approval"] = "approval"
    approvers: tuple[str, ...] | None = None
    """The roles that may decide. None means the asker."""
    fingerprint: str
    message: str | None = None
    """The card's, once the platform has confirmed it."""


@dataclass(frozen=True, kw_only=True)
class Background(_Waiting):
    """The turn is to leave its thread's order, so that the thread is free while the tool runs."""

    kind: Literal["background"] = "background"


@dataclass(frozen=True, kw_only=True)
class Workflow(_Waiting):
    """The calling program is to supply the results of the calls in `Turn.handed`."""

    kind: Literal["workflow"] = "workflow"


@dataclass(frozen=True, kw_only=True)
class Time(_Waiting):
    """The turn goes on by itself, at `expires_at`."""

    kind: Literal["time"] = "time"


Pause = Value | Approval | Background | Workflow | Time
