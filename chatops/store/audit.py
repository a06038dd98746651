"""The record of every call, refusal and press. Nothing erases it."""

import json
import logging
import time
from dataclasses import asdict, dataclass, field
from functools import cache
from secrets import token_hex
from typing import Any, Literal

from sqlalchemy import Connection, select

from ..core.stamps import iso_time
from ..turn.calls import Call, Outcome
from .record import TurnRecord
from .schema import audit
from .statements import upsert

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class Entry:
    key: str = field(default_factory=lambda: token_hex(8))
    at: float = field(default_factory=time.time)
    event: Literal["call", "press", "forget"]
    """A press that counts is part of its call's entry. Only a refused one has an entry of its own."""
    turn: int | None = None
    user: str
    channel: str
    thread: str = ""
    tool: str
    arguments: dict[str, Any]
    approver: str | None = None
    presses: list[dict[str, Any]] | None = None
    outcome: Outcome
    reason: str | None = None
    seconds: float | None = None

    def as_json(self) -> str:
        presses = [{"user": p["user"], "approved": p["approved"], "at": iso_time(p["at"])} for p in self.presses or ()]
        return json.dumps(vars(self) | {"at": iso_time(self.at), "presses": presses})


def of_changed_calls(before: TurnRecord, after: TurnRecord) -> list[Entry]:
    """An entry for each call that has been pressed for, has begun or has ended in between."""
    if not after.turn or after.turn is before.turn:
        return []
    earlier = {call.key: _audited_part(call) for call in before.turn.calls} if before.turn else {}
    untouched = ("waiting", None, ())
    return [
        _of_call(after, call) for call in after.turn.calls if _audited_part(call) != earlier.get(call.key, untouched)
    ]


def of_forget(command: TurnRecord, arguments: dict[str, Any], outcome: Outcome) -> Entry:
    """For a `forget` that was said in chat."""
    return Entry(
        event="forget",
        turn=command.id,
        user=command.user,
        channel=command.channel,
        thread=command.thread,
        tool="forget",
        arguments=arguments,
        outcome=outcome,
    )


def of_operators_forget(user: str, arguments: dict[str, Any]) -> Entry:
    """For `chatops forget`."""
    return Entry(event="forget", user=user, channel="", tool="forget", arguments=arguments, outcome="ok")


def _audited_part(call: Call) -> tuple[object, ...]:
    return call.state, call.outcome, call.presses


def _of_call(record: TurnRecord, call: Call) -> Entry:
    """Until the call ends its outcome is "unknown", which is what a crash should leave behind."""
    return Entry(
        key=call.key,
        event="call",
        turn=record.id or None,
        user=record.user,
        channel=record.channel,
        thread=record.thread,
        tool=call.name,
        arguments=call.audited_arguments,
        approver=call.presses[-1].user if call.presses else None,
        presses=[asdict(press) for press in call.presses] or None,
        outcome=call.outcome or "unknown",
        reason=call.result if call.outcome in ("denied", "refused", "expired") else None,
        seconds=call.seconds,
    )


def add(connection: Connection, *entries: Entry) -> None:
    """Writing a call again completes its entry, which keeps its first time."""
    for entry in entries:
        connection.execute(_add(connection.dialect.name), vars(entry))


def write_to_log(*entries: Entry) -> None:
    """Call it once they are committed."""
    for entry in entries:
        log.info(entry.as_json(), extra={"json": True})


def entries(connection: Connection, user: str | None, tool: str | None, since: float, until: float) -> list[Entry]:
    chosen = select(audit).where(audit.c.at.between(since, until)).order_by(audit.c.at)
    chosen = chosen.where((audit.c.user == user) | (audit.c.approver == user)) if user else chosen
    chosen = chosen.where(audit.c.tool == tool) if tool else chosen
    return [Entry(**row._asdict()) for row in connection.execute(chosen)]


@cache
def _add(dialect: str) -> Any:
    insert = upsert(dialect, audit)
    later = {column.name: column for column in insert.excluded if column.name not in ("key", "at")}
    return insert.on_conflict_do_update(index_elements=["key"], set_=later)
