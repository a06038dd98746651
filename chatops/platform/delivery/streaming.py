"""Decides when a draft goes by the platform's streaming API, and when it has to leave it."""

import asyncio
import math

from .claims import WriteTimes
from .destination import Destination
from .draft import Draft, Write
from .write_scheduler import WriteScheduler


class Streaming:
    def __init__(self, scheduler: WriteScheduler, destination: Destination, draft: Draft, times: WriteTimes) -> None:
        self._scheduler = scheduler
        self._destination = destination
        self._draft = draft
        self._times = times
        self._has_considered = False

    def consider(self) -> None:
        """Acts once, at the first words. If the pacer turns the stream's start down, the draft goes back to edits."""
        text = self._draft.text
        if self._has_considered or text.has_status or not text.pieces:
            return
        self._has_considered = True
        stream = self._destination.find_stream()
        if stream and not self._draft.existing_ids and (stream.preferred or not text.finished):
            self._draft.restart_with_stream(stream.dialect)

    def takes(self, write: Write) -> bool:
        stream = self._destination.stream
        message = self._draft.open
        assert stream
        only_appends = message is None or write.text.startswith(message.words)
        return only_appends and stream.takes(self._destination.place, write.text, write.frame)

    @property
    def ends_at(self) -> float:
        """When the open message's stream must be stopped, lest it lapse."""
        stream = self._destination.stream
        message = self._draft.open
        if stream and message and message.streaming:
            return self._times.opened_at + 0.9 * stream.lifetime
        return math.inf

    async def stop(self) -> None:
        """A live stream takes no edits. If this fails, so will the next edit, and the text goes in a new message."""
        message = self._draft.open
        if message and message.streaming:
            stopping = self._scheduler.spawn(self._destination.stop_stream(message.id))
            await asyncio.wait([stopping], timeout=1)
