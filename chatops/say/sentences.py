"""Finds the ends of sentences in Markdown that arrives bit by bit.

Layout and code are settled here. Whether a full stop ends a sentence is asked of a library, once for each doubtful
place and with a window that depends on the text alone. So the cost is linear, and the way the text was cut has no say.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate
from typing import Any

import regex

_BEHIND, _AHEAD = 120, 24
_CLOSERS = r"""[\p{Pe}\p{Pf}"'*_]{0,4}"""
_EVENT = regex.compile(rf"(?P<ticks>`{{1,40}}|~{{3,40}})|(?P<gap>\s{{1,80}})|[。！？｡။។።፧]{{1,8}}{_CLOSERS}\s{{0,80}}")
_STOP = regex.compile(rf"(?r)(\p{{Sentence_Terminal}}|…){_CLOSERS}")
_ABBREVIATED = regex.compile(r"(?r)\b\w{1,4}\.")
_SMALL_WORD = regex.compile(r"(?r) [a-z]{1,3}")  # "1. Scale it to 2." is one item
_PLAIN_END = regex.compile(r"(?r) ([a-z][a-z0-9]{2,})\.")
_ENCLOSING = regex.compile(r"""[\p{Ps}\p{Pi}"]|(?<!\w)'|--""")
_DOTTED = regex.compile(r"(?r)\.\p{L}\.")
_MARKER = r"(?:[•⁃◦] ?)?(?:\d{1,3}|[a-z])(?:\.\)?|\))"
_ITEM = regex.compile(rf"{_MARKER}\s")
_ONLY_MARKERS = regex.compile(r"(?:[\s>#*_+•⁃◦-]|(?:\d{1,9}|\p{L}|[ivx]+|[IVX]+)(?:\.\)?|\)))*+")
_LINE_START = regex.compile(r"(?r)(?:\A|\n)(?:[ \t>]|[-*+] |\d[.)] |\d)*")
_NEXT_WORD = regex.compile(r"(?:[•⁃◦] )?+\S++\s")
_THAI_PAUSE = regex.compile(r"[\p{Thai}\p{Lao}] +[\p{Thai}\p{Lao}]")  # these scripts end a sentence with a space


class Sentences:
    """Each piece is a sentence, a line that stands alone or a fenced block, with the white space after it."""

    def __init__(self) -> None:
        self._earlier: list[str] = []  # of a long sentence, what lies behind the window
        self._text = ""
        self._scanned = 0
        self._fence = ""
        self._ticks = ""

    def feed(self, text: str) -> list[str]:
        self._text += text
        return self._scan(final=False)

    def finish(self) -> list[str]:
        pieces = self._scan(final=True)
        rest = "".join(self._earlier) + self._text
        return [*pieces, rest] if rest else pieces

    def _scan(self, final: bool) -> list[str]:
        text, start, pieces = self._text, 0, []
        resume = max(self._scanned, len(text) - 2)  # "~~" may yet become a fence
        for event in _EVENT.finditer(text, self._scanned):
            begin, end = event.span()
            before = text[max(start, begin - _BEHIND) : begin]
            if end == len(text):
                ends = None
            elif event.lastgroup == "ticks":
                ends = self._note_code(before, event[0])
            else:
                ends = self._ends(before, event[0], text[end : end + _AHEAD], final)
            if ends is None:
                resume = begin
                break
            if ends:
                pieces.append("".join(self._earlier) + text[start:end])
                self._earlier, start = [], end
            resume = max(resume, end)
        if resume - start > 2 * _BEHIND:
            self._earlier.append(text[start : resume - _BEHIND])
            start = resume - _BEHIND
        self._text, self._scanned = text[start:], resume - start
        return pieces

    def _note_code(self, before: str, ticks: str) -> bool:
        if self._fence:
            if ticks.startswith(self._fence) and (self._ticks or _LINE_START.match(before)):
                self._fence = self._ticks = ""
        elif len(ticks) >= 3 and _LINE_START.match(before):
            self._fence = self._ticks = ticks  # on its first line it may still close as inline code
        elif ticks[0] == "`" and self._ticks in ("", ticks):
            self._ticks = "" if self._ticks else ticks
        return False

    def _ends(self, before: str, gap: str, after: str, final: bool) -> bool | None:
        """Whether a sentence begins with `after`. None: that takes more text to tell."""
        if "\n" in gap:
            self._ticks = ""
        if self._fence or self._ticks or after[0].isspace() or (gap.isspace() and not before.strip()):
            return False
        if not gap.isspace():
            return True
        stop = _STOP.match(before)
        if "\n" in gap:
            wrapped = gap.count("\n") == 1 and after[0].islower() and (before[-1].isalnum() or before[-1] in ",;")
            return not wrapped or before.startswith("#")
        if not stop and (not _ITEM.match(before) or _SMALL_WORD.match(before)):
            return not after[0].isascii() and bool(_THAI_PAUSE.match(before[-1] + gap + after[0]))
        if _ONLY_MARKERS.fullmatch(before) or after[0] == ".":
            return False
        if stop and not stop[1].isascii() and stop[1] != "…":
            return True
        if stop and _ABBREVIATED.match(before) and not _ITEM.match(before) and after[0].islower():
            return False  # The library knows only English abbreviations.
        if stop and after[0].isupper() and _plainly_ends(before):
            return True
        # A capital settles most cases a word sooner. After "U.S." it matters which word it begins.
        if stop and after[0].isupper() and not _DOTTED.match(before) and _library_cuts(before, after[0] + "x"):
            return True
        word = _NEXT_WORD.match(after)
        if not word and len(after) < _AHEAD and not final:
            return None
        after = word[0] if word else after
        return bool(stop or _ITEM.match(after)) and _library_cuts(before, after + "it")


def _plainly_ends(before: str) -> bool:
    """An ordinary word and a full stop, outside quotes and brackets. Asking the library takes 20 times as long."""
    last = _PLAIN_END.match(before)
    return bool(last and last[1] not in _abbreviations() and not _ENCLOSING.search(before))


@cache
def _abbreviations() -> frozenset[str]:
    from sentencesplit.lang.common.standard import Standard

    return frozenset(Standard.Abbreviation.ABBREVIATIONS)


def _library_cuts(before: str, after: str) -> bool:
    if (item := _ITEM.match(before)) and not _ITEM.match(after):
        before = before[item.end() :]  # or "1. Scale it to 2." would be taken for two items
    before, after = before.rstrip("*_"), after.lstrip("*_`[")
    ends = accumulate(map(len, _segmenter()(f"{before} {after}".lstrip())))
    return len(before.lstrip()) + 1 in ends


@cache
def _segmenter() -> Callable[[str], Sequence[Any]]:
    from sentencesplit import Segmenter

    return Segmenter(language="en").segment
