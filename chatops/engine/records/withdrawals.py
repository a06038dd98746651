"""Ends turns from outside, because their messages were stopped, edited, deleted or forgotten."""

import time
from functools import partial

from ...core.tasks import Tasks
from ...store import audit, selection
from ...store.quotes import without_quote
from ...store.record import TurnRecord
from ...store.selection import Selection
from ...store.turn_store import TurnStore
from . import lifecycle


class Withdrawals:
    def __init__(self, store: TurnStore, background: Tasks) -> None:
        self._store = store
        self._background = background

    async def stop(self, channel: str, message_id: str) -> None:
        if record := await self._store.of_message(channel, message_id):
            await self.stop_turn(record)

    async def stop_turn(self, record: TurnRecord) -> TurnRecord | None:
        """None if there was nothing left to stop."""
        if record.is_being_delivered:
            await self._store.interrupt(record)
            return record
        stopped = await self._store.change(record.id, partial(lifecycle.stop, now=time.time()), retry=True)
        if stopped and stopped.is_active:
            await self._store.interrupt(stopped)
        return stopped

    async def edit(self, record: TurnRecord, edited: TurnRecord) -> None:
        if await self._store.change(record.id, partial(lifecycle.edit, edited=edited, now=time.time())):
            await self._withdraw_followers(record, lifecycle.EDITED)

    async def delete(self, channel: str, message_id: str) -> None:
        deleted = selection.with_its_quotes(channel, message_id)
        if record := await self._store.of_message(channel, message_id):
            await self.erase(deleted, lifecycle.DELETED)
            await self._withdraw_followers(record, lifecycle.DELETED)  # last, so that none can arise after it
        elif await self._store.change_quotes(deleted, without_quote):
            self._background.start(self._store.scrub())

    async def erase(self, which: Selection, reason: str, entry: audit.Entry | None = None) -> int:
        """Returns how many turns there were. Those that had not ended are stopped or withdrawn."""
        count = await self._store.erase(which, partial(lifecycle.erase, reason=reason, now=time.time()), entry)
        self._background.start(self._store.scrub())
        return count

    async def _withdraw_followers(self, changed: TurnRecord, reason: str) -> None:
        """Those are the later turns that gave its call a missing value, and carry that call on."""
        for record in await self._store.unsettled(selection.in_channel(changed.channel)):
            if record.turn and changed.id in record.turn.follows:
                await self._store.change(record.id, partial(lifecycle.withdraw, reason=reason, now=time.time()))
