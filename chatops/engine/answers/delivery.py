"""Sends a turn's outbox to its platform."""

import asyncio
import logging
import math
import time
from collections.abc import Sequence
from dataclasses import replace

from ...core.conversation import Card, Correction, Ending, Place
from ...core.errors import ChatopsError
from ...platform.contract import PostedMessages
from ...store.record import DecidedCard, TurnRecord
from ...store.turn_store import Extras, TurnStore
from ..access.platforms import Platforms
from ..records import cards, lifecycle
from .live_reply import LiveReply, replay, stored_place

log = logging.getLogger(__name__)
_REPAIR_TIMEOUT_SECONDS = 3600
_REPAIR_POLL_SECONDS = 1


class Delivery:
    def __init__(self, store: TurnStore, platforms: Platforms) -> None:
        self._store = store
        self._platforms = platforms

    async def finish_reply(self, reply: LiveReply, ending: Ending) -> bool:
        """Waits out an outage. False if no retry can help."""
        try:
            await reply.outgoing.finish(ending)
        except ChatopsError as error:
            log.error("The answer could not be delivered. %s", error)
            return False
        return True

    async def post_card(self, record: TurnRecord, place: Place, card: Card) -> tuple[str | None, str | None]:
        """The card's message, or else why it cannot be shown. Neither, if it is no longer wanted."""
        try:
            current = await self._store.get(record.id)
            if not (current and lifecycle.is_card_wanted(current, card)):
                return None, None
            return await self._platforms[record.platform].show(place, card), None
        except ChatopsError as error:
            return None, str(error)

    async def close_cards(self, record: TurnRecord, place: Place, decided: Sequence[DecidedCard]) -> None:
        """Takes the buttons off. If that fails they do nothing anyway."""
        for card in decided:
            if not card.message and record.state == "closed":  # showing it now would bring back what was erased
                continue
            try:
                await self._platforms[record.platform].show(place, cards.closed_card(card), card.message)
            except ChatopsError as error:
                log.warning("The card of turn %s keeps its buttons: %s", record.id, error)

    async def correct(self, record: TurnRecord, place: Place, corrections: Sequence[Correction]) -> None:
        for correction in corrections:
            try:
                await self._platforms[record.platform].correct(place, correction)
            except ChatopsError as error:
                log.warning("A message of turn %s keeps stale text: %s", record.id, error)

    async def adopt_stray_posts(self, record: TurnRecord) -> TurnRecord:
        """A post can land after a crash. Once it is known, the answer is completed in it like in any other."""
        may_have_posted = record.posting or (record.outbox and record.outbox.new_card) or _has_unconfirmed_card(record)
        if record.kind == "graph":  # it posts no text, so a stray in its thread is the triage's
            return record
        if record.moved or not may_have_posted:  # reading a thread is rate limited, and a crash may leave many
            return record
        try:
            found = await self._platforms[record.platform].own_messages(stored_place(self._store, record), record.at)
        except Exception as error:
            log.warning("A post may be repeated, as the thread could not be read: %s", error)
            return record
        strays = await self._store.unrecorded(record.channel, found)

        def adopt(stored: TurnRecord) -> TurnRecord:
            return replace(stored, posted=[*(stored.posted or ()), *strays], posting=False)

        return await self._store.change(record.id, adopt, Extras(posts=strays), retry=True) or record

    async def repair(self, turn_id: int, platform: str, place: Place) -> None:
        """For a replica that lost a turn while frozen. Its last edit may have landed on top of the final text."""
        deadline = time.monotonic() + _REPAIR_TIMEOUT_SECONDS
        record = await self._store.get(turn_id)
        # Another process has the turn, and nothing announces its end.
        while record and record.is_due and not record.recovered_reply and time.monotonic() < deadline:
            await asyncio.sleep(_REPAIR_POLL_SECONDS)
            record = await self._store.get(turn_id)
        if not (record and record.recovered_reply):
            return
        finished = record.recovered_reply
        age = math.inf if len(finished.messages) > 1 else 0  # a late answer keeps its own message, but gets no new one
        posted = PostedMessages(finished.messages, _ignore_posts, lambda: None, resumed=True, age=age)
        reply = self._platforms[platform].reply(replace(place, save_address=None), posted)
        await reply.finish(replay(finished.final_text, reply))


def _has_unconfirmed_card(record: TurnRecord) -> bool:
    return bool(record.outbox and any(card.message is None for card in record.outbox.decided_cards))


async def _ignore_posts(messages: Sequence[str]) -> None:
    pass
