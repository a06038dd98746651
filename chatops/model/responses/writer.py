"""Writes a Responses request."""

import re
from hashlib import sha256
from typing import Any

from ..call_ids import CallIds, acceptable_name
from ..choice import Hosted
from ..contract import ModelRequest
from ..extra_body import for_responses
from ..json_text import as_text
from ..quirks import Quirks
from ..reasoning import split_text
from ..transcript import Exchange, ModelRound

_ID = re.compile(r"[a-zA-Z0-9_-]{1,64}")

InputItem = dict[str, Any]


def write(request: ModelRequest, hosted: Hosted, quirks: Quirks) -> dict[str, Any]:
    items = _input(request, quirks)
    body: dict[str, Any] = {
        "model": hosted.deployment or hosted.name,
        "input": items,
        # Without `strict: false` every parameter becomes required, and the model invents what it should ask for.
        "tools": [{"type": "function", **tool, "strict": False} for tool in request.tools],
        "max_output_tokens": max(16, request.max_tokens + quirks.reasoning_tokens),  # it takes no less
        "stream": True,
        "store": False,
    }
    if "include" not in quirks.refused_keys:
        body["include"] = ["reasoning.encrypted_content"]
    if hosted.is_openai and "prompt_cache" not in quirks.refused_keys:
        body["prompt_cache_key"] = sha256(as_text([tool["name"] for tool in request.tools]).encode()).hexdigest()[:32]
        _mark_cache_breakpoint(items, request)
    body |= for_responses(hosted.entry.extra_body)
    if not request.may_call and "tool_choice" not in quirks.refused_keys:
        body["tool_choice"] = "none"
    return body


def _input(request: ModelRequest, quirks: Quirks) -> list[InputItem]:
    # Not as `instructions`, which newer models put after the input, where it is never cached.
    system = request.transcript.system
    items: list[InputItem] = [{"role": "system", "content": system}] if system else []
    ids = CallIds(_ID)
    for exchange in request.transcript.alternating():
        items.append(_user(exchange))
        for round_ in exchange.rounds:
            items += _round(round_, ids, quirks)
    return items


def _user(exchange: Exchange) -> InputItem:
    return {"role": "user", "content": _content(exchange.text, exchange.images)}


def _content(text: str, images: tuple[str, ...]) -> str | list[InputItem]:
    parts = [{"type": "input_image", "image_url": url, "detail": "auto"} for url in images]
    return [{"type": "input_text", "text": text}, *parts] if parts else text


def _round(round_: ModelRound, ids: CallIds, quirks: Quirks) -> list[InputItem]:
    calls: list[InputItem] = []
    results: list[InputItem] = []
    for call in round_.calls:
        call_id = ids.next(call.id)
        name = acceptable_name(call.name)
        arguments = as_text(call.arguments)
        calls.append({"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments})
        output = _content(call.result, call.images)
        results.append({"type": "function_call_output", "call_id": call_id, "output": output})
    if round_.reasoning:
        return _replay(round_.reasoning.data, round_.text, calls) + results
    # Items have no id here: with one, the server would ask for the reasoning that went with it.
    phase = {"phase": round_.phase} if round_.phase and "phase" not in quirks.refused_keys else {}
    message = [{"role": "assistant", "content": round_.text, **phase}] if round_.text else []
    return message + calls + results


def _replay(outline: list[InputItem], text: str, calls: list[InputItem]) -> list[InputItem]:
    """The response's items in their order, with the text and the calls put back in."""
    texts = split_text(text, [entry["start"] for entry in outline if entry["type"] == "message"])
    items: list[InputItem] = []
    for entry in outline:
        item = {key: value for key, value in entry.items() if key != "start" and value is not None}
        if entry["type"] == "message":
            part = {"type": "output_text", "text": texts.pop(0).strip(), "annotations": []}
            item |= {"role": "assistant", "status": "completed", "content": [part]}
        elif entry["type"] == "function_call":
            item |= calls.pop(0)
        items.append(item)
    return items


def _mark_cache_breakpoint(items: list[InputItem], request: ModelRequest) -> None:
    """The server's own breakpoint follows the filled template, which the next turn does not repeat."""
    spoken = [item for item in items if item.get("role") in ("system", "user")]
    lasting = spoken[: -2 if request.transcript.reminder else -1]
    if not lasting:
        return
    item = lasting[-1]
    if isinstance(item["content"], str):
        item["content"] = [{"type": "input_text", "text": item["content"]}]
    item["content"][-1]["prompt_cache_breakpoint"] = {"mode": "explicit"}
