"""Reads what a turn may remember."""

from dataclasses import dataclass, field

from sqlalchemy import Connection, Select, and_, bindparam, case, func, or_, select

from .schema import turns
from .turn import Turn
from .turns import from_row, of_message

FURTHEST = 500
"""How many turns back a thread is searched for files and speakers, and counted, so that its length costs nothing."""

_c = turns.c
_IN_THREAD = and_(_c.channel == bindparam("channel"), _c.thread == bindparam("thread"))
_VISIBLE = and_(_c.state == "done", or_(~_c.private, _c.user == bindparam("private_to")))
_EARLIER = select(turns).where(_IN_THREAD, _VISIBLE, _c.at <= bindparam("at"))
_LATEST = _EARLIER.order_by(_c.at.desc(), _c.id.desc()).limit(bindparam("keep"))
_FIRST = _EARLIER.order_by(_c.at, _c.id).limit(1)
_NEWEST = _EARLIER.with_only_columns(_c.id).order_by(_c.at.desc()).limit(FURTHEST).correlate(None)
_WITH_FILES = select(turns).where(_c.id.in_(_NEWEST), _c.attachments.is_not(None)).order_by(_c.at.desc()).limit(4)
_COUNT = select(func.sum(case((_c.kind == "ask", 2), else_=1))).where(_c.id.in_(_NEWEST))
_START: Select[float, float] = select(func.min(_c.at), func.min(_c.received)).where(_IN_THREAD)
_ROOT = select(turns).where(_c.channel == bindparam("channel"), _c.message == bindparam("thread"), _VISIBLE)
_BEFORE_THREAD = (
    select(*(column for column in turns.c if column.name not in ("attached", "attachments")))
    .where(_c.channel == bindparam("channel"), _c.thread != bindparam("thread"), _VISIBLE)
    # The first says that it was asked before the thread began, the second that it was answered by then. The
    # arithmetic keeps the planner off the index on `ended`, which knows nothing of channels.
    .where(_c.at <= bindparam("latest"), _c.ended + 0 <= bindparam("first_received"))
    .where(or_(_c.at <= bindparam("began"), _c.command))  # a command may be dated by our clock, not the platform's
    .order_by(_c.at.desc())
    .limit(bindparam("keep"))
)
_READ_UP_TO = (
    select(_c.at)
    .where(_IN_THREAD, _c.at < bindparam("at"), or_(_c.kind == bindparam("kind"), _c.kind == "forget"))
    .order_by(_c.at.desc())
    .limit(1)
)
_SPEAKERS = select(_c.user, _c.from_bot, _c.kind).where(_IN_THREAD).order_by(_c.at.desc()).limit(FURTHEST)


@dataclass
class Remembered:
    """Each list is oldest first."""

    channel: list[Turn] = field(default_factory=list)
    thread: list[Turn] = field(default_factory=list)
    """Its first turn, and its latest ones."""
    with_files: list[Turn] = field(default_factory=list)
    """Its latest turns with attachments. In a DM, which has no end, only those still in view."""
    spoken: int = 0
    """How many questions, answers and remarks the thread has, within FURTHEST."""


def remembered(connection: Connection, turn: Turn, keep: int, whole_channel: bool) -> Remembered:
    found = Remembered()
    values = _place(turn) | {"keep": keep, "private_to": turn.user if turn.private else None}
    if keep and not turn.starts_thread:
        found.thread = [from_row(row) for row in connection.execute(_LATEST, values)][::-1]
        found.spoken = sum(1 + (earlier.kind == "ask") for earlier in found.thread)
    found.with_files = [earlier for earlier in found.thread if earlier.attachments]
    if turn.thread and not turn.starts_thread and len(found.thread) == keep:
        found.with_files = [from_row(row) for row in connection.execute(_WITH_FILES, values)][::-1]
    if not keep or not turn.thread:
        return found
    if len(found.thread) == keep:
        first = from_row(connection.execute(_FIRST, values).one())
        found.thread[:0] = [] if first.id == found.thread[0].id else [first]
        found.spoken = connection.execute(_COUNT, values).scalar_one()
    elif whole_channel:
        start = (turn.at, turn.received) if turn.starts_thread else connection.execute(_START, values).one()
        values |= {"began": start[0], "first_received": start[1]}
        rows = connection.execute(_BEFORE_THREAD, values | {"latest": max(start) if turn.starts_thread else start[0]})
        found.channel = [from_row(row) for row in rows][::-1]
    elif turn.direct:  # a thread in a DM hangs from a message of the top-level conversation
        found.channel = [from_row(row) for row in connection.execute(_ROOT, values) if row.thread != turn.thread]
    return found


def read_up_to(connection: Connection, turn: Turn) -> float:
    """The time up to which the thread has been read from the platform, or is meant to be forgotten."""
    was_read = of_message(connection, turn.channel, turn.thread)  # without its root, an earlier reading failed
    return connection.scalar(_READ_UP_TO, _place(turn) | {"kind": "ask" if was_read else "forget"}) or 0


def people_with_bot(connection: Connection, turn: Turn) -> set[str]:
    """Everybody who has spoken in the thread; nobody if the bot was never asked there."""
    rows = connection.execute(_SPEAKERS, _place(turn)).all()
    if not any(row.kind in ("ask", "empty", "help") for row in rows):
        return set()
    return {row.user for row in rows if not row.from_bot} or {turn.user}


def _place(turn: Turn) -> dict[str, object]:
    return {"channel": turn.channel, "thread": turn.thread, "at": turn.at}
