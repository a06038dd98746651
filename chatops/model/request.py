"""Writes a request in the form that an endpoint accepts, and learns that form from its refusals."""

import re
from dataclasses import dataclass, replace
from typing import Any

from .calls import as_object
from .choice import Hosted
from .contract import Message, Prompt
from .faults import Fault

REASONING_TOKENS = 8192
_OPENAI_REASONS = re.compile(r"(^|/)(gpt-[5-9](?!.*chat)|o[1-9]\b)")
_REASONS = re.compile(
    rf"{_OPENAI_REASONS.pattern}|gpt-oss|\br1\b|reason|thinking|qwq|magistral|gemini-(2\.5|[3-9])|grok-[4-9]"
)
_TEXT_ONLY = re.compile(
    r"(gpt-3\.5|gpt-oss|o[13]-mini|deepseek|qwq|smollm|mixtral|llama-?(2|3\.[13]))(?!.*(vl|vision))"
)
_UNSUPPORTED = re.compile(r"unsupported|not supported|unknown|unrecogni[sz]ed|unexpected|extra[ _]|not (permit|allow)")
_LIMIT_TOO_HIGH = re.compile(r"max_(completion_)?tokens.{0,40}(too large|less than|at most|>)|in the completion")
_NO_IMAGE = "[An image is left out here: you cannot see images.]"


@dataclass(frozen=True)
class Form:
    limit_name: str
    reasoning_tokens: int
    images: bool
    stream_options: bool = True
    wants_reasoning: bool = False
    """DeepSeek and Kimi want their reasoning back with each message. It is not kept, and a blank will do."""

    @classmethod
    def likely(cls, hosted: Hosted) -> "Form":
        name, entry = hosted.name.lower(), hosted.entry
        newer = hosted.url.netloc == "api.openai.com" or _OPENAI_REASONS.match(name)
        thinks = REASONING_TOKENS if _REASONS.search(name) or "reasoning_effort" in entry.extra_body else 0
        return cls(
            "max_completion_tokens" if newer else "max_tokens",
            thinks if entry.reasoning_tokens is None else entry.reasoning_tokens,
            not _TEXT_ONLY.search(name) if entry.vision is None else entry.vision,
        )

    def corrected(self, fault: Fault) -> "Form":
        """The form that this refusal asks for, which is the same one if the refusal is about something else."""
        said = fault.evidence
        if fault.status not in (400, 404, 422, 500):
            return self
        if self.limit_name in said and _UNSUPPORTED.search(said):
            return replace(
                self, limit_name="max_completion_tokens" if self.limit_name == "max_tokens" else "max_tokens"
            )
        if self.stream_options and ("stream_options" in said or "include_usage" in said):
            return replace(self, stream_options=False)
        if "reasoning_content" in said:
            return replace(self, wants_reasoning=not _UNSUPPORTED.search(said))
        if self.reasoning_tokens and _LIMIT_TOO_HIGH.search(said) and "context_length_exceeded" not in said:
            return replace(self, reasoning_tokens=0)
        if re.search(r"not a multimodal|support (images?|vision)|image(_url| input)s? (is|are) (only|not) supp", said):
            return replace(self, images=False)
        return self

    def body(self, hosted: Hosted, prompt: Prompt) -> dict[str, Any]:
        body = {
            "model": hosted.name,
            "messages": [self._message(message) for message in prompt.messages],
            "tools": [{"type": "function", "function": tool} for tool in prompt.tools] or None,
            self.limit_name: prompt.max_tokens + self.reasoning_tokens,
            "stream": True,
            "stream_options": {"include_usage": True} if self.stream_options else None,
        } | hosted.entry.extra_body
        if not prompt.tools:
            body["tool_choice"] = body["parallel_tool_calls"] = None
        return {key: value for key, value in body.items() if value is not None}

    def _message(self, message: Message) -> Message:
        if self.wants_reasoning and message["role"] == "assistant":
            message = message | {"reasoning_content": " "}
        if not self.images and isinstance(message.get("content"), list):
            return message | {"content": text_of(message, image=_NO_IMAGE)}
        if not message.get("tool_calls"):
            return message
        calls = [call | {"function": _acceptable(call["function"])} for call in message["tool_calls"]]
        signatures = [each for call in calls for each in call.pop("reasoning_details", ())]
        return message | {"tool_calls": calls} | ({"reasoning_details": signatures} if signatures else {})


def _acceptable(function: dict[str, str]) -> dict[str, str]:
    """Endpoints refuse a history that holds a malformed call, though their own model made it."""
    arguments = function["arguments"] if as_object(function["arguments"]) is not None else "{}"
    return {"name": re.sub(r"[^a-zA-Z0-9_-]", "_", function["name"])[:64], "arguments": arguments}


def text_of(message: Message, image: str = "") -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", image) for part in content)


def estimate_tokens(body: dict[str, Any]) -> int:
    """For an endpoint that reports no usage."""
    texts = (text_of(message) + str(message.get("tool_calls", "")) for message in body["messages"])
    return (sum(len(text) + 16 for text in texts) + len(str(body.get("tools", "")))) // 4
