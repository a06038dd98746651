"""Reads a Chat Completions stream."""

from typing import Any

from ..contract import RawCall, Usage
from ..faults import reported
from ..reader import ResponseReader, limit_calls, token_count
from ..tags import ThinkTags
from .fragments import CallFragments
from .thoughts import Thoughts
from .writer import LONGEST_ID

_FINISH_REASONS = {
    "max_tokens": "length",
    "model_length": "length",
    "model_context_window_exceeded": "length",
    "safety": "content_filter",
    "sensitive": "content_filter",
    "recitation": "content_filter",
    "prohibited_content": "content_filter",
}
_FAILURES = ("error", "insufficient_system_resource", "network_error")
"""Finish reasons of an answer that the provider broke off."""
_SIGNATURE_IN_ID = "__thought__"
"""LiteLLM appends Gemini's signature to a call's id."""


class ChatReader(ResponseReader):
    def __init__(self, max_tokens: int, reasoning_tokens: int, think_tags: ThinkTags) -> None:
        super().__init__(max_tokens, reasoning_tokens, think_tags)
        self._fragments = CallFragments()
        self._thoughts = Thoughts()

    def is_whole(self, saw_done: bool) -> bool:
        """Some providers give no finish reason. Their usage comes last."""
        return bool(saw_done or self.finish_reason or self.counts)

    def reasoning(self) -> Any:
        message = self._thoughts.fields()
        calls = [
            call.extra | ({"id": call.id} if len(call.id) > LONGEST_ID or _SIGNATURE_IN_ID in call.id else {})
            for call in self._fragments.finish()
        ]
        return {"message": message, "calls": calls} if message or any(calls) else None

    def usage(self, model: str) -> Usage:
        counts = self.counts
        prompt = token_count(counts, "prompt_tokens")
        cached = token_count(counts, "prompt_tokens_details", "cached_tokens")
        cached = cached or token_count(counts, "prompt_cache_hit_tokens")
        written = token_count(counts, "prompt_tokens_details", "cache_write_tokens")
        written = written or token_count(counts, "cache_creation_input_tokens")
        return Usage(model, prompt, token_count(counts, "completion_tokens") + self._unlisted_tokens(), cached, written)

    def _unlisted_tokens(self) -> int:
        """Gemini counts its thinking only in the total."""
        prompt, completion = token_count(self.counts, "prompt_tokens"), token_count(self.counts, "completion_tokens")
        return max(0, token_count(self.counts, "total_tokens") - prompt - completion) if prompt else 0

    def _calls(self) -> list[RawCall]:
        return [
            RawCall(call.id.partition(_SIGNATURE_IN_ID)[0], call.name, "".join(call.parts))
            for call in self._fragments.finish()
        ]

    def _read(self, event: dict[str, Any]) -> str:
        if not self.steps:
            self.is_ollama = event.get("system_fingerprint") == "fp_ollama"
        if event.get("usage"):
            self.counts = {**event["usage"]}
            reasoning_tokens = token_count(self.counts, "completion_tokens_details", "reasoning_tokens")
            self.has_reasoned |= bool(reasoning_tokens or self._unlisted_tokens())
        if event.get("error") or event.get("object") == "error":
            raise reported(event)
        if not (choices := event.get("choices")):
            return ""
        choice = choices[0]
        if choice.get("finish_reason"):
            self._read_finish_reason(choice)
        delta = choice.get("delta") or choice.get("message") or {}
        text = delta.get("content") or delta.get("refusal") or ""
        if len(delta) > 1 or not text:
            self._read_calls_and_thoughts(delta, has_text=bool(text))
        return text if isinstance(text, str) else self._read_parts(text)

    def _read_finish_reason(self, choice: dict[str, Any]) -> None:
        reason = choice["finish_reason"].lower().partition(":")[0]  # Gemini's "content_filter: RECITATION"
        if reason in _FAILURES:
            raise reported(choice if choice.get("error") else reason)
        self.finish_reason = _FINISH_REASONS.get(reason, reason)

    def _read_calls_and_thoughts(self, delta: dict[str, Any], has_text: bool) -> None:
        fragments = delta.get("tool_calls") or ()
        if not fragments and delta.get("function_call"):
            fragments = [{"function": delta["function_call"]}]
        for fragment in fragments:
            self._fragments.add(fragment)
            limit_calls(len(self._fragments.started))
        has_thought = self._thoughts.add(delta)
        self.has_reasoned |= has_thought
        if (fragments or has_thought) and not has_text:
            self.steps += 1

    def _read_parts(self, parts: list[dict[str, Any]]) -> str:
        """Mistral's content is a list, of text and thinking."""
        if any(part.get("type") == "thinking" for part in parts):
            self.has_reasoned = True
            self.steps += 1
        return "".join(part["text"] for part in parts if part.get("type") == "text")
