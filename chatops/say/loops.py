"""Detects a model that is stuck in a loop of the same calls."""

import json
from collections.abc import Sequence

from ..turn.calls import Call
from ..turn.turn import Round

_MOST_IDLE_ROUNDS = 5
"""In a row. Enough to look at something a few times until it changes."""
_WAITING_SECONDS = 5
"""A call that succeeds after this long has let time pass, so the model may be watching something."""


def is_looping(rounds: Sequence[Round]) -> bool:
    """Whether the last rounds have only repeated earlier calls, with the same results."""
    if len(rounds) <= _MOST_IDLE_ROUNDS:
        return False
    earlier, latest = rounds[:-_MOST_IDLE_ROUNDS], rounds[-_MOST_IDLE_ROUNDS:]
    known = {_call_and_result(call) for round_ in earlier for call in round_.calls}
    calls = [call for round_ in latest for call in round_.calls]
    return all(_call_and_result(call) in known and not _has_waited(call) for call in calls)


def _call_and_result(call: Call) -> tuple[str, str, str | None]:
    return call.name, json.dumps(call.arguments, sort_keys=True), call.result


def _has_waited(call: Call) -> bool:
    return call.outcome == "ok" and (call.seconds or 0) >= _WAITING_SECONDS
