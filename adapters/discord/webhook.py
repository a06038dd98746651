"""Writes through an interaction's token, which lives for 15 minutes.

A command's first message fills the placeholder that Discord shows for it, and the others are follow-ups. So that any
process can go on with the answer, the place's address says under "first_response" what has become of the placeholder:

- "empty": nothing has filled it. Only the turn's first reply relies on this.
- a message id: that message has filled it.
- "gone": it was deleted or cannot be found, or the interaction is a press, which has none.
- no such key: it is not known, and Discord is asked.

The address also gets "token_refused" if Discord refuses the token before it expires.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from cachetools import LRUCache

from chatops.core.answer import File
from chatops.core.conversation import Place
from chatops.core.errors import ChatopsError
from chatops.platform.http import Json, Refused

from .api import DiscordApi, interaction_limit
from .bodies import EPHEMERAL, is_placeholder
from .places import PLACEHOLDER_EMPTY, PLACEHOLDER_GONE, snowflake_time

_UNKNOWN_WEBHOOK = 10015
_INVALID_TOKEN = 50027
_ACKNOWLEDGE_SECONDS = 3
_POLL_SECONDS = 0.25


class TokenRefused(ChatopsError):
    """The write must be made as the bot instead."""


def mark_placeholder_unknown(place: Place) -> None:
    """For a write after the turn's first reply, which may have filled the placeholder and failed to store that."""
    if place.address.get("first_response") == PLACEHOLDER_EMPTY:
        del place.address["first_response"]


class InteractionWebhook:
    """The methods that take a place need one with a live token."""

    def __init__(self, api: DiscordApi) -> None:
        self._api = api
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._press_tokens: LRUCache[str, str] = LRUCache(1000)

    def lock(self, token: str) -> asyncio.Lock:
        """Held while the interaction is acknowledged, which must precede any write, and while its placeholder fills."""
        return self._locks.setdefault(token, asyncio.Lock())

    async def send(self, place: Place, body: Json, file: File | None = None) -> str:
        """Returns the message's id. Raises TokenRefused."""
        token = place.address["token"]
        async with self.lock(token):
            if await self._is_placeholder_empty(place):
                return await self._fill_placeholder(place, body, file)
        if "private" in place.address:  # a follow-up does not inherit this from the first response
            body = body | {"flags": body["flags"] | EPHEMERAL}
        follow_up = partial(self._api.write_message, "POST", f"{self._path(token)}?wait=true", body, file)
        message = await self._with_token(place, follow_up)
        return str(message["id"])

    async def change(self, place: Place, method: str, message_id: str, body: Json | None) -> None:
        """Edits or deletes one of the command's messages. Raises TokenRefused."""
        is_first = place.address.get("first_response") == message_id
        path = self._message_path(place.address["token"], "@original" if is_first else message_id)
        await self._with_token(place, partial(self._api.write_message, method, path, body))

    async def has_empty_placeholder(self, place: Place) -> bool:
        async with self.lock(place.address["token"]):
            return await self._is_placeholder_empty(place)

    async def edit_empty_placeholder(self, place: Place, body: Json) -> None:
        """Changes what it shows. It still counts as empty."""
        token = place.address["token"]
        async with self.lock(token):
            if await self._is_placeholder_empty(place):
                with suppress(TokenRefused):
                    await self._with_token(place, partial(self._edit_first, place.address["interaction"], token, body))

    async def delete_empty_placeholder(self, place: Place) -> None:
        token = place.address["token"]
        async with self.lock(token):
            if not await self._is_placeholder_empty(place):
                return
            await place.remember(first_response=PLACEHOLDER_GONE)
            delete = partial(self._api.request_with_retries, "DELETE", self._message_path(token))
            with suppress(TokenRefused):
                await self._with_token(place, delete)

    async def fetch_first_response(self, place: Place) -> Json | None:
        """The placeholder or what has filled it, as Discord has it now."""
        if place.address.get("first_response") == PLACEHOLDER_GONE:
            return None
        fetch = partial(self._api.request_with_retries, "GET", self._message_path(place.address["token"]))
        try:
            message: Json = await self._with_token(place, fetch)
        except (Refused, TokenRefused):
            return None
        if not is_placeholder(message):
            await place.remember(first_response=message["id"])
        return message

    def record_press(self, card_id: str, token: str) -> None:
        """A press brings a fresh token. Without it, a private card cannot be edited once its command's has expired."""
        self._press_tokens[card_id] = token

    async def edit_pressed_card(self, card_id: str, body: Json) -> bool:
        """False if this process has heard no press on the card, or that press's token is dead."""
        token = self._press_tokens.get(card_id)
        if not token:
            return False
        try:
            async with self.lock(token):
                await self._api.write_message("PATCH", self._message_path(token), body)
        except Refused as refusal:
            if _is_about_token(refusal):
                return False
            raise
        return True

    async def refuse_command(self, token: str, body: Json) -> None:
        """Fills the placeholder of a command that has no turn."""
        await self._api.request_with_retries("PATCH", self._message_path(token), body)

    async def tell_presser(self, token: str, body: Json) -> None:
        await self._api.request_with_retries("POST", self._path(token), body)

    async def remove_pressed_buttons(self, interaction_id: str, token: str) -> None:
        await self._edit_first(interaction_id, token, {"components": []})

    async def _edit_first(self, interaction_id: str, token: str, body: Json) -> None:
        """For an edit that no reply paces."""
        path = self._message_path(token)
        await self._api.request_with_retries("PATCH", path, body, interaction_limit(interaction_id))

    async def _is_placeholder_empty(self, place: Place) -> bool:
        if first_response := place.address.get("first_response"):
            return first_response == PLACEHOLDER_EMPTY
        message = await self.fetch_first_response(place)
        if message is None:  # the safe guess, since a follow-up overwrites nothing
            await place.remember(first_response=PLACEHOLDER_GONE)
            return False
        return is_placeholder(message)

    async def _fill_placeholder(self, place: Place, body: Json, file: File | None) -> str:
        fill = partial(self._api.write_message, "PATCH", self._message_path(place.address["token"]), body, file)
        message = await self._with_token(place, fill)
        await place.remember(first_response=message["id"])
        return str(message["id"])

    async def _with_token(self, place: Place, request: Callable[[], Awaitable[Any]]) -> Any:
        """Makes a request that uses the place's token, once the command is acknowledged. Raises TokenRefused."""
        acknowledged_by = snowflake_time(place.address["interaction"]) + _ACKNOWLEDGE_SECONDS
        while True:
            try:
                return await request()
            except Refused as refusal:
                if not _is_about_token(refusal):
                    raise
                if refusal.code != _UNKNOWN_WEBHOOK or time.time() > acknowledged_by:
                    await place.remember(token_refused="yes")
                    raise TokenRefused from None
            await asyncio.sleep(_POLL_SECONDS)  # another replica has stored the command, but not yet acknowledged it

    def _path(self, token: str) -> str:
        return f"/webhooks/{self._api.application_id}/{token}"

    def _message_path(self, token: str, message_id: str = "@original") -> str:
        return f"{self._path(token)}/messages/{message_id}"


def _is_about_token(refusal: Refused) -> bool:
    return refusal.code in (_UNKNOWN_WEBHOOK, _INVALID_TOKEN) or refusal.status == 401
