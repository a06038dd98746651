"""Turns a request into a turn, and its answer into the response."""

import asyncio
import json
import time
from base64 import b64encode
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import Any
from uuid import uuid4

from aiohttp import web
from pydantic import ValidationError

from chatops.core.conversation import Ending, Incoming, Person, Place, Step
from chatops.core.settings import Settings
from chatops.core.steps import run_sized
from chatops.platform.bearer import require_bearer
from chatops.platform.contract import Adapter, Inbox, OutgoingReply, PostedMessages
from chatops.platform.pacing.budget import Budget

from .schema import Request, openapi_document

CALLER = "api:caller"
"""Everybody with the token is this one person, so that nobody can pose as another."""
_STATUS_BY_FAILURE = {"forbidden": 403, "limit": 429, "error": 502}
_CALL_KEYS = {"toolCalls", "toolResults"}
_THREAD_KEY = "_say"
_RESERVED_KEYS = {*_CALL_KEYS, _THREAD_KEY}
"""All other keys of the memory are slots for the template."""
_SLICE_BYTES = 3 * 2**16
"""A multiple of three, which Base64 does not pad."""


class _ApiReply(OutgoingReply):
    """Passes a reply to the request that waits for it."""

    def __init__(self, streams_steps: bool = False) -> None:
        self._streams_steps = streams_steps
        self.events: asyncio.Queue[tuple[str, object] | None] = asyncio.Queue()
        """The name and the data of each. None marks the end of the turn."""
        self.ending = Ending()

    def add(self, piece: str) -> None:
        self.events.put_nowait(("piece", piece))

    def steps(self, steps: Sequence[Step], progress: str = "") -> None:
        if self._streams_steps:
            self.events.put_nowait(("steps", {"steps": [step.as_reference() for step in steps], "progress": progress}))

    async def finish(self, ending: Ending) -> None:
        self.ending = ending

    async def abandon(self) -> None: ...


class HttpApi(Adapter):
    name = "api"
    in_process = True
    interactive = False
    caller_is_program = True

    def __init__(self, settings: Settings, inbox: Inbox, budget: Budget) -> None:
        super().__init__(settings, inbox, budget)
        self._replies: dict[str, _ApiReply] = {}
        """By request id, for the requests that are still connected."""
        self._listening = True

    async def stop_listening(self) -> None:
        self._listening = False

    def routes(self) -> Sequence[web.RouteDef]:
        async def document(_: web.Request) -> web.Response:
            return web.json_response(openapi_document())

        assert self.settings.api_token
        turns = web.post("/v1/turns", require_bearer(self.settings.api_token, self._take_turn))
        return [turns, web.get("/v1/openapi.json", document), web.get("/openapi.json", document)]

    def reply(self, place: Place, posted: PostedMessages) -> _ApiReply:
        request_id = place.address.get("request", "")
        return self._replies.get(request_id) or _ApiReply()

    async def person(self, user: str) -> Person:
        return Person("a workflow")

    async def _take_turn(self, request: web.Request) -> web.StreamResponse:
        if not self._listening:
            return _failure(503, "This process is ending. Try again.")
        try:
            body = await request.read()
            asked = await run_sized(len(body), Request.model_validate_json, body)
        except web.HTTPRequestEntityTooLarge:
            return _failure(413, f"The request is over the limit of {request.client_max_size:,} bytes.")
        except ValidationError as error:
            return _failure(400, _first_problem(error))
        memory = await run_sized(len(body), _memory_of, asked)
        return await self._answer(request, asked, memory)

    async def _answer(self, request: web.Request, asked: Request, memory: dict[str, Any]) -> web.StreamResponse:
        request_id = uuid4().hex
        thread = asked.memory.conversation or request_id
        channel = "api:" + asked.channel.removeprefix("api:")
        place = Place(channel, thread, direct=True, address={"request": request_id})
        message = Incoming(request_id, place, CALLER, asked.memory.query, time.time())

        memory[_THREAD_KEY] = thread
        slots = {key: value for key, value in memory.items() if key not in _RESERVED_KEYS}

        reply = _ApiReply(asked.stream_steps)
        self._replies[request_id] = reply
        try:
            try:
                turn_over = await self.inbox.call(message, slots, memory.get("toolResults") or [])
            except ValueError as error:
                return _failure(400, f"memory.{error}")
            turn_over.add_done_callback(lambda _: reply.events.put_nowait(None))
            if "text/event-stream" in request.headers.get("Accept", ""):
                return await _send_events(request, _events(reply, memory))
            await asyncio.shield(turn_over)
        finally:
            del self._replies[request_id]
        status, body = _status_and_body(reply.ending, memory)
        return web.Response(body=_json_slices(body), status=status, content_type="application/json", charset="utf-8")


def _memory_of(asked: Request) -> dict[str, Any]:
    memory: dict[str, Any] = json.loads(asked.memory.model_dump_json(by_alias=True, exclude_unset=True))
    return memory


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    # For a union, pydantic adds the name of the member to the path, as in "constrained-str".
    field = ".".join(str(part) for part in problem["loc"] if "constrained-" not in str(part))
    return f"{field or 'body'}: {problem['msg']}."


def _status_and_body(ending: Ending, memory: dict[str, Any]) -> tuple[int, dict[str, Any]]:
    answer = ending.answer
    if ending.failed:
        return _STATUS_BY_FAILURE[ending.failed], {"error": answer.notices[-1], "text": answer.text}
    memory = {key: value for key, value in memory.items() if key not in _CALL_KEYS}
    if answer.tool_calls:
        memory["toolCalls"] = answer.tool_calls
    sources = [source.as_reference() for source in ending.sources]
    steps = [step.as_reference() for step in ending.steps]
    return 200, {
        "text": answer.text,
        "memory": memory,
        "notices": answer.notices,
        "sources": sources,
        "steps": steps,
        "files": answer.files,
    }


async def _json_slices(data: object, before: str = "", after: str = "") -> AsyncIterator[bytes]:
    """JSON whose files are encoded slice by slice. 50 MB at once would hold the event loop for half a second."""
    if not (isinstance(data, dict) and data.get("files")):
        yield f"{before}{json.dumps(data)}{after}".encode()
        return
    fields = dict(data)
    files = fields.pop("files")
    yield (before + json.dumps(fields | {"files": []}).removesuffix("]}")).encode()
    for number, file in enumerate(files):
        opening = json.dumps({"name": file.name, "description": file.description, "content": ""}).removesuffix('"}')
        yield f"{', ' if number else ''}{opening}".encode()
        for start in range(0, len(file.content), _SLICE_BYTES):
            yield b64encode(file.content[start : start + _SLICE_BYTES])
            await asyncio.sleep(0)
        yield b'"}'
    yield ("]}" + after).encode()


async def _events(reply: _ApiReply, memory: dict[str, Any]) -> AsyncIterator[tuple[str, object]]:
    while (event := await reply.events.get()) is not None:
        yield event
    status, body = _status_and_body(reply.ending, memory)
    name = "done" if status == 200 else "error"
    yield name, body


async def _send_events(request: web.Request, events: AsyncIterator[tuple[str, object]]) -> web.StreamResponse:
    headers = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    response = web.StreamResponse(headers=headers)
    with suppress(ConnectionError):  # the turn finishes without its reader
        await response.prepare(request)
        async for name, data in events:
            async for part in _json_slices(data, before=f"event: {name}\ndata: ", after="\n\n"):
                await response.write(part)
    return response


def _failure(status: int, error: str) -> web.Response:
    return web.json_response({"error": error}, status=status)
