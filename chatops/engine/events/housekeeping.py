"""The periodic job that ends waits, expires pauses and reply tokens, and deletes turns past their retention."""

import asyncio
import logging
import time
from functools import partial

from ...core.errors import ChatopsError
from ...store.record import TurnRecord
from ...store.turn_store import TurnStore
from ...turn.pauses import Approval, Time
from ..access.platforms import Platforms
from ..records import lifecycle
from ..tool_calls.waiting import woken
from .approvals import Approvals

log = logging.getLogger(__name__)
_INTERVAL_SECONDS = 1


class Housekeeping:
    def __init__(
        self, store: TurnStore, platforms: Platforms, approvals: Approvals, retention_days: float | None
    ) -> None:
        self._store = store
        self._platforms = platforms
        self._approvals = approvals
        self._retention_days = retention_days

    async def run_forever(self) -> None:
        while True:
            try:
                await self.run_once()
            except ChatopsError as error:
                log.warning("Housekeeping waits. %s", error)
            except Exception:
                log.exception("Housekeeping failed")
            await asyncio.sleep(_INTERVAL_SECONDS)

    async def run_once(self) -> None:
        now = time.time()
        for record in await self._store.overdue(now):
            await self._handle_deadlines(record, now)
        if self._retention_days and await self._store.delete_older(now - self._retention_days * 86400):
            await self._store.scrub()

    async def _handle_deadlines(self, record: TurnRecord, now: float) -> None:
        if lifecycle.expire_token(record, now):
            await self._store.change(record.id, partial(lifecycle.expire_token, now=now))
        adapter = self._platforms.get(record.platform)
        if not adapter:
            return
        if lifecycle.queue_outbox(record):
            await self._store.change(record.id, lifecycle.queue_outbox)
        if not lifecycle.expire(record, now):
            return
        if isinstance(record.pause, Time):
            await self._store.change(record.id, partial(lifecycle.wake, event=woken(now), now=now))
        # The model tells the reader of an expired card, but a terminal's reader may be long gone.
        elif isinstance(record.pause, Approval) and not adapter.in_process:
            await self._approvals.expire(record)
        else:
            await self._store.change(record.id, partial(lifecycle.expire, now=now))
