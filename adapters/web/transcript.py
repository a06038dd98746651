"""What the page shows of one conversation, and how each change reaches the open tabs."""

import asyncio
from collections.abc import AsyncIterator, Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from secrets import token_hex
from typing import Any

from chatops.core.answer import File
from chatops.core.conversation import Feedback, Thumb
from chatops.turn.calls import Call

from .calls import CallRows

Item = dict[str, Any]
"""A question, an answer or a card, or a part of one, as JSON for the page."""

_FRAME_SECONDS = 0.03
"""The least time between two updates of a tab."""


class _Tab:
    """A browser tab that follows the transcript."""

    def __init__(self, item_ids: Iterable[str]) -> None:
        self.unsent = set(item_ids)
        """The ids of the items that it has yet to get."""
        self.has_news = asyncio.Event()


@dataclass(frozen=True)
class _Entry:
    message_id: str
    """The person's message that it is, or that it answers."""
    render: Callable[[], Item]


class ConsoleTranscript:
    def __init__(self, streaming: str) -> None:
        self.streaming = streaming
        self.message_ids: list[str] = []
        """The person's, oldest first. What comes for any other message has been erased, and is dropped."""
        self.files: dict[str, File] = {}
        self.calls = CallRows()
        self.thumbs: dict[str, Thumb] = {}
        """By `Ending.answer_id`."""
        self._entries: dict[str, _Entry] = {}
        self._edition = token_hex(8)
        """When it changes, a tab empties its page."""
        self._tabs: set[_Tab] = set()

    def add_question(self, message_id: str, text: str, files: list[Item]) -> None:
        self.message_ids.append(message_id)
        self.put(message_id, message_id, {"kind": "question", "text": text, "files": files})

    def put(self, item_id: str, message_id: str, item: Item) -> None:
        self.put_lazily(item_id, message_id, lambda: item)

    def put_lazily(self, item_id: str, message_id: str, render: Callable[[], Item]) -> None:
        """For an item that changes often: it is rendered only when a tab is ready for it."""
        if message_id in self.message_ids:
            self._entries[item_id] = _Entry(message_id, render)
            self.changed(item_id)

    def put_calls(self, answer_id: str, calls: Sequence[Call]) -> None:
        if answer_id in self._entries:
            self.changed(*self.calls.put(answer_id, calls))

    def put_thumb(self, feedback: Feedback) -> None:
        if not feedback.removed:
            self.thumbs[feedback.answer_id] = feedback.thumb
        elif self.thumbs.get(feedback.answer_id) == feedback.thumb:
            del self.thumbs[feedback.answer_id]
        items = self._render(self._entries)
        self.changed(*(item["id"] for item in items if item.get("answer_id") == feedback.answer_id))

    def erase(self, keep_from: str | None = None) -> None:
        """Erases the messages before that one, or all, with their answers, cards and files."""
        first_kept = self.message_ids.index(keep_from) if keep_from else len(self.message_ids)
        del self.message_ids[:first_kept]
        for item_id, entry in list(self._entries.items()):
            if entry.message_id not in self.message_ids:
                del self._entries[item_id]
                self.calls.remove(item_id)
        kept_files = [file["id"] for item in self._render(self._entries) for file in item.get("files", ())]
        self.files = {file_id: self.files[file_id] for file_id in kept_files}
        self._edition = token_hex(8)
        self.changed(*self._entries)

    def add_file(self, file: File) -> Item:
        file_id = token_hex(8)
        self.files[file_id] = file
        return self.describe_file(file_id)

    def describe_file(self, file_id: str) -> Item:
        file = self.files[file_id]
        return {
            "id": file_id,
            "image": file.is_picture,
            "name": file.name,
            "caption": file.caption,
            "size": len(file.content),
        }

    def changed(self, *item_ids: str) -> None:
        """Sends each tab an update, with these items."""
        for tab in self._tabs:
            tab.unsent.update(item_ids)
            tab.has_news.set()

    def close(self) -> None:
        self.changed()
        self._tabs.clear()

    async def updates(self) -> AsyncIterator[Item]:
        """For one tab: everything first, then what has changed, until `close`."""
        tab = _Tab(self._entries)
        self._tabs.add(tab)
        try:
            while tab in self._tabs:
                items = self._render(tab.unsent)
                tab.unsent.clear()
                tab.has_news.clear()
                yield {"edition": self._edition, "streaming": self.streaming, "items": items}
                await asyncio.sleep(_FRAME_SECONDS)
                await tab.has_news.wait()
        finally:
            self._tabs.discard(tab)

    def _render(self, item_ids: Container[str]) -> list[Item]:
        """In the page's order. Erased items are skipped."""
        return [
            {"id": item_id, "message": entry.message_id, **entry.render()}
            for item_id, entry in self._entries.items()
            if item_id in item_ids
        ]
