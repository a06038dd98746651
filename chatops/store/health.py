"""The health check of the store: a trial write, and a scan for damage."""

import random
import time
from secrets import token_hex

from sqlalchemy import Connection, select

from ..core.errors import ChatopsError
from ..core.tasks import Tasks
from . import turns
from .database import Database
from .record import TurnRecord
from .schema import metadata

_FRESH_SECONDS = 0.5
"""However many probes come, the database is tried no more often than this."""
_ANSWER_SECONDS = 2
"""A platform waits about three seconds for an event to be stored."""
_SCAN_WAIT_SECONDS = 0.25
_SCAN_SHARE = 0.02
"""A scan reads everything, so the longer it takes, the longer the pause after it."""


async def check_store(database: Database) -> None:
    """The whole check, once. Raises StoreError."""
    await _try_to_store(database)
    await database.scan()


class StoreHealth:
    """Works only when it is asked. Those who ask together share one attempt."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._attempts = Tasks()
        self._attempt_began = 0.0
        self._next_attempt = 0.0
        self._refusal: str | None = None
        self._scans = Tasks()
        self._next_scan = 0.0
        self._damage: str | None = None

    async def trouble(self) -> str | None:
        """What is wrong, if anything."""
        a_write_has_failed = self._database.trouble and not self._refusal
        if not self._attempts and (a_write_has_failed or time.monotonic() >= self._next_attempt):
            self._attempt_began = time.monotonic()
            self._attempts.start(self._attempt())
        await self._attempts.finish(timeout=self._attempt_began + _ANSWER_SECONDS - time.monotonic())
        if not all(attempt.done() for attempt in self._attempts):
            waited = time.monotonic() - self._attempt_began
            if waited >= _ANSWER_SECONDS:
                return self._database.trouble or f"The database has taken no write for {waited:.0f} s."
        if self._refusal:
            return self._refusal
        if not self._scans and time.monotonic() >= self._next_scan:
            self._scans.start(self._scan())
            await self._scans.finish(timeout=_SCAN_WAIT_SECONDS)  # A later probe gets the result of a longer one.
        return self._damage

    async def close(self) -> None:
        await self._attempts.cancel()
        await self._scans.cancel()

    async def _attempt(self) -> None:
        try:
            await _try_to_store(self._database)
        except Exception as error:
            self._refusal = _describe(error)
        else:
            self._refusal = None
        self._next_attempt = time.monotonic() + _FRESH_SECONDS

    async def _scan(self) -> None:
        began = time.monotonic()
        try:
            await self._database.scan()
        except Exception as error:
            self._damage = _describe(error)
        else:
            self._damage = None
        took = time.monotonic() - began
        self._next_scan = time.monotonic() + max(_FRESH_SECONDS, took / _SCAN_SHARE)


async def _try_to_store(database: Database) -> None:
    await database.write(_store_and_delete_a_turn)
    await database.check()


def _store_and_delete_a_turn(connection: Connection) -> None:
    """It is committed, since a full disk shows only then. Nobody ever sees the row."""
    for table in metadata.tables.values():
        connection.execute(select(table).limit(0))
    # A negative id uses up no turn's number, and a random one makes no replica wait for another.
    turn_id = -random.randrange(1, 2**31)
    text = token_hex(2000)
    record = TurnRecord(channel="", thread="", message=str(turn_id), user="", text=text, kind="heard", at=0, received=0)
    turns.insert_and_delete(connection, turn_id, record)


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, ChatopsError) else f"The database failed: {error!r}."
