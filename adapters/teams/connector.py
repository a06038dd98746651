"""Calls the Bot Connector with the bot's token, one attempt a request. botbuilder's client blocks and retries."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote

import aiohttp
import orjson
from cachetools import LRUCache
from yarl import URL

from chatops.conversation import Place
from chatops.delivery.courier import Courier
from chatops.delivery.writer import Gone, Limit, RateLimited, TooLong, Unconfirmed, WriteFailed
from chatops.download import same_origin
from chatops.errors import ChatopsError
from chatops.http import session
from chatops.redaction import remember
from chatops.settings import Settings

Json = dict[str, Any]

WHOLE_APP = Limit("teams", 48, 1)  # of 50: typing signs are not counted
_GLOBAL_SERVICE = "https://smba.trafficmanager.net/teams/"
_TIMEOUT = aiohttp.ClientTimeout(total=15)
_FAULT_SECONDS, _PATIENCE = 30, 2


class Refused(Gone):
    """Teams understood the request and turned it down."""

    def __init__(self, status: int, answer: Json) -> None:
        error = answer.get("error")
        self.status, self.code = status, error.get("code", "") if isinstance(error, dict) else ""
        super().__init__(f"Teams refused a request ({self.code or status}).")


class Connector:
    def __init__(self, settings: Settings, courier: Courier) -> None:
        for name in ("teams_app_id", "teams_app_password", "teams_tenant_id"):
            if not getattr(settings, name):
                raise ChatopsError(f"{name.upper()} is not set. Teams needs the app's id, its password and its tenant.")
        assert settings.teams_app_id and settings.teams_app_password and settings.teams_tenant_id
        self.app, self.tenant = settings.teams_app_id, settings.teams_tenant_id.lower()
        self._password = settings.teams_app_password.get_secret_value()
        self._token_url = (
            settings.teams_token_url or f"https://login.microsoftonline.com/{self.tenant}/oauth2/v2.0/token"
        )
        self._courier = courier
        self._token, self._renew_at = "", 0.0
        self._renewal: asyncio.Task[None] | None = None
        self._vouched: LRUCache[str, URL] = LRUCache(100)
        # Another cloud's token has no business at the public cloud's service.
        self._latest = None if settings.teams_token_url else _GLOBAL_SERVICE
        self._fault, self._fault_until = "", 0.0

    def trouble(self) -> str | None:
        return self._fault if time.monotonic() < self._fault_until else None

    def vouch(self, service: str) -> None:
        """Takes a service URL that a valid token has named."""
        self._latest = service
        if service not in self._vouched:
            self._vouched[service] = URL(service)

    def serves(self, url: URL) -> bool:
        return any(same_origin(url, service) for service in self._vouched.values())

    def service(self, place: Place) -> str:
        if not (service := place.address.get("service", self._latest)):
            raise WriteFailed("The address of Teams is not known until it has sent the bot something.")
        return service

    async def authorization(self) -> dict[str, str]:
        if time.monotonic() >= self._renew_at:
            if not self._renewal or self._renewal.done():
                self._renewal = asyncio.create_task(self._renew())
            await asyncio.shield(self._renewal)
        return {"Authorization": f"Bearer {self._token}"}

    async def _renew(self) -> None:
        form = {"grant_type": "client_credentials", "scope": "https://api.botframework.com/.default"}
        form |= {"client_id": self.app, "client_secret": self._password}
        try:
            granted = await self._exchange("POST", self._token_url, data=form)
        except Refused:
            refusal = "Microsoft refuses TEAMS_APP_ID, TEAMS_APP_PASSWORD or TEAMS_TENANT_ID. Has the password expired?"
            raise Gone(self._note(refusal, float("inf"))) from None
        except Unconfirmed as error:  # the write that needs the token has not left
            raise WriteFailed(str(error)) from None
        if "access_token" not in granted:
            raise WriteFailed(self._note("TEAMS_TOKEN_URL gave no token."))
        remember(granted["access_token"])
        self._token, lifetime = granted["access_token"], float(granted.get("expires_in", 3600))
        self._renew_at = time.monotonic() + max(lifetime - 300, lifetime / 2)

    async def request(self, method: str, place: Place, *path: str, body: Json | None = None) -> Json:
        url = URL(
            "/".join([self.service(place).rstrip("/"), "v3", *(quote(part, safe="") for part in path)]), encoded=True
        )
        data = aiohttp.BytesPayload(orjson.dumps(body), content_type="application/json") if body else None
        for retried in (False, True):
            headers = await self.authorization()
            try:
                return await self._exchange(method, url, data=data, headers=headers)
            except Refused as refusal:
                if refusal.status != 401:
                    raise
                if not retried and headers["Authorization"].endswith(self._token):
                    self._renew_at = 0
        raise Gone(self._note("Teams refuses the bot's token. Is TEAMS_APP_ID that of the Azure Bot?", float("inf")))

    async def patient(self, method: str, place: Place, *path: str, body: Json | None = None) -> Json:
        """A request besides a reply's writes. It waits for its turn in the budget, and sits out a brief fault."""
        request = partial(self.request, method, place, *path, body=body)
        return await self._courier.insist([WHOLE_APP], request, _PATIENCE, learn=False)

    async def _exchange(self, method: str, url: str | URL, **options: Any) -> Json:
        answer: Json = {}
        try:
            async with (await session()).request(
                method, url, timeout=_TIMEOUT, allow_redirects=False, **options
            ) as reply:
                with suppress(ValueError):
                    answer = orjson.loads(await reply.read()) or {}
        except aiohttp.ClientConnectorError:
            raise WriteFailed(self._note(f"Teams cannot be reached at {URL(url).host}.")) from None
        except (aiohttp.ClientError, TimeoutError):
            raise Unconfirmed(self._note("Teams did not answer.")) from None
        if reply.status < 300:
            self._fault_until = 0
            return answer
        if reply.status == 429:
            wait = reply.headers.get("Retry-After", "")
            raise RateLimited(float(wait) if wait.replace(".", "", 1).isdecimal() else None)
        if reply.status == 413:
            raise TooLong("It is larger than Teams allows.")
        if reply.status == 412:
            raise WriteFailed("Another write to the conversation came in between.")
        if reply.status >= 500:
            raise WriteFailed(self._note(f"Teams failed with status {reply.status}."))
        raise Refused(reply.status, answer)

    def _note(self, fault: str, seconds: float = _FAULT_SECONDS) -> str:
        self._fault, self._fault_until = fault, time.monotonic() + seconds
        return fault
