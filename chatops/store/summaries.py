"""The summaries that replace the oldest messages of long threads. Changing one of its sources deletes a summary."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, bindparam, select

from .record import Summary, TurnRecord
from .rows import storable
from .schema import summaries, turns

_c = summaries.c
_LATEST = (
    select(_c.id, _c.turn, _c.text, _c.sources, _c.begins)
    .where(_c.channel == bindparam("channel"), _c.thread == bindparam("thread"), _c.turn <= bindparam("turn"))
    .order_by(_c.turn.desc(), _c.id.desc())
    .limit(1)
)


def latest(connection: Connection, record: TurnRecord) -> Summary | None:
    """The one that this turn wrote, or else the last before it."""
    row = connection.execute(_LATEST, {"channel": record.channel, "thread": record.thread, "turn": record.id}).first()
    return Summary(row.id, row.turn, row.text, frozenset(row.sources), row.begins) if row else None


def add(
    connection: Connection, writer: TurnRecord, text: str, extends: Summary | None, read: Sequence[TurnRecord]
) -> Summary | None:
    """None if the summary that it extends, or a turn that was read for it, has changed meanwhile."""
    ids = frozenset(record.id for record in read) | (extends.sources if extends else frozenset())
    # The lock makes an edit or erasure wait, so that it finds this summary.
    columns = select(turns.c.id, turns.c.text, turns.c.at, turns.c.ended).with_for_update(read=True)
    sources = connection.execute(columns.where(turns.c.id.in_(ids), turns.c.state == "done")).all()
    texts = {source.id: source.text for source in sources}
    if texts.keys() != ids or any(texts[record.id] != record.text for record in read):
        return None
    if extends and not connection.scalar(select(_c.id).where(_c.id == extends.id)):
        return None
    begins = min(source.at for source in sources)
    added = summaries.insert().values(
        channel=writer.channel,
        thread=writer.thread,
        turn=writer.id,
        text=storable(text),
        sources=sorted(ids),
        last_source=max(ids),
        begins=begins,
        first_ended=min(source.ended for source in sources),
    )
    return Summary(connection.execute(added.returning(_c.id)).scalar_one(), writer.id, text, ids, begins)


def discard(connection: Connection, changed_turns: ColumnElement[bool]) -> None:
    """Deletes those that may stand for one of these turns."""
    in_thread = (turns.c.channel == _c.channel) & (turns.c.thread == _c.thread)
    is_source = select(turns.c.id).where(in_thread, turns.c.id <= _c.last_source, changed_turns).exists()
    connection.execute(summaries.delete().where(is_source))


def delete_older(connection: Connection, before: float) -> None:
    connection.execute(summaries.delete().where(_c.first_ended < before))
