"""Looks up people and channels. Teams answers only within a conversation, so this learns where each was seen."""

import asyncio
import json
from contextlib import suppress

from cachetools import LRUCache

from chatops.core.conversation import Person, Place, Room
from chatops.core.errors import ChatopsError
from chatops.platform.cache import Cache
from chatops.platform.contract import Inbox
from chatops.platform.http import Json, Refused

from .connector import Connector
from .places import PREFIX, THREAD_SEPARATOR, conversation_id, has_threads, without_prefix

_MAX_AGE = 900
_ACCOUNT_PREFIX = "29:"
_CHANNEL_KEYS = ("service", "team", "group", "shared", "channel_type")
_LAST_CHANNEL_KEY = "teams:last-channel"
_OPTIONAL_NAME_SECONDS = 0.5


class TeamsDirectory:
    def __init__(self, connector: Connector, inbox: Inbox, *, needs_channel_names: bool) -> None:
        self._inbox = inbox
        self._connector = connector
        self._needs_channel_names = needs_channel_names
        self._place_of_user: LRUCache[str, Place] = LRUCache(4000)
        self._place_of_channel: LRUCache[str, Place] = LRUCache(4000)
        self._stored_channels: LRUCache[str, dict[str, str]] = LRUCache(4000)
        self._answers = Cache[Json](_MAX_AGE)

    def learn(self, place: Place) -> None:
        """Takes the place of a stored turn or of a press, before its speaker and channel are looked up."""
        address = place.address
        if "service" in address:
            self._connector.trust_service(address["service"])
        if "user" in address:
            self._place_of_user[address["user"]] = place
            self._place_of_channel[address.get("asked_in", place.channel)] = place

    async def store_channel(self, place: Place) -> None:
        """Keeps a channel's team, for a hook, a schedule or a process that has had no turn there."""
        if "team" not in place.address:
            return
        address = {name: value for name, value in place.address.items() if name in _CHANNEL_KEYS}
        if address.items() <= self._stored_channels.get(place.channel, {}).items():
            return
        stored = await self._stored_place(place.channel)
        address = (stored.address if stored else {}) | address
        if not stored or address != stored.address:
            await self._inbox.save_value(_channel_key(place.channel), json.dumps(address))
            await self._inbox.save_value(_LAST_CHANNEL_KEY, place.channel)
        self._stored_channels[place.channel] = address

    async def newest_channel(self) -> Place | None:
        """The channel that the bot has last come to know."""
        channel = await self._inbox.load_value(_LAST_CHANNEL_KEY)
        return await self._stored_place(channel) if channel else None

    def account_id(self, user: str) -> str:
        """The id that Teams has for this person with this bot. Failing that their Entra id, which mostly works too."""
        if place := self._place_of_user.get(user):
            return place.address["account"]
        return without_prefix(user)

    async def user_of(self, place: Place, user: str) -> str:
        """The person's usual id, for their `forget` to find. A quote names its author by their account's."""
        if not user.startswith(PREFIX + _ACCOUNT_PREFIX):
            return user
        with suppress(ChatopsError):
            if entra_id := (await self._member(place, user)).get("aadObjectId"):
                return PREFIX + str(entra_id)
        return user

    async def person(self, user: str) -> Person | None:
        place = self._place_of_user.get(user)
        if not place:
            return None
        member = await self._member(place, user)
        has_no_entra_id = without_prefix(user) == place.address["account"]  # such as a meeting's anonymous guest
        name = member.get("name") or place.address.get("name", user)
        timezone = place.address.get("timezone", "UTC")
        return Person(name, timezone, outsider=has_no_entra_id or self._is_guest(member))

    async def name_to_mention(self, place: Place, user: str) -> str | None:
        """None if the person is not in that conversation, and "" if their name is not known."""
        member = await self._member(place, user)
        if member.get("refusal_code") == "MemberNotFoundInConversation":
            return None
        return member.get("name") or ""

    async def room(self, channel: str) -> Room:
        place = await self._place_in(channel) or Place(channel)
        external = "shared" in place.address
        if "team" not in place.address:
            return Room(external=external, hides_name=has_threads(channel), may_be_group_dm=not has_threads(channel))
        workspace = PREFIX + place.address["team"]
        name = await self._channel_name(place, channel) or place.address.get("channel_name")
        if not name:
            return Room(external=external, hides_name=True, workspace=workspace)
        return Room((f"{PREFIX}#{name}",), external, name, workspace=workspace)

    async def group_of(self, place: Place) -> str | None:
        """The id in Entra of the channel's team, by which Graph knows it."""
        known = place if "team" in place.address else await self._place_in(place.channel)
        if not known or "team" not in known.address:
            return None
        if group := known.address.get("group"):
            return group
        details = await self._get(known, "teams", known.address["team"])
        return details.get("aadGroupId")

    async def is_public(self, channel: str) -> bool:
        """A standard channel is open to its team. Teams does not tell a bot whether that team is open to others."""
        place = await self._place_in(channel)
        if not place or "team" not in place.address:
            return False
        channel_type = place.address.get("channel_type") or (await self._listed(place, channel)).get("type")
        return channel_type == "standard"

    async def _place_in(self, channel: str) -> Place | None:
        place = self._place_of_channel.get(channel)
        if has_threads(channel) and not (place and "team" in place.address):
            return await self._stored_place(channel) or place
        return place

    async def _stored_place(self, channel: str) -> Place | None:
        stored = await self._inbox.load_value(_channel_key(channel))
        return Place(channel, address=json.loads(stored)) if stored else None

    async def _channel_name(self, place: Place, channel: str) -> str | None:
        listed: Json = {}
        if self._needs_channel_names:
            listed = await self._listed(place, channel)
        else:  # Only the model would like to know, so a slow or failing look-up does not hold up the answer.
            with suppress(ChatopsError, TimeoutError):
                async with asyncio.timeout(_OPTIONAL_NAME_SECONDS):
                    listed = await self._listed(place, channel)
        if not listed:
            return None
        return listed.get("name") or "General"  # a team's first channel comes without its name

    async def _listed(self, place: Place, channel: str) -> Json:
        """The channel as its team lists it. Empty if it is not listed."""
        for max_age in (_MAX_AGE, 0):  # the channel may be newer than the list
            listing = await self._get(place, "teams", place.address["team"], "conversations", max_age=max_age)
            if "refusal_code" in listing:
                break
            for listed in listing.get("conversations", ()):
                if listed["id"] == without_prefix(channel):
                    return dict(listed)
        return {}

    def _is_guest(self, member: Json) -> bool:
        own_tenant = self._connector.tenant_id
        return (
            str(member.get("userRole")).lower() in ("guest", "anonymous")
            or "#EXT#" in str(member.get("userPrincipalName")).upper()
            or (member.get("tenantId") or own_tenant).lower() != own_tenant
        )

    async def _member(self, place: Place, user: str) -> Json:
        channel_id, _, _ = conversation_id(place).partition(THREAD_SEPARATOR)
        return await self._get(place, "conversations", channel_id, "members", self.account_id(user))

    async def _get(self, place: Place, *path: str, max_age: float = _MAX_AGE) -> Json:
        """If there is no such thing or no such route, the answer holds only "refusal_code"."""

        async def fetch(_: str) -> Json:
            try:
                return await self._connector.request_with_retries("GET", place, *path)
            except Refused as refusal:
                if refusal.unanswerable:
                    return {"refusal_code": refusal.code}
                raise

        return await self._answers.get("/".join(path), fetch, max_age)


def _channel_key(channel: str) -> str:
    return f"teams:channel:{channel}"
