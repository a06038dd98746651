"""An answer's Markdown and status as they grow, rendered as pages on demand."""

from collections.abc import Generator, Sequence
from functools import partial

from ..markdown.dialect import Dialect
from ..markdown.pages import Pages
from ..markdown.render import TextRun
from .footer import with_small_print

_PLACEHOLDER = "…"
"""Shown in place of text that was taken back, until there is new text."""
_STOPPED = "*Stopped.*"
_LONGEST_BACKLOG = 2000
"""Characters that are rendered at once. Hostile Markdown takes up to 30 µs for each."""
_CHARACTERS_PER_STEP = 16_000
_STEP_SIZE_PER_CHARACTER = 10
"""Steps are sized by the time it takes to redact a character."""


class DraftText:
    def __init__(self, dialect: Dialect) -> None:
        self.pieces: list[str] = []
        self.finished = False
        self.needs_placeholder = False
        self._small_print: Sequence[str] = ()
        self._status: Sequence[Sequence[TextRun]] = ()
        self._breaks: list[int] = []
        """The positions in the text at which a new message begins."""
        self.restart(dialect, append_only=False)

    def restart(self, dialect: Dialect, append_only: bool) -> None:
        """Forgets all that is rendered."""
        self.rewritten = False
        """The pieces have been replaced, so nothing is rendered until `restart`."""
        self.stale = True
        """The answer has changed since the last `render`."""
        self.unrendered_characters = sum(map(len, self.pieces))
        self.pages: list[str] = []
        self.pages_with_status: list[str] = []
        self._sealed_pages: list[str] = []
        """Those before the last break. An empty one stands for a message that has only shown steps."""
        self._dialect = dialect
        self._new_renderer = partial(Pages, dialect, append_only=append_only)
        self._renderer = self._new_renderer()
        self._rendered_pieces = 0
        self._rendered_characters = 0
        self._rendered_breaks = 0

    def add(self, piece: str) -> None:
        self.pieces.append(piece)
        self.unrendered_characters += len(piece)
        self._status = ()
        self.stale = True

    def rewrite(self, text: str) -> None:
        self.pieces = [text] if text else []
        self._breaks = [position for position in self._breaks if position <= len(text)]
        self.rewritten = True
        self.stale = True

    def set_status(self, lines: Sequence[Sequence[TextRun]]) -> None:
        self._status = lines
        self.stale = True

    def break_message(self) -> None:
        """What is added from now on begins a new message."""
        position = sum(map(len, self.pieces))
        if position not in self._breaks:
            self._breaks.append(position)
            self.stale = True

    @property
    def since_break(self) -> str:
        return "".join(self.pieces)[max(self._breaks, default=0) :]

    @property
    def has_break(self) -> bool:
        return bool(self._breaks)

    @property
    def has_status(self) -> bool:
        return bool(self._status)

    def finish(self, footer: str, small_print: Sequence[str]) -> None:
        self.add(footer)
        self._small_print = small_print
        self.finished = True

    @property
    def pages_before_break(self) -> int:
        return len(self._sealed_pages)

    def is_complete(self, page_number: int) -> bool:
        return self.finished or page_number < max(len(self.pages) - 1, self.pages_before_break)

    def stop_after(self, page_count: int) -> None:
        """A notice takes the place of the later pages."""
        if page_count < len(self.pages):
            notice = self._new_renderer()
            notice.add(_STOPPED)
            self.pages = self.pages[:page_count] + notice.final()
            self.pages_with_status = self.pages

    @property
    def has_backlog(self) -> bool:
        """So much is not rendered yet that `render` would take long."""
        return self.unrendered_characters > _LONGEST_BACKLOG and not self.rewritten

    def render(self) -> None:
        for _ in self.render_steps():
            pass

    def render_steps(self) -> Generator[int, None, None]:
        """From its first step on, it may run in another thread while the answer grows."""
        if not self.stale or self.rewritten:
            return
        text = "".join(self.pieces[self._rendered_pieces :])
        finished = self.finished
        status = self._status
        breaks = [position - self._rendered_characters for position in self._breaks[self._rendered_breaks :]]
        self._rendered_breaks += len(breaks)
        self._rendered_characters += len(text)
        self._rendered_pieces = len(self.pieces)
        self.unrendered_characters = 0
        self.stale = False

        start = 0
        for end in breaks:
            sealed = yield from self._render_text(text[start:end], ends=True)
            self._sealed_pages += sealed or [""]
            self._renderer = self._new_renderer()
            start = end
        pages = yield from self._render_text(text[start:], ends=finished)
        if finished:
            pages = with_small_print(pages, self._small_print, self._dialect)
        self.pages = self._sealed_pages + pages
        self.pages_with_status = self.pages

        if self.needs_placeholder and not (status or self.pages or finished):
            status = [[TextRun(_PLACEHOLDER)]]
        if status:
            with_status = self._renderer.preview(status)
            if len(with_status) <= max(len(pages), 1):  # A status is not worth a further message.
                self.pages_with_status = self._sealed_pages + with_status

    def _render_text(self, text: str, ends: bool) -> Generator[int, None, list[str]]:
        """Gives more text to the renderer, and returns all its pages."""
        pages: list[str] = []
        for start in range(0, max(len(text), 1), _CHARACTERS_PER_STEP):
            part = text[start : start + _CHARACTERS_PER_STEP]
            yield len(part) * _STEP_SIZE_PER_CHARACTER
            self._renderer.add(part)
            is_whole = ends and start + len(part) == len(text)
            pages = self._renderer.final() if is_whole else self._renderer.preview()
        return pages
