"""The requests with which Microsoft Graph gives a channel's messages."""

import asyncio
import logging
from collections.abc import AsyncIterator
from functools import partial
from urllib.parse import quote

from cachetools import TTLCache
from yarl import URL

from chatops.core.download import download, same_origin
from chatops.core.errors import ChatopsError
from chatops.platform.delivery.write_scheduler import WriteScheduler
from chatops.platform.http import Json, PlatformHttp, Refused
from chatops.platform.pacing.writer import Gone, Limit, WriteFailed

from .places import READ_PERMISSION
from .settings import TeamsSettings
from .sign_in import SignIn, Token

log = logging.getLogger(__name__)

_CHANNEL_REQUESTS_PER_SECOND = 1
_TENANT_LIMIT = Limit("teams:graph", 20, 1)
_REQUEST_SECONDS = 5
_RETRY_SECONDS = 5
_REFUSAL_SECONDS = 300
_MAX_PAGES = 10


class GraphApi:
    """Its requests raise Gone if the bot may not read, or there is no such thing. Its trouble is not in /healthz."""

    def __init__(self, settings: TeamsSettings, sign_in: SignIn, scheduler: WriteScheduler) -> None:
        self._configured_url = settings.teams_graph_url
        self._sign_in = sign_in
        self._http = PlatformHttp("Microsoft Graph")
        self.token = Token(sign_in, "graph", self._http)
        self.has_worked = False
        self._scheduler = scheduler
        self._refused: TTLCache[str, bool] = TTLCache(4000, _REFUSAL_SECONDS)
        self._just_read: TTLCache[str, bool] = TTLCache(4000, 1)

    @property
    def url(self) -> str | None:
        if self._configured_url:
            return self._configured_url.rstrip("/").removesuffix("/v1.0")
        cloud = self._sign_in.cloud
        # A token from elsewhere, be it another of Microsoft's clouds, must not be sent to this one's Graph.
        return cloud.graph if self._sign_in.token_url.host == URL(cloud.login).host else None

    @property
    def trouble(self) -> str | None:
        return self._http.trouble

    def is_busy(self, channel: str) -> bool:
        """Whether a request for that channel would have to wait for the rate limit."""
        return channel in self._just_read

    def messages_url(self, group: str, channel: str, *path: str) -> URL:
        if not self.url:
            raise Gone("TEAMS_GRAPH_URL is not set.")
        parts = ("teams", group, "channels", channel, "messages", *path)
        return URL(f"{self.url}/v1.0/{'/'.join(quote(part, safe=':@$') for part in parts)}", encoded=True)

    async def get(self, channel: str, url: URL) -> Json:
        if channel in self._refused:
            raise Gone("Microsoft Graph does not let the bot read this channel.")
        limits = [Limit(f"teams:graph:{channel}", _CHANNEL_REQUESTS_PER_SECOND, 1), _TENANT_LIMIT]
        attempt = partial(self._attempt, channel, url)
        try:
            return await self._scheduler.with_retries(limits, attempt, _RETRY_SECONDS, learn=False)
        except Gone as refusal:
            if not (isinstance(refusal, Refused) and refusal.status == 404):
                log.info("%s has no history. Has its team granted %s? %s", channel, READ_PERMISSION, refusal)
                self._refused[channel] = True
            raise

    async def pages(self, channel: str, url: URL) -> AsyncIterator[list[Json]]:
        for _ in range(_MAX_PAGES):
            page = await self.get(channel, url)
            yield page.get("value") or []
            next_url = self.own_url(page.get("@odata.nextLink"))
            if not next_url:
                return
            url = next_url

    def own_url(self, link: str | None) -> URL | None:
        """None for a link to another host, which must not get the token."""
        url = URL(link or "", encoded=True)
        return url if self.url and same_origin(url, URL(self.url)) else None

    async def download(self, url: URL, limit: int) -> bytes:
        try:
            headers = await self.token.header()
        except WriteFailed:
            raise ChatopsError("Microsoft Graph does not give it to the bot.") from None
        return await download(str(url), limit, partial(same_origin, url), headers)

    async def _attempt(self, channel: str, url: URL) -> Json:
        async def send(headers: dict[str, str]) -> Json:
            answer = await self._http.request("GET", url, headers=headers)
            return answer if isinstance(answer, dict) else {}

        try:
            async with asyncio.timeout(_REQUEST_SECONDS):
                answer = await self.token.authorize(send)
        except TimeoutError:
            raise self._http.record_trouble(WriteFailed("Microsoft Graph did not answer.")) from None
        finally:
            self._just_read[channel] = True
        self.has_worked = True
        self._http.clear_trouble()
        return answer
