"""The statements on turns, their posts and their files. `TurnStore` puts them together into transactions."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Text, bindparam, cast, select

from ..core.answer import File
from ..turn.pauses import Value
from . import feedback, notes, results, summaries
from .record import Attached, TurnRecord, Withheld
from .rows import ERASED_COLUMNS, columns, from_row, storable
from .schema import files, posts, turns
from .selection import Selection, with_message
from .statements import upsert, without_index

_c = turns.c
_NO_PART_OF_HISTORY = ("attached", "notices", "usage", "prompt_refs")
WITHOUT_ATTACHED = select(*(column for column in _c if column.name not in _NO_PART_OF_HISTORY))
"""For many turns at once, since each may hold the texts of ten files."""
_UNFINISHED = _c.ended.is_(None)
_UNDELIVERED = _c.outbox.is_not(None)
_GET = select(turns).where(_c.id == bindparam("turn"))
_UPDATE = turns.update().where(_c.id == bindparam("turn"), _c.version == bindparam("was"))
_HEARD = select(_c.id).where(
    _c.channel == bindparam("channel"), _c.message == bindparam("message"), _c.kind == "heard", _c.state == "done"
)
_PAUSED_OF_USER = select(turns).where(
    _UNFINISHED, _c.state == "paused", _c.channel == bindparam("channel"), without_index(_c.user == bindparam("user"))
)
_FILE_PART_BYTES = 2 << 20
"""The driver copies a value while it holds the GIL, which for a whole file would stall the event loop."""
_ABANDONED_SECONDS = 86400
"""After which a turn that nobody runs, as that of a killed `chatops ask`, may be deleted like one that ended."""


def insert(connection: Connection, record: TurnRecord) -> TurnRecord | None:
    """The record with its id. None if its message is stored already."""
    turn_id = connection.scalar(_insert(connection.dialect.name), columns(record) | {"version": 0})
    return replace(record, id=turn_id) if turn_id else None


def insert_all(connection: Connection, records: Sequence[TurnRecord]) -> None:
    """Those whose message is not stored already."""
    rows = [columns(record) | {"version": 0} for record in records]
    connection.execute(upsert(connection.dialect.name, turns).on_conflict_do_nothing(), rows)


def update(connection: Connection, stored: TurnRecord, changed: TurnRecord) -> bool:
    """False if the row is no longer that version."""
    values = columns(changed, stored) | {"turn": stored.id, "was": stored.version}
    return bool(connection.execute(_UPDATE, values).rowcount)


def discard_summaries(connection: Connection, stored: TurnRecord, changed: TurnRecord) -> None:
    """Those that the turn went into, if the change edits or erases it."""
    if stored.state == "done" and (changed.state, changed.text) != (stored.state, stored.text):
        summaries.discard(connection, _c.id == stored.id)


def parse_id(text: str) -> int | None:
    """None for what no turn can have as its id."""
    is_number = text.isascii() and text.isdecimal() and len(text) <= 10
    return int(text) if is_number and int(text) < 2**31 else None


def get(connection: Connection, turn_id: int) -> TurnRecord | None:
    row = connection.execute(_GET, {"turn": turn_id}).first()
    return from_row(row) if row else None


def of_message(connection: Connection, channel: str, message: str) -> TurnRecord | None:
    return next(iter(_where(connection, with_message(channel, message).condition)), None)


def not_erased(connection: Connection, turn_ids: Collection[int]) -> list[TurnRecord]:
    rows = connection.execute(WITHOUT_ATTACHED.where(_c.id.in_(turn_ids), _c.state != "closed"))
    return [from_row(row) for row in rows]


def attached_of(connection: Connection, turn_id: int) -> Attached | None:
    attached: Attached | None = connection.scalar(select(_c.attached).where(_c.id == turn_id))
    if attached and attached.get("images_are_apart"):
        attached["images"] = list(results.get(connection, turn_id, results.ATTACHED_IMAGES).images)
    return attached


def open_question(connection: Connection, reply: TurnRecord) -> TurnRecord | None:
    """The latest turn that has asked this person for a value, where this message could answer it."""
    rows = connection.execute(_PAUSED_OF_USER, {"channel": reply.channel, "user": reply.user})
    asking = [
        record
        for record in map(from_row, rows)
        if isinstance(record.pause, Value) and (record.pause.expires_at or 0) > time.time()
        if reply.command or record.thread == reply.thread
        if reply.private or not record.private
    ]
    return max(asking, key=lambda record: record.id, default=None)


def unsettled(connection: Connection, *conditions: ColumnElement[bool]) -> list[TurnRecord]:
    """Those that have not ended, or have something to deliver. Two queries, since each has an index of its own."""
    filters = [without_index(condition) for condition in conditions]
    found = _where(connection, _UNFINISHED, *filters) + _where(connection, _UNDELIVERED, *filters)
    return sorted({record.id: record for record in found}.values(), key=lambda record: record.id)


def due(connection: Connection, platforms: Collection[str]) -> list[TurnRecord]:
    return [record for record in unsettled(connection) if record.is_due and record.platform in platforms]


def get_if_due(connection: Connection, turn_id: int) -> TurnRecord | None:
    record = get(connection, turn_id)
    return record if record and record.is_due else None


def overdue(connection: Connection, now: float) -> list[TurnRecord]:
    return unsettled(connection, _c.expires <= now)


def told_to_stop(connection: Connection) -> list[int]:
    return list(connection.scalars(select(_c.id).where(_UNFINISHED, _c.state == "running", _c.stopped)))


def withhold(connection: Connection, turn_ids: Collection[int], withheld: Withheld) -> None:
    connection.execute(turns.update().where(_c.id.in_(turn_ids)).values(withheld=withheld))


def add_names(connection: Connection, names: Mapping[int, str]) -> None:
    named = turns.update().where(_c.id == bindparam("turn"), _c.state == "done").values(name=bindparam("speaker"))
    connection.execute(named, [{"turn": turn_id, "speaker": storable(name)} for turn_id, name in names.items()])


def keep_root_first(connection: Connection, reply: TurnRecord) -> None:
    """A command or a hook is dated by our clock, which may be ahead of the one that dates the replies to it."""
    root = with_message(reply.channel, reply.thread).condition
    connection.execute(turns.update().where(root, _c.at > reply.at).values(at=reply.at - 0.001))


def erase_settled(connection: Connection, which: Selection) -> int:
    now = time.time()
    erasure = turns.update().where(_c.state == "done", _c.outbox.is_(None), which.condition)
    count = connection.execute(erasure.values(**ERASED_COLUMNS, state="closed", ended=now)).rowcount
    connection.execute(turns.update().where(_c.state == "closed", ~_c.erased, which.condition).values(erased=True))
    notes.delete_of_turns(connection, which.condition & _c.erased)
    feedback.delete(connection, (which.condition & _c.erased) | which.other_thumbs)
    summaries.discard(connection, which.condition & (_c.ended == now))
    results.delete_of(connection, which.condition & (_c.state == "closed"))
    return count


def delete_if_heard(connection: Connection, record: TurnRecord) -> bool:
    heard_id = connection.scalar(_HEARD, {"channel": record.channel, "message": record.message})
    if not heard_id:
        return False
    summaries.discard(connection, _c.id == heard_id)
    results.delete_of(connection, _c.id == heard_id)
    return bool(connection.execute(turns.delete().where(_c.id == heard_id, _c.state == "done")).rowcount)


def delete_older(connection: Connection, before: float) -> int:
    abandoned = _UNFINISHED & (_c.state != "paused") & (_c.received < before - _ABANDONED_SECONDS)
    count = connection.execute(turns.delete().where((_c.ended < before) | abandoned)).rowcount
    if count:
        summaries.delete_older(connection, before)
        feedback.delete_orphans(connection)
        results.delete_orphans(connection)
        notes.delete_orphans(connection)
        connection.execute(posts.delete().where(posts.c.at < before))
        connection.execute(files.delete().where(~select(_c.id).where(_c.id == files.c.turn).exists()))
    return count


def add_posts(connection: Connection, record: TurnRecord, messages: Sequence[str], are_reply: bool = False) -> None:
    """Lets a reply to one of these messages find its thread, and a thumb on the turn's own reply find the turn."""
    place = record.place
    turn_id = record.id if are_reply else None
    values = {"channel": place.channel, "thread": place.thread, "at": time.time(), "turn": turn_id}
    connection.execute(_insert_post(connection.dialect.name), [{**values, "message": message} for message in messages])


def turn_of_post(connection: Connection, channel: str, post: str) -> int | None:
    found = select(posts.c.turn).where(posts.c.channel == channel, posts.c.message == post)
    turn_id: int | None = connection.scalar(found)
    return turn_id


def threads_of_posts(connection: Connection, channel: str, messages: Collection[str]) -> dict[str, str]:
    found = select(posts.c.message, posts.c.thread).where(posts.c.channel == channel, posts.c.message.in_(messages))
    return {row.message: row.thread for row in connection.execute(found)}


def with_roles(connection: Connection, channel: str, threads: Collection[str]) -> list[TurnRecord]:
    """The turns of those threads that may have called a tool with roles, or have seen the result of one."""
    progress = cast(_c.progress, Text)
    names_roles = progress.contains('"roles"') | progress.contains('"restricted"')
    rows = connection.execute(WITHOUT_ATTACHED.where(_c.channel == channel, _c.thread.in_(threads), names_roles))
    return [from_row(row) for row in rows]


def insert_and_delete(connection: Connection, turn_id: int, record: TurnRecord) -> None:
    connection.execute(turns.insert(), columns(record) | {"id": turn_id, "version": 0})
    connection.execute(turns.delete().where(_c.id == turn_id))


def add_files(connection: Connection, turn_id: int, added: Sequence[File]) -> None:
    for file in added:
        texts = {"name": storable(file.name), "description": storable(file.description)}
        for start in range(0, max(len(file.content), 1), _FILE_PART_BYTES):
            part = file.content[start : start + _FILE_PART_BYTES]
            connection.execute(files.insert(), {"turn": turn_id, "start": start, "content": part, **texts})


def files_of(connection: Connection, turn_id: int) -> list[File]:
    found: list[tuple[str, list[bytes], str]] = []
    for row in connection.execute(select(files).where(files.c.turn == turn_id).order_by(files.c.id)):
        if row.start == 0:
            parts: list[bytes] = []
            found.append((row.name, parts, row.description))
        parts.append(row.content)
    return [File(name, b"".join(parts), description) for name, parts, description in found]


def delete_files(connection: Connection, turn_id: int) -> None:
    connection.execute(files.delete().where(files.c.turn == turn_id))


def _where(connection: Connection, *conditions: ColumnElement[bool]) -> list[TurnRecord]:
    return [from_row(row) for row in connection.execute(select(turns).where(*conditions))]


@cache
def _insert(dialect: str) -> Any:
    return upsert(dialect, turns).on_conflict_do_nothing().returning(_c.id)


@cache
def _insert_post(dialect: str) -> Any:
    return upsert(dialect, posts).on_conflict_do_nothing()
