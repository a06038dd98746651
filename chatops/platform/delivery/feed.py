"""Decides when steps and text enter a draft, and where a late answer begins a new message."""

import asyncio
from collections.abc import Callable, Sequence

from ..markdown.render import TextRun
from .clock import now
from .draft_text import DraftText

_STEPS_DELAY = 0.5
"""Seconds before steps are shown. An answer that follows sooner spends no write on them."""
_LATE_SECONDS = 10
_HOLD_SECONDS = 2.0
_LONGEST_REMARK = 300


class DraftFeed:
    """An edit notifies nobody, so an answer that begins long after the first message gets a message of its own.

    Text after a step may also be a remark before the next, which is worth no notification. Late text is therefore
    held until a step follows it, or until it has taken too long or grown too long for a remark.
    """

    def __init__(
        self,
        text: DraftText,
        has_placeholder: bool,
        first_posted_at: Callable[[], float],
        on_change: Callable[[], object],
    ) -> None:
        self._text = text
        self._first_posted_at = first_posted_at
        self._on_change = on_change
        self._awaits_answer = has_placeholder
        """The next words may be the answer's first."""
        self._held = ""
        self._status: Sequence[Sequence[TextRun]] = ()
        self._hold_timer: asyncio.TimerHandle | None = None
        self._status_timer: asyncio.TimerHandle | None = None

    def add(self, piece: str) -> None:
        self._cancel_status_timer()
        if not self._awaits_answer:
            self._text.add(piece)
            return
        if not self._held.strip() and piece.strip() and self._is_late():
            self._hold_timer = asyncio.get_running_loop().call_later(_HOLD_SECONDS, self._release_as_answer)
        self._held += piece
        is_early = self._held.strip() and not self._hold_timer
        if is_early:
            self._release()
        elif len(self._held) > _LONGEST_REMARK:
            self._release_as_answer()

    def rewrite(self, text: str) -> None:
        self._take_held()
        self._text.rewrite(text)
        self._awaits_answer = True

    def status(self, lines: Sequence[Sequence[TextRun]]) -> None:
        is_showing = self._text.has_status
        self._release()
        self._awaits_answer = True
        self._status = lines
        if is_showing:
            self._show_status()
        elif not self._status_timer:
            self._status_timer = asyncio.get_running_loop().call_later(_STEPS_DELAY, self._show_status)

    def finish(self, has_failed: bool) -> None:
        """Puts all into the draft. A late failure needs a notification as much as a late answer."""
        self._cancel_status_timer()
        if self._hold_timer or (has_failed and self._awaits_answer and self._is_late()):
            self._text.break_message()
        self._release()

    def stop(self) -> None:
        self._cancel_status_timer()
        self._take_held()

    def _is_late(self) -> bool:
        return now() - self._first_posted_at() > _LATE_SECONDS

    def _release_as_answer(self) -> None:
        self._text.break_message()
        self._release()

    def _release(self) -> None:
        self._awaits_answer = False
        if held := self._take_held():
            self._text.add(held)
            self._on_change()

    def _take_held(self) -> str:
        if self._hold_timer:
            self._hold_timer.cancel()
            self._hold_timer = None
        held = self._held
        self._held = ""
        return held

    def _show_status(self) -> None:
        self._cancel_status_timer()
        self._text.set_status(self._status)
        self._on_change()

    def _cancel_status_timer(self) -> None:
        if self._status_timer:
            self._status_timer.cancel()
            self._status_timer = None
