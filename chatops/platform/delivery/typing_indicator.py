"""Shows that an answer is coming, for as long as there is nothing else to see."""

import asyncio
from functools import partial

from ...core.conversation import Place
from ..pacing.writer import Limit, Writer
from .write_scheduler import WriteScheduler

_DELAY = 2.0
"""Seconds with nothing shown before the indicator appears."""


class TypingIndicator:
    def __init__(self, scheduler: WriteScheduler, writer: Writer, place: Place) -> None:
        self._scheduler = scheduler
        self._writer = writer
        self._place = place
        self._ended = asyncio.Event()
        self._timer = asyncio.get_running_loop().call_later(_DELAY, self._begin)
        self.task: asyncio.Task[None] | None = None
        """Done once the indicator has been shown and cleared. None if it never came to that."""

    def end(self) -> None:
        self._timer.cancel()
        self._ended.set()

    def _begin(self) -> None:
        self.task = self._scheduler.spawn(self._show())

    async def _show(self) -> None:
        platform = self._place.channel.partition(":")[0]
        # Platforms allow 50 such calls a minute or more, and an indicator takes two: to show it and to clear it.
        limit = Limit(f"{platform}:working", 25, 60)
        if await self._scheduler.send_if_room([limit], partial(self._writer.working, self._place, True)):
            await self._ended.wait()
            await self._writer.working(self._place, False)
