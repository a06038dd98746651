"""Decides who corrects a call's missing or unreadable value: the model, or the person."""

from ..tooling.param import NeedsValue
from ..tooling.tool import Tool
from ..turn.calls import Call
from ..turn.turn import Turn

_MODELS_TRIES = 3
"""In a row, the first included. The person is asked about the last."""


def model_should_retry(need: NeedsValue, call: Call, tool: Tool, turn: Turn) -> bool:
    """Trying again is harmless only with a read-only tool, and no use if the model has shown that it cannot."""
    if tool.built_in:
        return True
    is_from_the_person = any(f"{need.parameter}.".startswith(f"{path}.") for path in call.replied)
    if not (tool.read_only and need.problem) or is_from_the_person:
        return False
    tries = 1
    for round_ in reversed(turn.rounds[:-1]):
        same_tool = [earlier for earlier in round_.calls if earlier.name == call.name]
        rejected = [earlier for earlier in same_tool if earlier.outcome == "error" and not earlier.has_run]
        if any(earlier.arguments == call.arguments for earlier in rejected):
            return False
        if same_tool and not rejected:
            break
        tries += bool(rejected)
    return tries < _MODELS_TRIES


def error_for_model(need: NeedsValue) -> str:
    if not need.problem:
        return f"the argument {need.parameter} is missing."
    return f"the argument {need.parameter} is wrong. {need.problem}"
