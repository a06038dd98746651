"""Reads one response: its text for the reader, its calls, how it ended and what it used."""

from collections.abc import Iterable, Iterator
from typing import Any

from .calls import Calls, well_formed
from .contract import RawCall, Usage
from .faults import Fault, reported
from .tags import Blocks

_LENGTH = ("max_tokens", "model_length")


class Reading:
    def __init__(self, max_chunks: int, max_steps: int) -> None:
        self._max_chunks, self._max_steps = max_chunks, max_steps
        self._thoughts = Blocks("think", "thinking")
        self._calls = Calls()
        self._signatures: list[Any] = []
        self._usage: dict[str, Any] = {}
        self._reasoned = False
        self._half = ""
        self.chunks = 0
        """How many pieces of text were passed on."""
        self.steps = 0
        """How many deltas held anything: text, reasoning or part of a call."""
        self.finish_reason: str | None = None
        self.cut = False
        """The endpoint went past the limit, and the rest is not wanted."""

    def text(self, events: Iterable[Any]) -> Iterator[str]:
        for event in events:
            try:
                text = self._read(event) if isinstance(event, dict) else ""
            except (AttributeError, TypeError, LookupError):
                raise Fault("sent something other than a chat completion", attempts=1) from None
            if (text and self.chunks == self._max_chunks) or self.steps > self._max_steps:
                self.finish_reason, self.cut = "length", True
                return
            if text:
                self.chunks += 1
                yield text

    def rest(self) -> str:
        return self._thoughts.finish(whole=self.finish_reason != "length")

    @property
    def ended(self) -> bool:
        """Some providers give no finish reason. Their usage comes last."""
        return bool(self.finish_reason or self._usage)

    def calls(self) -> list[RawCall]:
        calls = [] if self.finish_reason in ("length", "content_filter") else self._calls.finish()
        if calls and self._signatures:
            calls[0].extra["reasoning_details"] = self._signatures
        return calls

    def ran_out_thinking(self) -> bool:
        counted = _count(self._usage.get("completion_tokens_details"), "reasoning_tokens", 0)
        return self.finish_reason == "length" and bool(self._reasoned or self._thoughts.blocks or counted)

    def usage(self, model: str, estimated_input: int) -> Usage:
        return Usage(
            model,
            _count(self._usage, "prompt_tokens", estimated_input),
            _count(self._usage, "completion_tokens", self.steps),
            _count(self._usage.get("prompt_tokens_details"), "cached_tokens", 0),
        )

    def _read(self, event: dict[str, Any]) -> str:
        if event.get("usage"):
            self._usage = {**event["usage"]}
        if event.get("error") or event.get("object") == "error":
            raise reported(event)
        if not (choices := event.get("choices")):
            return ""
        choice = choices[0]
        if reason := choice.get("finish_reason"):
            if reason == "error":
                raise reported(choice)
            self.finish_reason = "length" if reason.lower() in _LENGTH else reason.lower()
        delta = choice.get("delta") or choice.get("message") or {}
        text = delta.get("content") or delta.get("refusal")
        if len(delta) > 1 or not text:
            self._read_unspoken(delta, bool(text))
        if not text:
            return ""
        self.steps += 1
        if not isinstance(text, str):
            self._reasoned |= any(part.get("type") == "thinking" for part in text)
            text = "".join(part["text"] for part in text if part.get("type") == "text")
        return self._thoughts.feed(text if text.isascii() and not self._half else self._mend(text))

    def _read_unspoken(self, delta: dict[str, Any], counted: bool) -> None:
        fragments = delta.get("tool_calls") or ([{"function": call}] if (call := delta.get("function_call")) else ())
        for fragment in fragments:
            self._calls.add(fragment)
        details = delta.get("reasoning_details") or ()
        # Gemini refuses a call's result unless this comes back with the call. It is not readable.
        self._signatures += [detail for detail in details if detail.get("type") == "reasoning.encrypted"]
        reasoning = bool(details or delta.get("reasoning_content") or delta.get("reasoning"))
        self._reasoned |= reasoning
        self.steps += bool(fragments or reasoning) and not counted

    def _mend(self, text: str) -> str:
        """Joins a surrogate pair that was cut between two chunks."""
        text, self._half = self._half + text, ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._half = text[:-1], text[-1]
        return well_formed(text)


def _count(fields: Any, name: str, otherwise: int) -> int:
    value = fields.get(name) if isinstance(fields, dict) else None
    return value if isinstance(value, int) and value > 0 else otherwise
