"""The statements on whole results, and on the handles that name them."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Integer, Text, bindparam, func, select

from ..turn.calls import WholeResult
from .record import TurnRecord
from .schema import handles, results, turns
from .statements import upsert

ATTACHED_IMAGES = "attached"
"""The key of a message's own images. In its row of `turns`, every change of the turn would write them again."""
_PART_LENGTH = 2**18
"""The driver copies a value while it holds the GIL, which for a whole result would stall the event loop."""
_IN_THREAD = (handles.c.channel == bindparam("in_channel")) & (handles.c.thread == bindparam("in_thread"))
_OWNER = select(handles.c.turn).where(_IN_THREAD, handles.c.number == bindparam("number"))
_PARTS = (
    select(results.c.id, results.c.is_image, results.c.start)
    .where(results.c.turn == bindparam("turn"), results.c.key == bindparam("key"))
    .order_by(results.c.id)
)
_CONTENT = select(results.c.content).where(results.c.id == bindparam("part"))
_DELETE = results.delete().where(results.c.turn == bindparam("turn"))
_DELETE_IMAGES = _DELETE.where(results.c.is_image, results.c.key != ATTACHED_IMAGES)


def new_handles(connection: Connection, record: TurnRecord, count: int) -> list[str]:
    """An erased turn keeps its numbers, so that none comes to mean something else."""
    numbers: list[int] = []
    while len(numbers) < count:  # a turn beside this one may take a number first
        taken = connection.scalar(_take_next(connection.dialect.name), _thread(record) | {"for_turn": record.id})
        numbers += [taken] if taken else []
    return [f"r{number}" for number in numbers]


def owner(connection: Connection, asking: TurnRecord, handle: str) -> int | None:
    """The id of the turn that has this handle in the thread of `asking`."""
    turn_id: int | None = connection.scalar(_OWNER, _thread(asking) | {"number": int(handle.removeprefix("r"))})
    return turn_id


def add(connection: Connection, turn_id: int, wholes: Mapping[str, WholeResult]) -> None:
    for key, whole in wholes.items():
        for is_image, content in [(False, whole.text), *((True, image) for image in whole.images)]:
            for start in range(0, len(content), _PART_LENGTH):
                part = {"is_image": is_image, "start": start, "content": content[start : start + _PART_LENGTH]}
                connection.execute(results.insert(), {"turn": turn_id, "key": key, **part})


def get(connection: Connection, turn_id: int, key: str) -> WholeResult:
    """Empty if nothing is kept."""
    text: list[str] = []
    images: list[list[str]] = []
    for part in connection.execute(_PARTS, {"turn": turn_id, "key": key}).all():
        content = connection.scalar(_CONTENT, {"part": part.id})
        if content is None:  # it is being erased
            return WholeResult()
        if part.is_image and part.start == 0:
            images.append([])
        (images[-1] if part.is_image else text).append(content)
    return WholeResult("".join(text), tuple(map("".join, images)))


def follow_change(connection: Connection, before: TurnRecord, after: TurnRecord) -> None:
    """Deletes what the changed turn no longer needs. A tool's images are shown only while their turn is under way."""
    if after.state == "closed" and before.state != "closed":
        connection.execute(_DELETE, {"turn": after.id})
    elif after.ended and not before.ended and after.turn and after.turn.calls:
        connection.execute(_DELETE_IMAGES, {"turn": after.id})
    if before.attached and not after.attached:
        file_handles = [handle for handle, _ in before.attached.get("handles", ())]
        connection.execute(_DELETE.where(results.c.key.in_([*file_handles, ATTACHED_IMAGES])), {"turn": after.id})


def move(connection: Connection, giver: TurnRecord, taker: TurnRecord) -> None:
    """For calls that go on in another turn. The giver keeps its attached files."""
    assert taker.turn
    keys = [call.key for call in taker.turn.calls]
    numbers = [int(call.handle.removeprefix("r")) for call in taker.turn.calls if call.handle]
    connection.execute(
        results.update().where(results.c.turn == giver.id, results.c.key.in_(keys)).values(turn=taker.id)
    )
    moved = handles.update().where(handles.c.turn == giver.id, handles.c.number.in_(numbers))
    connection.execute(moved.values(turn=taker.id))


def delete_of(connection: Connection, which_turns: ColumnElement[bool]) -> None:
    connection.execute(results.delete().where(results.c.turn.in_(select(turns.c.id).where(which_turns))))


def delete_orphans(connection: Connection) -> None:
    for table in (results, handles):
        connection.execute(table.delete().where(~select(turns.c.id).where(turns.c.id == table.c.turn).exists()))


def _thread(record: TurnRecord) -> dict[str, Any]:
    return {"in_channel": record.channel, "in_thread": record.thread}


@cache
def _take_next(dialect: str) -> Any:
    last = select(func.coalesce(func.max(handles.c.number), 0)).where(_IN_THREAD).scalar_subquery()
    row = upsert(dialect, handles).values(
        channel=bindparam("in_channel", type_=Text),
        thread=bindparam("in_thread", type_=Text),
        number=last + 1,
        turn=bindparam("for_turn", type_=Integer),
    )
    return row.on_conflict_do_nothing().returning(handles.c.number)
