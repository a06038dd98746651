"""Takes a stored turn from where it stands to its end or its next pause. Starting and resuming are the same."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from ..adapter import Trail
from ..conversation import Ending
from ..errors import ChatopsError
from ..model.contract import ModelError, Usage
from ..say.answer import Answer
from ..say.progress import Call, Progress, begin, calls, cut_off, end, find, paused_call
from ..say.router import CANCELLED
from ..store import audit, turns, usage
from ..store.database import StoreError
from ..store.turn import State, Turn, addressed_to, ended
from . import approvals, cards, commands
from .asker import Asker, identify
from .recall import recall
from .report import Report, Result
from .rights import members
from .warden import Warden
from .withdrawal import withdraw

if TYPE_CHECKING:
    from .bot import Bot

log = logging.getLogger(__name__)
MOST_ATTEMPTS = 5


class Run:
    def __init__(self, bot: "Bot", turn: Turn, asking: Turn | None) -> None:
        """`asking` is the turn, if any, whose question this one may answer."""
        self.bot, self.turn, self._asking = bot, turn, asking
        self.adapter = bot.adapters[turn.platform]
        self.ending, self.spent = Ending(), list[Usage]()
        self.reply = self.adapter.reply(turn.place, Trail(turn.posted or (), self._record_posts, self.stop))
        self._asker: Asker | None = None
        self._handed_on = False
        self._recorded = 0
        self._first_word: float | None = None
        self._speaking = asyncio.create_task(self._speak())

    @property
    def over(self) -> bool:
        return self._speaking.done()

    def stop(self) -> None:
        self._speaking.cancel()

    async def finish(self) -> None:
        resumed, closing = self.turn.progress is not None, self._close_decided_card()
        try:
            whole = await self._hear_out()
            await self._deliver()
            await closing
        except asyncio.CancelledError:  # the process is ending, and the next one completes the turn
            closing.cancel()
            await self.reply.abandon()
            raise
        turn, progress = self.turn, self.turn.progress
        paused, seconds = bool(whole and progress and "pause" in progress), time.time() - turn.received
        made = list(calls(progress)) if progress and not paused else []
        if progress and paused:
            await self._pause(progress)
        elif not self._handed_on:
            await self._end()
        result = self._result(whole, paused)
        log.info("%s in %s: %s after %.2f s", turn.user, turn.channel, result, seconds)
        first_word, all_words = (None, None) if resumed else (self._first_word, seconds)
        for observe in self.bot.observers:
            observe(Report(turn.platform, result, first_word, all_words, self.spent, made))

    def _result(self, whole: bool, paused: bool) -> Result:
        if not whole:
            return "failed" if self.ending.failed else "stopped"
        if self.turn.kind != "ask":
            return "refused" if self.turn.kind == "ignored" else "command"
        return "paused" if paused else "command" if self._handed_on else "answered"

    async def go_private(self) -> None:
        """Moves the rest of the answer to where only the asker reads it, and out of shared memory."""
        turn = self.turn
        assert turn.progress
        place = await self.adapter.in_private(turn.place, turn.user)
        await self.reply.finish(Ending(Answer(notices=["I am answering in private."])))
        turn.progress["shown"] = len(turn.progress["rounds"])
        moved = {"channel": place.channel, "thread": place.thread, "direct": place.direct}
        await self._save(private=True, moved=moved, posted=None, card=None, **addressed_to(place))
        self.reply = self.adapter.reply(turn.place, Trail((), self._record_posts, self.stop))

    async def _speak(self) -> None:
        bot, turn = self.bot, self.turn
        if turn.stopped:
            raise asyncio.CancelledError
        if turn.attempts > MOST_ATTEMPTS:
            raise ChatopsError("I have given up on this message: I crashed each time that I tried to answer it.")
        if not (asker := await identify(bot, turn)):
            turn.kind = "ignored"
            return
        self._asker, turn.name = asker, asker.name
        if refusal := await commands.refusal(bot, turn, asker):
            turn.kind = "ignored"
            self.ending.failed = "limit" if asker.allowed else "forbidden"
            self.ending.answer.notices.append(refusal)
        elif turn.kind != "ask":
            self._say(await commands.obey(bot, turn, asker))
        elif not (self._asking and await self._answers(self._asking, asker)):
            await self._ask_model(asker)

    async def _ask_model(self, asker: Asker) -> None:
        bot, turn, answer = self.bot, self.turn, self.ending.answer
        recalled = await recall(bot, turn, asker)
        answer.notices += recalled.notices
        progress = turn.progress = turn.progress or begin(turn.text)
        progress["query"] = turn.text if turn.text.strip() else "Look at the attached file."
        slots = {**(turn.slots or {}), "context": recalled.context}
        pieces = await asker.setup.say.run(progress, recalled.history, slots, Warden(self, asker, recalled), answer)
        async with aclosing(pieces):
            async for piece in pieces:
                self._first_word = self._first_word or time.time() - turn.received
                self.reply.add(piece)
        bot.model_trouble = None
        if "pause" not in progress:
            self.ending.sources = recalled.sources if answer.text.strip() else []
        elif progress["pause"]["kind"] == "background":
            answer.notices.append(f"{paused_call(progress)['name']} runs in the background, and will report here.")

    async def _answers(self, asking: Turn, asker: Asker) -> bool:
        """Gives this message to the turn that asked for a value. False if it changes the subject instead."""
        assert asking.progress
        turn = self.turn
        meaning = await asker.setup.say.read_reply(asking.progress, turn.text, datetime.now(asker.timezone))
        if meaning == "value":

            def hand_on(connection: Connection) -> Turn | None:
                resumed = turns.requeue(
                    connection, asking, private=turn.private, slots=turn.slots, **addressed_to(turn.place)
                )
                if resumed:
                    turns.change(connection, turn, **ended("closed", time.time()))
                return resumed

            self._handed_on = bool(await asyncio.shield(self.bot.queue.submit(hand_on)))
            return self._handed_on
        await withdraw(self.bot, asking, "The person cancelled, or changed the subject.")
        if meaning == "cancel":
            turn.progress = begin(turn.text)
            turn.progress["rounds"].append({"text": CANCELLED, "calls": []})
            self._say(CANCELLED)
        return meaning == "cancel"

    def _say(self, text: str) -> None:
        self.ending.answer.text = self.ending.answer.text_with_tool_calls = text
        if text:
            self.reply.add(text)

    async def _hear_out(self) -> bool:
        """Waits for the answer. If it breaks off, a notice says why, and the result is False."""
        try:
            await self._speaking
            return True
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            self.ending.answer.finish_reason = "stopped"
            self.ending.answer.notices.append("Stopped.")
            return False
        except ChatopsError as error:
            log.warning("%s", problem := self.bot.redactor.redact(str(error)))
            if isinstance(error, ModelError):
                self.bot.model_trouble = problem, time.monotonic()
        except Exception:
            log.exception(problem := "Something went wrong on my side.")
        self.ending.failed = "error"
        self.ending.answer.notices.append(f"{problem} (turn {self.turn.id})")
        return False

    async def _deliver(self) -> None:
        try:
            await (self.reply.abandon() if self._handed_on else self.reply.finish(self.ending))
        except ChatopsError as error:
            log.error("The answer could not be delivered. %s", error)

    def _close_decided_card(self) -> "asyncio.Task[None]":
        card, progress = self.turn.card, self.turn.progress
        call = find(progress, card["call"]) if card and progress else None
        footer = card.get("footer", "") if card else ""
        return asyncio.create_task(approvals.close_card(self.bot, replace(self.turn), call, footer))

    async def _pause(self, progress: Progress) -> None:
        turn, settings, pause, call = self.turn, self.bot.settings, progress["pause"], paused_call(progress)
        await self._save(progress=progress, name=turn.name, posted=None, card=None)
        expires = time.time() + (settings.question_seconds if pause["kind"] == "value" else settings.approval_seconds)
        if pause["kind"] == "background":
            await self._go_on()
        elif pause["kind"] == "approval":
            await self._ask_approval(call, pause["approvers"], expires)
        else:
            await self._save(state="paused", awaits=pause["kind"], expires=expires)

    async def _ask_approval(self, call: Call, approvers: list[str] | None, expires: float) -> None:
        assert self._asker
        turn, holders = self.turn, members(self.bot.settings.roles, approvers or ())
        notify = [holder for holder in holders if holder.startswith(f"{turn.platform}:") and holder != turn.user]
        card = cards.open_card(turn, call, approvers, notify, datetime.fromtimestamp(expires, self._asker.timezone))
        try:
            posted = {"id": card.id, "message": await self.adapter.show(turn.place, card), "call": call["key"]}
        except ChatopsError as error:
            end(call, "refused", f"Not run: the request for approval could not be shown. {error}")
            await self._go_on(call)
        else:
            await self._save(state="paused", awaits=card.id, expires=expires, card=posted)

    async def _go_on(self, *ended_calls: Call) -> None:
        def store(connection: Connection) -> Turn | None:
            audit.record(connection, *(audit.of_call(self.turn, call) for call in ended_calls))
            return turns.requeue(connection, self.turn)

        await self.bot.queue.submit(store)

    async def _end(self) -> None:
        turn = self.turn
        dropped = cut_off(turn.progress) if turn.progress else []
        state: State = "done" if turn.kind == "ask" and turn.attempts <= MOST_ATTEMPTS else "closed"
        values = {"kind": turn.kind, "name": turn.name, "progress": turn.progress} | ended(state, time.time())
        await self._save(*(audit.of_call(turn, call) for call in dropped), **values)

    async def _save(self, *entries: audit.Entry, **values: Any) -> None:
        """Waits out a failing database: by now the reader has seen what this records."""
        spent, self._recorded = self.spent[self._recorded :], len(self.spent)

        def store(connection: Connection) -> None:
            turns.change(connection, self.turn, **values)
            audit.record(connection, *entries)
            usage.record(connection, self.turn, spent)

        await self.bot.database.write_patiently(store)
        for name, value in values.items():
            setattr(self.turn, name, value)

    async def _record_posts(self, messages: Sequence[str]) -> None:
        def store(connection: Connection) -> None:
            turns.change(connection, self.turn, posted=list(messages))
            if messages:
                turns.record_posts(connection, self.turn, messages)

        with suppress(StoreError):  # the answer matters more than its recovery
            await self.bot.database.write(store)
