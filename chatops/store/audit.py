"""The record of every call, refusal and press. Nothing erases it."""

import json
import logging
import time
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from secrets import token_hex
from typing import Any, Literal

from sqlalchemy import Connection, select

from ..say.progress import Call, Outcome, Press
from .schema import audit
from .statements import upsert
from .turn import Turn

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
    presses: list[Press] | None = None
    outcome: Outcome
    reason: str | None = None
    seconds: float | None = None

    def as_json(self) -> str:
        presses = [{"user": p["user"], "approved": p["approved"], "at": _iso(p["at"])} for p in self.presses or ()]
        return json.dumps(asdict(self) | {"at": _iso(self.at), "presses": presses})


def of_call(turn: Turn, call: Call) -> Entry:
    """Until the call ends its outcome is "unknown", which is what a crash should leave behind."""
    outcome, presses = call.get("outcome", "unknown"), call.get("presses")
    return Entry(
        key=call["key"],
        event="call",
        turn=turn.id or None,
        user=turn.user,
        channel=turn.channel,
        thread=turn.thread,
        tool=call["name"],
        arguments=call["arguments"],
        approver=presses[-1]["user"] if presses else None,
        presses=presses,
        outcome=outcome,
        reason=call["result"] if outcome in ("denied", "refused", "expired") else None,
        seconds=call.get("seconds"),
    )


def record(connection: Connection, *entries: Entry) -> None:
    """Writing a call again completes its entry, which keeps its first time."""
    for entry in entries:
        values = asdict(entry)
        insert = upsert(connection.dialect.name, audit)
        later = {name: insert.excluded[name] for name in values if name not in ("key", "at")}
        connection.execute(insert.on_conflict_do_update(index_elements=["key"], set_=later), values)
        log.info(entry.as_json(), extra={"json": True})


def entries(connection: Connection, user: str | None, tool: str | None, since: float, until: float) -> list[Entry]:
    chosen = select(audit).where(audit.c.at.between(since, until)).order_by(audit.c.at)
    chosen = chosen.where((audit.c.user == user) | (audit.c.approver == user)) if user else chosen
    chosen = chosen.where(audit.c.tool == tool) if tool else chosen
    return [Entry(**row._asdict()) for row in connection.execute(chosen)]


def _iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")
