"""Finds the latest questions, for `chatops turns` and the console."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from .feedback import TAKES_FEEDBACK
from .record import TurnRecord
from .rows import from_row
from .schema import feedback, turns

_c = turns.c
_LISTED = select(*(column for column in _c if column.name not in ("attached", "prompt_refs"))).where(TAKES_FEEDBACK)


@dataclass(frozen=True)
class TurnFilter:
    limit: int
    thumbs_down: bool = False
    user: str | None = None
    channel: str | None = None
    since: float | None = None
    before: int | None = None
    """The id of a turn."""


def latest(connection: Connection, wanted: TurnFilter) -> list[TurnRecord]:
    """Newest first."""
    chosen = _LISTED.order_by(_c.id.desc()).limit(wanted.limit)
    if wanted.thumbs_down:
        chosen = chosen.where(_c.id.in_(select(feedback.c.turn).where(feedback.c.thumb == "down")))
    if wanted.user:
        chosen = chosen.where(_c.user == wanted.user)
    if wanted.channel:
        chosen = chosen.where(_c.channel == wanted.channel)
    if wanted.since:
        chosen = chosen.where(_c.received >= wanted.since)
    if wanted.before:
        chosen = chosen.where(_c.id < wanted.before)
    return [from_row(row) for row in connection.execute(chosen)]
