"""The library's conversation, as plain data in `memory["_say"]`."""

from dataclasses import asdict, replace
from typing import Any

from ..model.json_text import as_object
from ..model.transcript import AnsweredCall, Exchange, ModelRound, Transcript, latest
from ..turn import life
from ..turn.history import as_history
from ..turn.serialise import turn_from_json, turn_to_json
from ..turn.turn import Turn
from .kept_results import ResultsInMemory, prune_results

_MESSAGES_IN_VIEW = 10
_MESSAGES_KEPT = 200


class SayMemory:
    """It leaves the memory as it is until `note_query`."""

    def __init__(self, memory: dict[str, Any], previous_messages: int | None) -> None:
        self._memory = memory
        self._messages_in_view = _MESSAGES_IN_VIEW if previous_messages is None else previous_messages
        self._state: dict[str, Any] = memory.get("_say") or {"history": []}
        self.history = _history(self._state["history"])

    @property
    def open_turn(self) -> Turn | None:
        """One that is paused, or that failed and may go on."""
        return turn_from_json(self._state["turn"]) if "turn" in self._state else None

    @property
    def last_query(self) -> str | None:
        return self._state.get("query")

    @property
    def results(self) -> ResultsInMemory:
        return ResultsInMemory(self._state, latest(self.history, self._messages_in_view))

    def in_view(self) -> tuple[list[Exchange], str]:
        """The history that the model gets, and the summary of what no longer fits."""
        capped = latest(self.history, self._messages_in_view)
        exchanges = [replace(exchange, key=key) for key, exchange in enumerate(capped, 1)]
        summary = self._state.get("summary")
        if summary and summary["covers"] + summary["followed_by"] <= len(exchanges):  # or the cap has cut its sources
            return exchanges[len(exchanges) - summary["followed_by"] :], summary["text"]
        return exchanges, ""

    def keep_summary(self, text: str, followed_by: int) -> None:
        """It stands for all that was in view, except the last few exchanges."""
        covers = len(latest(self.history, self._messages_in_view)) - followed_by
        self._state["summary"] = {"text": text, "covers": covers, "followed_by": followed_by}

    def note_query(self, query: str) -> None:
        self._state["query"] = query
        self._memory["_say"] = self._state

    def keep_open(self, turn: Turn) -> None:
        self._state["turn"] = turn_to_json(turn)

    def archive(self, turn: Turn) -> None:
        """Ends the turn, and adds it to the history."""
        self._state.pop("turn", None)
        added = as_history(life.end(turn))
        self.history = latest(self.history + added, max(_MESSAGES_KEPT, self._messages_in_view))
        if "summary" in self._state:
            self._state["summary"]["followed_by"] += len(added)
        self._state["history"] = [
            {"text": exchange.text, "rounds": [_round_json(round_) for round_ in exchange.rounds]}
            for exchange in self.history
        ]
        prune_results(self._state, {call.handle for call in Transcript(tuple(self.history)).calls()})


def _history(entries: list[dict[str, Any]]) -> list[Exchange]:
    if entries and "role" in entries[0]:
        entries = _from_messages(entries)
    return [Exchange(entry["text"], tuple(map(_round, entry["rounds"]))) for entry in entries]


def _round_json(round_: ModelRound) -> dict[str, Any]:
    calls = [{key: value for key, value in asdict(call).items() if key != "images"} for call in round_.calls]
    return {"text": round_.text, "calls": calls, "phase": round_.phase}


def _round(entry: dict[str, Any]) -> ModelRound:
    return ModelRound(entry["text"], tuple(AnsweredCall(**call) for call in entry["calls"]), phase=entry.get("phase"))


def _from_messages(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Version 0.1 kept Chat Completions messages."""
    entries: list[dict[str, Any]] = []
    for message in messages:
        if message["role"] == "user":
            entries.append({"text": message["content"], "rounds": []})
        elif not entries:  # an answer whose question had been cut off
            continue
        elif message["role"] == "assistant":
            calls = [_from_tool_call(call) for call in message.get("tool_calls", ())]
            entries[-1]["rounds"].append({"text": message["content"] or "", "calls": calls})
        else:
            calls = entries[-1]["rounds"][-1]["calls"]
            next(call for call in calls if call["id"] == message["tool_call_id"])["result"] = message["content"]
    return entries


def _from_tool_call(call: dict[str, Any]) -> dict[str, Any]:
    function = call["function"]
    return {"id": call["id"], "name": function["name"], "arguments": as_object(function["arguments"]) or {}}
