"""Looks people and channels up. Teams answers only within a conversation, so this remembers where each was seen."""

import asyncio

from cachetools import LRUCache, TTLCache

from chatops.conversation import Person, Place, Room

from .connector import Connector, Json, Refused
from .places import PREFIX, THREAD, bare, conversation


class Directory:
    def __init__(self, connector: Connector) -> None:
        self._connector = connector
        self._seen: LRUCache[str, Place] = LRUCache(4000)
        self._answers: TTLCache[tuple[str, ...], asyncio.Task[Json]] = TTLCache(2000, 900)

    def learn(self, place: Place) -> None:
        if "service" in place.address:
            self._connector.vouch(place.address["service"])
        if "user" in place.address:
            self._seen[place.address["user"]] = self._seen[place.channel] = place

    def account(self, user: str) -> str:
        """The id that Teams has for this person and this bot, or else their Entra id, which mostly serves."""
        return self._seen[user].address["account"] if user in self._seen else bare(user)

    async def person(self, user: str) -> Person | None:
        if not (place := self._seen.get(user)):
            return None
        member = await self.member(place, user)
        outsider = (
            bare(user) == place.address["account"]  # without an Entra id, as a meeting's anonymous guests are
            or str(member.get("userRole")).lower() in ("guest", "anonymous")
            or "#EXT#" in str(member.get("userPrincipalName")).upper()
            or (member.get("tenantId") or self._connector.tenant).lower() != self._connector.tenant
        )
        name = member.get("name") or place.address.get("name", user)
        return Person(name, place.address.get("timezone", "UTC"), outsider)

    async def member(self, place: Place, user: str) -> Json:
        roster = conversation(place).partition(THREAD)[0]
        return await self._get(place, "conversations", roster, "members", self.account(user))

    async def room(self, channel: str) -> Room:
        place = self._seen.get(channel)
        if not place or "team" not in place.address:
            return Room()
        listed = (await self._get(place, "teams", place.address["team"], "conversations")).get("conversations", ())
        # The first channel of a team comes without its name.
        names = [each.get("name") or "General" for each in listed if each["id"] == bare(channel)]
        return Room(tuple(f"{PREFIX}#{name}" for name in names), external="shared" in place.address)

    async def _get(self, place: Place, *path: str) -> Json:
        """Those who ask at once share one request. A failure is not kept."""
        if not (answer := self._answers.get(path)):
            answer = self._answers[path] = asyncio.create_task(self._fetch(place, path))
        try:
            return await asyncio.shield(answer)
        except Exception:
            self._answers.pop(path, None)
            raise

    async def _fetch(self, place: Place, path: tuple[str, ...]) -> Json:
        try:
            return await self._connector.patient("GET", place, *path)
        except Refused as refusal:
            if refusal.status not in (404, 405):
                raise
            return {"missing": refusal.code}
