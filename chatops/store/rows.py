"""Converts between a record and its row of the table `turns`."""

import sys
from dataclasses import fields
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Row

from ..turn.serialise import turn_from_json, turn_to_json
from .record import FinishedReply, Outbox, TurnRecord

ERASED_COLUMNS: dict[str, Any] = {
    "name": "",
    "text": "",
    "quote": None,
    "attachments": None,
    "attached": None,
    "progress": None,
    "recovered_reply": None,
    "notices": None,
    "prompt_refs": None,
}
"""The columns that a closed turn loses, with what they then hold."""

_FIELDS = [field.name for field in fields(TurnRecord) if field.name not in ("id", "version")]
_TYPED: dict[str, type] = {"outbox": Outbox, "recovered_reply": FinishedReply}


def from_row(row: Row[Any]) -> TurnRecord:
    values = dict(zip(_keywords(row._fields), row, strict=True))
    del values["expires"]
    if progress := values.pop("progress"):
        # The query is stored once, as the text, where an edit or an erasure reaches it.
        values["turn"] = turn_from_json(progress | {"query": values["text"]}, is_over=values["ended"] is not None)
    for name, kind in _TYPED.items():
        if values[name] is not None:
            values[name] = _adapter(kind).validate_python(values[name])
    return TurnRecord(**values)


def columns(record: TurnRecord, stored: TurnRecord | None = None) -> dict[str, Any]:
    """The record's row. Given what is stored, only the columns that differ."""
    values = {
        name: getattr(record, name)
        for name in _FIELDS
        if stored is None or getattr(record, name) is not getattr(stored, name)
    }
    if "turn" in values:
        turn = values.pop("turn")
        values["progress"] = (turn_to_json(turn) | {"query": ""}) if turn else None
    for name, kind in _TYPED.items():
        if values.get(name) is not None:
            values[name] = _adapter(kind).dump_python(values[name], mode="json", exclude_defaults=True)
    values["expires"] = _next_deadline(record)
    if record.state == "closed":
        values |= ERASED_COLUMNS
    return values


def storable(text: str) -> str:
    """No database takes half a surrogate pair, and Postgres takes no NUL."""
    return text.encode(errors="replace").decode().replace("\0", "")


def _next_deadline(record: TurnRecord) -> float | None:
    """When housekeeping next has to look at it."""
    address = record.address or {}
    deadlines = [
        record.pause.expires_at if record.pause else None,
        float(address["token_expires"]) if "token" in address and "token_expires" in address else None,
        record.received if record.outbox and record.outbox.awaits_queue else None,
    ]
    return min(filter(None, deadlines), default=None)


@cache
def _keywords(column_names: tuple[str, ...]) -> list[str]:
    """A call with interned keywords takes a third of the time, and a long thread makes thousands."""
    return [sys.intern(str(name)) for name in column_names]


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
