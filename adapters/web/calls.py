"""The conversation's tool calls, as rows under its answers."""

import json
from collections.abc import Sequence
from typing import Any

from chatops.turn.calls import Call


class CallRows:
    """Each call has one row. A resumed turn reports its earlier calls again, so their rows move to its new answer."""

    def __init__(self) -> None:
        self._by_answer: dict[str, Sequence[Call]] = {}

    def put(self, answer_id: str, calls: Sequence[Call]) -> list[str]:
        """Puts a turn's calls under that answer. Returns the ids of the answers that have changed."""
        earlier_ids = self.answers_with(calls)
        for earlier_id in earlier_ids:
            self.remove(earlier_id)
        self._by_answer[answer_id] = calls
        return [*earlier_ids, answer_id]

    def answers_with(self, calls: Sequence[Call]) -> list[str]:
        keys = {call.key for call in calls}
        return [answer_id for answer_id, shown in self._by_answer.items() if any(call.key in keys for call in shown)]

    def remove(self, answer_id: str) -> None:
        self._by_answer.pop(answer_id, None)

    def under(self, answer_id: str) -> list[dict[str, Any]]:
        return [_row(call) for call in self._by_answer.get(answer_id, ())]


def _row(call: Call) -> dict[str, Any]:
    arguments = json.dumps(call.arguments, ensure_ascii=False, indent=2)
    row = {"name": call.name, "arguments": arguments, "status": call.outcome or call.state, "result": call.result}
    is_restricted = call.roles is not None or call.private
    return row | {"restricted": True} if is_restricted else row
