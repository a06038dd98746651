"""Finds secrets in a text that arrives in chunks, and holds back what may yet turn out to be one."""

from collections.abc import Callable

from .cues import CUE_LENGTH, CueIndex
from .matching import LOOK_BEHIND, MARK, Span, compiled

PIECE_LENGTH = 8192
"""The most that is scanned at once, since a call into `re` holds the GIL."""
_LONG_HOLD = 256


class RedactingStream:
    """Gives exactly what `Redactor.redact` gives for the whole text, however that is cut."""

    def __init__(self, current_index: Callable[[], CueIndex]) -> None:
        self._current_index = current_index
        self._reset()

    def _reset(self) -> None:
        self._text = ""
        # All positions are within `_text`.
        self._checked_to = 0  # Every cue before this has been settled.
        self._emitted_to = 0  # The text before this has been returned or replaced.
        self._marked_to = 0  # Where the last mark's secret ends.
        self._secret_spans: list[Span] = []
        self._unended: dict[str, int] = {}  # The tails of overlong secrets, and how far each has come.
        self._characters_until_scan = 0

    def feed(self, text: str) -> str:
        """The redacted text that is safe to show by now."""
        length = len(text)
        if length > PIECE_LENGTH:
            return "".join(self.feed(text[at : at + PIECE_LENGTH]) for at in range(0, length, PIECE_LENGTH))
        self._text += text
        self._characters_until_scan -= length
        if self._characters_until_scan > 0:
            return ""
        return self._emit(final=False)

    def finish(self, text: str = "") -> str:
        """The rest, after which the stream starts afresh."""
        shown = self.feed(text[:-PIECE_LENGTH]) if len(text) > PIECE_LENGTH else ""
        self._text += text[-PIECE_LENGTH:]
        shown += self._emit(final=True)
        self._reset()
        return shown

    def _emit(self, final: bool) -> str:
        hold_from = self._find_secrets(final)
        shown = self._mark_secrets(hold_from) if self._secret_spans else ""
        if hold_from > self._emitted_to:
            shown += self._text[self._emitted_to : hold_from]
            self._emitted_to = hold_from
        # Scanning a long undecided run again for each chunk would take quadratic time, so it must first grow.
        held = len(self._text) - hold_from
        self._characters_until_scan = held // 8 if held > _LONG_HOLD else 0
        if self._checked_to > 2 * LOOK_BEHIND:
            self._drop_first(self._checked_to - LOOK_BEHIND)
        return shown

    def _mark_secrets(self, hold_from: int) -> str:
        """The text up to the end of the last secret that begins before `hold_from`."""
        pieces = []
        for start, end in sorted(self._secret_spans):
            if start >= hold_from:
                break
            if start >= self._marked_to:  # secrets that overlap share one mark
                pieces += [self._text[self._emitted_to : start], MARK]
            self._marked_to = max(self._marked_to, end)
            self._emitted_to = max(self._emitted_to, end)
        self._secret_spans = _ending_after(self._secret_spans, self._checked_to)
        return "".join(pieces)

    def _find_secrets(self, final: bool) -> int:
        """Notes the spans of secrets, and returns where the text begins that may yet turn out to be one."""
        if self._unended:
            for tail, end in list(self._unended.items()):
                self._secret_spans.append((end - 1, self._follow(tail, end)))
        text = self._text
        hold_from = len(text)
        checked_to = hold_from - CUE_LENGTH + 1  # the last characters may begin a cue
        if checked_to < self._checked_to:
            checked_to = self._checked_to
        open_spans = self._secret_spans
        for position, forms in self._current_index().find(text, self._checked_to):
            if position >= hold_from:
                break
            if forms is None and not final:  # the text ends within a cue
                hold_from = position
                break
            open_spans = _ending_after(open_spans, position) if open_spans else []
            within_secret = bool(open_spans) and any(start < position for start, _ in open_spans)
            for form in forms or ():
                if within_secret and form.extent:
                    continue  # inside a secret, only a known one that overlaps it is looked for
                found = form.check(text, position, final)
                if found is None:
                    continue
                if isinstance(found, int):  # undecided until more text comes
                    hold_from = min(hold_from, found)
                    checked_to = min(checked_to, position)
                    continue
                end = self._follow(form.tail, found.end) if found.goes_on else found.end
                span = (found.start, end)
                if span not in open_spans:
                    open_spans.append(span)
                    self._secret_spans.append(span)
        self._checked_to = checked_to if checked_to < hold_from else hold_from
        return hold_from

    def _follow(self, tail: str, start: int) -> int:
        """Where an overlong secret ends, as far as the text has come."""
        match = compiled(tail).match(self._text, start)
        end = match.end() if match else start
        if end == len(self._text):
            self._unended[tail] = end
        elif self._unended.get(tail) == start:
            del self._unended[tail]
        return end

    def _drop_first(self, count: int) -> None:
        self._text = self._text[count:]
        self._checked_to -= count
        self._emitted_to -= count
        self._marked_to -= count
        self._secret_spans = [(start - count, end - count) for start, end in self._secret_spans]
        self._unended = {tail: end - count for tail, end in self._unended.items()}


def _ending_after(spans: list[Span], position: int) -> list[Span]:
    return [(start, end) for start, end in spans if end > position]
