"""One answer on its way to a chat platform: its text, then its files."""

import asyncio
import logging
import math
from collections.abc import Sequence
from dataclasses import replace

from ...core.answer import File
from ...core.conversation import Correction, Ending, Place, Step
from ...core.errors import ChatopsError
from ..contract import OutgoingReply, PostedMessages
from ..pacing.pacer import PATIENCE
from ..pacing.writer import Frame, Gone, Writer
from ..step_list import live_lines
from .clock import now
from .destination import Destination
from .draft import Draft
from .draft_sender import DraftSender
from .feed import DraftFeed
from .footer import details_of, footer
from .typing_indicator import TypingIndicator
from .upkeep import MessageUpkeep
from .write_scheduler import WriteScheduler

log = logging.getLogger(__name__)
_LATELY_SECONDS = 10
"""Less than it takes for a silent replica's turns to pass to another."""


class PacedReply(OutgoingReply):
    def __init__(self, scheduler: WriteScheduler, writer: Writer, place: Place, posted: PostedMessages) -> None:
        self._scheduler = scheduler
        self._writer = writer
        self._place = place
        self._posted = posted
        self._destination = Destination(scheduler, writer, place, posted.before_post, posted.after_wait)
        dialect = replace(writer.dialect, limit=writer.dialect.limit - posted.reserved)
        live_frame = self._destination.shown_of(Frame(live=True))
        self._draft = Draft(dialect, posted.messages, posted.has_placeholder, live_frame)
        self._draft.posts_get_ids = scheduler.posts_get_ids
        self._typing = TypingIndicator(scheduler, writer, place)
        self._upkeep = MessageUpkeep(scheduler, self._destination, self._draft, posted)
        posted_at = now() - posted.age if posted.messages or posted.has_placeholder else math.inf
        self._sender = DraftSender(scheduler, self._destination, self._draft, self._upkeep, self._typing, posted_at)
        self._feed = DraftFeed(
            self._draft.text, posted.has_placeholder, lambda: self._sender.first_posted_at, self._wake_sender
        )
        self._sending_text: asyncio.Task[None] | None = None
        self._sending_files: asyncio.Task[None] | None = None

    def add(self, piece: str) -> None:
        self._feed.add(piece)
        # A sender that is waiting for its turn will see the piece anyway, and waking it for each is costly.
        if self._sender.idle or self._sender.awaits_steps_write or self._draft.may_complete_message:
            self._wake_sender()

    def rewrite(self, text: str) -> None:
        self._feed.rewrite(text)
        self._wake_sender()

    def steps(self, steps: Sequence[Step], progress: str = "") -> None:
        self._feed.status(live_lines(steps, progress))

    def batch_seconds(self) -> float:
        return self._scheduler.batch_seconds if self._sender.is_held_back else 0

    def expect_finish(self) -> None:
        self._sender.hold_for_finish()

    async def finish(self, ending: Ending) -> None:
        self._feed.finish(has_failed=ending.failed is not None)
        self._finish_draft(ending)
        try:
            # If this call is cancelled, the text goes on until `abandon`, which needs the id of a post in flight.
            await self._wait_unless_abandoned(self._wake_sender())
            if ending.answer.files and not self._sender.stopped:
                self._sending_files = self._scheduler.spawn(self._send_files(ending.answer.files))
                await self._wait_unless_abandoned(self._sending_files)
        finally:
            self._typing.end()
            if self._sending_files:
                self._sending_files.cancel()
        if self._draft.ids or self._sender.stopped:
            await self._wind_up()
        else:  # Nothing was shown, so nothing has replaced a placeholder such as Discord's "thinking…".
            await self._wind_up(self._scheduler.spawn(self._writer.working(self._place, False)))

    def cut_short(self) -> None:
        self._draft.is_cut_short = True

    def take_corrections(self) -> Sequence[Correction]:
        return self._upkeep.take_corrections()

    async def abandon(self) -> None:
        self._feed.stop()
        self._sender.stop()
        self._typing.end()
        if self._sending_files:
            self._sending_files.cancel()
        # A post in flight is awaited for its id, without which the next process would post again.
        tasks = [task for task in (self._wake_sender(), self._sending_files) if task]
        await asyncio.wait(tasks, timeout=PATIENCE)
        for task in tasks:
            task.cancel()
        await self._wind_up()
        self._upkeep.stop_tidying()  # The next process may give those messages other text.

    def wrote_lately(self) -> bool:
        return now() - self._sender.writing_until < _LATELY_SECONDS

    def _finish_draft(self, ending: Ending) -> None:
        """Steps and sources go in the frame, or else in small text, or else in the text."""
        answer = self._draft.text.since_break
        notices = ending.answer.notices
        has_message_to_frame = any(text.strip() for text in (answer, *notices))
        details = []
        if not (self._destination.frames_details and has_message_to_frame):
            details = details_of(ending)
            ending = replace(ending, steps=[], sources=[])
        frame = self._destination.shown_of(Frame(ending=ending))
        if self._writer.dialect.small_text:
            self._draft.finish(footer(answer, notices, ()), details, frame)
        else:
            self._draft.finish(footer(answer, notices, details), (), frame)

    def _wake_sender(self) -> asyncio.Task[None]:
        self._sender.wake()
        if self._sending_text is None:
            self._sending_text = self._scheduler.spawn(self._send_text())
        return self._sending_text

    async def _wait_unless_abandoned(self, task: asyncio.Task[None]) -> None:
        """Waits for the task and raises what it raised, but does not pass on a cancellation by `abandon`."""
        await asyncio.wait([task])
        if not (task.cancelled() and self._sender.stopped):
            task.result()

    async def _send_text(self) -> None:
        try:
            await self._sender.run()
        except Gone as error:
            log.info("A reply in %s has no reader: %s", self._place.channel, error)
            self._sender.stop()
            self._posted.lost()

    async def _send_files(self, files: Sequence[File]) -> None:
        notices = []
        for file in files:
            try:
                await self._destination.upload(file)
            except ChatopsError as error:
                notices.append(f"The file {file.name} could not be uploaded. {error}")
        if notices:
            await self._post_notices(notices)

    async def _post_notices(self, notices: Sequence[str]) -> None:
        """Posts them under all else, as a reply of their own."""

        async def record(ids: Sequence[str]) -> None:
            await self._posted.record([*self._draft.existing_ids, *ids])

        reply = PacedReply(
            self._scheduler, self._writer, self._place, replace(self._posted, messages=(), record=record)
        )
        ending = Ending()
        ending.answer.notices += notices
        try:
            await reply.finish(ending)
        except asyncio.CancelledError:
            await reply.abandon()
            raise

    async def _wind_up(self, *more_tasks: asyncio.Task[None]) -> None:
        """Waits a little for what the reader would notice if it were left undone, then for the ids to be stored."""
        tasks = [*self._upkeep.deletions, *more_tasks]
        if self._typing.task:
            tasks.append(self._typing.task)
        if tasks:
            await asyncio.wait(tasks, timeout=PATIENCE)
        await self._upkeep.stop_recording()
