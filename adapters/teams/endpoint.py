"""Serves POST /api/messages. It answers once the inbox has stored the activity, and Teams posts again if that fails."""

import logging

import orjson
from aiohttp import web
from botbuilder.core import ActivityHandler, BotAdapter, TurnContext  # type: ignore[import-untyped]
from botbuilder.schema import (  # type: ignore[import-untyped]
    Activity,
    ActivityTypes,
    ConversationReference,
    InvokeResponse,
    ResourceResponse,
)

from chatops.core.errors import ChatopsError
from chatops.platform.contract import Inbox
from chatops.platform.http import Json

from .activities import MalformedActivity, parse_activity, reading_activity
from .connector import Connector
from .places import LAST_SERVICE_KEY
from .verifier import InvalidToken, TokenVerifier

log = logging.getLogger(__name__)


class _ForbiddenActivity(Exception):
    """Its message says why, for the log."""


class ActivityEndpoint:
    def __init__(self, inbox: Inbox, verifier: TokenVerifier, connector: Connector, handler: ActivityHandler) -> None:
        self._inbox = inbox
        self._verifier = verifier
        self._connector = connector
        self._handler = handler
        self._saved_service_url = ""

    async def serve(self, request: web.Request) -> web.Response:
        try:
            body = await self._verified_body(request)
            return await self._dispatch(body)
        except InvalidToken as reason:
            log.warning("An activity was refused: %s", reason)
            return web.Response(status=401)
        except _ForbiddenActivity as reason:
            log.warning("An activity was refused: %s", reason)
            return web.Response(status=403)
        except MalformedActivity as reason:
            log.warning("An activity could not be read: %s", reason)
            return web.Response(status=400, text="This is not an activity.")
        except ChatopsError as error:
            log.error("An activity was not stored: %s", error)
            return web.Response(status=503)

    async def _verified_body(self, request: web.Request) -> Json:
        claims = await self._verifier.verify_token(request.headers.get("Authorization", ""))
        content = await request.read()
        with reading_activity():
            body: Json = orjson.loads(content)
            reason = self._verifier.reason_to_refuse(body, claims)
        if reason:
            raise _ForbiddenActivity(reason)
        return body

    async def _dispatch(self, body: Json) -> web.Response:
        activity = parse_activity(body)
        await self._trust_service(body["serviceUrl"])
        if not activity:
            return web.Response()
        responder = _InvokeResponder()
        await responder.run_pipeline(TurnContext(responder, activity), self._handler.on_turn)
        if not responder.response:
            return web.Response()
        return web.json_response(responder.response.body, status=responder.response.status)

    async def _trust_service(self, service_url: str) -> None:
        """Saving it lets a hook or a schedule post there after a restart."""
        self._connector.trust_service(service_url)
        if service_url != self._saved_service_url:
            await self._inbox.save_value(LAST_SERVICE_KEY, service_url)
            self._saved_service_url = service_url


class _InvokeResponder(BotAdapter):  # type: ignore[misc]
    """botbuilder's adapter for one request. It takes only an invoke's response: messages go through the pacer."""

    def __init__(self) -> None:
        super().__init__()
        self.response: InvokeResponse | None = None

    async def send_activities(self, context: TurnContext, activities: list[Activity]) -> list[ResourceResponse]:
        for activity in activities:
            if activity.type != ActivityTypes.invoke_response:
                raise NotImplementedError("Messages are sent by TeamsWriter.")
            self.response = activity.value
        return [ResourceResponse() for _ in activities]

    async def update_activity(self, context: TurnContext, activity: Activity) -> None:
        raise NotImplementedError("Messages are edited by TeamsWriter.")

    async def delete_activity(self, context: TurnContext, reference: ConversationReference) -> None:
        raise NotImplementedError("Messages are deleted by TeamsWriter.")
