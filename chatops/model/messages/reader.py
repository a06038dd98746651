"""Reads a Messages stream."""

from dataclasses import dataclass, field
from typing import Any

from ..contract import RawCall, Usage
from ..faults import reported
from ..json_text import as_text
from ..reader import ResponseReader, limit_calls, token_count
from ..tags import ThinkTags

_FINISH_REASONS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
}
_THINKING = ("thinking", "redacted_thinking")


@dataclass
class _PartialBlock:
    start: dict[str, Any]
    """As `content_block_start` gave it."""
    offset: int
    """How much text came before it."""
    parts: list[str] = field(default_factory=list)
    """Of its thinking or its input."""
    signature: str = ""


class MessagesReader(ResponseReader):
    def __init__(self, max_tokens: int, reasoning_tokens: int, think_tags: ThinkTags) -> None:
        super().__init__(max_tokens, reasoning_tokens, think_tags)
        self._blocks: dict[int, _PartialBlock] = {}
        self._call_count = 0

    def reasoning(self) -> Any:
        """The blocks in order: thinking whole, the rest without its content."""
        outline: list[dict[str, Any]] = []
        for block in self._blocks.values():
            match block.start["type"]:
                case "thinking":
                    thinking = "".join([block.start.get("thinking") or "", *block.parts])
                    signature = block.signature or block.start.get("signature") or ""
                    outline.append({"type": "thinking", "thinking": thinking, "signature": signature})
                case "redacted_thinking":
                    outline.append(block.start)
                case "text":
                    outline.append({"type": "text", "start": block.offset})
                case "tool_use":
                    outline.append({"type": "tool_use"})
        return outline if self.has_reasoned else None

    def usage(self, model: str) -> Usage:
        cached = token_count(self.counts, "cache_read_input_tokens")
        written = token_count(self.counts, "cache_creation_input_tokens")
        total = token_count(self.counts, "input_tokens") + cached + written
        # Until the end, the count of output is that of the first event.
        output = token_count(self.counts, "output_tokens") if self.finish_reason and not self.cut else 0
        return Usage(model, total, output, cached, written)

    def _calls(self) -> list[RawCall]:
        return [
            RawCall(
                str(block.start.get("id") or ""),
                str(block.start.get("name") or ""),
                "".join(block.parts).strip() or as_text(block.start.get("input")),
            )
            for block in self._blocks.values()
            if block.start["type"] == "tool_use"
        ]

    def _read(self, event: dict[str, Any]) -> str:
        match event.get("type"):
            case "content_block_delta":
                return self._read_delta(event["index"], event["delta"])
            case "content_block_start":
                return self._start_block(event["index"], event["content_block"])
            case "content_block_stop":
                self.is_thinking = False
            case "message_start":
                self._read_totals(event["message"].get("usage"), None)
            case "message_delta":
                self._read_totals(event.get("usage"), event["delta"].get("stop_reason"))
            case "message_stop":
                self.finish_reason = self.finish_reason or "stop"
                self.done = True
            case "message":  # from an endpoint that does not stream
                self._read_totals(event.get("usage"), event.get("stop_reason") or "end_turn")
                return "".join(self._start_block(*numbered) for numbered in enumerate(event["content"]))
            case _ if event.get("error"):
                raise reported(event)
        return ""

    def _start_block(self, index: int, start: dict[str, Any]) -> str:
        self._blocks[index] = _PartialBlock(start, self.characters)
        self.is_thinking = start["type"] in _THINKING
        self.has_reasoned |= self.is_thinking
        self.steps += 1
        if start["type"] == "tool_use":
            self._call_count += 1
            limit_calls(self._call_count)
        return (start.get("text") or "") if start["type"] == "text" else ""

    def _read_delta(self, index: int, delta: dict[str, Any]) -> str:
        if delta["type"] == "text_delta":
            text: str = delta["text"]
            return text
        block = self._blocks[index]
        self.steps += 1
        if delta["type"] == "signature_delta":
            block.signature += delta["signature"]
        else:
            block.parts.append(str(delta.get("partial_json") or delta.get("thinking") or ""))
        return ""

    def _read_totals(self, usage: dict[str, Any] | None, stop_reason: str | None) -> None:
        self.counts |= {name: total for name, total in (usage or {}).items() if total}
        if stop_reason:
            self.finish_reason = _FINISH_REASONS.get(stop_reason, str(stop_reason))
