"""Turns the calls that a model wrote into a round's `Call`s: parsed, redacted, and with unique ids."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace

from ..core.redaction import Redactor
from ..model.contract import RawCall
from ..tooling.tool import Tool
from ..turn.calls import Call
from ..turn.life import NotRun
from ..turn.turn import Turn
from .toolbox import Offer

_DEEPEST_ARGUMENTS = 64
_NOT_AN_OBJECT = NotRun.error("the arguments are not a valid JSON object.")


async def parse_calls(raw_calls: Sequence[RawCall], turn: Turn, offer: Offer, redactor: Redactor) -> tuple[Call, ...]:
    results = [call.result for call in turn.calls if call.result]
    calls: list[Call] = []
    for raw in raw_calls:
        arguments = _parse_arguments(raw.arguments)
        name = await redactor.redact_async(raw.name)
        redacted = await redactor.redact_arguments(arguments or {}, results)
        call = Call(id=raw.id, name=name, arguments=redacted)
        tool = offer.get(name)
        if tool and tool.built_in:
            call = _marked_as_built_in(call, tool)
        if any(other.id == raw.id for other in calls):
            call = replace(call, id=f"call_{call.key}")
        if arguments is None:
            call = call.ended("error", _NOT_AN_OBJECT.result)
        calls.append(call)
    return tuple(calls)


def _marked_as_built_in(call: Call, tool: Tool) -> Call:
    return replace(call, built_in=True, audit_arguments=tool.audit_arguments, keep_whole_result=tool.keep_whole_result)


def _parse_arguments(arguments: str) -> dict[str, object] | None:
    try:
        value = json.loads(arguments.strip() or "{}", parse_constant=str)
        json.dumps(value, ensure_ascii=False).encode()  # half a surrogate pair is valid JSON, but no text
    except (ValueError, RecursionError):
        return None
    if value is None:
        return {}
    return value if isinstance(value, dict) and _is_storable(value, _DEEPEST_ARGUMENTS) else None


def _is_storable(value: object, depth_left: int) -> bool:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return depth_left > 0 and all(_is_storable(item, depth_left - 1) for item in items)
    return not isinstance(value, float) or math.isfinite(value)
