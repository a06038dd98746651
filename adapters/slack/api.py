"""Calls Slack's Web API, and raises each of its failures as the matching `WriteFailed`."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from yarl import URL

from chatops.core.errors import ChatopsError
from chatops.core.http import session
from chatops.platform.http import Json, PlatformHttp
from chatops.platform.pacing.retries import backoff, retry, with_retries
from chatops.platform.pacing.writer import CannotEdit, Declined, Gone, RateLimited, TooLong, Unconfirmed, WriteFailed

NO_UNFURL: Json = {"unfurl_links": False, "unfurl_media": False}

SDK_LOG = logging.getLogger(f"{__name__}.sdk")
SDK_LOG.setLevel(logging.ERROR)  # below that, the SDK logs whole messages

_LOOK_UP_TIMEOUT = 10
_RETRY_SECONDS = 6
_RATE_LIMIT_PATIENCE = 180
_PAGE_SIZE = 500
_HEALTH_CHECK_SECONDS = 15

_BAD_TOKEN_CODES = ("invalid_auth", "token_revoked", "token_expired", "account_inactive", "not_allowed_token_type")
_BLOCKS_CODES = ("block_mismatch", "invalid_blocks", "invalid_blocks_format")
_STATUS_BY_CODE = {"ratelimited": 429, "rate_limited": 429, "service_unavailable": 503}
_ERROR_BY_CODE: dict[str, type[WriteFailed]] = {
    "msg_too_long": TooLong,
    "msg_blocks_too_long": TooLong,
    "msg_blocks_too_many": TooLong,
    "cant_delete_message": CannotEdit,
    "cant_update_message": CannotEdit,
    "edit_window_closed": CannotEdit,
    "message_not_in_streaming_state": CannotEdit,
    "cannot_dm_bot": Gone,
    "cannot_reply_to_message": Gone,
    "channel_not_found": Gone,
    "is_archived": Gone,
    "is_inactive": Gone,
    "message_not_found": Gone,
    "messages_tab_disabled": Gone,
    "not_in_channel": Gone,
    "stopped_by_user": Gone,
    "thread_not_found": Gone,
    "user_not_in_channel": Gone,
    "fatal_error": Unconfirmed,
    "internal_error": Unconfirmed,
    "request_timeout": Unconfirmed,
}


class SlackError(Declined):
    """Slack refused the call, with an error code that matches no other kind of `WriteFailed`."""

    def __init__(self, sentence: str, code: str) -> None:
        super().__init__(sentence)
        self.code = code


class BlocksRefused(CannotEdit):
    """The same write may work without its blocks."""

    def __init__(self, sentence: str, code: str) -> None:
        super().__init__(sentence)
        self.code = code


class WebApi:
    """The calls that one token makes. The SDK's own retries are off, so that the pacer sees every rate limit."""

    def __init__(self, url: str, token: str, token_setting: str) -> None:
        """`token_setting` is the variable that holds the token, for error messages."""
        if not (token.isascii() and token.isprintable()):
            raise ChatopsError(f"{token_setting} holds characters that no token has. Copy it again.")
        self.url = URL(url)
        self.token = token
        self.client = AsyncWebClient(token, url, retry_handlers=[], logger=SDK_LOG)
        self.client.proxy = None  # the shared session chooses it: the SDK reads HTTPS_PROXY, but not NO_PROXY
        self.http = PlatformHttp("Slack")
        self.scopes: set[str] | None = None
        """Those that the token has, once auth.test has named them."""
        self._token_setting = token_setting

    def lacks(self, scope: str) -> bool:
        return self.scopes is not None and scope not in self.scopes

    async def call(self, method: str, **arguments: Any) -> Json:
        """Makes one attempt. Arguments that are None or "" are left out, but for the status, which "" clears."""
        given = {name: value for name, value in arguments.items() if value not in (None, "") or name == "status"}
        try:
            with self.http.network_errors():
                response = await self._request(method, given)
        except SlackApiError as error:
            raise self._translate(method, error.response) from None
        if not isinstance(response.data, dict):
            raise self.http.record_trouble(WriteFailed(f"{self.url.host} does not answer as Slack does."))
        if method == "auth.test" and "X-OAuth-Scopes" in response.headers:
            self.scopes = set(response.headers["X-OAuth-Scopes"].replace(",", " ").split())
        self.http.clear_trouble()
        return response.data

    async def call_with_retries(self, method: str, **arguments: Any) -> Json:
        """For a look-up, which is safe to repeat and which somebody is waiting for."""
        attempt = partial(self.call, method, **arguments)
        return await with_retries(attempt, _RETRY_SECONDS, max_attempts=3)

    async def call_patiently(self, method: str, **arguments: Any) -> Json:
        """For a look-up that an answer would be wrong without. It also waits out a rate limit."""
        deadline = time.monotonic() + _RATE_LIMIT_PATIENCE

        def pause_after(error: WriteFailed) -> float | None:
            pause = backoff(1, error, first=_RETRY_SECONDS)
            return pause if isinstance(error, RateLimited) and time.monotonic() + pause < deadline else None

        return await retry(partial(self.call_with_retries, method, **arguments), pause_after)

    async def paginate(
        self, method: str, key: str, max_pages: int, *, patient: bool = True, **arguments: Any
    ) -> AsyncIterator[Json]:
        """Yields the items that each page lists under `key`."""
        call = self.call_patiently if patient else self.call_with_retries
        cursor = None
        for _ in range(max_pages):
            page = await call(method, cursor=cursor, limit=_PAGE_SIZE, **arguments)
            for item in page.get(key) or ():
                yield item
            cursor = (page.get("response_metadata") or {}).get("next_cursor")
            if not cursor:
                return

    async def post_to_url(self, url: str, **body: Any) -> None:
        """Posts to an upload or response URL that Slack has handed out, which needs no token."""
        client = await session()
        try:
            async with client.post(url, raise_for_status=True, **body):
                pass
        except (aiohttp.ClientError, TimeoutError):
            raise WriteFailed("Slack did not take it.") from None

    async def respond_privately(self, response_url: str, text: str) -> None:
        """Tells the author of a command or a press, and nobody else. A failure is ignored."""
        message = {"response_type": "ephemeral", "replace_original": False, "text": text, **NO_UNFURL}
        with suppress(WriteFailed):
            await self.post_to_url(response_url, json=message)

    async def keep_checking_health(self) -> None:
        """Keeps /healthz current while the bot is idle. During trouble it checks every second."""
        while True:
            for _ in range(_HEALTH_CHECK_SECONDS):
                await asyncio.sleep(1)
                if self.http.trouble:
                    break
            with suppress(WriteFailed):
                await self.call("auth.test")

    async def _request(self, method: str, arguments: Json) -> AsyncSlackResponse:
        self.client.session = await session()
        if method.startswith(("chat.", "assistant.")):
            return await self.client.api_call(method, json=arguments)
        async with asyncio.timeout(_LOOK_UP_TIMEOUT):
            return await self.client.api_call(method, params=arguments)  # not every method reads JSON

    def _translate(self, method: str, response: AsyncSlackResponse | aiohttp.ClientResponse) -> WriteFailed:
        status, code = _status_and_code(response)
        retry_after = response.headers.get("Retry-After")
        if common := self.http.status_error(_STATUS_BY_CODE.get(code, status), retry_after):
            return common
        if code in _BAD_TOKEN_CODES:
            error = SlackError(f"Slack refuses {self._token_setting} ({code}).", code)
            return self.http.record_trouble(error, lasting=True)
        if code == "missing_scope":
            error = SlackError(f"{self._token_setting} lacks the scope that {method} needs.", code)
            if method.startswith(("chat.", "apps.")):  # without these the bot cannot answer or connect
                self.http.record_trouble(error)
            return error
        reason = code or f"HTTP {status}"
        sentence = f"Slack refused {method} ({reason})."
        if code.startswith("restricted_action"):
            return Gone(sentence)
        if code in _BLOCKS_CODES:
            return BlocksRefused(sentence, code)
        if code in _ERROR_BY_CODE:
            return _ERROR_BY_CODE[code](sentence)
        return SlackError(sentence, code or "unknown_method")  # a proxy that lacks the route gives no code


def _status_and_code(response: AsyncSlackResponse | aiohttp.ClientResponse) -> tuple[int, str]:
    if isinstance(response, aiohttp.ClientResponse):  # the SDK hands this over if the body is broken JSON
        return response.status, ""
    if not isinstance(response.data, dict):
        return response.status_code, ""
    return response.status_code, str(response.data.get("error", ""))
