"""The copy that a turn holds of the message that it asks about. It is erased with that message."""

from dataclasses import replace

from sqlalchemy import Connection, select

from .record import TurnRecord
from .schema import turns
from .selection import Selection
from .statements import without_index

HEADING = "\n\nAbout this message"
"""What follows it in a turn's text is the copy."""


def turn_ids(connection: Connection, quoted: Selection) -> list[int]:
    quoting = select(turns.c.id).where(turns.c.quote.is_not(None), without_index(quoted.quoted_by))
    return list(connection.scalars(quoting))


def without_quote(record: TurnRecord) -> TurnRecord | None:
    if not record.quote:
        return None
    own_words, _, _ = record.text.partition(HEADING)
    own_files = (record.attachments or [])[: record.quote["own_files"]] or None
    if own_files != record.attachments:
        record = replace(record, attachments=own_files, attached=None)  # its own are read again
    return replace(record, text=f"{own_words}{HEADING}, which has been erased.", quote=None)
