"""Stores what was said in a thread while the bot was not part of it, or not running."""

import asyncio
import logging
import time
from dataclasses import replace

from ...core.redaction import Redactor
from ...platform.contract import Adapter
from ...store.record import TurnRecord
from ...store.turn_store import TurnStore
from ..events.intake import overheard

log = logging.getLogger(__name__)


class MissedMessages:
    def __init__(self, store: TurnStore, redactor: Redactor, retention_days: float | None) -> None:
        self._store = store
        self._redactor = redactor
        self._retention_days = retention_days

    async def catch_up(self, question: TurnRecord, adapter: Adapter, notices: list[str]) -> None:
        if not question.thread or question.starts_thread or adapter.in_process:
            return
        since = await self._store.thread_read_up_to(question)
        if self._retention_days:  # or what has aged out would be read again
            since = max(since, time.time() - self._retention_days * 86400)
        try:
            messages = await adapter.read_thread(question.place, since)
        except Exception as error:
            log.warning("The thread could not be read: %s", error)
            if not since:
                notices.append("I could not read this thread's earlier messages.")
            return
        missed = []
        for message in messages:
            if since < message.at < question.at:
                missed.append(await overheard(message, self._redactor))
                await asyncio.sleep(0)  # many short messages add up
        if missed:
            await self._store.add_overheard([replace(each, thread=question.thread) for each in missed])
