"""Puts tool calls together from the fragments of a stream."""

import secrets
from dataclasses import dataclass, field
from typing import Any

import orjson

from .contract import RawCall


def new_id() -> str:
    return secrets.token_hex(5)[:9]  # Mistral takes nine letters or digits, and nothing else


def as_text(arguments: Any) -> str:
    """Arguments as JSON text. Some providers send an object."""
    return "" if arguments is None else arguments if isinstance(arguments, str) else orjson.dumps(arguments).decode()


def well_formed(text: str) -> str:
    """With the halves of surrogate pairs joined, and lone ones replaced: no encoder or database takes those."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def as_object(arguments: str) -> dict[str, Any] | None:
    try:
        value = orjson.loads(arguments)
    except orjson.JSONDecodeError:
        return None
    return value if isinstance(value, dict) else None


@dataclass
class _Draft:
    index: Any
    id: str = ""
    name: str = ""
    parts: list[str] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)

    def is_whole(self) -> bool:
        return bool(self.parts) and self.parts[-1].rstrip().endswith("}") and as_object("".join(self.parts)) is not None


class Calls:
    """Providers leave out, repeat or reuse the index, the id and the name, so none of them is trusted alone."""

    def __init__(self) -> None:
        self._drafts: list[_Draft] = []

    def add(self, fragment: dict[str, Any]) -> None:
        function = fragment.get("function") or {}
        index, call_id, name = fragment.get("index"), str(fragment.get("id") or ""), str(function.get("name") or "")
        arguments = as_text(function.get("arguments"))
        opens = arguments.lstrip().startswith("{")
        candidates = [draft for draft in reversed(self._drafts) if index is None or draft.index == index]
        draft = next((each for each in candidates if each.id == call_id), None) if call_id else None
        draft = draft or next(iter(candidates), None)
        if draft and name and draft.name:
            other_id = call_id and draft.id and call_id != draft.id and (opens or not arguments)
            if other_id or (name != draft.name and (draft.parts or index is None)):
                draft = None
        if draft and opens and draft.is_whole():
            if (call_id and call_id == draft.id) or (not name and draft.parts == ["{}"]):
                draft.parts.clear()  # said again, or a placeholder came first
            else:
                name, draft = name or draft.name, None
        if not draft:
            self._drafts.append(draft := _Draft(index))
        draft.id = draft.id or call_id
        draft.name = name if name.startswith(draft.name) else draft.name + name
        if arguments:
            draft.parts.append(arguments)
        draft.extra |= {k: v for k, v in fragment.items() if v and k not in ("index", "id", "type", "function")}

    def finish(self) -> list[RawCall]:
        calls: dict[str, RawCall] = {}
        for draft in self._drafts:
            if draft.name or draft.parts:
                call_id = draft.id if draft.id and draft.id not in calls else new_id()
                name, arguments = well_formed(draft.name) or "unnamed", well_formed("".join(draft.parts)) or "{}"
                calls[call_id] = RawCall(well_formed(call_id), name, arguments, draft.extra)
        return list(calls.values())
