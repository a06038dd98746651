"""What reading a response involves in every protocol: text for the reader, limits, and how it ended."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

from .call_ids import new_id
from .contract import RawCall, Retraction, Usage
from .faults import past_limit, unreadable
from .json_text import join_surrogates
from .quirks import REASONING_TOKENS
from .tags import ThinkTags

MOST_CALLS = 50
_MOST_CHARACTERS_PER_TOKEN = 8
"""Twice what prose has. It bounds an endpoint that ignores the token limit and sends large chunks."""
_SPARE_CHARACTERS = 500


class ResponseReader(ABC):
    """Reads the events of one response."""

    def __init__(self, max_tokens: int, reasoning_tokens: int, think_tags: ThinkTags) -> None:
        self._max_chunks = max_tokens
        self._max_characters = max_tokens * _MOST_CHARACTERS_PER_TOKEN + _SPARE_CHARACTERS
        self._max_steps = max_tokens + max(reasoning_tokens, REASONING_TOKENS)
        self._half_pair = ""
        self.think_tags = think_tags
        self.chunks = self.characters = 0
        """How much text was passed on."""
        self.steps = 0
        """How many events held anything: text, reasoning or part of a call."""
        self.is_thinking = False
        """The provider has opened a block of reasoning, and may be silent until it ends."""
        self.has_reasoned = False
        self.is_ollama = False
        self.finish_reason: str | None = None
        self.phase: str | None = None
        self.done = False
        """The protocol's last event has come."""
        self.cut = False
        """The endpoint went past a limit, and the rest is not wanted."""
        self.counts: dict[str, Any] = {}
        """The provider's usage object."""

    def read(self, events: Iterable[Any]) -> Iterator[str | Retraction]:
        for event in events:
            try:
                text = self._read(event) if isinstance(event, dict) else ""
                if text and (self._half_pair or not text.isascii()):
                    text = self._whole_characters(text)
            except (AttributeError, TypeError, LookupError):
                raise unreadable() from None
            if text:
                self.steps += 1
                text = self.think_tags.feed(text)
                if self.think_tags.must_retract:
                    self.think_tags.must_retract = False
                    self.chunks = self.characters = 0
                    yield Retraction()
            if self.steps > self._max_steps or (text and self.chunks == self._max_chunks):
                self.finish_reason = "length"
                self.cut = True
                return
            if text and (text := self._count(text)):
                yield text
            if self.cut:
                return

    def rest(self) -> str:
        """The text that was held back until the end."""
        held = self.think_tags.finish(whole=self.finish_reason != "length")
        return self._count(held) if held else ""

    def is_whole(self, saw_done: bool) -> bool:
        """Once the body has ended, which it also does cleanly when a proxy loses the stream."""
        return self.finish_reason is not None

    def calls(self) -> list[RawCall]:
        """Each with an id of its own. A response that was cut short makes none."""
        if self.finish_reason in ("length", "content_filter"):
            return []
        calls: dict[str, RawCall] = {}
        for call in self._calls():
            call_id = join_surrogates(call.id) if call.id and call.id not in calls else new_id()
            name = join_surrogates(call.name) or "unnamed"
            calls[call_id] = RawCall(call_id, name, join_surrogates(call.arguments) or "{}")
        return list(calls.values())

    def ran_out_thinking(self) -> bool:
        """Some endpoints show no sign of reasoning but a response that ends before its first word."""
        has_reasoned = self.has_reasoned or bool(self.think_tags.blocks)
        return self.finish_reason == "length" and (not self.chunks or (has_reasoned and not self.cut))

    @abstractmethod
    def reasoning(self) -> Any:
        """What the protocol's writer needs to send this round's reasoning back. None if there is none."""

    @abstractmethod
    def usage(self, model: str) -> Usage:
        """As reported. What was not is 0."""

    @abstractmethod
    def _read(self, event: dict[str, Any]) -> str:
        """Takes in one event, and returns its text."""

    @abstractmethod
    def _calls(self) -> list[RawCall]: ...

    def _count(self, text: str) -> str:
        """The text, as far as there is room for it."""
        if self.characters + len(text) > self._max_characters:
            text = text[: self._max_characters - self.characters]
            self.finish_reason = "length"
            self.cut = True
        self.chunks += 1
        self.characters += len(text)
        return text

    def _whole_characters(self, text: str) -> str:
        """A surrogate pair may be cut between two chunks."""
        text = self._half_pair + text
        self._half_pair = ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._half_pair = text[:-1], text[-1]
        return join_surrogates(text)


def limit_calls(number: int) -> None:
    if number > MOST_CALLS:
        raise past_limit(f"asked for more than {MOST_CALLS} tool calls at once")


def token_count(fields: Any, *path: str) -> int:
    """The number at that path of a usage object, or 0."""
    for name in path:
        fields = fields.get(name) if isinstance(fields, dict) else None
    return fields if isinstance(fields, int) and 0 < fields < 2**40 else 0
