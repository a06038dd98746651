"""Compares an answer with what its messages show, and names the next write."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal

from ..markdown.continuation import head, overhang, remainder
from ..markdown.dialect import Dialect
from ..pacing.writer import PLAIN, Frame
from .draft_text import DraftText

WriteKind = Literal["post", "edit", "start", "append", "stop"]

_CONTINUED = "Continued below."
"""What is left in a message that has only shown steps, when the answer begins in another."""
_LEAST_ROOM = 40
"""A message this short that is refused as too long is refused for some other reason."""


@dataclass
class DraftMessage:
    """One of the answer's messages on the platform."""

    id: str
    shown: str | None = None
    """Its text as the platform confirmed it, or None if that is not known."""
    words: str = ""
    """The part of the answer that it is known to hold: its last confirmed text, less the status."""
    streaming: bool = False
    frame: Frame = PLAIN


@dataclass(frozen=True)
class Write:
    kind: WriteKind
    last: bool
    """The message will need no further write."""
    text: str = ""
    """All that the message is to show."""
    words: str = ""
    """That text without the status."""
    frame: Frame = PLAIN


class Draft:
    """A page of the answer takes one message, unless a write fails.

    Messages are written in order, so only one is open at a time.
    """

    def __init__(
        self,
        dialect: Dialect,
        leftovers: Sequence[str],
        has_placeholder: bool,
        live_frame: Frame = PLAIN,
    ) -> None:
        """`leftovers` are the ids of messages to write into."""
        self.text = DraftText(dialect)
        self.is_cut_short = False
        """Once it is finished, a notice takes the place of the pages that have no message yet."""
        self.ids = list(leftovers)
        """The messages that hold the answer, or are yet to."""
        self.existing_ids = list(leftovers)
        """The `ids`, and the messages that should be deleted but are still there, oldest first."""
        self.untidy: list[DraftMessage] = []
        """Closed messages that need one more write: an edit back to their `words`, or without any, deletion."""
        self.has_placeholder = has_placeholder
        """The first post takes the place of a message that the platform shows."""
        self.posts_get_ids = True
        """If not, a message cannot be changed, so it is posted only once its text is complete."""
        self._dialect = dialect
        self._live_frame = live_frame
        self._last_frame = PLAIN
        self._unreliable_ids: set[str] = set()
        """Messages on which a late edit may yet land, so that they must not be given other text."""
        self._restart(None)

    def _restart(self, stream_dialect: Dialect | None) -> None:
        dialect = stream_dialect or self._dialect
        self.is_streamed = stream_dialect is not None
        self.open: DraftMessage | None = None
        self._spare_ids = list(self.ids)
        """Messages to write into before any new one is posted."""
        self.text.restart(dialect, append_only=self.is_streamed)
        self._room = dialect.limit
        self._page_number = 0
        self._delivered: list[str] = []
        """What the closed messages hold of the current page."""

    @property
    def needs_restart(self) -> bool:
        """Nothing may be written until `restart_with_edits`. A stream could not take a status back."""
        return self.text.rewritten or (self.is_streamed and self.text.has_status)

    def will_write_to(self, message_id: str) -> bool:
        return message_id in self._spare_ids or (self.open is not None and self.open.id == message_id)

    def changes_only_status(self, write: Write) -> bool:
        if not self.text.has_status or self.text.unrendered_characters or write.last:
            return False
        if self.open is None:
            return not write.words
        return self.open.shown is not None and write.words == self.open.words

    def finish(self, footer: str, small_print: Sequence[str] = (), frame: Frame = PLAIN) -> None:
        """`small_print` is paragraphs of Markdown to come last, and `frame` is that of the last message."""
        self._last_frame = frame
        self.text.finish(footer, small_print)

    @property
    def may_complete_message(self) -> bool:
        """The text that is not rendered yet may well be all that the open message lacks."""
        return self.text.stale and (self.text.finished or self.text.unrendered_characters > self._room // 2)

    def next_write(self) -> Write | None:
        """The write that is due, closing the messages that need none.

        While the text is `stale`, the write is out of date: call `render` and ask again before sending.
        """
        if self.may_complete_message:
            self.text.render()
        if self.is_cut_short and self.text.finished:
            self.is_cut_short = False
            has_begun_page = bool(self.open or self._delivered)
            self.text.stop_after(self._page_number + 1 if has_begun_page else self._page_number)
        while True:
            pages = self.text.pages
            words = self._undelivered(pages)
            text = self._undelivered(self.text.pages_with_status)
            page_is_complete = self.text.is_complete(self._page_number)
            is_cut = len(words) > self._room
            if is_cut:
                words = head(words, self._room)
                text = words
            last = page_is_complete or is_cut

            if text and self._spare_ids and not self.open:
                self.open = DraftMessage(self._spare_ids.pop(0))
            frame = PLAIN if last else self._live_frame
            if self.text.finished and not is_cut and self._page_number == len(pages) - 1:
                frame = self._last_frame
            write = self._write_for(text, words, last, frame)
            if write or not last:
                return write

            if self.open and not text:
                self.open.words = ""
            self.close_message()
            if page_is_complete and not is_cut and not self._undelivered(pages):
                if self._page_number >= len(pages):
                    self._drop_spares(keep=0)
                    return None
                is_before_break = self._page_number == self.text.pages_before_break - 1
                page = pages[self._page_number]
                self._delivered = overhang(page, self._delivered) if page and not is_before_break else []
                self._page_number += 1

    def _write_for(self, text: str, words: str, last: bool, frame: Frame) -> Write | None:
        """The write that makes the open message, or a new one, show this text. None if it does already."""
        message = self.open
        if message and message.streaming:
            if last:
                return Write("stop", True, text, words, frame)
            if text != message.shown or self.text.stale:
                return Write("append", False, text, words)
            return None

        shown = message.shown if message else None
        has_other_frame = message is not None and message.frame != frame
        has_changed = bool(text) and (text != shown or has_other_frame)
        may_have_changed = self.text.stale and not last
        if not (has_changed or may_have_changed):
            return None
        if message:
            return Write("edit", last, text, words, frame)
        if self.is_streamed:
            return Write("start", False, text, words)
        if not (last or self.posts_get_ids):
            self.text.render()  # or it would stay stale, and the sender would never rest
            return None
        return Write("post", last, text, words, frame)

    def _undelivered(self, pages: list[str]) -> str:
        """The current page, less what closed messages hold of it."""
        if self._page_number >= len(pages):
            return ""
        page = pages[self._page_number]
        if not page:  # It is worth an edit, but no new message.
            has_message = self.open or self._spare_ids or (self.has_placeholder and not self.existing_ids)
            return _CONTINUED if has_message and not self._delivered else ""
        return reduce(remainder, self._delivered, page)

    def _drop_spares(self, keep: int) -> None:
        while len(self._spare_ids) > keep:
            self._drop(DraftMessage(self._spare_ids.pop()))

    def _drop(self, message: DraftMessage) -> None:
        self.ids.remove(message.id)
        self.untidy.append(message)

    def confirm(self, write: Write, new_id: str | None) -> None:
        """Notes a write that the platform has taken. `new_id` is that of the message, if the write made one."""
        if write.kind == "post":
            self.posts_get_ids = bool(new_id)
            if not new_id:
                self._delivered.append(write.words)
                return
        if self.open is None:
            self.open = DraftMessage(new_id or "")
            self.ids.append(self.open.id)
            self.existing_ids.append(self.open.id)
        self.open.shown = write.text
        self.open.words = write.words
        self.open.frame = write.frame
        self.open.streaming = write.kind in ("start", "append")

    def close_message(self) -> None:
        """Leaves the open message with the words that it holds. The rest goes in another."""
        message = self.open
        self.open = None
        if message is None:
            return
        if not message.words:
            self._drop(message)
            return
        self._delivered.append(message.words)
        if message.shown != message.words or message.frame.live:
            self.untidy.append(message)
            self._unreliable_ids.add(message.id)

    def restart_with_stream(self, dialect: Dialect) -> None:
        """Only while there is no message: one that was posted cannot become a stream."""
        self._restart(dialect)

    def restart_with_edits(self) -> None:
        """Writes the whole answer again, by edits, into the messages that it has.

        This follows a rewrite, or the end of a stream, whose dialect is another.
        """
        was_rewritten = self.text.rewritten
        if was_rewritten:
            for message_id in self._unreliable_ids.intersection(self.ids):
                self._drop(DraftMessage(message_id))
        self._restart(None)
        if was_rewritten:
            # The old text must not wait for new text to push it out.
            self.text.needs_placeholder = bool(self.ids)
            self.text.render()
            self._drop_spares(keep=len(self.text.pages_with_status))

    def shrink(self, refused: Write) -> bool:
        """Makes messages shorter than this one from now on. Returns False if length cannot be what is wrong."""
        self._room = min(self._room, len(refused.words)) * 2 // 3
        return self._room >= _LEAST_ROOM
