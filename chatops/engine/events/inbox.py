"""The engine as adapters see it. It passes each event to the part whose job that is."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ...core.conversation import Feedback, Incoming
from ...store.adapter_values import AdapterValues
from ...store.queue import LocalQueue
from ..records.withdrawals import Withdrawals
from .approvals import Approvals
from .buttons import Buttons
from .intake import Intake
from .ratings import Ratings
from .workflows import Workflows


class Watcher(Protocol):
    """Takes some messages in the place of the intake, as a hook does with the alerts that other bots post."""

    def wants(self, message: Incoming) -> bool: ...

    async def receive(self, message: Incoming) -> None: ...

    async def edited(self, message: Incoming) -> None: ...

    async def deleted(self, channel: str, message_id: str) -> None:
        """Is told of every deletion, since that names no author."""


@dataclass(frozen=True)
class EngineInbox:
    intake: Intake
    withdrawals: Withdrawals
    approvals: Approvals
    buttons: Buttons
    ratings: Ratings
    workflows: Workflows
    adapter_values: AdapterValues
    local_queue: LocalQueue
    watchers: list[Watcher]

    async def receive(self, message: Incoming) -> None:
        is_in_thread = message.reply_to or message.id != message.place.thread
        if watcher := self._watcher_of(message):
            await watcher.receive(message)
        elif message.to == "bot" or is_in_thread:
            await self.intake.take(message)

    async def edited(self, message: Incoming) -> None:
        await self.intake.edit_quotes_of(message)
        if watcher := self._watcher_of(message):
            await watcher.edited(message)
        elif edit := await self.intake.take_edit(message):
            await self.withdrawals.edit(*edit)

    async def deleted(self, channel: str, message_id: str) -> None:
        for watcher in self.watchers:
            await watcher.deleted(channel, message_id)
        await self.withdrawals.delete(channel, message_id)

    async def stop(self, channel: str, message_id: str) -> None:
        await self.withdrawals.stop(channel, message_id)

    async def pressed(self, card_id: str, approve: bool, user: str, channel: str) -> str | None:
        return await self.approvals.press(card_id, approve, user, channel)

    async def chosen(self, choices_id: str, picked: Sequence[int], press: Incoming) -> str | None:
        return await self.buttons.choose(choices_id, picked, press)

    async def stop_pressed(self, turn: str, user: str, channel: str) -> str | None:
        return await self.buttons.stop(turn, user, channel)

    async def stop_reacted(self, message_id: str, user: str, channel: str) -> str | None:
        return await self.buttons.stop_by_reaction(message_id, user, channel)

    async def rated(self, feedback: Feedback) -> str | None:
        return await self.ratings.take(feedback)

    async def call(self, message: Incoming, slots: dict[str, Any], results: object) -> asyncio.Future[None]:
        await self.workflows.take(message, slots, results)
        return asyncio.create_task(self.local_queue.settled(message.place.channel, message.place.thread))

    async def idle(self) -> None:
        await self.local_queue.idle()

    async def save_value(self, name: str, value: str) -> None:
        await self.adapter_values.put(name, value)

    async def load_value(self, name: str) -> str | None:
        return await self.adapter_values.get(name)

    def _watcher_of(self, message: Incoming) -> Watcher | None:
        return next((watcher for watcher in self.watchers if watcher.wants(message)), None)
