"""Discord's REST API. discord.py's own client sleeps and retries on rate limits, where the pacer cannot see it."""

from functools import partial
from typing import Any

import aiohttp
import orjson

from chatops.core.answer import File
from chatops.platform.delivery.write_scheduler import WriteScheduler
from chatops.platform.http import Json, PlatformHttp, Refused
from chatops.platform.pacing.writer import Gone, Limit, TooLong

BAD_TOKEN = "Discord refuses DISCORD_BOT_TOKEN. Reset it on the Bot page of the developer portal."
GLOBAL_LIMIT = Limit("discord", 48, 1)  # Discord allows 50. The rest is for connecting to the gateway.

_USER_AGENT = "DiscordBot (chatops, 1)"
_RETRY_SECONDS = 2
_TOO_LARGE_CODES = {40005, 50035}
_MESSAGE_CONTENT_FLAGS = 1 << 18 | 1 << 19  # for a verified application, and for any other


def channel_limit(channel_id: str) -> Limit:
    return Limit(f"discord:channel:{channel_id}", 5, 5)


def interaction_limit(interaction_id: str) -> Limit:
    return Limit(f"discord:interaction:{interaction_id}", 5, 2)


class DiscordApi:
    def __init__(self, url: str, token: str, scheduler: WriteScheduler) -> None:
        self._url = url.rstrip("/")
        self._token = token
        self._scheduler = scheduler
        self.http = PlatformHttp("Discord")
        self.bot_id = ""
        self.application: Json = {}
        self.has_message_content = False
        """The portal's switch for that intent is on."""

    @property
    def application_id(self) -> str:
        return str(self.application["id"])

    async def log_in(self) -> None:
        """Checks the token, and learns who the bot is and what it may read."""
        bot = await self.request_with_retries("GET", "/users/@me")
        self.bot_id = bot["id"]
        self.application = await self.request_with_retries("GET", "/oauth2/applications/@me")
        self.has_message_content = bool(self.application.get("flags", 0) & _MESSAGE_CONTENT_FLAGS)

    async def request(self, method: str, path: str, body: object = None, file: File | None = None) -> Any:
        """Makes one attempt, outside the rate budget."""
        as_bot = _needs_bot_token(path)
        headers = {"User-Agent": _USER_AGENT}
        if as_bot:
            headers["Authorization"] = f"Bot {self._token}"
        try:
            answer = await self.http.request(method, self._url + path, data=_encode(body, file), headers=headers)
        except Refused as refusal:
            if as_bot and refusal.status == 401:
                raise self.http.record_trouble(Gone(BAD_TOKEN), lasting=True) from None
            raise
        if as_bot:
            self.http.clear_trouble()
        return answer

    async def write_message(self, method: str, path: str, body: Json | None, file: File | None = None) -> Any:
        """Makes one attempt to post, edit or delete a message. The pacer has granted it."""
        try:
            return await self.request(method, path, body, file)
        except Refused as refusal:
            if refusal.code in _TOO_LARGE_CODES:
                raise TooLong("It is larger than Discord allows.") from None
            raise

    async def request_with_retries(self, method: str, path: str, body: object = None, *own_limits: Limit) -> Any:
        """For requests that no reply paces: waits for the rate budget, and retries after a brief fault."""
        limits = [*own_limits, GLOBAL_LIMIT] if _needs_bot_token(path) else own_limits
        request = partial(self.request, method, path, body)
        return await self._scheduler.with_retries(limits, request, _RETRY_SECONDS, learn=False)

    async def show_typing(self, channel_id: str) -> None:
        request = partial(self.request, "POST", f"/channels/{channel_id}/typing")
        await self._scheduler.send_if_room([GLOBAL_LIMIT], request, learn=False)


def _needs_bot_token(path: str) -> bool:
    """An interaction's path holds its own token, and is exempt from the global limit."""
    return not path.startswith(("/webhooks/", "/interactions/"))


def _encode(body: object, file: File | None) -> aiohttp.FormData | aiohttp.BytesPayload | None:
    if file:
        form = aiohttp.FormData({"payload_json": orjson.dumps(body).decode()}, quote_fields=False)
        form.add_field("files[0]", file.content, filename=file.name)
        return form
    if body is None:
        return None
    return aiohttp.BytesPayload(orjson.dumps(body), content_type="application/json")
