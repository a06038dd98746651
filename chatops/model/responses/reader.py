"""Reads a Responses stream."""

from typing import Any

from ..contract import RawCall, Usage
from ..faults import reported
from ..json_text import as_text
from ..reader import ResponseReader, limit_calls, token_count
from ..tags import ThinkTags

_TEXT_EVENTS = ("response.output_text.delta", "response.refusal.delta")
_END_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_REASONING_KEYS = ("type", "id", "summary", "content", "encrypted_content")


class ResponsesReader(ResponseReader):
    def __init__(self, max_tokens: int, reasoning_tokens: int, think_tags: ThinkTags) -> None:
        super().__init__(max_tokens, reasoning_tokens, think_tags)
        self._outline: list[tuple[int, dict[str, Any]]] = []
        """Each finished item by its place in the output: reasoning whole, the rest without its content."""
        self._function_calls: list[tuple[int, RawCall]] = []
        self._message_start: int | None = None
        """Where in the text the message starts whose deltas are coming."""

    def reasoning(self) -> Any:
        outline = [entry for _, entry in sorted(self._outline, key=lambda placed: placed[0])]
        # Nothing is stored at the provider, so an item that is only an id cannot be sent back.
        items = [entry for entry in outline if entry["type"] == "reasoning"]
        have_content = all(item.get("encrypted_content") or item.get("content") for item in items)
        return outline if items and have_content else None

    def usage(self, model: str) -> Usage:
        return Usage(
            model,
            token_count(self.counts, "input_tokens"),
            token_count(self.counts, "output_tokens"),
            token_count(self.counts, "input_tokens_details", "cached_tokens"),
            token_count(self.counts, "input_tokens_details", "cache_write_tokens"),
        )

    def _calls(self) -> list[RawCall]:
        return [call for _, call in sorted(self._function_calls, key=lambda placed: placed[0])]

    def _read(self, event: dict[str, Any]) -> str:
        kind = event.get("type") or ""
        if kind in _TEXT_EVENTS:
            return self._text(event["delta"]) if event["delta"] else ""
        if kind == "response.output_item.done":
            return self._item_done(event["item"], event.get("output_index"))
        if kind in _END_EVENTS:
            return self._end(event["response"], kind.removeprefix("response."))
        if kind == "error" or event.get("error"):
            raise reported(event)
        if event.get("object") == "response":  # from an endpoint that does not stream
            return self._end(event, event["status"])
        if kind == "response.output_item.added":
            self.is_thinking = event["item"]["type"] == "reasoning"
            self.steps += 1
        elif kind.endswith(".delta"):
            self.steps += 1
        return ""

    def _text(self, text: str) -> str:
        self.is_thinking = False
        if self._message_start is not None:
            return text
        self._message_start = self.characters
        return f"\n\n{text}" if self.characters else text

    def _item_done(self, item: dict[str, Any], index: Any) -> str:
        """Returns a message's text, if none of it came in deltas."""
        place = index if isinstance(index, int) else len(self._outline)
        self.is_thinking = False
        self.steps += 1
        text = ""
        match item["type"]:
            case "reasoning":
                self.has_reasoned = True
                kept = {key: item[key] for key in _REASONING_KEYS if item.get(key)}
                self._outline.append((place, {"summary": []} | kept))
            case "function_call":
                call = RawCall(str(item.get("call_id") or ""), str(item["name"]), as_text(item.get("arguments")))
                self._function_calls.append((place, call))
                limit_calls(len(self._function_calls))
                self._outline.append((place, {"type": "function_call", "id": item.get("id")}))
            case "message":
                if self._message_start is None:
                    parts = item.get("content") or ()
                    text = self._text("".join(part.get("text") or part.get("refusal") or "" for part in parts))
                self.phase = item.get("phase") if item.get("phase") in ("commentary", "final_answer") else None
                entry = {"type": "message", "id": item.get("id"), "phase": self.phase, "start": self._message_start}
                self._outline.append((place, entry))
                self._message_start = None
        return text

    def _end(self, response: dict[str, Any], status: str) -> str:
        self.counts = response.get("usage") or {}
        if status == "failed":
            raise reported(response.get("error") or "no reason was given")
        unseen = () if self._outline or self.chunks else response.get("output") or ()
        text = "\n\n".join(filter(None, (self._item_done(item, None) for item in unseen)))
        self.done = True
        if status == "incomplete":
            reason = (response.get("incomplete_details") or {}).get("reason")
            self.finish_reason = "content_filter" if reason == "content_filter" else "length"
        else:
            self.finish_reason = "tool_calls" if self._function_calls else "stop"
        return text
