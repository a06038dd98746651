"""One answer on its way to a chat platform, a write at a time."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from ..adapter import Trail
from ..conversation import Ending, Place
from ..errors import ChatopsError
from ..tooling.context import File
from .courier import OUTAGE, Bell, Courier, backoff, now
from .draft import Draft, Message, Write
from .pacer import PATIENCE, Claim, Rank
from .seams import footer
from .writer import CannotEdit, Gone, Limit, TooLong, Unconfirmed, WriteFailed, Writer

log = logging.getLogger(__name__)

QUIET = 2.0
"""Seconds with nothing shown, after which a sign says that an answer is coming."""


class PacedReply:
    def __init__(self, courier: Courier, writer: Writer, place: Place, trail: Trail) -> None:
        self._courier, self._writer, self._place, self._trail = courier, writer, place, trail
        self._stream = writer.stream(place)
        self._draft = Draft(writer.dialect, trail.messages, self._stream.dialect if self._stream else None)
        self._bell = Bell()
        self._idle = self._stopped = False
        self._written_at = now()
        self._due_at: float | None = None
        """Since when text that completes a message has been waiting."""
        self._stream_ends = 0.0
        self._opening: tuple[Message | None, Claim] | None = None
        """The open message, and the claim that reserved its last write."""
        self._failures, self._failing_since = 0, 0.0
        self._recorded = list(trail.messages)
        self._recording: asyncio.Task[None] | None = None
        self._chores: list[asyncio.Task[None]] = []
        self._shown = asyncio.Event()
        self._quiet = asyncio.get_running_loop().call_later(QUIET, lambda: self._chore(self._show_working))
        self._delivery: asyncio.Task[None] | None = None

    def add(self, piece: str) -> None:
        self._draft.add(piece)
        if self._idle or not self._delivery or self._draft.pressing:
            self._wake()

    def status(self, text: str) -> None:
        self._draft.status(text)
        self._wake()

    async def finish(self, ending: Ending) -> None:
        self._draft.finish(footer("".join(self._draft.pieces), ending.answer.notices, ending.sources))
        self._due_at = self._due_at or now()
        try:
            await asyncio.shield(self._wake())
            failures = [failure for file in ending.answer.files if (failure := await self._upload(file))]
            if failures and not self._stopped:
                await self._tell(failures)
        finally:
            self._end_quiet()
        if not self._draft.ids and not self._stopped:
            self._chore(partial(self._writer.working, self._place, False))
        await self._settle()

    async def abandon(self) -> None:
        self._stopped = True
        self._end_quiet()
        # A post in flight is awaited for its id, without which the next process would post again.
        await asyncio.wait([delivery := self._wake()], timeout=PATIENCE)
        delivery.cancel()
        await self._settle()

    def _wake(self) -> asyncio.Task[None]:
        self._bell.set()
        self._delivery = self._delivery or self._courier.spawn(self._deliver())
        return self._delivery

    async def _until(self, condition: Callable[[], object], deadline: Callable[[], float | None]) -> bool:
        """Whether the condition came true before the deadline, which may move meanwhile."""
        while not condition():
            if (end := deadline()) is not None and end <= now() + 0.001:
                return False
            await self._bell.rung(end)
        return True

    async def _deliver(self) -> None:
        draft = self._draft
        try:
            while not self._stopped:
                if (end := self._rollover()) and end <= now() + 0.001:
                    draft.end_stream()
                write = draft.next()
                self._keep_up()
                if write:
                    await self._attempt(write)
                elif draft.finished:
                    return
                else:
                    self._idle = True
                    await self._until(lambda: draft.stale or self._stopped, self._rollover)
                    self._idle = False
        except Gone as error:
            log.info("A reply in %s has no reader: %s", self._place.channel, error)
            self._stopped = True
            self._trail.lost()
        finally:
            if self._opening:
                self._courier.release(self._opening[1])

    def _rollover(self) -> float | None:
        return self._stream_ends if self._draft.open and self._draft.open.streaming else None

    async def _attempt(self, planned: Write) -> None:
        """Waits for the pacer, and makes the write if it is still the one that is due."""
        draft, claim = self._draft, self._claim(planned)
        granted = self._courier.ask(claim, queue=planned.kind != "start")
        granted.add_done_callback(self._ring)
        write = None
        try:
            in_time = await self._until(
                lambda: granted.done() or self._stopped or (draft.pressing and not planned.last),
                lambda: self._give_up_at(planned, claim) if planned.last else self._rollover(),
            )
            if granted.done() and granted.result() and not self._stopped:
                draft.render()
                write = draft.next()
        finally:
            if not write or (write.kind, write.last) not in ((planned.kind, planned.last), (planned.kind, True)):
                write = None
                self._courier.withdraw(claim)
        if write:
            await self._send(write, claim)
        elif (planned.last and not in_time) or (granted.done() and not granted.result()):
            await self._go_round()
        elif granted.done() and not draft.finished:  # The new text shows nothing yet, such as half a table.
            await self._pause(0.05)

    def _claim(self, write: Write) -> Claim:
        if write.last:
            self._due_at = self._due_at or now()
            return Claim(Rank.FINISHED, self._limits(write.kind), self._due_at)
        if self._opening:
            return Claim(Rank.PREVIEW, self._limits(write.kind), self._written_at)
        last = self._limits("stop" if self._draft.native else "edit")
        return Claim(Rank.FIRST_WORDS, self._limits(write.kind), self._written_at, reserve=last)

    def _limits(self, kind: Any) -> Sequence[Limit]:
        api = self._stream if self._stream and kind not in ("post", "edit") else self._writer
        return api.limits(self._place, kind)

    def _give_up_at(self, write: Write, claim: Claim) -> float | None:
        """When to stop waiting for budget. Never, if a new message would wait for the same limits."""
        if write.kind == "post" or set(claim.limits) <= set(self._limits("post")):
            return None
        return claim.since + PATIENCE

    async def _send(self, write: Write, claim: Claim) -> None:
        draft, message = self._draft, self._draft.open
        self._written_at = sent = now()
        sending = self._courier.spawn(self._courier.send(claim, partial(self._call, write, message)))
        sending.add_done_callback(self._ring)
        try:
            if not await self._until(
                sending.done, lambda: max(self._due_at + PATIENCE, sent + 1) if message and self._due_at else None
            ):
                await self._go_round(hung=sending)
                return
            draft.confirm(write, sending.result())
        except WriteFailed as error:
            await self._recover(write, error)
        else:
            self._failures, self._due_at = 0, now() if draft.finished else None
            self._end_quiet()
            if self._stream and write.kind == "start":
                self._stream_ends = sent + 0.9 * self._stream.lifetime
            if claim.reserve:
                self._opening = draft.open, claim
        finally:
            if claim.reserve and not (self._opening and self._opening[1] is claim):
                self._courier.release(claim)
        self._keep_up()

    async def _call(self, write: Write, message: Message | None) -> str | None:
        place, stream = self._place, self._stream
        if message is None:
            return await (stream.start if stream and write.kind == "start" else self._writer.post)(place, write.text)
        if stream and write.kind != "edit":
            extend = stream.append if write.kind == "append" else stream.stop
            await extend(place, message.id, write.text.removeprefix(message.words))
        else:
            await self._writer.edit(place, message.id, write.text)
        return None

    async def _recover(self, write: Write, error: WriteFailed) -> None:
        """Changes course after a failed write, or waits to try again. Raises if nothing can help."""
        draft, message = self._draft, self._draft.open
        log.warning("A %s in %s failed: %s", write.kind, self._place.channel, error)
        if isinstance(error, Gone):
            if message is None or message.words or message.shown:
                raise error
            draft.close_message()  # A leftover, which the interrupted run may have deleted itself.
        elif isinstance(error, TooLong) and not draft.native:
            if not draft.shrink(write):
                raise error
        elif message and isinstance(error, CannotEdit):
            message.streaming = False
            await self._go_round()
        elif draft.native and (message is None or isinstance(error, Unconfirmed | TooLong)):
            await self._go_round()
        else:
            if message and isinstance(error, Unconfirmed):
                message.shown = None
                if now() - self._written_at >= PATIENCE:  # It may yet land, on top of whatever is written next.
                    return await self._go_round()
            await self._back_off(error)
        return None

    async def _back_off(self, error: WriteFailed) -> None:
        self._failing_since = self._failing_since if self._failures else now()
        self._failures += 1
        if self._draft.finished and now() - self._failing_since > OUTAGE:
            raise error
        retry_at = now() + backoff(self._failures, error)

        def deadline() -> float:
            return min(retry_at, self._due_at + PATIENCE) if self._draft.open and self._due_at else retry_at

        await self._until(lambda: self._stopped, deadline)
        if deadline() < retry_at and not self._stopped:
            await self._go_round()

    async def _pause(self, seconds: float) -> None:
        end = now() + seconds
        await self._until(lambda: self._stopped or self._draft.pressing, lambda: end)

    async def _go_round(self, hung: asyncio.Task[Any] | None = None) -> None:
        """Gives up on the open message, or on native streaming."""
        draft, message = self._draft, self._draft.open
        if draft.native:
            if self._stream and message and message.streaming:  # A live stream takes no edits.
                stop = partial(self._stream.stop, self._place, message.id, "")
                await asyncio.wait([self._courier.spawn(self._courier.insist(self._limits("stop"), stop))], timeout=1)
            draft.use_edits()
        else:
            if message and hung:
                message.shown = None
            draft.close_message()
        self._due_at = now() if draft.finished else None
        self._keep_up(hung)

    def _keep_up(self, hung: asyncio.Task[Any] | None = None) -> None:
        """Does what follows from the draft's last change, without holding up the next write."""
        draft = self._draft
        if self._opening and self._opening[0] is not draft.open:
            self._courier.release(self._opening[1])
            self._opening = None
        while draft.untidy:
            tidy = partial(self._tidy, draft.untidy.pop(), hung)
            self._courier.spawn(tidy()) if hung else self._chore(tidy)
        if draft.ids != self._recorded and (self._recording is None or self._recording.done()):
            self._recording = self._courier.spawn(self._record())

    async def _record(self) -> None:
        while self._draft.ids != self._recorded:
            self._recorded = self._draft.ids[:]
            await self._trail.record(self._recorded)

    async def _tidy(self, message: Message, hung: asyncio.Task[Any] | None) -> None:
        if hung:
            await asyncio.wait([hung])
        if message.words:
            edit = partial(self._writer.edit, self._place, message.id, message.words)
            await self._courier.insist(self._limits("edit"), edit)
        else:
            delete = partial(self._writer.delete, self._place, message.id)
            await self._courier.insist(self._limits("edit"), delete, learn=False)

    async def _upload(self, file: File) -> str | None:
        """Returns a sentence for the reader if it fails."""
        if self._stopped:
            return None
        try:
            upload = partial(self._writer.upload, self._place, file)
            await self._courier.insist(self._limits("post"), upload, patience=10, learn=False)
        except ChatopsError as error:
            return f"The file {file.name} could not be uploaded. {error}"
        return None

    async def _tell(self, notices: Sequence[str]) -> None:
        """Posts notices under all else."""
        before = self._draft.ids

        async def record(ids: Sequence[str]) -> None:
            await self._trail.record([*before, *ids])

        note = PacedReply(self._courier, self._writer, self._place, Trail((), record, self._trail.lost))
        ending = Ending()
        ending.answer.notices += notices
        await note.finish(ending)

    async def _show_working(self) -> None:
        # Platforms limit signs too, at 50 calls a minute or more, and each takes two.
        claim = Claim(Rank.FIRST_WORDS, [Limit(f"{self._place.channel.partition(':')[0]}:working", 25, 60)], now())
        if await self._courier.ask(claim, queue=False):
            with suppress(WriteFailed):
                await self._courier.send(claim, partial(self._writer.working, self._place, True))
            await self._shown.wait()
            await self._writer.working(self._place, False)

    def _end_quiet(self) -> None:
        self._quiet.cancel()
        self._shown.set()

    def _chore(self, work: Callable[[], Awaitable[None]]) -> None:
        async def run() -> None:
            await work()

        self._chores.append(self._courier.spawn(run()))

    async def _settle(self) -> None:
        if self._recording:
            await asyncio.wait([self._recording])
        if self._chores:
            await asyncio.wait(self._chores, timeout=PATIENCE)

    def _ring(self, _: object) -> None:
        self._bell.set()
