"""Runs a queued turn: claims its record, answers if need be, delivers the outbox, and releases the record."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable
from contextvars import Context
from dataclasses import replace
from functools import partial

from ...core.conversation import Ending
from ...core.logs import current_turn
from ...core.tasks import Tasks
from ...store.database import TakenOver
from ...store.record import FinalText, Outbox, TurnRecord
from ...store.turn_store import TurnStore
from ..access.platforms import Platforms
from ..records import lifecycle
from ..records.lifecycle import DeliveryResult
from ..records.recorder import TurnRecorder
from .answering import GIVEN_UP, Answering
from .delivery import Delivery
from .live_reply import LiveReply, replay, stored_place
from .quarantine import GIVE_UP, SUSPECT, Quarantine
from .run_report import RunReport

log = logging.getLogger(__name__)


class Runner:
    def __init__(
        self,
        store: TurnStore,
        platforms: Platforms,
        background: Tasks,
        new_answering: Callable[[TurnRecorder, LiveReply], Answering],
    ) -> None:
        self._store = store
        self._new_answering = new_answering
        self._platforms = platforms
        self._background = background
        self._delivery = Delivery(store, platforms)
        self._quarantine = Quarantine()
        self._stops: dict[int, asyncio.Future[None]] = {}
        self.observers: list[Callable[[RunReport], None]] = []
        self.is_ending = False
        """The process is ending, so a cancelled run is no sign that another replica has its turn."""

    async def run(self, turn_id: int) -> None:
        current_turn.set(turn_id)
        # Registered before the claim, so that every stop either shows in the claimed record or finds this future.
        stop = asyncio.get_running_loop().create_future()
        self._stops[turn_id] = stop
        try:
            record = await self._store.change(turn_id, self._claim_unless_it_must_wait, retry=True)
            if record and record.claimed:
                await self._work(record, stop)
            elif record:
                await self._wait_and_work(record, stop)
        finally:
            if self._stops.get(turn_id) is stop:  # its next run may have begun already
                del self._stops[turn_id]

    def stop(self, turn_id: int) -> None:
        stop = self._stops.get(turn_id)
        if stop and not stop.done():
            stop.set_result(None)

    def _claim_unless_it_must_wait(self, record: TurnRecord) -> TurnRecord | None:
        claimed = lifecycle.claim(record)
        if claimed and (claimed.crashes >= SUSPECT or not self._platforms.has_started(record.platform)):
            return lifecycle.count_crash(record)
        return claimed

    async def _wait_and_work(self, record: TurnRecord, stop: asyncio.Future[None]) -> None:
        await self._platforms.wait_until_started(record.platform)
        async with self._quarantine.admit(record.crashes) as crashes:

            def claim(stored: TurnRecord) -> TurnRecord | None:
                return lifecycle.claim(replace(stored, crashes=crashes))

            if claimed := await self._store.change(record.id, claim, retry=True):
                await self._work(claimed, stop)

    async def _work(self, record: TurnRecord, stop: asyncio.Future[None]) -> None:
        if record.crashes:
            record = await self._delivery.adopt_stray_posts(record)
        outbox = record.outbox or Outbox()
        if not (record.is_active or outbox.final_text):
            place = stored_place(self._store, record)
            await self._delivery.close_cards(record, place, outbox.decided_cards)
            await self._delivery.correct(record, place, outbox.corrections)
            await self._release(record, DeliveryResult(outbox))
            return
        reply = LiveReply(self._store, self._platforms[record.platform], record, on_lost=partial(self.stop, record.id))
        try:
            if outbox.final_text:
                await self._deliver_stored(record, reply, outbox.final_text, stop)
            else:
                await self._answer_and_deliver(record, reply, stop)
        except (asyncio.CancelledError, TakenOver):  # another process completes the turn
            await reply.outgoing.abandon()
            if reply.outgoing.wrote_lately() and not self.is_ending:
                repair = self._delivery.repair(record.id, record.platform, reply.place)
                Context().run(self._background.start, repair)  # this task's context is tied to the lost job
            raise

    async def _answer_and_deliver(self, claimed: TurnRecord, reply: LiveReply, stop: asyncio.Future[None]) -> None:
        recorder = TurnRecorder(self._store, claimed)
        answering = self._new_answering(recorder, reply)
        decided = claimed.outbox.decided_cards if claimed.outbox else ()
        closing = asyncio.create_task(self._delivery.close_cards(claimed, reply.place, decided)) if decided else None
        try:
            conclusion = await answering.run(stop)
            reply.outgoing.expect_finish()
            record = await recorder.conclude(conclusion)
            if closing:
                await closing
        finally:
            recorder.abandon()
            if closing:
                closing.cancel()
        if record.turn:
            reply.outgoing.calls(record.turn.calls)
        ending = answering.ending
        if record.outbox and record.outbox.final_text:  # its notices also tell of a withdrawal meanwhile
            ending.answer.notices = list(record.outbox.final_text.notices)
        sent = replace(record.outbox or Outbox(), decided_cards=decided)
        has_reader = await self._deliver(record, reply, ending, sent, stop, was_recovered=claimed.crashes > 0)
        self._report(claimed, answering, recorder, has_reader)

    async def _deliver_stored(
        self, record: TurnRecord, reply: LiveReply, final_text: FinalText, stop: asyncio.Future[None]
    ) -> None:
        """The process that wrote this answer died before its reader had all of it."""
        assert record.outbox
        is_given_up = record.crashes >= GIVE_UP
        files = await self._store.files(record.id) if record.has_files and not is_given_up else []
        await self._delivery.close_cards(record, reply.place, record.outbox.decided_cards)
        ending = replay(FinalText(notices=(GIVEN_UP,)) if is_given_up else final_text, reply.outgoing)
        ending.answer.files = files
        await self._deliver(record, reply, ending, record.outbox, stop, was_recovered=True)

    async def _deliver(
        self,
        record: TurnRecord,
        reply: LiveReply,
        ending: Ending,
        sent: Outbox,
        stop: asyncio.Future[None],
        was_recovered: bool,
    ) -> bool:
        """Returns whether the reader got the answer."""
        if reply.is_held and sent.final_text and sent.final_text != FinalText():
            files = ending.answer.files
            ending = reply.show_held(record, sent.final_text, notifies=not sent.new_card)
            ending.answer.files = files
        if not stop.done():
            stop.add_done_callback(lambda _: reply.outgoing.cut_short())
        has_reader = await self._delivery.finish_reply(reply, ending)
        message = failure = None
        if sent.new_card:
            message, failure = await self._delivery.post_card(record, reply.place, sent.new_card)
        # No answer waits for corrections. They stay in the outbox, for a job that runs beside the thread.
        sent = replace(sent, corrections=())
        result = DeliveryResult(sent, message, failure, was_recovered, tuple(reply.outgoing.take_corrections()))
        await self._release(record, result, reply.unrecorded_posts)
        return has_reader

    async def _release(self, record: TurnRecord, result: DeliveryResult, unrecorded: Iterable[str] = ()) -> None:
        delivered = partial(lifecycle.delivered, result=result)
        await self._store.release(record.id, delivered, list(unrecorded), result.card_message)

    def _report(self, record: TurnRecord, answering: Answering, recorder: TurnRecorder, has_reader: bool) -> None:
        result = answering.result if has_reader else "failed"
        seconds = time.time() - record.received
        log.info("%s in %s: %s after %.2f s", record.user, record.channel, result, seconds)
        is_first_run = record.turn is None
        first_word = answering.first_word_at - record.received if answering.first_word_at and is_first_run else None
        report = RunReport(record.platform, result, first_word, seconds if is_first_run else None, recorder.usage)
        for observe in self.observers:
            observe(report)
