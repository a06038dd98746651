"""What a reader may see of a turn's calls."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from ...core.conversation import Step, StepState
from ...core.redaction import Redactor
from ...core.text import excerpt, truncate
from ...say.notices import NO_SUCH_TOOL
from ...tooling.tool import Tool
from ...turn.calls import Call
from ..records.card_fields import visible

_LONGEST_NAME = 64
_LONGEST_ARGUMENTS = 100
_SHORTEST_SHARE = 24
"""Characters that an argument keeps, however many others there are."""
_MOST_ARGUMENTS = 12
_LONGEST_READ = 4000
"""Far more than is shown, so that a secret which begins there is seen whole."""


class ShownSteps:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._arguments: dict[str, str] = {}
        """By the call's key, since every change of one call lists them all again."""

    def of(self, calls: Iterable[Call]) -> list[Step]:
        return [
            Step(excerpt(call.name, _LONGEST_NAME), self._arguments_of(call), _state(call))
            for call in calls
            if _is_step(call)
        ]

    def _arguments_of(self, call: Call) -> str:
        is_checked = call.defaults is not None  # until then, it is not known whether its tool is restricted
        if not is_checked or call.roles is not None or call.private:
            return ""
        if call.key not in self._arguments:
            self._arguments[call.key] = self._one_line(call.arguments)
        return self._arguments[call.key]

    def _one_line(self, arguments: Mapping[str, Any]) -> str:
        """Long values share the room that the short ones leave."""
        pairs = [self._pair(name, value) for name, value in list(arguments.items())[:_MOST_ARGUMENTS]]
        for share in range(_LONGEST_ARGUMENTS, _SHORTEST_SHARE - 1, -2):
            line = ", ".join(truncate(pair, share) for pair in pairs)
            if len(line) <= _LONGEST_ARGUMENTS:
                break
        return truncate(line, _LONGEST_ARGUMENTS)

    def _pair(self, name: str, value: Any) -> str:
        """It is redacted with its name, which may be all that tells a password."""
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        redacted = self._redactor.redact(f"{name}={text}"[:_LONGEST_READ])
        return visible(" ".join(redacted.split())).replace("`", "'")


def shows_progress(tool: Tool, only_asker_reads: bool) -> bool:
    """Progress often repeats the arguments. A background job's is all that its asker learns for a long time."""
    is_restricted = tool.roles is not None or tool.private
    return not is_restricted or (tool.background and only_asker_reads)


def _is_step(call: Call) -> bool:
    """A tool that is not on offer is not named: it may be kept for another channel."""
    is_unknown_tool = call.outcome == "refused" and (call.result or "").endswith(NO_SUCH_TOOL)
    return call.state in ("running", "done") and not is_unknown_tool


def _state(call: Call) -> StepState:
    if call.outcome is None:
        return "running"
    return "failed" if call.outcome == "error" else call.outcome
