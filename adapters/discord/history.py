"""Reads earlier messages: those of a thread, of a channel, or of one of the bot's own replies."""

from contextlib import suppress

from chatops.core.conversation import Incoming, Place
from chatops.platform.http import Json, Refused

from .api import DiscordApi
from .directory import DiscordDirectory
from .messages import cause_of, is_blank, is_from_others, is_written, mentions, read_message, sent_at
from .places import PUBLIC_THREADS, live_token, question_id, snowflake_time, without_prefix
from .webhook import InteractionWebhook

_PAGE_SIZE = 100
_MAX_PAGES = 5
_MAX_THREADS = 20


class MessageHistory:
    def __init__(self, api: DiscordApi, directory: DiscordDirectory, webhook: InteractionWebhook) -> None:
        self._api = api
        self._directory = directory
        self._webhook = webhook

    async def read_thread(self, place: Place, since: float) -> list[Incoming]:
        starts_the_thread = place.thread in (place.address.get("message"), place.address.get("interaction"))
        if not place.thread or starts_the_thread:
            return []
        messages = []
        if snowflake_time(place.thread) >= int(since):
            with suppress(Refused):
                if root := await self._directory.message(without_prefix(place.channel), place.thread):
                    messages.append(root)
        is_discord_thread = place.thread == place.address.get("channel")  # and not a chain of replies
        if is_discord_thread:
            with suppress(Refused):
                messages += await self._fetch(place.thread, since)
        read = await self._read([message for message in messages if sent_at(message) > since])
        return [message for message in read if not message.is_own]

    async def read_channel(self, place: Place, since: float) -> list[Incoming] | None:
        """None if the bot may not read the channel, or lacks the message content intent."""
        channel = await self._directory.channel(without_prefix(place.channel))
        try:
            messages = await self._fetch(channel["id"], since)
            thread_ids = await self._recent_public_threads(channel, messages, since)
            for thread_id in thread_ids[:_MAX_THREADS]:
                messages += await self._fetch(thread_id, since)
        except Refused:
            return None
        if self._is_content_withheld(messages):
            return None
        return await self._read(messages)

    async def own_posts(self, place: Place, since: float) -> list[Json]:
        """The messages, cards and files that the bot has posted in answer to the place's question or command."""
        posts = []
        if live_token(place) and (first_response := await self._webhook.fetch_first_response(place)):
            posts.append(first_response)
        cause = place.address.get("interaction") or question_id(place)
        if not cause or "private" in place.address:  # no history shows a private answer
            return posts
        with suppress(Refused):
            channel_id = await self._directory.channel_to_write_in(place)
            for message in await self._fetch(channel_id, since):
                if message["author"]["id"] == self._api.bot_id and cause_of(message) == cause:
                    posts.append(message)
        return posts

    async def unanswered(self, channel_id: str, after_id: int) -> list[Json]:
        """Others' messages after that one, oldest first. A store that was restored knows of no later answers."""
        try:
            messages = await self._fetch(channel_id, snowflake_time(str(after_id)) - 1)
        except Refused:
            return []
        bot_id = self._api.bot_id
        answered = {cause_of(message) for message in messages if message["author"]["id"] == bot_id}
        later = [each for each in reversed(messages) if int(each["id"]) > after_id and is_from_others(each, bot_id)]
        return [message for message in later if message["id"] not in answered]

    def _is_content_withheld(self, messages: list[Json]) -> bool:
        bot_id = self._api.bot_id
        not_for_bot = [each for each in messages if is_from_others(each, bot_id) and not mentions(each, bot_id)]
        return bool(not_for_bot) and all(is_blank(message) for message in not_for_bot)

    async def _recent_public_threads(self, channel: Json, messages: list[Json], since: float) -> list[str]:
        threads = [message["thread"] for message in messages if "thread" in message]
        if guild_id := channel.get("guild_id"):
            threads += await self._directory.active_threads(guild_id)
        thread_ids = []
        for thread in threads:
            if thread.get("type") not in PUBLIC_THREADS or thread["parent_id"] != channel["id"]:
                continue
            last_active = snowflake_time(thread.get("last_message_id") or thread["id"])
            if last_active >= int(since) and thread["id"] not in thread_ids:
                self._directory.learn_channel(thread)
                thread_ids.append(thread["id"])
        return thread_ids

    async def _fetch(self, channel_id: str, since: float) -> list[Json]:
        """The latest few hundred messages after that time, newest first."""
        messages: list[Json] = []
        for _ in range(_MAX_PAGES):
            path = f"/channels/{channel_id}/messages?limit={_PAGE_SIZE}"
            if messages:
                path += f"&before={messages[-1]['id']}"
            page = await self._api.request_with_retries("GET", path)
            recent = [message for message in page if sent_at(message) > since]
            messages += recent
            if len(recent) < _PAGE_SIZE:
                break
        return messages

    async def _read(self, messages: list[Json]) -> list[Incoming]:
        """Oldest first."""
        bot_id = self._api.bot_id
        read = []
        for message in sorted(messages, key=sent_at):
            if is_written(message) and not is_blank(message):
                channel = await self._directory.channel(message["channel_id"])
                read.append(read_message(message, channel, bot_id))
        return read
