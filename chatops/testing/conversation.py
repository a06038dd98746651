"""Talks to a sandboxed bot, one message or press at a time."""

import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, TypeVar
from uuid import uuid4

from ..core.answer import File
from ..core.conversation import Card, Citation, Ending, Incoming, Place
from ..core.errors import ChatopsError
from ..engine.records.cards import open_card_id
from ..model.contract import Usage
from ..say.say import Say
from ..store import selection
from ..store.record import TurnRecord
from ..store.rows import storable
from ..turn.calls import Call
from ..turn.life import already_answered
from ..turn.pauses import Approval, Value
from .sandbox import Sandbox

T = TypeVar("T")


@dataclass(frozen=True)
class Reply:
    """Everything that the bot did after one message or press, until it was idle again."""

    text: str
    requests: list[dict[str, Any]]
    """The turn's calls so far, as {"id", "name", "arguments"}, whether or not they ran."""
    responses: list[dict[str, Any]]
    """Those that have ended, as {"id", "name", "result"}."""
    calls: list[dict[str, Any]]
    """The requests again. One that has ended has its "outcome", as in the audit."""
    question: str | None
    """What the bot asks, if it waits for a value."""
    card: Card | None
    """The card, if it waits for Approve or Deny."""
    files: list[File]
    sources: list[Citation]
    """The documents that the model was given."""
    cited: list[Citation]
    """Those that are shown under the answer, because it used them."""
    notices: list[str]
    """What the bot says beside the answer, or to somebody whose press it refuses."""
    failed: bool
    prompt: list[dict[str, Any]]
    usage: list[Usage]

    @property
    def results(self) -> list[str]:
        """What the model was told of each call that has ended."""
        return [response["result"] for response in self.responses]


class Conversation:
    """A conversation in a new channel, which has the profile of `channel`."""

    def __init__(self, sandbox: Sandbox, channel: str = "") -> None:
        self._sandbox = sandbox
        self._adapter = sandbox.adapter
        self._place = Place(f"{sandbox.adapter.name}:{uuid4().hex[:8]} {channel}".strip())

    async def say(self) -> Say:
        """The `Say` that answers in this channel."""
        room = await self._adapter.room(self._place.channel)
        return self._sandbox.profiles.of(self._place.channel, room.aliases).say

    async def add_earlier(self, text: str, answer: str, user: str) -> None:
        """Puts a message, and the answer if it had one, into the history."""
        now = time.time()
        record = TurnRecord(
            channel=self._place.channel,
            thread=self._place.thread,
            message=uuid4().hex,
            user=f"{self._adapter.name}:{storable(user)}",
            name=storable(user),
            text=storable(text),
            kind="ask" if answer else "heard",
            state="done",
            turn=already_answered(text, answer) if answer else None,
            at=now,
            received=now,
            ended=now,
        )
        await self._sandbox.store.add_overheard([record])

    async def ask(self, text: str, user: str = "ann", roles: Iterable[str] = ()) -> Reply:
        asker = self._adapter.person_with_roles(user, roles)
        await self._adapter.inbox.receive(Incoming(uuid4().hex, self._place, asker, text, time.time()))
        return await self._reply()

    async def press(self, approve: bool, user: str | None = None, roles: Iterable[str] | None = None) -> Reply:
        """By default the asker presses a confirmation, and a holder of the required roles presses an approval."""
        paused = await self._paused()
        if not (paused and isinstance(paused.pause, Approval)):
            raise ChatopsError("No card waits for a decision.")
        approvers = paused.pause.approvers
        if roles is not None:
            presser = self._adapter.person_with_roles(user or "approver", roles)
        elif user is not None:
            presser = f"{self._adapter.name}:{user}"
        elif approvers is None:
            presser = paused.user
        else:
            presser = self._adapter.person_with_roles("approver", approvers)
        refusal = await self._adapter.inbox.pressed(open_card_id(paused) or "", approve, presser, self._place.channel)
        return await self._reply(refusal)

    async def _paused(self) -> TurnRecord | None:
        unsettled = await self._sandbox.store.unsettled(selection.in_channel(self._place.channel))
        return next((record for record in reversed(unsettled) if record.pause), None)

    async def _reply(self, refusal: str | None = None) -> Reply:
        await self._adapter.inbox.idle()
        endings = _take_all(self._adapter.endings)
        reports = _take_all(self._sandbox.reports)
        ended = _take_all(self._sandbox.ended)
        answers = [ending.answer for ending in endings]
        last = endings[-1] if endings else Ending()
        paused = await self._paused()
        latest = paused or (ended[-1] if ended else None)
        calls = latest.turn.calls if latest and latest.turn else ()
        question = paused.pause.question if paused and isinstance(paused.pause, Value) else None
        card_id = open_card_id(paused) if paused else None
        notices = [notice for answer in answers for notice in answer.notices]
        return Reply(
            text="\n\n".join(answer.text for answer in answers if answer.text),
            requests=last.answer.requests,
            responses=last.answer.responses,
            calls=[_call_view(call) for call in calls],
            question=question,
            card=self._adapter.cards.get(card_id) if card_id else None,
            files=[file for answer in answers for file in answer.files],
            sources=last.retrieved,
            cited=last.sources,
            notices=[refusal] if refusal else notices,
            failed=bool(last.failed),
            prompt=last.answer.prompt,
            usage=[usage for report in reports for usage in report.usage],
        )


def _take_all(items: list[T]) -> list[T]:
    taken = items[:]
    items.clear()
    return taken


def _call_view(call: Call) -> dict[str, Any]:
    """The call as a dict, without the fields that are not set yet."""
    return {name: value for name, value in asdict(call).items() if value is not None}
