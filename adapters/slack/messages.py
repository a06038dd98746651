"""Reads and posts the messages of a channel, and finds the bot's own again when their ids were lost."""

import re
import time
from contextlib import suppress
from typing import Any

from cachetools import LRUCache

from chatops.core.conversation import Place
from chatops.platform.http import Json
from chatops.platform.pacing.writer import Gone, Unconfirmed, WriteFailed

from .api import WebApi
from .blocks import repeats_text
from .directory import Directory
from .ids import bare

_LOOK_BACK_SECONDS = 10
_A_DAY = 86400
_UNINVITED = "I cannot write here. Invite me to this channel with `/invite`, or send me a direct message."


class Messages:
    """In every method, `thread` is the ts of a thread's root, or "" for the channel's top level."""

    def __init__(self, api: WebApi, directory: Directory) -> None:
        self._api = api
        self._directory = directory
        self._last_post: LRUCache[tuple[str, str], float] = LRUCache(5000)
        """By channel and thread, the ts of the last confirmed post. An unconfirmed one can only be later."""

    async def read(self, place: Place, thread: str, since: float, max_pages: int = 4, **arguments: Any) -> list[Json]:
        """A thread's messages include its root."""
        method = "conversations.replies" if thread else "conversations.history"
        arguments |= {"channel": bare(place.channel), "ts": thread, "oldest": f"{max(since, 0):.6f}"}
        if not thread:  # without an end, Slack begins with the oldest messages
            arguments.setdefault("latest", f"{time.time() + _A_DAY:.6f}")
        return [message async for message in self._api.paginate(method, "messages", max_pages, **arguments)]

    async def read_own(self, place: Place, thread: str, since: float, **arguments: Any) -> list[Json]:
        """The bot's messages after that time, oldest first, without the thread's root."""
        found = await self.read(place, thread, since, max_pages=2, include_all_metadata=True, **arguments)
        own = [message for message in found if self._directory.is_own(message) and message["ts"] != thread]
        recent = [message for message in own if float(message["ts"]) > since]
        return sorted(recent, key=lambda message: float(message["ts"]))

    async def post(self, place: Place, thread: str, method: str = "chat.postMessage", **content: Any) -> Json:
        """Slack has no idempotency key, so a post whose confirmation is lost is looked for before it is retried."""
        channel = bare(place.channel)
        not_before = self._earliest_ts(place, thread)
        try:
            posted = await self._api.call(method, channel=channel, thread_ts=thread, **content)
        except Gone:
            response_url = place.address.get("token")
            if response_url and method == "chat.postMessage":  # after a refused stream, a post is tried
                await self._api.respond_privately(response_url, _UNINVITED)
            raise
        except Unconfirmed:
            text = content.get("text") or content["markdown_text"]
            landed = await self._find_by_text(place, thread, not_before, text)
            if landed is None:
                raise
            posted = landed
        last_post = self._last_post.get((channel, thread), 0)
        self._last_post[channel, thread] = max(last_post, float(posted["ts"]))
        return posted

    def _earliest_ts(self, place: Place, thread: str) -> float:
        """A time, by Slack's clock, after which a post that is sent now must land."""
        last_post = self._last_post.get((bare(place.channel), thread), 0)
        asked_at = float(place.address.get("message", 0))
        slack_now = time.time() - self._directory.clock_lag
        return max(last_post, asked_at, slack_now - _LOOK_BACK_SECONDS)

    async def _find_by_text(self, place: Place, thread: str, since: float, text: str) -> Json | None:
        with suppress(WriteFailed):
            for message in reversed(await self.read_own(place, thread, since)):
                if has_text(message, text):
                    return message
        return None


def metadata_for(question_id: str) -> Json:
    """Unseen metadata that ties a message at the top level to the question or command that it is for."""
    return {"event_type": "reply", "event_payload": {"id": question_id}}


def question_id_in(message: Json) -> str | None:
    """The id that `metadata_for` gave the message, if any."""
    metadata = message.get("metadata") or {}
    payload: dict[str, str] = metadata.get("event_payload") or {}
    return payload.get("id")


def has_text(message: Json, text: str) -> bool:
    """Compares only the words, because Slack gives a text back with markup of its own."""
    return _words(message.get("text") or "") == _words(text)


def _words(text: str) -> list[str]:
    without_entities = re.sub(r"&\w+;", " ", text)
    return re.findall(r"\w+", without_entities)


def is_plain(message: Json) -> bool:
    """No card and no file. Slack adds blocks of its own to a text, but never sections."""
    has_sections = any(block["type"] == "section" and not repeats_text(block) for block in message.get("blocks") or ())
    return not has_sections and not message.get("files")
