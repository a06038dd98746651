"""Turns a response's bytes, however they are cut, into its JSON events."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import Any

import orjson

from .faults import Fault, FaultKind, broken_off, past_limit, reported, unreadable

_MOST_EVENT_MB = 4
_MOST_RESPONSE_MB = 32


class EventParser:
    """Server-sent events, or one JSON document from an endpoint that does not stream."""

    def __init__(self) -> None:
        self.done = False
        self._line: list[bytes] = []
        self._data: list[bytes] = []
        self._document: list[bytes] = []
        self._is_event_stream = self._is_error_event = False
        self._received = self._since_event = 0

    def feed(self, data: bytes) -> Iterator[Any]:
        self._received += len(data)
        self._since_event += len(data)
        if self._since_event > _MOST_EVENT_MB << 20:
            raise past_limit(f"sent an event of more than {_MOST_EVENT_MB} MB")
        if self._received > _MOST_RESPONSE_MB << 20:
            raise past_limit(f"sent more than {_MOST_RESPONSE_MB} MB")
        if self._line:
            self._line.append(data)
            if b"\n" not in data and b"\r" not in data:
                return
            data = b"".join(self._line)
            self._line = []
        lines = data.splitlines(keepends=True)
        if lines and not data.endswith(b"\n"):
            self._line.append(lines.pop())
        for line in lines:
            if not self._is_event_stream:
                line = line.removeprefix(BOM_UTF8)
            if line.startswith(b"data:"):
                self._is_event_stream = True
                if self._data or self._is_error_event:
                    self._data.append(line[5:])
                    continue
                try:
                    # Nearly every event is one line, and some endpoints leave out the blank line after it.
                    event = orjson.loads(line[5:])
                except orjson.JSONDecodeError:
                    if line[5:].strip() == b"[DONE]":
                        self.done = True
                        return
                    self._data.append(line[5:])
                else:
                    self._since_event = 0
                    yield event
            elif line.isspace():
                if self._data:
                    yield self._buffered_event()
            elif line.startswith(b"error:"):  # llama.cpp's own field
                self._is_event_stream = self._is_error_event = True
                self._data.append(line[6:])
            elif line.startswith(b"event:"):
                self._is_error_event = line[6:].strip() == b"error"
            elif not self._is_event_stream and not line.startswith((b":", b"id:", b"retry:")):
                self._document.append(line)

    def finish(self) -> Iterator[Any]:
        """At the clean end of the body."""
        if not self.done:
            yield from self.feed(b"\n\n")
        if self._is_event_stream:
            return
        if not self._document:
            raise Fault(FaultKind.BROKEN, "sent an empty response")
        self.done = True
        try:
            yield orjson.loads(b"".join(self._document))
        except orjson.JSONDecodeError:
            raise unreadable() from None

    def _buffered_event(self) -> Any:
        self._since_event = 0
        text = b"".join(self._data).decode(errors="replace").strip()
        self._data = []
        try:
            event = json.loads(text)  # unlike orjson, it takes half of a surrogate pair
        except ValueError:
            if text.startswith("{"):
                raise broken_off() from None
            event = text
        if self._is_error_event:
            raise reported(event)
        return event
