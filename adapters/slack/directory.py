"""Caches who is who in the workspace and what each channel is, so that a turn seldom has to ask Slack."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from chatops.core.conversation import Person, Room
from chatops.platform.cache import Cache
from chatops.platform.http import Json
from chatops.platform.pacing.writer import Gone, WriteFailed

from .api import SlackError, WebApi
from .ids import is_direct, prefixed

log = logging.getLogger(__name__)
T = TypeVar("T")

_PRELOADED_PAGES = 20
_PUBLIC_MAX_AGE = 3  # no event tells every replica that a channel has turned private
_GUEST_FLAGS = ("is_restricted", "is_ultra_restricted", "is_stranger")


class Directory:
    """It goes by Slack's own ids, without the "slack:"."""

    def __init__(self, api: WebApi) -> None:
        # The bot's own ids, which `sign_in` fills in.
        self.bot_user_id = ""
        self.bot_id = ""
        self.team_id = ""
        self.enterprise_id = ""
        self.clock_lag = 0.0
        """How far the last message's time was behind our clock: it came late, or the clocks differ."""
        self.people = Cache[Person](seconds=3600)
        self.rooms = Cache[Room](seconds=3600)
        self.groups = Cache[frozenset[str]](seconds=30)
        self._api = api
        self._public = Cache[bool](_PUBLIC_MAX_AGE)
        self._external: set[str] = set()
        """The people and channels that an event showed to be of another organisation. This outranks the caches."""
        self._is_group_dm: dict[str, bool] = {}
        """What an event said of each channel. This outranks them too."""
        self._is_bot: dict[str, bool] = {}
        """By user, where Slack has said so."""

    async def sign_in(self) -> None:
        identity = await self._api.call_with_retries("auth.test")
        self.bot_user_id = identity.get("user_id", "")
        self.bot_id = identity.get("bot_id", "")
        self.team_id = identity.get("team_id", "")
        self.enterprise_id = identity.get("enterprise_id") or ""

    async def preload(self) -> None:
        results = await asyncio.gather(self._preload_people(), self._preload_rooms(), return_exceptions=True)
        for result in results:
            if isinstance(result, BaseException):
                log.info("People and channels will be looked up as they are met: %s", result)

    def is_own(self, message: Json) -> bool:
        """Whether the bot wrote the message."""
        if message.get("user") == self.bot_user_id:
            return True
        return bool(self.bot_id) and message.get("bot_id") == self.bot_id

    def is_from_bot(self, message: Json) -> bool:
        """What a person posts through an app has a `bot_id` too. Call `meet_author` first, to tell the two apart."""
        if _may_be_through_app(message):
            return self._is_bot.get(message["user"], True)
        return bool(message.get("bot_id")) or message.get("user") == "USLACKBOT"

    async def is_bot(self, user: str) -> bool:
        if user == self.bot_user_id:
            return True
        await self._meet(user)
        return self._is_bot.get(user, False)

    async def meet_author(self, message: Json) -> None:
        """Looks up who wrote it, if only that tells a person from a bot. Raises while Slack cannot say."""
        if _may_be_through_app(message) and not self.is_own(message):
            await self._meet(message["user"])

    async def meet_authors(self, messages: Iterable[Json]) -> None:
        """Those who cannot be looked up count as bots."""
        with suppress(WriteFailed):
            for message in messages:
                await self.meet_author(message)

    def name_of(self, user_or_channel: str) -> str:
        """The name, or "" if it is not known without asking."""
        if person := self.people.peek(user_or_channel):
            return person.name
        room = self.rooms.peek(user_or_channel)
        if room and room.name:
            return room.name.removeprefix("#")
        return ""

    def update_person(self, user: Json) -> None:
        self.people.put(user["id"], self._learn_person(user))

    def note_channel_type(self, event: Json) -> None:
        """Of the two events that a mention causes, only `message` names it, and that may come second."""
        if event.get("channel_type") in ("channel", "group", "mpim"):
            self._is_group_dm[event["channel"]] = event["channel_type"] == "mpim"

    def note_event(self, payload: Json) -> None:
        """Takes what a message's event says about its channel and its author."""
        event = payload["event"]
        self.note_channel_type(event)
        is_shared = payload.get("is_ext_shared_channel")
        if is_shared:
            self._external.add(event["channel"])
        elif is_shared is not None:
            self._external.discard(event["channel"])
        if self.enterprise_id:  # another team may then be ours too, which only a look-up tells
            return
        authors_team = event.get("user_team") or self.team_id
        if event.get("user") and authors_team != self.team_id:
            self._external.add(event["user"])

    async def person(self, user: str) -> Person | None:
        if user in self._external:
            person = self.people.peek(user) or Person(user)
            return replace(person, outsider=True)
        if user.startswith("B"):  # a bot, which has no profile to look up
            return None
        return await _fresh_or_stale(self.people, user, self._fetch_person)

    async def room(self, channel: str) -> Room:
        room = Room(workspace=prefixed(self.team_id))
        if not is_direct(channel):
            room = await _fresh_or_stale(self.rooms, channel, self._fetch_room) or Room(may_be_group_dm=True)
        if channel in self._is_group_dm:
            room = replace(room, may_be_group_dm=self._is_group_dm[channel])
        if channel in self._external:
            return replace(room, external=True)
        return room

    async def is_public(self, channel: str) -> bool:
        return not is_direct(channel) and await self._public.get(channel, self._fetch_is_public)

    async def has_joined(self, channel: str) -> bool:
        try:
            response = await self._api.call_with_retries("conversations.info", channel=channel)
        except Gone:  # there is no such channel, or it is private
            return False
        return response["channel"].get("is_member") is not False

    async def members(self, group: str) -> frozenset[str]:
        """Never stale, since rights depend on it."""
        return await self.groups.get(group, self._fetch_members)

    async def _meet(self, user: str) -> None:
        if not self.people.peek(user):
            with suppress(SlackError):
                await _fresh_or_stale(self.people, user, self._fetch_person)

    async def _preload_people(self) -> None:
        async for user in self._api.paginate("users.list", "members", _PRELOADED_PAGES):
            self.update_person(user)

    async def _preload_rooms(self) -> None:
        filters: Json = {"types": "public_channel,private_channel", "exclude_archived": True}
        async for channel in self._api.paginate("conversations.list", "channels", _PRELOADED_PAGES, **filters):
            self.rooms.put(channel["id"], _to_room(channel, self.team_id))

    async def _fetch_person(self, user: str) -> Person:
        response = await self._api.call_with_retries("users.info", user=user)
        return self._learn_person(response["user"])

    async def _fetch_room(self, channel: str) -> Room:
        response = await self._api.call_with_retries("conversations.info", channel=channel)
        return _to_room(response["channel"], self.team_id)

    async def _fetch_is_public(self, channel: str) -> bool:
        response = await self._api.call_with_retries("conversations.info", channel=channel)
        found = response["channel"]
        self.rooms.put(channel, _to_room(found, self.team_id))
        return found.get("is_private") is False and not (found.get("is_mpim") or found.get("is_ext_shared"))

    async def _fetch_members(self, group: str) -> frozenset[str]:
        response = await self._api.call_patiently("usergroups.users.list", usergroup=group)
        return frozenset(response["users"])

    def _learn_person(self, user: Json) -> Person:
        if "is_bot" in user:
            self._is_bot[user["id"]] = user["is_bot"] or user["id"] == "USLACKBOT"
        profile = user.get("profile") or {}
        name = profile.get("display_name") or profile.get("real_name") or user.get("real_name") or user.get("name")
        is_guest = any(user.get(flag) for flag in _GUEST_FLAGS)
        outsider = is_guest or not self._is_in_our_organisation(user)
        return Person(name or user["id"], user.get("tz") or "UTC", outsider=outsider)

    def _is_in_our_organisation(self, user: Json) -> bool:
        if user.get("team_id", self.team_id) == self.team_id:
            return True
        membership = user.get("enterprise_user") or {}
        return bool(self.enterprise_id) and membership.get("enterprise_id") == self.enterprise_id


def _may_be_through_app(message: Json) -> bool:
    user = message.get("user")
    bots_own_user = (message.get("bot_profile") or {}).get("user_id")
    return bool(user and message.get("bot_id")) and user != bots_own_user and message.get("subtype") != "bot_message"


def _to_room(channel: Json, own_team: str) -> Room:
    name = f"#{channel['name']}" if channel.get("name") else ""
    return Room(
        aliases=(prefixed(name),) if name else (),
        external=bool(channel.get("is_ext_shared")),
        name=name,
        workspace=prefixed(channel.get("context_team_id") or own_team),
        may_be_group_dm=bool(channel.get("is_mpim") or channel.get("is_im")),
    )


async def _fresh_or_stale(cache: Cache[T], key: str, fetch: Callable[[str], Awaitable[T]]) -> T | None:
    """An expired value serves while Slack fails. None if there is nothing to be looked up."""
    try:
        return await cache.get(key, fetch)
    except WriteFailed as error:
        stale = cache.peek(key)
        if stale is not None:
            return stale
        lacks_method = isinstance(error, SlackError) and error.code == "unknown_method"
        if lacks_method or isinstance(error, Gone):
            return None
        raise
