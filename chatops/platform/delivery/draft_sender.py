"""Makes a draft's writes, one at a time, and finds another way when one fails."""

import asyncio
import logging
import math
from functools import partial
from typing import Any

from ...core.steps import run_steps_async
from ..pacing.pacer import PATIENCE, PREVIEW_INTERVAL, Claim, Rank
from ..pacing.writer import CannotEdit, Gone, TooLong, Unconfirmed, WriteFailed
from .claims import Claims, WriteTimes
from .clock import RESOLUTION, Wakeup, now
from .destination import Destination
from .draft import Draft, DraftMessage, Write
from .outage import MESSAGE_PATIENCE, FailureStreak
from .reservations import Reservations
from .streaming import Streaming
from .typing_indicator import TypingIndicator
from .upkeep import MessageUpkeep
from .write_scheduler import WriteScheduler

log = logging.getLogger(__name__)
_FINISH_WAIT = 0.25
"""The most seconds for which whole text waits for its ending."""


class DraftSender:
    """The draft says what to write, and the scheduler says when."""

    def __init__(
        self,
        scheduler: WriteScheduler,
        destination: Destination,
        draft: Draft,
        upkeep: MessageUpkeep,
        typing: TypingIndicator,
        first_posted_at: float,
    ) -> None:
        self._scheduler = scheduler
        self._destination = destination
        self._draft = draft
        self._text = draft.text
        self._upkeep = upkeep
        self._typing = typing
        self._wakeup = Wakeup()
        self._failures = FailureStreak(scheduler.first_attempts, MESSAGE_PATIENCE)
        self.stopped = False
        self.idle = True
        """There is nothing to write, so new text needs a `wake`."""
        self.first_posted_at = first_posted_at
        """When the reply's first message was sent. Infinite while it has none."""
        self.awaits_steps_write = False
        """The write that waits for the pacer has only steps to show, so new text needs a `wake`."""
        self.writing_until = -math.inf
        """When the last write ended. Infinite while one is in flight."""
        self._asked_at: float | None = None
        """Since when a write has been waiting for the pacer."""
        self._reservations = Reservations(scheduler, draft)
        self._times = WriteTimes(written_at=now(), opened_at=now())
        self._claims = Claims(draft, destination, self._reservations, self._times)
        self._streaming = Streaming(scheduler, destination, draft, self._times)
        self._held_until = -math.inf

    @property
    def is_held_back(self) -> bool:
        """A write has waited longer than it would with an ample budget, where only previews wait."""
        if self._asked_at is None:
            return False
        usual_wait = 2 * PREVIEW_INTERVAL if self._reservations.current else 0.05
        return now() - self._asked_at > usual_wait

    def wake(self) -> None:
        """Call it when the draft has changed."""
        if self._text.finished:
            self._times.due_at = self._times.due_at or now()
        self._wakeup.notify()

    def hold_for_finish(self) -> None:
        """Whole text that was written now would need a further write, only to change its frame."""
        self._held_until = now() + _FINISH_WAIT

    def stop(self) -> None:
        """Makes `run` return, once the write in flight has."""
        self.stopped = True
        self._wakeup.notify()

    async def run(self) -> None:
        """Returns when the finished draft is delivered, or after `stop`. Raises WriteFailed if it cannot be."""
        draft = self._draft
        self.idle = False
        try:
            while not self.stopped:
                if draft.needs_restart or self._streaming.ends_at <= now() + RESOLUTION:
                    await self._restart_with_edits()
                self._streaming.consider()
                if self._text.has_backlog:
                    await run_steps_async(self._text.render_steps())
                    continue
                write = draft.next_write()
                self._catch_up()
                if write:
                    await self._send_when_granted(write)
                elif self._text.finished:
                    return
                else:
                    self.idle = True
                    await self._wakeup.wait_for(lambda: self._text.stale or self.stopped, self._streaming.ends_at)
                    self.idle = False
            await self._streaming.stop()
        finally:
            self._reservations.release_all()

    # Waiting for the pacer

    async def _send_when_granted(self, planned: Write) -> None:
        """Waits for the pacer, and makes the write with the latest text if it is still the one that is due."""
        draft = self._draft
        claim = self._claims.for_write(planned)
        verdict = self._scheduler.ask(claim)
        verdict.add_done_callback(self._on_done)
        self.awaits_steps_write = claim.rank is Rank.STEPS
        self._asked_at = None if self.awaits_steps_write else now()

        def needs_other_claim() -> bool:
            has_outgrown_rank = self.awaits_steps_write and not draft.changes_only_status(planned)
            return has_outgrown_rank or draft.may_complete_message or draft.needs_restart

        write = None
        needs_edits = False
        try:
            await self._wakeup.wait_for(
                lambda: verdict.done() or self.stopped or needs_other_claim(),
                math.inf if planned.last else self._streaming.ends_at,
            )
            if verdict.done() and verdict.result():
                await self._wakeup.wait_for(lambda: self._text.finished or self.stopped, self._held_until)
                while self._text.has_backlog:
                    await run_steps_async(self._text.render_steps())
                write = self._refresh(planned)
            if write and draft.is_streamed and not self._streaming.takes(write):
                write = None
                needs_edits = True
        finally:
            self._asked_at = None
            self.awaits_steps_write = False
            if write is None:
                self._scheduler.withdraw(claim)

        if write:
            await self._send(write, claim)
        elif not verdict.done():
            return
        elif needs_edits or not verdict.result():
            await self._fall_back()
        else:  # The new text shows nothing yet, such as half a table.
            await self._wakeup.wait_for(lambda: self.stopped or self._text.finished, now() + 0.05)

    def _refresh(self, planned: Write) -> Write | None:
        """The planned write with the latest text. None if the claim that was made for it no longer fits."""
        if self.stopped or self._draft.needs_restart:
            return None
        self._text.render()
        write = self._draft.next_write()
        if write is None or write.kind != planned.kind:
            return None
        if planned.last and not write.last:
            return None
        return write

    # Sending

    async def _send(self, write: Write, claim: Claim) -> None:
        draft = self._draft
        message = draft.open
        self._times.written_at = now()
        is_answer_due = self._text.has_status or self._text.has_break
        if is_answer_due:
            self._upkeep.note_answer_due(True)
        if write.kind == "start":
            self._reservations.reserve_edit(self._destination.limits("edit"))
        sending = self._scheduler.spawn(self._scheduler.send(claim, partial(self._destination.attempt, write, message)))
        self.writing_until = math.inf
        sending.add_done_callback(self._on_written)
        try:
            await self._wait_for_write(sending, message)
            if not sending.done():
                await self._fall_back(hung_write=sending)
                return
            draft.confirm(write, sending.result())
        except WriteFailed as error:
            await self._recover(write, error)
        else:
            self.first_posted_at = min(self.first_posted_at, self._times.written_at)
            if not (is_answer_due or self._text.finished):
                self._upkeep.note_answer_due(False)
            if write.kind == "post":
                self._scheduler.posts_get_ids = draft.posts_get_ids
            self._failures.succeeded()
            self._restart_due_time()
            self._typing.end()
            if claim.reserve and draft.open:  # a post that got no id opens no message
                self._reservations.keep(claim)
                self._times.opened_at = self._times.written_at
        finally:
            if claim.reserve and claim is not self._reservations.current:
                self._scheduler.release(claim)
        self._catch_up()

    async def _wait_for_write(self, sending: asyncio.Task[Any], message: DraftMessage | None) -> None:
        """Waits for a new message however long it takes, and for a change only until it holds up finished text."""
        await self._wakeup.wait_for(lambda: sending.done() or (message and self._times.due_at))
        due_at = self._times.due_at or self._times.written_at
        await self._wakeup.wait_for(sending.done, max(due_at + PATIENCE, self._times.written_at + 1))

    def _restart_due_time(self) -> None:
        self._times.due_at = now() if self._text.finished else None

    def _catch_up(self, hung_write: asyncio.Task[Any] | None = None) -> None:
        """Does what follows from the draft's last change."""
        self._reservations.catch_up()
        self._upkeep.catch_up(hung_write)

    def _on_written(self, _: object) -> None:
        self.writing_until = now()
        self._wakeup.notify()

    def _on_done(self, _: object) -> None:
        self._wakeup.notify()

    # After a failure

    async def _recover(self, write: Write, error: WriteFailed) -> None:
        """Changes course, or waits to try again. Raises the error if nothing can help."""
        draft = self._draft
        message = draft.open
        log.warning("A %s in %s failed: %s", write.kind, self._destination.place.channel, error)
        if message and isinstance(error, Unconfirmed):
            message.shown = None

        if isinstance(error, Gone) and write.kind != "start":
            if message is None or message.words or message.shown:
                raise error
            draft.close_message()  # A leftover, which the interrupted run may have deleted itself.
        elif isinstance(error, TooLong) and not draft.is_streamed:
            if not draft.shrink(write):
                raise error
        elif message and isinstance(error, CannotEdit):
            message.streaming = write.kind == "append"  # If only that was refused, the stream still needs its stop.
            await self._fall_back()
        elif draft.is_streamed and (message is None or isinstance(error, Unconfirmed | TooLong)):
            await self._fall_back()  # The stream did not start, is full, or holds text that is not known.
        elif message and message.shown is None and now() - self._times.written_at >= PATIENCE:
            await self._fall_back()  # An edit that timed out may yet land, on top of whatever is written next.
        else:
            await self._back_off(write, error)

    async def _back_off(self, write: Write, error: WriteFailed) -> None:
        retry_at = self._failures.failed(error, self._times.written_at, now())
        if self._text.finished and self._failures.is_hopeless(now()):
            raise error

        def retry_is_too_late() -> bool:
            """Finished text would wait too long for this message, and can go in another."""
            if self._draft.open is None or self._times.due_at is None:
                return False
            return retry_at > self._times.due_at + PATIENCE

        await self._wakeup.wait_for(lambda: self.stopped or retry_is_too_late(), retry_at)
        # After a failed append comes the stream's stop, which has a rate limit of its own and may well work.
        if retry_is_too_late() and not self.stopped and write.kind != "append":
            await self._fall_back()

    async def _fall_back(self, hung_write: asyncio.Task[Any] | None = None) -> None:
        """Goes from a stream to edits, or from the open message to a new one."""
        draft = self._draft
        if draft.is_streamed:
            await self._restart_with_edits()
        else:
            if draft.open and hung_write:
                draft.open.shown = None
            draft.close_message()
        self._restart_due_time()
        self._catch_up(hung_write)

    async def _restart_with_edits(self) -> None:
        await self._streaming.stop()
        if self._text.rewritten:  # Text that is taken back must not wait for a preview's turn.
            self._reservations.release_all()
        self._draft.restart_with_edits()
