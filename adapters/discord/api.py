"""Discord's REST API, one attempt a request. discord.py's client sleeps and retries unseen, against the pacer."""

import time
from functools import partial
from typing import Any

import aiohttp
import orjson

from chatops.delivery.courier import Courier
from chatops.delivery.writer import Gone, Limit, RateLimited, Unconfirmed, WriteFailed
from chatops.http import session
from chatops.tooling.context import File

from .events import Json

BAD_TOKEN = "Discord refuses DISCORD_BOT_TOKEN. Reset it on the Bot page of the developer portal."
WHOLE_BOT = Limit("discord", 48, 1)  # of 50: typing signs are not counted
_AGENT = "DiscordBot (chatops, 1)"
_TIMEOUT = aiohttp.ClientTimeout(total=15)
_FAULT_SECONDS, _PATIENCE = 30, 2
_WITH_TOKEN = ("/webhooks/", "/interactions/")  # which needs no other, and is outside the bot's limit


class Refused(Gone):
    """Discord understood the request and turned it down. `code` is its own error code, or 0."""

    def __init__(self, status: int, error: Json) -> None:
        super().__init__(f"Discord refused a request: {error.get('message', status)}.")
        self.status, self.code = status, error.get("code", 0)


class Api:
    def __init__(self, url: str, token: str, courier: Courier) -> None:
        self._url, self._token, self._courier = url.rstrip("/"), token, courier
        self._fault, self._fault_until = "", 0.0

    def trouble(self) -> str | None:
        return self._fault if time.monotonic() < self._fault_until else None

    async def request(self, method: str, path: str, body: object = None, file: File | None = None) -> Any:
        headers = {"User-Agent": _AGENT}
        if as_bot := not path.startswith(_WITH_TOKEN):
            headers["Authorization"] = f"Bot {self._token}"
        data: aiohttp.FormData | bytes | None = None
        if file:
            data = aiohttp.FormData({"payload_json": orjson.dumps(body).decode()}, quote_fields=False)
            data.add_field("files[0]", file.content, filename=file.name)
        elif body is not None:
            data, headers["Content-Type"] = orjson.dumps(body), "application/json"
        try:
            async with (await session()).request(
                method, self._url + path, data=data, headers=headers, timeout=_TIMEOUT, allow_redirects=False
            ) as response:
                answer = await response.json(loads=orjson.loads) if response.content_type == "application/json" else {}
        # The causes are dropped because they quote the path.
        except aiohttp.ClientConnectorError:
            raise WriteFailed(self._note("Discord cannot be reached.")) from None
        except (aiohttp.ClientError, TimeoutError, ValueError):
            raise Unconfirmed(self._note("Discord did not answer.")) from None
        if response.status < 300:
            if as_bot:
                self._fault_until = 0
            return answer
        if response.status == 429:
            wait = answer.get("retry_after") or response.headers.get("Retry-After")
            raise RateLimited(float(wait) if wait else None)
        if response.status >= 500:
            raise WriteFailed(self._note(f"Discord failed with status {response.status}."))
        if response.status == 401 and as_bot:
            raise Gone(self._note(BAD_TOKEN, float("inf")))
        raise Refused(response.status, answer)

    async def patient(self, method: str, path: str, body: object = None) -> Any:
        """A request besides a reply's writes. It waits for its turn in the budget, and sits out a brief fault."""
        limits = [] if path.startswith(_WITH_TOKEN) else [WHOLE_BOT]
        return await self._courier.insist(limits, partial(self.request, method, path, body), _PATIENCE, learn=False)

    def _note(self, fault: str, seconds: float = _FAULT_SECONDS) -> str:
        self._fault, self._fault_until = fault, time.monotonic() + seconds
        return fault
