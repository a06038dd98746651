"""Presses on a reply's buttons. Each does what typing would do, for those who may type it."""

import time
from collections.abc import Sequence
from dataclasses import replace

from ...core.conversation import Choices, Incoming
from ...core.errors import ChatopsError
from ...store.record import TurnRecord
from ...store.turn_store import TurnStore
from ...store.turns import parse_id
from ...turn.pauses import Value
from ..access.asker import Askers
from ..records.withdrawals import Withdrawals
from .intake import Intake

_CHOICES_PREFIX = "choice-"
_CLOSED = "That question is no longer open."
_ENDED = "That answer has already ended."


def choices_of(turn_id: int, question: Value) -> Choices | None:
    """A turn asks once: its call goes on in the turn that gives the value."""
    return Choices(f"{_CHOICES_PREFIX}{turn_id}", question.choices, question.several) if question.choices else None


class Buttons:
    """Each method returns the reason if the press is refused."""

    def __init__(self, store: TurnStore, intake: Intake, withdrawals: Withdrawals, askers: Askers) -> None:
        self._store = store
        self._intake = intake
        self._withdrawals = withdrawals
        self._askers = askers

    async def choose(self, choices_id: str, picked: Sequence[int], press: Incoming) -> str | None:
        asking = await self._find(choices_id.removeprefix(_CHOICES_PREFIX), press.place.channel)
        question = asking.pause if asking else None
        if not (asking and isinstance(question, Value) and (question.expires_at or 0) > time.time()):
            return _CLOSED
        if press.user != asking.user:
            return "Only the person who asked can answer this."
        if not picked or not all(0 <= index < len(question.choices) for index in picked):
            return "That is not one of the choices."
        if len(picked) > 1 and not question.several:
            return "Choose only one."
        # Every press on one question has the same id, so that only the first counts.
        message_id = f"{_CHOICES_PREFIX}{asking.id}"
        latest = await self._store.open_question(replace(asking, command=False))
        if not latest or latest.id != asking.id or await self._store.of_message(asking.channel, message_id):
            return _CLOSED
        reply = replace(
            press,
            id=message_id,
            place=replace(press.place, thread=asking.thread, direct=asking.direct),
            text=_as_literal(", ".join(question.choices[index] for index in picked)),
            to="bot",
            command=False,
            private=asking.private,
            reply_to="",
        )
        await self._intake.take(reply)
        return None

    async def stop(self, turn: str, user: str, channel: str) -> str | None:
        record = await self._find(turn, channel)
        if not (record and (record.is_active or record.is_being_delivered)):
            return _ENDED
        if user != record.user and (refusal := await self._why_other_may_not_stop(record, user)):
            return refusal
        return None if await self._withdrawals.stop_turn(record) else _ENDED

    async def stop_by_reaction(self, message_id: str, user: str, channel: str) -> str | None:
        """On an answer that has ended, a reaction is only a reaction."""
        turn_id = await self._store.turn_of_post(channel, message_id)
        refusal = await self.stop(str(turn_id), user, channel) if turn_id else None
        return None if refusal == _ENDED else refusal

    async def _why_other_may_not_stop(self, record: TurnRecord, user: str) -> str | None:
        """Anybody who may use the bot there may silence an answer, but not end a job in the background."""
        if record.private or not record.is_being_written:
            return "Only the person who asked can stop this."
        try:
            presser = await self._askers.identify(replace(record, user=user, name="", from_bot=False))
        except ChatopsError as error:
            return str(error)
        return None if presser and presser.allowed else "You are not allowed to use this bot here."

    async def _find(self, turn: str, channel: str) -> TurnRecord | None:
        turn_id = parse_id(turn)
        record = await self._store.get(turn_id) if turn_id else None
        return record if record and record.place.channel == channel else None


def _as_literal(value: str) -> str:
    """In quotes, a choice such as "stop" is read as a value."""
    return f"`{value}`" if '"' in value else f'"{value}"'
