"""Stores the id of the last message received, since Discord sends a new session none of the earlier ones."""

import asyncio
from contextlib import suppress

import orjson
from discord.utils import time_snowflake, utcnow

from chatops.core.errors import ChatopsError
from chatops.core.tasks import Tasks
from chatops.platform.contract import Inbox

_NAME = "discord:bookmark"
_MOST_DIRECT_CHANNELS = 50
_SECONDS_BETWEEN_SAVES = 0.25


class Bookmark:
    def __init__(self, inbox: Inbox, in_flight: Tasks) -> None:
        """`in_flight` are the events that have arrived and are not stored yet."""
        self._inbox = inbox
        self._in_flight = in_flight
        self.message_id = 0
        """That of the latest message in any channel. Ids grow with time."""
        self.direct_channel_ids: list[int] = []
        """The latest last. Discord does not list a bot's DMs."""
        self._has_changed = asyncio.Event()

    def advance(self, message_id: int, *direct_channel_ids: int) -> None:
        self.message_id = max(self.message_id, message_id)
        others = [each for each in self.direct_channel_ids if each not in direct_channel_ids]
        self.direct_channel_ids = [*others, *direct_channel_ids][-_MOST_DIRECT_CHANNELS:]
        self._has_changed.set()

    async def load(self) -> int | None:
        """The id after which no process may have heard the messages. None if the bot has never listened."""
        stored = await self._inbox.load_value(_NAME)
        if not stored:
            self.advance(time_snowflake(utcnow()))
            return None
        message_id, direct_channel_ids = orjson.loads(stored)
        self.advance(message_id, *direct_channel_ids)
        return int(message_id)

    async def save(self) -> None:
        """It first waits until the events that have arrived are stored."""
        message_id = self.message_id
        await self._in_flight.finish()
        if message_id:
            with suppress(ChatopsError):  # an older one only means that more is read again
                await self._inbox.save_value(_NAME, orjson.dumps([message_id, self.direct_channel_ids]).decode())

    async def keep_saving(self) -> None:
        while await self._has_changed.wait():
            self._has_changed.clear()
            await self.save()
            await asyncio.sleep(_SECONDS_BETWEEN_SAVES)
