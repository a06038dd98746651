"""The Bot Connector's REST API. botbuilder's own client sleeps and retries in threads, unseen by the pacer."""

from collections.abc import Sequence
from functools import partial
from urllib.parse import quote

import aiohttp
import orjson
from cachetools import LRUCache
from yarl import URL

from chatops.core.conversation import Place
from chatops.core.download import same_origin
from chatops.platform.delivery.write_scheduler import WriteScheduler
from chatops.platform.http import Json, PlatformHttp, Refused
from chatops.platform.pacing.writer import Gone, Limit, WriteFailed

from .sign_in import SignIn, Token

GLOBAL_LIMIT = Limit("teams", 50, 1)

_RETRY_SECONDS = 2
_WRONG_APP = "Teams refuses the bot's token. Is TEAMS_APP_ID that of the Azure Bot, and TEAMS_CLOUD its cloud?"


class Connector:
    def __init__(self, sign_in: SignIn, scheduler: WriteScheduler) -> None:
        self.bot_account = {"id": f"28:{sign_in.app_id}"}
        self.tenant_id = sign_in.tenant_id
        self.http = PlatformHttp("Teams")
        self.token = Token(sign_in, "connector", self.http)
        self._scheduler = scheduler
        self._trusted_services: LRUCache[str, URL] = LRUCache(100)
        self._sign_in = sign_in
        self._last_service: str | None = None

    def trust_service(self, service_url: str) -> None:
        """Takes a service URL that a verified token has named. The bot's own token may be sent there."""
        self._last_service = service_url
        if service_url not in self._trusted_services:
            self._trusted_services[service_url] = URL(service_url)

    def is_trusted(self, url: URL) -> bool:
        return any(same_origin(url, service) for service in self._trusted_services.values())

    def service_url(self, place: Place) -> str:
        # A token from elsewhere must not be sent to a cloud's own service.
        default = None if self._sign_in.own_token_url else self._sign_in.cloud.service
        service_url = place.address.get("service") or self._last_service or default
        if not service_url:
            raise WriteFailed("The address of Teams is not known until it has sent the bot something.")
        return service_url

    async def request(self, method: str, place: Place, *path: str, body: Json | None = None) -> Json:
        """Makes one attempt, outside the rate budget. Only a refused token is renewed and tried again."""
        quoted_path = "/".join(quote(part, safe="") for part in path)
        url = URL(f"{self.service_url(place).rstrip('/')}/v3/{quoted_path}", encoded=True)
        try:
            answer = await self.token.authorize(partial(self._send, method, url, body))
        except Refused as refusal:
            if refusal.status == 401:
                raise self.http.record_trouble(Gone(_WRONG_APP), lasting=True) from None
            raise
        self.http.clear_trouble()
        return answer

    async def request_with_retries(self, method: str, place: Place, *path: str, body: Json | None = None) -> Json:
        """For requests that no reply paces: waits for the rate budget, and retries after a brief fault."""
        request = partial(self.request, method, place, *path, body=body)
        return await self._scheduler.with_retries([GLOBAL_LIMIT], request, _RETRY_SECONDS, learn=False)

    async def post_if_room(self, limits: Sequence[Limit], place: Place, *path: str, body: Json) -> None:
        """For an activity that is not worth waiting for."""
        request = partial(self.request, "POST", place, *path, body=body)
        await self._scheduler.send_if_room(limits, request, learn=False)

    async def _send(self, method: str, url: URL, body: Json | None, headers: dict[str, str]) -> Json:
        data = aiohttp.BytesPayload(orjson.dumps(body), content_type="application/json") if body else None
        answer: Json = await self.http.request(method, url, data=data, headers=headers)
        return answer
