"""Finds the earlier turns that a turn may see."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, Row, Select, and_, bindparam, func, or_, select

from . import summaries
from .record import Summary, TurnRecord
from .rows import from_row
from .schema import posts, turns
from .statements import without_index
from .turns import WITHOUT_ATTACHED, of_message

_MOST_TURNS = 5000
"""How far back a thread is read. What a summary has taken in by then stays in it."""
_MOST_SPEAKERS_SEARCHED = 500
_MESSAGES_BEFORE = 10
_MOST_WITH_FILES = 6
_SECONDS_BETWEEN_CONVERSATIONS = 12 * 3600
"""A DM has no end. What came before such a silence counts as what a channel held before a thread."""

_c = turns.c
_IN_THREAD = and_(_c.channel == bindparam("channel"), _c.thread == bindparam("thread"))
_NOT_PRIVATE = or_(~_c.private, _c.user == bindparam("private_to"))
_VISIBLE = and_(_c.state == "done", _NOT_PRIVATE)
_OUTLINE = select(_c.id, _c.at, _c.kind, _c.attachments.is_not(None).label("has_files"))
_EARLIER = _OUTLINE.where(_IN_THREAD, _VISIBLE, _c.at <= bindparam("at"))
_LATEST = _EARLIER.order_by(_c.at.desc(), _c.id.desc()).limit(_MOST_TURNS)
_FIRST = _EARLIER.order_by(_c.at, _c.id).limit(1)
_OPEN = (
    WITHOUT_ATTACHED.where(_c.ended.is_(None), _IN_THREAD, _NOT_PRIVATE)
    .where(_c.progress.is_not(None), _c.id != bindparam("turn"))
    .order_by(_c.id.desc())
    .limit(10)
)
_LATER = (
    WITHOUT_ATTACHED.where(_IN_THREAD, _NOT_PRIVATE, _c.at > bindparam("at"))
    .where(_c.state != "closed", or_(_c.kind == "ask", _c.kind == "heard"))
    .order_by(_c.at.desc(), _c.id.desc())
    .limit(bindparam("most"))
)
_START: Select[float, float] = select(func.min(_c.at), func.min(_c.received)).where(_IN_THREAD)
_POSTED_ROOT = select(posts.c.turn).where(
    posts.c.channel == bindparam("channel"), posts.c.message == bindparam("thread")
)
_SAID_ROOT = select(_c.id).where(_c.channel == bindparam("channel"), _c.message == bindparam("thread"))
_ROOT = _OUTLINE.where(_c.id.in_(_SAID_ROOT.correlate(None).union(_POSTED_ROOT)), _c.thread != bindparam("thread"))
"""In a DM, the turn of the top-level conversation whose question or answer the thread hangs from."""
_BEFORE_THREAD = (
    _OUTLINE.where(_c.channel == bindparam("channel"), _c.thread != bindparam("thread"), _VISIBLE)
    # The first says that it was asked before the thread began, the second that it was answered by then.
    .where(_c.at <= bindparam("latest"), without_index(_c.ended <= bindparam("first_received")))
    .where(or_(_c.at <= bindparam("began"), _c.command))  # a command may be dated by our clock, not the platform's
    .order_by(_c.at.desc())
    .limit(bindparam("keep"))
)
_READ_UP_TO = select(_c.at).where(_IN_THREAD, _c.at < bindparam("at"), _c.kind == "ask").order_by(_c.at.desc()).limit(1)
_LATER_FORGETS = (
    select(_c.user, func.max(_c.at))
    .where(_c.channel == bindparam("channel"), _c.at > bindparam("at"), _c.kind == "forget")
    .where(or_(_c.thread == bindparam("thread"), _c.thread == _c.message, _c.thread == ""))
    .group_by(_c.user)
)
_SPEAKERS = (
    select(_c.user, _c.from_bot, _c.kind)
    .where(_IN_THREAD, or_(_c.at <= bindparam("at"), _c.message == _c.thread))  # our clock may have dated the root
    .order_by(_c.at.desc())
    .limit(_MOST_SPEAKERS_SEARCHED)
)

Outline = Sequence[Row[int, float, str, bool]]
"""The id, time and kind of turns, and whether they have files. Newest first."""


@dataclass
class EarlierTurns:
    """It names the turns, since a long thread is loaded in parts. Each list is oldest first."""

    channel: list[int] = field(default_factory=list)
    thread: list[int] = field(default_factory=list)
    """Without those that the summary stands for, except the first."""
    first_stays: bool = False
    left_out: int = 0
    """How many of the thread's messages the cap has cut, after the first."""
    summary: Summary | None = None
    with_files: list[int] = field(default_factory=list)
    """The thread's latest turns with attachments. In a DM, only those of this conversation."""
    open_requests: list[TurnRecord] = field(default_factory=list)


def earlier_turns(connection: Connection, record: TurnRecord, cap: int | None, whole_channel: bool) -> EarlierTurns:
    """`cap` is the most messages that are wanted, as a reader counts them. None is the whole thread."""
    if cap == 0:
        return EarlierTurns()
    values = _place(record) | {"turn": record.id, "private_to": record.user if record.private else None}
    found = EarlierTurns(first_stays=bool(record.thread) or cap is None)
    room_before = cap or _MESSAGES_BEFORE
    before: Outline = []
    if not record.starts_thread:
        whole = connection.execute(_LATEST, values).all()
        if len(whole) == _MOST_TURNS and record.thread:
            whole = [*whole[:-1], connection.execute(_FIRST, values).one()]
        in_view = _in_view(record, whole, cap)
        if cap:
            room_before -= _count_messages(whole)
        elif not record.thread:
            before = whole[len(in_view) :]
        if record.thread and room_before < 0:  # of the first turn, only the question is shown
            found.left_out = _count_messages(whole) - _count_messages(in_view[:-1]) - 1
        found.summary = _usable_summary(connection, record, whole, in_view)
        summarised = found.summary.sources if found.summary else frozenset()
        first = in_view[-1:] if found.first_stays else []
        found.thread = _ids([turn for turn in in_view if turn.id not in summarised or turn in first])
        with_files = [turn for turn in (whole if record.thread else in_view) if turn.has_files]
        found.with_files = _ids(with_files[:_MOST_WITH_FILES])
        found.open_requests = [from_row(row) for row in connection.execute(_OPEN, values)][::-1]
    if found.summary or room_before <= 0:
        return found
    if record.thread and whole_channel:
        values |= _start_of_thread(connection, record) | {"keep": room_before}
        before = connection.execute(_BEFORE_THREAD, values).all()
    elif record.thread and record.direct:  # a thread in a DM hangs from a message of the top-level conversation
        before = connection.execute(_ROOT.where(_VISIBLE), values).all()
    found.channel = _ids(_latest(before, room_before))
    return found


def later_turns(connection: Connection, record: TurnRecord, most: int) -> list[TurnRecord]:
    """The latest of those that its thread has got since, oldest first."""
    values = _place(record) | {"most": most, "private_to": record.user if record.private else None}
    return [from_row(row) for row in connection.execute(_LATER, values)][::-1]


def _in_view(record: TurnRecord, whole: Outline, cap: int | None) -> Outline:
    if not cap:
        return whole if record.thread else _since_last_silence(whole, record.at)
    if not record.thread or _count_messages(whole) <= cap:
        return _latest(whole, cap)
    return [*_latest(whole[:-1], cap - 1), whole[-1]]


def _usable_summary(connection: Connection, record: TurnRecord, whole: Outline, in_view: Outline) -> Summary | None:
    """Not one that holds what the cap, or a DM's silence, has cut since."""
    summary = summaries.latest(connection, record) if in_view else None
    shown = {turn.id for turn in in_view}
    newest_cut = next((turn for turn in whole if turn.id not in shown), None)
    return None if summary and newest_cut and summary.begins <= newest_cut.at else summary


def _since_last_silence(outline: Outline, now: float) -> Outline:
    later = now
    for count, turn in enumerate(outline):
        if later - turn.at > _SECONDS_BETWEEN_CONVERSATIONS:
            return outline[:count]
        later = turn.at
    return outline


def _latest(outline: Outline, messages: int) -> Outline:
    """As many as fit whole into that many messages."""
    for count, turn in enumerate(outline):
        messages -= _count_messages([turn])
        if messages < 0:
            return outline[:count]
    return outline


def _count_messages(outline: Outline) -> int:
    return sum(2 if turn.kind == "ask" else 1 for turn in outline)


def _ids(outline: Outline) -> list[int]:
    return [turn.id for turn in reversed(outline)]


def read_up_to(connection: Connection, record: TurnRecord) -> float:
    """The time up to which the thread has been read from the platform."""
    was_read = of_message(connection, record.channel, record.thread)  # without its root, an earlier reading failed
    return (connection.scalar(_READ_UP_TO, _place(record)) or 0) if was_read else 0


def forgets_since(connection: Connection, message: TurnRecord) -> dict[str, float]:
    """When each person last said `forget` after it, in its thread or for the whole channel."""
    return dict(connection.execute(_LATER_FORGETS, _place(message)).all())


def people_with_bot(connection: Connection, record: TurnRecord) -> set[str]:
    """Everybody who has spoken in the thread before it; nobody if the bot had not been asked there."""
    rows = connection.execute(_SPEAKERS, _place(record)).all()
    if not any(row.kind in ("ask", "empty", "help") for row in rows):
        return set()
    return {row.user for row in rows if not row.from_bot} or {record.user}


def _start_of_thread(connection: Connection, record: TurnRecord) -> dict[str, float]:
    if record.starts_thread:
        return {"began": record.at, "first_received": record.received, "latest": max(record.at, record.received)}
    began, first_received = connection.execute(_START, _place(record)).one()
    if record.direct and (root := connection.execute(_ROOT, _place(record)).first()):
        began = root.at
    return {"began": began, "first_received": first_received, "latest": began}


def _place(record: TurnRecord) -> dict[str, object]:
    return {"channel": record.channel, "thread": record.thread, "at": record.at}
