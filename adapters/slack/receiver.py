"""Hands Slack's deliveries to Bolt, and acknowledges each one only after its listener has stored it."""

import logging

from aiohttp import web
from slack_bolt import BoltResponse
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.async_app import AsyncApp, AsyncBoltRequest
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.error import BoltUnhandledRequestError
from slack_sdk.signature import SignatureVerifier

from chatops.platform.http import Json

from .api import SDK_LOG, WebApi
from .directory import Directory
from .listeners import Listeners
from .presses import Presses

log = logging.getLogger(__name__)


class Receiver:
    def __init__(
        self, listeners: Listeners, presses: Presses, api: WebApi, directory: Directory, signing_secret: str
    ) -> None:
        async def authorize() -> AuthorizeResult:
            """The bot has signed in already. Bolt's default would call auth.test before the first event is stored."""
            return AuthorizeResult(
                enterprise_id=directory.enterprise_id, team_id=directory.team_id, bot_token=api.token
            )

        self.accepting = False
        self._listeners = listeners
        self._directory = directory
        self._signing_secret = signing_secret
        self._app = AsyncApp(
            name="bolt",  # Bolt sets the level of the logger with this name
            logger=SDK_LOG,
            client=api.client,
            signing_secret=signing_secret,
            request_verification_enabled=bool(signing_secret),
            process_before_response=True,  # by default Bolt acknowledges an event before its listener runs
            raise_error_for_unhandled_request=True,
            authorize=authorize,
            ignoring_self_events_enabled=False,  # `is_old_news` does that, for edits and deletions too
            attaching_function_token_enabled=False,
            attaching_conversation_kwargs_enabled=False,
        )
        self._app.error(_on_error)
        listeners.register(self._app)
        presses.register(self._app)

    async def by_http(self, request: web.Request) -> web.Response:
        if not self.accepting:
            return web.Response(status=503)
        try:  # Bolt raises on a malformed body or timestamp, before it has checked the signature
            bolt_request = await to_bolt_request(request)
            int(request.headers.get("X-Slack-Request-Timestamp", 0))
            is_old_news = self._listeners.is_old_news(bolt_request.body)
        except (ValueError, TypeError, AttributeError, LookupError):
            return web.Response(status=400, text="This is no request from Slack.")
        if is_old_news and self._is_signed(bolt_request.raw_body, request):  # most events are, and skip Bolt's costs
            self._directory.note_channel_type(bolt_request.body["event"])
            return web.Response()
        response = await self._app.async_dispatch(bolt_request)
        return await to_aiohttp_response(response)

    async def by_socket(self, payload: Json) -> bool:
        """Returns whether to acknowledge it."""
        if not self.accepting:
            return False
        if self._listeners.is_old_news(payload):
            self._directory.note_channel_type(payload["event"])
            return True
        response = await self._app.async_dispatch(AsyncBoltRequest(mode="socket_mode", body=payload))
        return response.status == 200

    def _is_signed(self, body: str, request: web.Request) -> bool:
        return SignatureVerifier(self._signing_secret).is_valid_request(body, request.headers)


async def _on_error(error: Exception) -> BoltResponse:
    if isinstance(error, BoltUnhandledRequestError):  # of no interest, and Slack need not send it again
        return BoltResponse(status=200)
    log.error("An event from Slack was not stored, and stays unacknowledged: %r", error)
    return BoltResponse(status=500)
