"""Finds the Slack thread that a reply belongs in. `/ask` is typed in none, so the bot starts one by quoting it."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from weakref import WeakValueDictionary

from chatops.adapter import Trail
from chatops.conversation import Place
from chatops.delivery.writer import Gone, WriteFailed

from .api import QUIET, Api
from .dialect import escape

_UNINVITED = "I cannot write here. Invite me to this channel with `/invite`, or send me a direct message."


def bare(name: str) -> str:
    """Slack's own id."""
    return name.removeprefix("slack:")


class Threads:
    def __init__(self, api: Api) -> None:
        self._api, self._started = api, time.time()
        self._roots: dict[str, str] = {}
        """The quoting message of each recent command."""
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def known(self, place: Place) -> str | None:
        """The thread's ts, "" for the top level, or None while a command's thread has yet to be found or started."""
        if command := place.address.get("command"):
            return self._roots.get(command)
        return place.address.get("thread_ts", place.thread)

    async def of(self, place: Place) -> str:
        if (thread := self.known(place)) is not None:
            return thread
        async with self._locks.setdefault(command := place.address["command"], asyncio.Lock()):
            root = self.known(place) or await self._find(place) or await self._quote(place)
            self._remember(command, root)
            return root

    def with_root(self, place: Place, trail: Trail) -> Trail:
        """Keeps a command's quote last in its trail, so that a message under it continues the same conversation."""
        if not (command := place.address.get("command")):
            return trail
        if trail.messages:
            self._remember(command, trail.messages[-1])
        return replace(
            trail,
            messages=trail.messages[:-1],
            record=lambda ids: trail.record([*ids, self._roots[command]]),
        )

    def _remember(self, command: str, root: str) -> None:
        self._roots[command] = root
        if len(self._roots) > 5000:
            del self._roots[next(iter(self._roots))]

    async def _find(self, place: Place) -> str | None:
        """The quote that another process may have posted."""
        asked = float(place.address["at"])
        if asked > max(self._started, time.time() - 10):
            return None
        span = {"oldest": f"{asked - 60:.6f}", "latest": f"{asked + 600:.6f}", "include_all_metadata": True}
        with suppress(WriteFailed):
            async for message in self._api.pages(
                "conversations.history", "messages", 2, channel=bare(place.channel), **span
            ):
                if (message.get("metadata") or {}).get("event_payload") == {"id": place.address["command"]}:
                    return str(message["ts"])
        return None

    async def _quote(self, place: Place) -> str:
        address = place.address
        text = f"*{escape(address['name'])}* asked:\n> " + escape(address["question"]).replace("\n", "\n> ")
        mark = {"event_type": "ask", "event_payload": {"id": address["command"]}}
        try:
            posted = await self._api.call(
                "chat.postMessage", channel=bare(place.channel), text=text, metadata=mark, **QUIET
            )
        except Gone:
            if address.get("token"):
                await self._api.whisper(address["token"], _UNINVITED)
            raise
        return str(posted["ts"])
