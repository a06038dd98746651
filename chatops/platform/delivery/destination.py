"""The place that a reply goes to, with the platform's two ways of writing there: messages, and a native stream."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ...core.answer import File
from ...core.conversation import Correction, Place
from ..pacing.writer import PLAIN, Frame, FramingWriter, Gone, Limit, Stream, Writer
from .draft import DraftMessage, Write, WriteKind
from .write_scheduler import WriteScheduler

_UPLOAD_PATIENCE = 10.0
"""Seconds for which an upload is tried again although the platform takes other writes."""


class Destination:
    def __init__(
        self,
        scheduler: WriteScheduler,
        writer: Writer,
        place: Place,
        before_post: Callable[[], Awaitable[None]] | None = None,
        after_wait: bool = False,
    ) -> None:
        self.after_wait = after_wait
        self._before_post = before_post
        self._scheduler = scheduler
        self._writer = writer
        self.place = replace(place, notify="")
        self._place_of_next_post = place
        self.stream: Stream | None = None
        """Set by `find_stream`."""
        self._framing = writer if isinstance(writer, FramingWriter) else None
        self.frames_details = bool(self._framing and self._framing.frames_details)

    def find_stream(self) -> Stream | None:
        if not self._place_of_next_post.notify:  # a stream can mention nobody
            self.stream = self._writer.stream(self.place)
        return self.stream

    def shown_of(self, frame: Frame) -> Frame:
        return frame if self._framing and self._framing.shows(self.place, frame) else PLAIN

    def limits(self, kind: WriteKind) -> Sequence[Limit]:
        if kind == "post" or kind == "edit":
            return self._writer.limits(self.place, kind)
        assert self.stream
        return self.stream.limits(self.place, kind)

    async def attempt(self, write: Write, message: DraftMessage | None) -> str | None:
        """Makes one attempt at a write that the pacer has granted. Returns the message's id, if it is a new one."""
        if message is None and self._before_post:
            await self._before_post()
        if write.kind == "post":
            place = self._place_of_next_post
            if self._framing:
                message_id = await self._framing.post(place, write.text, write.frame)
            else:
                message_id = await self._writer.post(place, write.text)
            self._place_of_next_post = self.place  # only the first one notifies
            return message_id
        if write.kind == "edit":
            assert message
            if self._framing:
                await self._framing.edit(self.place, message.id, write.text, write.frame)
            else:
                await self._writer.edit(self.place, message.id, write.text)
            return None
        assert self.stream
        if write.kind == "start":
            return await self.stream.start(self.place, write.text)
        assert message
        addition = write.text.removeprefix(message.words)
        if write.kind == "append":
            await self.stream.append(self.place, message.id, addition)
        elif self._framing:
            await self.stream.stop(self.place, message.id, addition, write.frame)
        else:
            await self.stream.stop(self.place, message.id, addition)
        return None

    # The writes below wait for the pacer themselves, and wait out an outage.

    async def correct(self, correction: Correction) -> None:
        with suppress(Gone):
            if correction.text:
                edit = partial(self._writer.edit, self.place, correction.message, correction.text)
                await self._scheduler.deliver(self.limits("edit"), edit)
            else:
                delete = partial(self._writer.delete, self.place, correction.message)
                await self._scheduler.deliver(self._writer.limits(self.place, "delete"), delete, learn=False)

    async def stop_stream(self, message_id: str) -> None:
        assert self.stream
        stop = partial(self.stream.stop, self.place, message_id, "")
        await self._scheduler.deliver(self.limits("stop"), stop)

    async def upload(self, file: File) -> None:
        upload = partial(self._writer.upload, self.place, file)
        await self._scheduler.deliver(self.limits("post"), upload, _UPLOAD_PATIENCE, learn=False)
