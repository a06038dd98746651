"""Saves a running turn at a point that the reader may have seen already."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection

from ..model.contract import Usage
from ..say.progress import Call
from ..store import audit, turns, usage
from ..store.database import Database
from ..store.turn import Turn


async def save(
    database: Database, turn: Turn, calls: Iterable[Call] = (), spent: Iterable[Usage] = (), **values: Any
) -> bool:
    """Waits out a failing database. False if the turn was erased meanwhile; its audit and usage are kept anyway."""
    entries = [audit.of_call(turn, call) for call in calls]

    def store(connection: Connection) -> bool:
        audit.record(connection, *entries)
        usage.record(connection, turn, spent)
        return turns.change(connection, turn, **values)

    saved = await database.write_patiently(store)
    for name, value in values.items():
        setattr(turn, name, value)
    return saved
