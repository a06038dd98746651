"""A Chat Completions endpoint that says what it is told to, and refuses what OpenAI refuses."""

import asyncio
import inspect
import itertools
import json
import re
from collections import deque
from dataclasses import dataclass, field

from aiohttp import web

from .server import Server

NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


@dataclass
class Says:
    text: str | list = ""
    """A string is streamed word by word; a list gives the chunks."""
    calls: list = ()
    """Each is (name, arguments) or (name, arguments, id). Arguments are a dict, or a string sent as it is."""
    finish_reason: str | None = None
    delay: float = 0
    pace: float = 0
    hold: asyncio.Event | None = None
    """Awaited after the text, before the end."""
    drop: bool = False
    """The connection breaks after the text."""


@dataclass
class Fails:
    status: int
    message: str = ""
    code: str | None = None
    param: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    body: bytes | list
    """The response body; a list is sent piece by piece."""
    status: int = 200
    content_type: str = "text/event-stream"
    pace: float = 0


class FakeModel(Server):
    def __init__(self, key="sk-fake-model-key-0123456789", name="fake-model"):
        self.key = key
        """None: any key, or none, is accepted."""
        self.name = name
        self.requests = []
        self.headers = []
        self.paths = []
        self.streaming = 0
        """How many responses are under way."""
        self._script = deque()
        self._ids = itertools.count(1)

    def routes(self):
        return [web.post("/{base:.*}chat/completions", self._complete), web.get("/v1/models", self._models)]

    def environment(self):
        key = {"OPENAI_API_KEY": self.key} if self.key else {}
        return {"OPENAI_BASE_URL": f"{self.url}/v1", "CHATOPS_MODEL": self.name} | key

    def script(self, *responses):
        self._script.extend(responses)

    def respond(self, body):
        """Answers once the script is used up. Assign any function of the request body, sync or async."""
        return "Hello there."

    async def _models(self, request):
        return web.json_response({"object": "list", "data": [{"id": self.name, "object": "model"}]})

    async def _complete(self, request):
        body = await request.json()
        self.requests.append(body)
        self.headers.append(request.headers)
        self.paths.append(request.path_qs)
        given = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.key and given != self.key:
            response = Fails(401, f"Incorrect API key provided: {given}.", "invalid_api_key")
        elif problem := next(problems(body), None):
            response = Fails(400, problem)
        else:
            response = self._script.popleft() if self._script else self.respond(body)
        self.streaming += 1
        try:
            return await self._send(request, body, await response if inspect.isawaitable(response) else response)
        finally:
            self.streaming -= 1

    async def _send(self, request, body, response):
        if isinstance(response, Fails):
            error = {"message": response.message, "type": "error", "param": response.param, "code": response.code}
            return web.json_response({"error": error}, status=response.status, headers=response.headers)
        stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        if isinstance(response, Raw):
            stream.set_status(response.status)
            stream.content_type = response.content_type
            await stream.prepare(request)
            for piece in [response.body] if isinstance(response.body, bytes) else response.body:
                await stream.write(piece)
                await asyncio.sleep(response.pace)
        else:
            await stream.prepare(request)
            await self._say(request, stream, body, Says(response) if isinstance(response, str) else response)
        return stream

    async def _say(self, request, stream, body, says):
        chunks = re.findall(r"\s*\S+|\s+", says.text) if isinstance(says.text, str) else says.text
        limit = body.get("max_tokens") or body.get("max_completion_tokens") or len(chunks)
        calls, finish_reason = says.calls, says.finish_reason or ("tool_calls" if says.calls else "stop")
        if len(chunks) > limit:
            chunks, calls, finish_reason = chunks[:limit], (), "length"
        await asyncio.sleep(says.delay)
        await stream.write(delta(role="assistant", content=""))
        for chunk in chunks:
            await stream.write(delta(content=chunk))
            if says.pace:
                await asyncio.sleep(says.pace)
        if says.hold:
            await says.hold.wait()
        if says.drop:
            await asyncio.sleep(0.05)  # a client that is told of the break discards what it has not read yet
            request.transport.close()
            return
        for index, (name, arguments, *given) in enumerate(calls):
            call_id = given[0] if given else f"call_{next(self._ids)}"
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            head = {"index": index, "id": call_id, "type": "function", "function": {"name": name, "arguments": ""}}
            await stream.write(delta(tool_calls=[head]))
            for part in (text[:5], text[5:]):
                await stream.write(delta(tool_calls=[{"index": index, "function": {"arguments": part}}]))
        end = delta(finish_reason)
        if body.get("stream_options", {}).get("include_usage"):
            usage = {"prompt_tokens": len(json.dumps(body["messages"])) // 4, "completion_tokens": len(chunks or calls)}
            end += event(choices=[], usage=usage)
        await stream.write_eof(end + b"data: [DONE]\n\n")


def event(**fields):
    chunk = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "fake-model"} | fields
    return f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n".encode()


def delta(finish_reason=None, /, **fields):
    return event(choices=[{"index": 0, "delta": fields, "finish_reason": finish_reason}])


def problems(body):
    """What OpenAI would refuse this request for."""
    if not body.get("model") or not body.get("messages"):
        yield "You must provide a model and at least one message."
    if "max_tokens" in body and "max_completion_tokens" in body:
        yield "Setting 'max_tokens' and 'max_completion_tokens' at the same time is not supported."
    if "tools" in body and not 0 < len(body["tools"]) <= 128:
        yield "Invalid 'tools': expected an array of 1 to 128 items."
    if "tool_choice" in body and "tools" not in body:
        yield "'tool_choice' is only allowed when 'tools' are specified."
    for tool in body.get("tools", ()):
        function = tool.get("function", {})
        if tool.get("type") != "function" or not NAME.fullmatch(function.get("name", "")):
            yield f"Invalid tool: its type must be 'function', and its name must match {NAME.pattern}."
        if function.get("parameters", {}).get("type", "object") != "object":
            yield "Invalid schema for function: it must be a JSON Schema of 'type: object'."
    unanswered = []
    for number, message in enumerate([*body["messages"], {"role": "user", "content": ""}]):
        role, calls = message.get("role"), message.get("tool_calls")
        if role not in ("system", "developer", "user", "assistant", "tool"):
            yield f"Invalid value for 'messages[{number}].role'."
        if not isinstance(message.get("content"), str | list) and not calls:
            yield f"Invalid value for 'messages[{number}].content': expected a string."
        if "name" in message and not re.fullmatch(r"[^\s<|\\/>]+", message["name"]):
            yield f"Invalid 'messages[{number}].name': string does not match pattern."
        if calls == []:
            yield f"Invalid 'messages[{number}].tool_calls': empty array."
        if role == "tool":
            if message.get("tool_call_id") not in unanswered:
                yield "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'."
            unanswered.remove(message["tool_call_id"])
            continue
        if unanswered:
            yield f"These tool_call_ids did not have response messages: {', '.join(unanswered)}."
        for call in calls or ():
            function = call.get("function", {})
            if call.get("type") != "function" or not call.get("id") or not isinstance(function.get("arguments"), str):
                yield f"Invalid 'messages[{number}].tool_calls': each needs an id, a type and arguments as a string."
            if not NAME.fullmatch(function.get("name", "")):
                yield f"Invalid 'messages[{number}].tool_calls': the name must match {NAME.pattern}."
            unanswered.append(call["id"])
