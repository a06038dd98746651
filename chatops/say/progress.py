"""How far a turn has come, as plain data: whoever holds it can go on with the turn."""

import json
from collections.abc import Iterator
from secrets import token_hex
from typing import Any, Literal, NotRequired, TypedDict

from ..model.contract import Message

Outcome = Literal["ok", "error", "denied", "refused", "expired", "unknown"]


class Press(TypedDict):
    user: str
    approved: bool
    at: float
    fingerprint: str
    """The definition of the tool that the card was about."""


class Call(TypedDict):
    id: str
    key: str
    """Ours, and unique. The id is the model's, and some models use one id over and over."""
    name: str
    arguments: dict[str, Any]
    state: Literal["waiting", "running", "done"]
    outcome: NotRequired[Outcome]
    result: NotRequired[str]
    seconds: NotRequired[float]
    presses: NotRequired[list[Press]]
    roles: NotRequired[list[str]]
    """Who may see the result in their history."""
    extra: NotRequired[dict[str, Any]]


class Round(TypedDict):
    text: str
    calls: list[Call]


class Pause(TypedDict):
    """Why the turn cannot go on by itself."""

    kind: Literal["value", "approval", "background", "workflow"]
    call: str
    """The key of the call that waits."""
    parameter: NotRequired[str]
    question: NotRequired[str]
    asked: NotRequired[float]
    """When the question was put. What was said before that is no reply to it."""
    approvers: NotRequired[list[str] | None]
    """The roles that may decide. None means the asker."""
    fingerprint: NotRequired[str]


class Progress(TypedDict):
    query: str
    rounds: list[Round]
    shown: int
    """How many rounds' text reached the reader before the last pause."""
    pause: NotRequired[Pause]
    handed: NotRequired[list[str]]
    """The keys of the calls last handed to the workflow."""
    follows: NotRequired[list[int]]
    """The stored turns whose questions for missing values led here, first to last."""
    restricted: NotRequired[list[list[str]]]
    """The roles behind each restricted result that its history held, and that its answer may restate."""


def begin(query: str, said: str = "") -> Progress:
    return {"query": query, "rounds": [{"text": said, "calls": []}] if said else [], "shown": 0}


def new_call(call_id: str, name: str, arguments: dict[str, Any]) -> Call:
    return {"id": call_id, "key": token_hex(8), "name": name, "arguments": arguments, "state": "waiting"}


def calls(progress: Progress) -> Iterator[Call]:
    return (call for round_ in progress["rounds"] for call in round_["calls"])


def find(progress: Progress, key: str) -> Call | None:
    return next((call for call in calls(progress) if call["key"] == key), None)


def paused_call(progress: Progress) -> Call:
    return next(call for call in calls(progress) if call["key"] == progress["pause"]["call"])


def end(call: Call, outcome: Outcome, result: str) -> None:
    call["state"], call["outcome"], call["result"] = "done", outcome, result


def end_interrupted(call: Call) -> None:
    end(call, "unknown", f"Outcome unknown: {call['name']} was interrupted, and may or may not have taken effect.")


def cut_off(progress: Progress, outcome: Outcome = "denied", reason: str = "The request was withdrawn.") -> list[Call]:
    """Ends the turn where it stands, and returns the calls that this ended. Those that never ran leave the turn."""
    unfinished = [call for call in calls(progress) if call["state"] != "done"]
    question = _question(progress)
    if question and (known := paused_call(progress)["arguments"]):  # so that the model can call again
        question += f" (So far: {_json(known)})"
    for round_ in progress["rounds"]:
        round_["calls"] = [call for call in round_["calls"] if call["state"] != "waiting"]
    for call in unfinished:
        if call["state"] == "running":
            end_interrupted(call)
        else:
            end(call, outcome, reason)
    progress.pop("pause", None)
    if question:
        progress["rounds"].append({"text": question, "calls": []})
    return unfinished


def request(call: Call) -> dict[str, Any]:
    return {"id": call["id"], "name": call["name"], "arguments": call["arguments"]}


def round_messages(progress: Progress) -> list[Message]:
    """The rounds as the model reads them. A call appears only together with its result."""
    messages: list[Message] = []
    for round_ in progress["rounds"]:
        if done := [call for call in round_["calls"] if call["state"] == "done"]:
            messages.append({"role": "assistant", "content": round_["text"] or None, "tool_calls": _wire(done)})
            messages += [{"role": "tool", "tool_call_id": call["id"], "content": call["result"]} for call in done]
        elif round_["text"].strip():
            messages.append({"role": "assistant", "content": round_["text"]})
    return messages


def as_history(progress: Progress) -> list[Message]:
    """An ended turn as later turns see it: the bare query, never the filled template."""
    messages = [{"role": "user", "content": progress["query"]}, *round_messages(progress)]
    if messages[-1]["role"] != "assistant":  # or the model would answer it along with the next question
        messages.append({"role": "assistant", "content": "(No answer was given.)"})
    return messages


def text_with_calls(progress: Progress) -> str:
    parts = []
    for round_ in progress["rounds"]:
        parts.append(round_["text"])
        for call in round_["calls"]:
            result = f" -> {call['result']}" if "result" in call else ""
            parts.append(f"[{call['name']}({_json(call['arguments'])}){result}]")
    return "\n\n".join(filter(None, [*parts, _question(progress)]))


def _question(progress: Progress) -> str:
    return progress["pause"].get("question", "") if "pause" in progress else ""


def _wire(done: list[Call]) -> list[Message]:
    return [
        {
            **call.get("extra", {}),
            "id": call["id"],
            "type": "function",
            "function": {"name": call["name"], "arguments": _json(call["arguments"])},
        }
        for call in done
    ]


def _json(arguments: dict[str, Any]) -> str:
    return json.dumps(arguments, ensure_ascii=False)
