"""Writes a Messages request."""

import re
from typing import Any

from ..call_ids import CallIds, acceptable_name
from ..choice import Hosted
from ..contract import ModelRequest, ToolSchema
from ..extra_body import for_messages
from ..quirks import Quirks
from ..reasoning import split_text
from ..transcript import AnsweredCall, Exchange, ModelRound, Transcript

_ID = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_CACHED = {"type": "ephemeral"}
_BLANK = "(empty)"
"""Blank text is refused."""

ContentBlock = dict[str, Any]
MessageParam = dict[str, Any]


def write(request: ModelRequest, hosted: Hosted, quirks: Quirks) -> dict[str, Any]:
    marks_cache = "cache_marks" not in quirks.refused_keys
    tools = [_tool(tool) for tool in request.tools]
    if tools and marks_cache:
        tools[-1]["cache_control"] = _CACHED
    body: dict[str, Any] = {
        "model": hosted.name,
        "max_tokens": request.max_tokens + quirks.reasoning_tokens,
        "system": request.transcript.system or None,
        "messages": _messages(request.transcript, marks_cache),
        "tools": tools,
        "stream": True,
    }
    if "cache_control" not in quirks.refused_keys:  # it stands for a mark on the last block, for the next round
        body["cache_control"] = _CACHED
    body |= for_messages(hosted.entry.extra_body)
    if not request.may_call and "tool_choice" not in quirks.refused_keys:
        body["tool_choice"] = {"type": "none"}
    return body


def _tool(tool: ToolSchema) -> dict[str, Any]:
    description = {"description": tool["description"]} if tool.get("description") else {}
    return {"name": tool["name"], **description, "input_schema": tool["parameters"]}


def _messages(transcript: Transcript, marks_cache: bool) -> list[MessageParam]:
    messages: list[MessageParam] = []

    def add(role: str, blocks: list[ContentBlock]) -> None:
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        elif blocks:
            messages.append({"role": role, "content": blocks})

    ids = CallIds(_ID)
    exchanges = transcript.alternating()
    ends_with_reminder = bool(transcript.reminder) and len(exchanges) > 1
    current = exchanges[-2 if ends_with_reminder else -1]
    for exchange in exchanges:
        # The history is what the next turn repeats: the filled template is not.
        if exchange is current and messages and marks_cache:
            messages[-1]["content"][-1]["cache_control"] = _CACHED
        add("user", _question(exchange))
        for round_ in exchange.rounds:
            calls = {ids.next(call.id): call for call in round_.calls}
            add("assistant", _response(round_, [_tool_use(*call) for call in calls.items()]))
            add("user", [_tool_result(*call) for call in calls.items()])
    return messages


def _question(exchange: Exchange) -> list[ContentBlock]:
    return [*map(_image, exchange.images), *(_text(exchange.text) or _text(_BLANK))]


def _image(url: str) -> ContentBlock:
    media_type, _, data = url.removeprefix("data:").partition(";base64,")
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def _text(text: str) -> list[ContentBlock]:
    return [{"type": "text", "text": text}] if text.strip() else []


def _response(round_: ModelRound, calls: list[ContentBlock]) -> list[ContentBlock]:
    if not round_.reasoning:
        return _text(round_.text) + calls
    # Thinking goes back unchanged and in its place, which may be after some text. Blank text is refused even
    # there, so it stays out. If the thinking is then refused too, the turn goes on without it.
    outline = round_.reasoning.data
    texts = split_text(round_.text, [entry["start"] for entry in outline if entry["type"] == "text"])
    blocks: list[ContentBlock] = []
    for entry in outline:
        if entry["type"] == "text":
            blocks += _text(texts.pop(0))
        else:
            blocks.append(calls.pop(0) if entry["type"] == "tool_use" else entry)
    return blocks


def _tool_use(call_id: str, call: AnsweredCall) -> ContentBlock:
    return {"type": "tool_use", "id": call_id, "name": acceptable_name(call.name), "input": call.arguments}


def _tool_result(call_id: str, call: AnsweredCall) -> ContentBlock:
    text = call.result if call.result.strip() else _BLANK
    content = [*_text(text), *map(_image, call.images)] if call.images else text
    failure = {"is_error": True} if call.failed else {}
    return {"type": "tool_result", "tool_use_id": call_id, "content": content, **failure}
