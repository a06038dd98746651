"""Turns discord.py's events into calls of the inbox."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

import discord
from discord.utils import time_snowflake, utcnow

from chatops.core.conversation import Incoming
from chatops.core.errors import ChatopsError
from chatops.core.tasks import Tasks
from chatops.platform.contract import Inbox
from chatops.platform.http import Json
from chatops.platform.pacing.retries import backoff
from chatops.platform.pacing.writer import Gone

from .api import DiscordApi
from .bookmark import Bookmark
from .directory import DiscordDirectory
from .gateway import EventHandler
from .hints import BLANK_REPLY, BLANK_ROLE_MENTION, UNREADABLE_QUOTE, Hints
from .history import MessageHistory
from .interactions import InteractionHandler
from .messages import is_blank, is_from_others, read_message, replies_to_bot, with_role_as_bot
from .origins import EventOrigins
from .payloads import message_payload
from .places import engine_channel

T = TypeVar("T")

log = logging.getLogger(__name__)
_RETRY_SECONDS = 15 * 60
_FINISH_SECONDS = 3
_OLDEST_REQUEST = timedelta(hours=1)
"""What was asked for before that may be wrong by now."""


class Listener:
    def __init__(
        self,
        inbox: Inbox,
        api: DiscordApi,
        directory: DiscordDirectory,
        history: MessageHistory,
        interactions: InteractionHandler,
    ) -> None:
        self._inbox = inbox
        self._directory = directory
        self._origins = EventOrigins(directory)
        self._history = history
        self._interactions = interactions
        self._api = api
        self._bot_id = api.bot_id
        self._hints = Hints(api, directory)
        self._channel_locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._in_flight = Tasks()
        self.bookmark = Bookmark(inbox, self._in_flight)
        self._missed_after: asyncio.Task[int | None]
        """Set by `on_new_session`, which comes before any other event."""
        self._heard_until: dict[int, int] = {}
        """The latest message of each server that this session has caught up on. One comes again after an outage."""

    def handlers(self) -> list[EventHandler]:
        return [
            self.on_interaction,
            self.on_message,
            self.on_raw_message_edit,
            self.on_raw_message_delete,
            self.on_raw_bulk_message_delete,
            self.on_guild_available,
            self.on_guild_join,
            self.on_guild_channel_create,
            self.on_guild_channel_update,
            self.on_thread_create,
            self.on_thread_join,
        ]

    async def finish(self) -> None:
        """Waits until the events that have arrived are stored. The next process catches up on those that are not."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_FINISH_SECONDS):
                await self.bookmark.save()

    async def close(self) -> None:
        await self.finish()
        await self._in_flight.cancel()

    def on_new_session(self) -> None:
        self._heard_until.clear()
        self._missed_after = self._in_flight.start(_with_retries(self.bookmark.load))
        self._in_flight.start(_log_failure("session", self._catch_up_on_dms()))

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        self._in_flight.start(_log_failure("interaction", self._interactions.handle(interaction)))

    async def on_message(self, message: discord.Message) -> None:
        if str(message.author.id) != self._bot_id:
            guild_id = _guild_id(message)
            if guild_id in self._heard_until:
                self._heard_until[guild_id] = message.id
            direct_channel_ids = [] if guild_id else [message.channel.id]
            self.bookmark.advance(message.id, *direct_channel_ids)
            self._handle_in_order("message", message.channel.id, partial(self._parsed_message, message, is_edit=False))

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        message = event.message
        # A link preview or a pin also updates a message, but sets no time of editing.
        if message.edited_at and str(message.author.id) != self._bot_id:
            self._handle_in_order("edit", event.channel_id, partial(self._parsed_message, message, is_edit=True))

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        handle = partial(self._deleted, event.guild_id, event.channel_id, [event.message_id])
        self._handle_in_order("deletion", event.channel_id, handle)

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        handle = partial(self._deleted, event.guild_id, event.channel_id, event.message_ids)
        self._handle_in_order("deletion", event.channel_id, handle)

    async def on_guild_available(self, guild: discord.Guild) -> None:
        self._origins.learn_guild(guild)
        if not self._origins.serves_guild(guild.id):
            return
        channels: list[discord.TextChannel | discord.VoiceChannel | discord.Thread]
        channels = [*guild.text_channels, *guild.voice_channels, *guild.threads]
        heard_until = self._heard_until.get(guild.id, 0)
        self._heard_until[guild.id] = max((channel.last_message_id or 0 for channel in channels), default=0)
        for channel in channels:
            if channel.last_message_id:
                catch_up = partial(self._catch_up, guild.id, channel.id, channel.last_message_id, heard_until)
                self._handle_in_order("channel's history", channel.id, catch_up)

    async def on_guild_join(self, guild: discord.Guild) -> None:
        self._origins.learn_guild(guild)

    async def on_guild_channel_create(self, channel: discord.abc.GuildChannel) -> None:
        self._origins.learn_channel(channel)

    async def on_guild_channel_update(self, before: discord.abc.GuildChannel, after: discord.abc.GuildChannel) -> None:
        self._origins.learn_channel(after)

    async def on_thread_create(self, thread: discord.Thread) -> None:
        self._origins.learn_channel(thread)

    async def on_thread_join(self, thread: discord.Thread) -> None:
        self._origins.learn_channel(thread)

    def on_unparsed(self, event_name: str, payload: Json) -> None:
        """A message needs none of discord.py's models, so it is read from Discord's own JSON."""
        if "channel_id" not in payload:
            return
        is_edit = event_name == "MESSAGE_UPDATE" and bool(payload.get("edited_timestamp"))
        if event_name == "MESSAGE_CREATE" or is_edit:
            handle = partial(self._unparsed_message, payload, is_edit)
            self._handle_in_order("message", int(payload["channel_id"]), handle)

    def _handle_in_order(self, event_name: str, channel_id: int, handle: Callable[[], Awaitable[None]]) -> None:
        """Keeps an edit or a deletion from overtaking a message that waits for a look-up."""

        async def after_earlier_events() -> None:
            async with self._channel_locks.setdefault(channel_id, asyncio.Lock()):
                await _with_retries(handle)

        self._in_flight.start(_log_failure(event_name, after_earlier_events()))

    async def _catch_up_on_dms(self) -> None:
        await self._missed_after
        for channel_id in self.bookmark.direct_channel_ids:
            self._handle_in_order("DM's history", channel_id, partial(self._catch_up, None, channel_id))

    async def _catch_up(
        self, guild_id: int | None, channel_id: int, last_message_id: int | None = None, heard_until: int = 0
    ) -> None:
        """Takes the messages that were sent while the bot had no session, or the server was unavailable."""
        known_until = max(await self._missed_after or 0, heard_until)
        missed_after = max(known_until, time_snowflake(utcnow() - _OLDEST_REQUEST))
        if not known_until or (last_message_id and last_message_id <= missed_after):
            return
        for payload in await self._history.unanswered(str(channel_id), missed_after):
            author = discord.Object(payload["author"]["id"])
            await self._take(payload, guild_id, author, discord.Object(channel_id), is_edit=False)
            self.bookmark.advance(int(payload["id"]))

    async def _parsed_message(self, message: discord.Message, is_edit: bool) -> None:
        await self._take(message_payload(message), _guild_id(message), message.author, message.channel, is_edit)

    async def _unparsed_message(self, payload: Json, is_edit: bool) -> None:
        if not is_from_others(payload, self._bot_id):
            return
        guild_id = int(payload["guild_id"]) if "guild_id" in payload else None
        if guild_id and self._origins.serves_guild(guild_id) and "member" in payload:
            self._directory.learn_member(payload["guild_id"], payload["member"] | {"user": payload["author"]})
        author = discord.Object(payload["author"]["id"])
        await self._take(payload, guild_id, author, discord.Object(payload["channel_id"]), is_edit)

    async def _take(
        self,
        payload: Json,
        guild_id: int | None,
        author: discord.abc.Snowflake,
        channel: discord.abc.Snowflake,
        is_edit: bool,
    ) -> None:
        if not (is_from_others(payload, self._bot_id) and await self._origins.serves(guild_id, author)):
            return
        bot_role = await self._mentioned_bot_role(payload, guild_id)
        if not is_blank(payload):
            if bot_role:
                payload = with_role_as_bot(payload, bot_role, self._bot_id)
            deliver = self._inbox.edited if is_edit else self._inbox.receive
            await deliver(self._read(payload, await self._origins.channel(guild_id, channel)))
        elif is_edit:  # the mention was taken out, and with it the bot's right to read
            await self._deleted(guild_id, channel.id, [int(payload["id"])])
        elif self._is_withheld(guild_id) and (bot_role or replies_to_bot(payload, self._bot_id)):
            hinting = self._hints.give(payload, BLANK_ROLE_MENTION if bot_role else BLANK_REPLY)
            self._in_flight.start(_log_failure("blank message", hinting))

    async def _mentioned_bot_role(self, payload: Json, guild_id: int | None) -> str | None:
        if not (guild_id and payload.get("mention_roles")):
            return None
        role_id = await self._origins.bot_role_id(str(guild_id))
        return role_id if role_id in payload["mention_roles"] else None

    def _is_withheld(self, guild_id: object) -> bool:
        """Whether a blank message there may have had words. Otherwise it is such as a sticker."""
        return bool(guild_id) and not self._api.has_message_content

    def _read(self, payload: Json, channel: Json) -> Incoming:
        """A question in reply to somebody else's message is about that message."""
        message = read_message(payload, channel, self._bot_id)
        replied_to = payload.get("referenced_message")
        if message.to != "bot" or not replied_to or replies_to_bot(payload, self._bot_id):
            return message
        quoted = read_message(replied_to, channel, self._bot_id)
        if is_blank(replied_to):
            is_withheld = self._is_withheld(channel.get("guild_id"))
            return replace(message, quotes=(replace(quoted, text=UNREADABLE_QUOTE),)) if is_withheld else message
        self._directory.learn_message(replied_to)
        is_root = quoted.id == message.place.thread  # which the engine reads with the thread
        if is_root and message.text:
            return message
        return replace(message, quotes=(quoted,))

    async def _deleted(self, guild_id: int | None, channel_id: int, message_ids: Collection[int]) -> None:
        if guild_id is not None and not self._origins.serves_guild(guild_id):
            return
        channel = await self._origins.channel(guild_id, discord.Object(channel_id))
        for message_id in sorted(message_ids):
            await self._inbox.deleted(engine_channel(channel), str(message_id))


def _guild_id(message: discord.Message) -> int | None:
    """None only for a DM. `message.guild` is also None for a server that discord.py has not loaded."""
    if isinstance(message.channel, discord.PartialMessageable):
        return message.channel.guild_id
    return message.guild.id if message.guild else None


async def _with_retries(handle: Callable[[], Awaitable[T]]) -> T:
    """Discord sends no event twice, so a fault of the database or of Discord's API is waited out."""
    deadline = time.monotonic() + _RETRY_SECONDS
    failures = 0
    while True:
        try:
            return await handle()
        except ChatopsError as error:
            if isinstance(error, Gone) or time.monotonic() > deadline:
                raise
            log.warning("A Discord event waits. %s", error)
        failures += 1
        await asyncio.sleep(backoff(failures, longest=2))


async def _log_failure(event_name: str, handling: Awaitable[None]) -> None:
    try:
        await handling
    except Exception as error:
        log.error("A Discord %s was not handled: %r", event_name, error)
