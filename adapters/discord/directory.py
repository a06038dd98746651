"""Channels, members, roles and messages: learnt from events where they tell, and otherwise looked up."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from typing import Any
from weakref import WeakValueDictionary

from cachetools import LRUCache

from chatops.errors import ChatopsError

from .api import Api, Refused
from .events import Json, sent_at

_LASTING = 300
"""Seconds for which a name is taken to hold."""
CURRENT = 3
"""The same for a member's roles, which give rights."""
_ABSENT = {10003, 10004, 10007, 10008, 10013}  # unknown channel, server, member, message, user
_PAGE, _PAGES = 100, 5


class Directory:
    def __init__(self, api: Api, guilds: Sequence[str]) -> None:
        self._api, self._guilds = api, guilds
        self._known: LRUCache[str, tuple[float, Any]] = LRUCache(4000)
        self._asking: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def learn_guild(self, guild: Json) -> None:
        self._learn(f"/guilds/{guild['id']}/roles", guild.get("roles"))
        for channel in (*guild.get("channels", ()), *guild.get("threads", ())):
            self.learn_channel(channel | {"guild_id": guild["id"]})
        for member in guild.get("members", ()):
            self.learn_member(guild["id"], member)

    def learn_channel(self, channel: Json) -> None:
        self._learn(f"/channels/{channel['id']}", channel)

    def learn_member(self, guild: str, member: Json) -> None:
        self._learn(f"/guilds/{guild}/members/{member['user']['id']}", member)

    def learn_message(self, message: Json) -> None:
        self._learn(f"/channels/{message['channel_id']}/messages/{message['id']}", message)

    async def channel(self, channel: str) -> Json:
        path = f"/channels/{channel}"
        try:
            return await self.get(path) or {"id": channel}
        except ChatopsError:
            # A command may come from a channel that the bot cannot see.
            if known := self._known.get(path, (0, None))[1]:
                return dict(known)
            raise

    async def memberships(self, user: str, fresh: float = _LASTING) -> AsyncIterator[tuple[str, Json]]:
        """Each served server that the person is in, with what they are there."""
        paths = {guild: f"/guilds/{guild}/members/{user}" for guild in self._guilds}
        # Where they were last seen comes first, which mostly saves asking the others.
        for guild in sorted(paths, key=lambda guild: not self._known.get(paths[guild], (0, None))[1]):
            if member := await self.get(paths[guild], fresh):
                yield guild, member

    async def roles(self) -> dict[str, Json]:
        return {role["id"]: role for guild in self._guilds for role in await self.get(f"/guilds/{guild}/roles") or ()}

    async def history(self, channel: str, since: float) -> list[Json]:
        """The latest few hundred messages after that time, newest first."""
        found: list[Json] = []
        for _ in range(_PAGES):
            before = f"&before={found[-1]['id']}" if found else ""
            page = await self._api.patient("GET", f"/channels/{channel}/messages?limit={_PAGE}{before}")
            recent = [message for message in page if sent_at(message) > since]
            found += recent
            if len(recent) < _PAGE:
                break
        return found

    async def get(self, path: str, fresh: float = _LASTING) -> Any:
        """What is at that path, as of at most `fresh` seconds ago. None if there is nothing."""
        async with self._asking.setdefault(path, asyncio.Lock()):  # so that a crowd makes one request
            return await self._get(path, fresh)

    async def _get(self, path: str, fresh: float) -> Any:
        learnt, value = self._known.get(path, (float("-inf"), None))
        if time.monotonic() - learnt >= fresh:
            try:
                value = await self._api.patient("GET", path)
            except Refused as refusal:
                if refusal.code in _ABSENT:
                    value = None
                elif refusal.status not in (404, 405):  # where a proxy lacks the route, the last event stands
                    raise
            self._learn(path, value)
        return value

    def _learn(self, path: str, value: object) -> None:
        self._known[path] = time.monotonic(), value
