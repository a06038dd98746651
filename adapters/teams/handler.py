"""Turns the activities that botbuilder dispatches into calls of the inbox."""

import asyncio
from collections.abc import Awaitable, Coroutine
from contextlib import suppress
from typing import Any, Protocol

from botbuilder.core import ActivityHandler, TurnContext  # type: ignore[import-untyped]
from botbuilder.schema import Activity, InvokeResponse  # type: ignore[import-untyped]

from chatops.core.conversation import Incoming, Place
from chatops.core.errors import ChatopsError
from chatops.core.steps import run_sized
from chatops.core.tasks import Tasks
from chatops.platform.contract import Inbox

from .activities import read_place
from .directory import TeamsDirectory
from .history import History
from .messages import read_message, size_of
from .presses import (
    ApprovalPress,
    ChoicePress,
    Press,
    is_submitted_card,
    read_feedback,
    read_invoked_press,
    read_stop_reaction,
    read_submitted_press,
)

_INVOKE_SECONDS = 4  # Teams waits for 5
_CLOSE_SECONDS = 2

Decision = Coroutine[Any, Any, str | None]
"""Its result is a sentence for the person alone, if what they did is refused."""


class Responder(Protocol):
    """What follows a press or a reaction, beside the engine's own reply."""

    async def tell_in_private(self, place: Place, user: str, sentence: str) -> None: ...

    async def show_choice(self, press: ChoicePress) -> None: ...

    def found_card(self, card_id: str, message_id: str) -> None: ...


class InboxHandler(ActivityHandler):  # type: ignore[misc]
    """Each method returns once the inbox has stored the activity."""

    def __init__(self, inbox: Inbox, directory: TeamsDirectory, history: History, responder: Responder) -> None:
        self._inbox = inbox
        self._directory = directory
        self._history = history
        self._responder = responder
        self._in_flight = Tasks()

    async def close(self) -> None:
        await self._in_flight.finish(timeout=_CLOSE_SECONDS)

    async def on_turn(self, turn_context: TurnContext) -> None:
        await super().on_turn(turn_context)
        await self._directory.store_channel(read_place(turn_context.activity))

    async def on_message_activity(self, turn_context: TurnContext) -> None:
        activity = turn_context.activity
        if is_submitted_card(activity):
            if press := read_submitted_press(activity):
                await self._decide_without_response(press.place, press.user, self._take_press(press))
        elif activity.id:
            await self._inbox.receive(await self._hear(activity))

    async def on_message_update_activity(self, turn_context: TurnContext) -> None:
        if turn_context.activity.id:
            await self._inbox.edited(await self._hear(turn_context.activity))

    async def on_message_delete_activity(self, turn_context: TurnContext) -> None:
        if turn_context.activity.id:
            message = read_message(turn_context.activity).message
            self._history.heard.remove(message)
            await self._inbox.deleted(message.place.channel, message.id)

    async def on_message_reaction_activity(self, turn_context: TurnContext) -> None:
        if reaction := read_stop_reaction(turn_context.activity):
            stopping = self._inbox.stop_reacted(reaction.message_id, reaction.user, reaction.place.channel)
            await self._decide_without_response(reaction.place, reaction.user, stopping)

    async def on_invoke_activity(self, turn_context: TurnContext) -> InvokeResponse | None:
        """Not `on_adaptive_card_invoke`, whose response cannot hold the plain sentence that the presser is shown."""
        activity = turn_context.activity
        if feedback := read_feedback(activity):
            place = read_place(activity)
            if refusal := await self._decide_in_time(place, feedback.user, self._inbox.rated(feedback)):
                self._in_flight.start(self._tell(place, feedback.user, refusal))
            return InvokeResponse(status=200, body={})
        if press := read_invoked_press(activity):
            refusal = await self._decide_in_time(press.place, press.user, self._take_press(press))
            body = {"statusCode": 200, "type": "application/vnd.microsoft.activity.message", "value": refusal or ""}
            return InvokeResponse(status=200, body=body)
        return None

    async def _hear(self, activity: Activity) -> Incoming:
        heard = await run_sized(size_of(activity), read_message, activity)
        message = await self._history.with_quotes_and_files(heard.message, heard.quotes, heard.may_have_files)
        self._history.heard.add(message)
        return message

    async def _take_press(self, press: Press) -> str | None:
        if isinstance(press, ApprovalPress):
            self._responder.found_card(press.card_id, press.message_id)
            return await self._inbox.pressed(press.card_id, press.approve, press.user, press.place.channel)
        reply = Incoming("", press.place, press.user, "", press.at, name=press.name)
        refusal = await self._inbox.chosen(press.choices_id, press.picked, reply)
        if not refusal:
            self._in_flight.start(self._responder.show_choice(press))
        return refusal

    async def _decide_in_time(self, place: Place, user: str, decision: Decision) -> str | None:
        """For an invoke. A refusal that comes too late for its response goes to the person's own chat."""
        deciding = self._start(place, decision)
        await asyncio.wait([deciding], timeout=_INVOKE_SECONDS)
        if deciding.done():
            return deciding.result()
        self._in_flight.start(self._tell_refusal(place, user, deciding))
        return None

    async def _decide_without_response(self, place: Place, user: str, decision: Decision) -> None:
        """The person sees no response to this activity, so a refusal goes to their own chat."""
        deciding = self._start(place, decision)
        await asyncio.shield(deciding)
        self._in_flight.start(self._tell_refusal(place, user, deciding))

    def _start(self, place: Place, decision: Decision) -> asyncio.Task[str | None]:
        """The task outlives the request."""
        self._directory.learn(place)
        return self._in_flight.start(decision)

    async def _tell_refusal(self, place: Place, user: str, deciding: Awaitable[str | None]) -> None:
        with suppress(ChatopsError):
            if refusal := await deciding:
                await self._tell(place, user, refusal)

    async def _tell(self, place: Place, user: str, sentence: str) -> None:
        with suppress(ChatopsError):
            await self._responder.tell_in_private(place, user, sentence)
