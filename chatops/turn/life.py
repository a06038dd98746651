"""The transitions of a turn: it pauses, it resumes, and it ends."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ..model.json_text import as_text
from .calls import Call, Outcome, Press, WholeResult
from .pauses import Pause, Value
from .turn import Round, Turn

WITHDRAWN = "The request was withdrawn."


@dataclass(frozen=True)
class GivenValue:
    """It goes into the call, readable or not: the call is checked again before it runs."""

    text: str


@dataclass(frozen=True)
class Pressed:
    press: Press
    name: str
    """The presser's."""


@dataclass(frozen=True)
class Results:
    by_key: Mapping[str, str]
    wholes: Mapping[str, WholeResult] = field(default_factory=dict)
    """For those of which that is only a first view."""


@dataclass(frozen=True)
class NotRun:
    """A call will not run. The model is told why, and goes on."""

    outcome: Outcome
    reason: str
    """For the model and the reader. It continues "Not run: " or "Error: "."""

    @classmethod
    def refused(cls, reason: str) -> "NotRun":
        return cls("refused", reason)

    @classmethod
    def error(cls, reason: str) -> "NotRun":
        return cls("error", reason)

    @property
    def result(self) -> str:
        return f"Error: {self.reason} Nothing was run." if self.outcome == "error" else f"Not run: {self.reason}"


@dataclass(frozen=True)
class Woken:
    result: str


Resumption = GivenValue | Pressed | Results | NotRun | Woken


def already_answered(query: str, answer: str) -> Turn:
    """A turn that needed no model."""
    return Turn(query, (Round(answer),))


def pause(turn: Turn, reason: Pause) -> Turn:
    return replace(turn, pause=reason, shown=len(turn.rounds))


def resume(turn: Turn, event: Resumption | None = None) -> Turn:
    """Without an event, the call that waited is just looked at again."""
    changed: list[Call] = []
    match event:
        case GivenValue(text):
            assert isinstance(turn.pause, Value)
            call = turn.paused_call
            parameter = turn.pause.parameter
            changed = [replace(call, arguments=call.arguments | {parameter: text}, replied=(*call.replied, parameter))]
        case Pressed(press, name):
            call = replace(turn.paused_call, presses=(*turn.paused_call.presses, press))
            changed = [call if press.approved else call.ended("denied", f"Not run: {name} denied the request.")]
        case Results(by_key, wholes):
            for call in turn.handed_calls:
                changed.append(call.with_result("ok", by_key[call.key], wholes.get(call.key, WholeResult())))
        case NotRun():
            changed = [turn.paused_call.ended(event.outcome, event.result)]
        case Woken(result):
            changed = [turn.paused_call.ended("ok", result)]
            turn = replace(turn, wakings=(*turn.wakings, len(turn.rounds)))
    return replace(turn.with_calls(*changed), pause=None)


def end(turn: Turn, outcome: Outcome = "denied", reason: str = WITHDRAWN) -> Turn:
    """Ends it where it stands. Calls that still wait get that outcome, and what served only to go on is dropped."""
    if isinstance(turn.pause, Value):  # in the history, so that the model can make the call again
        known = turn.paused_call.arguments
        turn = turn.with_round(Round(turn.pause.question + (f" (So far: {as_text(known)})" if known else "")))
    interrupted = [call.interrupted() for call in turn.calls if call.state == "running"]
    withdrawn = [
        replace(call, state="withdrawn", outcome=outcome, result=reason)
        for call in turn.calls
        if call.state == "waiting"
    ]
    turn = turn.with_calls(*interrupted, *withdrawn).without_reasoning().without_images()
    return replace(turn, pause=None, handed=(), pinned=None)
