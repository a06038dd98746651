"""Providers that speak Chat Completions, each with what it adds and what it refuses."""

import json
import re

from aiohttp import web

from .model import FakeModel, event
from .model_endpoint import Fails, bad_patterns, pieces
from .model_responses import FakeResponses

MESSAGE_KEYS = {"role", "content", "name", "tool_calls", "tool_call_id"}
CALL_KEYS = {"id", "type", "function"}


def calls_in(messages):
    return [call for message in messages for call in message.get("tool_calls") or ()]


def rounds_of_this_turn(body):
    """The assistant's messages with calls since the user last spoke."""
    messages = body["messages"]
    last_user = max((number for number, message in enumerate(messages) if message["role"] == "user"), default=0)
    return [message for message in messages[last_user:] if message.get("tool_calls")]


class FakeOpenAI(FakeModel):
    """OpenAI's own host, with a model that takes tools on Chat Completions."""

    longest_id = 40

    def new_call_id(self):
        return f"call_{next(self._ids):024}"

    @property
    def stored(self):
        """The requests that a project which logs by default keeps."""
        return [body for body in self.requests if body.get("store") is not False]

    def problems(self, body, headers):
        yield from super().problems(body, headers)
        for call in calls_in(body["messages"]):
            if len(call["id"]) > self.longest_id:
                message = (
                    "Invalid 'messages[2].tool_calls[0].id': string too long. Expected a string with maximum length "
                    f"{self.longest_id}, but got a string with length {len(call['id'])} instead."
                )
                yield Fails(400, message, "string_above_max_length", "messages[2].tool_calls[0].id")
        for pattern in bad_patterns(body.get("tools")):
            yield f"Invalid schema for function: {pattern!r} is not a 'regex'."


class FakeNewOpenAI(FakeOpenAI):
    """A newer model, which takes tools only on Responses. `responses` is that API, at the same URL."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.responses = FakeResponses(self.key, self.name)

    def routes(self):
        return [*super().routes(), web.post("/{base:.*}responses", self.responses.handle)]

    def problems(self, body, headers):
        if body.get("tools") and body.get("reasoning_effort") != "none":
            message = (
                f"Function tools with reasoning_effort are not supported for {self.name} in /v1/chat/completions. "
                "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
            )
            yield Fails(400, message, param="reasoning_effort")
        yield from super().problems(body, headers)


class FakeGemini(FakeModel):
    """Signs the first call of each round, and counts thinking only in the total."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self._signatures = {"skip_thought_signature_validator"}

    def call_extras(self, index, says):
        if index:
            return {}
        signature = f"Cs-{says.reasoning}-{next(self._ids)}"
        self._signatures.add(signature)
        return {"extra_content": {"google": {"thought_signature": signature}}}

    def usage(self, tokens):
        shown = min(tokens.output, 100)
        return super().usage(tokens) | {"completion_tokens": shown}

    def error_body(self, fails):
        return [{"error": {"code": fails.status, "message": fails.message, "status": "INVALID_ARGUMENT"}}]

    def problems(self, body, headers):
        yield from super().problems(body, headers)
        if "store" in body:
            yield 'Invalid JSON payload received. Unknown name "store": Cannot find field.'
        for tool in body.get("tools", ()):
            if not re.match(r"[a-zA-Z_]", tool["function"]["name"]):
                yield "Invalid function name. Must start with a letter or an underscore."
        for message in rounds_of_this_turn(body):
            signature = message["tool_calls"][0].get("extra_content", {}).get("google", {}).get("thought_signature")
            if not signature:
                yield "Function call is missing a thought_signature in functionCall parts."
            if signature not in self._signatures:
                yield "Corrupted thought signature."


class FakeDeepSeek(FakeModel):
    def reasoning_deltas(self, reasoning):
        return [{"content": None, "reasoning_content": part} for part in pieces(reasoning)]

    def problems(self, body, headers):
        yield from super().problems(body, headers)
        if body.get("tools") and any("reasoning_content" not in message for message in rounds_of_this_turn(body)):
            yield "The `reasoning_content` in the thinking mode must be passed back to the API."


class FakeOpenRouter(FakeModel):
    """With Claude behind it. The cause of an error is only in its metadata."""

    def reasoning_deltas(self, reasoning):
        detail = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
        deltas = [{"reasoning": part, "reasoning_details": [detail | {"text": part}]} for part in pieces(reasoning)]
        return [*deltas, {"reasoning_details": [detail | {"signature": f"Eo-{reasoning}"}]}]

    def error_body(self, fails):
        raw = json.dumps({"type": "error", "error": {"type": "invalid_request_error", "message": fails.message}})
        metadata = {"raw": raw, "provider_name": "Anthropic"}
        return {"error": {"message": "Provider returned error", "code": fails.status, "metadata": metadata}}

    def problems(self, body, headers):
        yield from super().problems(body, headers)
        for message in body["messages"]:
            details = message.get("reasoning_details") or []
            text = "".join(detail.get("text") or "" for detail in details)
            if details and details[-1].get("signature") != f"Eo-{text}":
                yield "messages.1.content.0: Invalid `signature` in `thinking` block"


class FakeLiteLLM(FakeModel):
    """With Claude on Bedrock's Converse behind it."""

    def reasoning_deltas(self, reasoning):
        deltas = [
            {"reasoning_content": part, "thinking_blocks": [{"type": "thinking", "thinking": part, "signature": ""}]}
            for part in pieces(reasoning)
        ]
        signed = {"type": "thinking", "thinking": "", "signature": f"Eo-{reasoning}"}
        return [*deltas, {"reasoning_content": "", "thinking_blocks": [signed]}]

    def problems(self, body, headers):
        yield from super().problems(body, headers)
        if calls_in(body["messages"]) and not body.get("tools"):
            yield "UnsupportedParamsError: Bedrock doesn't support tool calling without `tools=` param specified."
        for message in body["messages"]:
            for block in message.get("thinking_blocks") or ():
                if block.get("signature") != f"Eo-{block.get('thinking')}":
                    yield "litellm.BadRequestError: BedrockException - Invalid `signature` in `thinking` block"


class FakeMistral(FakeModel):
    def new_call_id(self):
        return f"Mi{next(self._ids):07}"

    def problems(self, body, headers):
        yield from super().problems(body, headers)
        unknown = body.keys() & {"store"}
        for message in body["messages"]:
            unknown |= message.keys() - MESSAGE_KEYS
        for call in calls_in(body["messages"]):
            unknown |= call.keys() - CALL_KEYS
        for key in unknown:
            yield Fails(422, f"Extra inputs are not permitted, field: '{key}'", "extra_forbidden")
        for call in calls_in(body["messages"]):
            if not re.fullmatch(r"[a-zA-Z0-9]{9}", call["id"]):
                yield f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9."


class FakeVllm(FakeModel):
    """With a chat template that wants the user and the assistant by turns."""

    def new_call_id(self):
        return f"chatcmpl-tool-{next(self._ids):032}"

    def problems(self, body, headers):
        yield from super().problems(body, headers)
        messages = body["messages"][1:] if body["messages"][0]["role"] == "system" else body["messages"]
        # As in Mistral's template, calls and their results do not count.
        roles = [message["role"] for message in messages if message["role"] != "tool" and not message.get("tool_calls")]
        if any(role != ("user", "assistant")[number % 2] for number, role in enumerate(roles)):
            yield "Conversation roles must alternate user/assistant/user/assistant/..."


class FakeOllama(FakeModel):
    """Drops the oldest messages of a long prompt without a word. It lists a model only while that is loaded."""

    window = 4096

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.answered = []
        """What was left of each request's messages."""

    def routes(self):
        return [*super().routes(), web.get("/{base:.*}api/ps", self._loaded)]

    async def _loaded(self, request):
        name = self.name if ":" in self.name else f"{self.name}:latest"
        model = {"name": name, "model": name, "context_length": self.window}
        other = {"name": "other:8b", "model": "other:8b", "context_length": 32768}
        return web.json_response({"models": [other, model] if self.requests else []})

    async def _say(self, request, stream, body, says):
        system = [message for message in body["messages"] if message["role"] == "system"]
        talk = [message for message in body["messages"] if message["role"] != "system"]
        while len(talk) > 1 and len(json.dumps([system, talk, body.get("tools")])) // 4 > self.window:
            del talk[0]
        self.answered.append(system + talk)
        for content, finish_reason in ((says.text, None), ("", "stop")):
            choice = {"index": 0, "delta": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
            await stream.write(event(system_fingerprint="fp_ollama", choices=[choice]))
        await stream.write_eof(b"data: [DONE]\n\n")
