"""People's thumbs on answers: one for each person and turn. Erasing either deletes the thumb."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, select

from ..core.conversation import Thumb
from .schema import feedback, turns
from .statements import upsert

_c = feedback.c
_TURNS_AT_A_TIME = 1000
TAKES_FEEDBACK = (turns.c.kind == "ask") & ~turns.c.erased


@dataclass(frozen=True)
class Rating:
    user: str
    thumb: Thumb
    comment: str
    at: float


def give(connection: Connection, turn_id: int, user: str, thumb: Thumb, comment: str = "") -> bool:
    """False if they had given that thumb already, or the turn is gone. A new comment replaces the old one."""
    # The lock makes an erasure wait, so that it finds this thumb.
    turn = select(turns.c.id).where(turns.c.id == turn_id, TAKES_FEEDBACK).with_for_update(read=True)
    if not connection.scalar(turn):
        return False
    if comment:
        connection.execute(feedback.update().where(_c.turn == turn_id, _c.user == user).values(comment=comment))
    values = {"thumb": thumb, "comment": comment, "at": time.time()}
    insert = upsert(connection.dialect.name, feedback).values(turn=turn_id, user=user, **values)
    change = insert.on_conflict_do_update(index_elements=[_c.turn, _c.user], set_=values, where=_c.thumb != thumb)
    return connection.scalar(change.returning(_c.turn)) is not None


def take_back(connection: Connection, turn_id: int, user: str, thumb: Thumb) -> None:
    connection.execute(feedback.delete().where(_c.turn == turn_id, _c.user == user, _c.thumb == thumb))


def of_turns(connection: Connection, turn_ids: Sequence[int]) -> dict[int, list[Rating]]:
    """Each turn's, oldest first."""
    found = defaultdict[int, list[Rating]](list)
    for start in range(0, len(turn_ids), _TURNS_AT_A_TIME):
        part = turn_ids[start : start + _TURNS_AT_A_TIME]
        for row in connection.execute(select(feedback).where(_c.turn.in_(part)).order_by(_c.at)):
            found[row.turn].append(Rating(row.user, row.thumb, row.comment, row.at))
    return found


def delete(connection: Connection, condition: ColumnElement[bool]) -> None:
    """The condition may name the columns of the thumb and of its turn."""
    matches = select(turns.c.id).where(turns.c.id == _c.turn, condition).correlate(feedback).exists()
    connection.execute(feedback.delete().where(matches))


def delete_orphans(connection: Connection) -> None:
    connection.execute(feedback.delete().where(~select(turns.c.id).where(turns.c.id == _c.turn).exists()))
