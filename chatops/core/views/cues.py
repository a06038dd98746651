"""A prefilter for signs.py: finds the few lines of a log that have a cue, a keyword that may report trouble."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from string import ascii_letters, digits

from ahocorasick_rs import BytesAhoCorasick, Implementation

from .lines import lower_case

_QUOTES = ("", '"', "'")
_SPACES = ("", " ")
_ASSIGNMENTS = ["".join(parts) for parts in product(_QUOTES, _SPACES, ":=", _SPACES, _QUOTES)]
_SHORT_LEVELS = ("4", "5", "6", '"4', '"5', '"6', '"e"', '"f"', '"w"')
SERVER_ERROR_CUES = ('" 5', "/1.0 5", "/1.1 5", "/2 5", "/2.0 5", "/3 5", "/3.0 5", " 500", " 502", " 503", " 504")
CUES = (
    *("err", "fail", "fatal", "panic", "exception", "assert", "traceback", "warn", "wrn", "crit", "emerg", "severe"),
    *("exit", "kill", "abort", "fault", "crash", "backoff", "back-off", "timeout", "timed out", "deadlock", "cancel"),
    *("denied", "refused", "forbidden", "unauthori", "unable", "invalid", "missing", "expected", "undefined"),
    *("unresolved", "unhealthy", "unavailable", "unreachable", "unhandled", "uncaught", "evict", "exceed", "mismatch"),
    *("not ", "notready", "cannot", "can't", "could n", "couldn"),
    *("does n", "doesn", "did n", "didn", "do n", "don't", "donot"),
    *("no such", "no space", "no match", "conflict", "problem", "offense", "vulnerab", "would ", "caused by"),
    *("segmentation", "core dumped", "out of memory", "oom kill", "oom-kill", "stack overflow", "data race"),
    *("sigsegv", "sigabrt", "sigbus", "sigill", "sanitizer", "non-zero", "returned code", "returned status"),
    *("econn", "enoent", "eacces", "eperm", "etimedout", "eaddrinuse", "enotfound", "epipe", "elifecycle"),
    *("reset by", "broken", "expired", "too many", "reject", "what went wrong", "cmake error", "probe failed"),
    *("***", "diff ", "--> ", " › ", "rspec ./", " 0/", *SERVER_ERROR_CUES),
    *("✕", "✗", "✘", "✖", "×", "●", "❌", "⨯"),
    *(f"{name}{sign}5" for name in ("status", "code") for sign in _ASSIGNMENTS),
    *(f'"level":{space}{level}' for space in _SPACES for level in _SHORT_LEVELS),
    *('"alert"', "=alert"),
)
"""In lower case. tests/views/test_cues.py checks that each wording of signs.py has one."""

_CUE_SEARCH = BytesAhoCorasick([cue.encode() for cue in CUES], implementation=Implementation.DFA)
_WORDLESS_CUES = (
    re.compile(rb"E(?<!\SE)(?:\d{4} | {2}|: )"),
    re.compile(rb"F(?<!\SF)\d{4} "),
    re.compile(rb"\.\w{1,5}+:\d++:(?:\d++:)? "),
)
"""klog's levels, pytest's explanations, and a place in the code."""
_LINES_AT_ONCE = 500
_WORD_CHARACTERS = f"{ascii_letters}{digits}_"


def lines_with_cues(lines: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """The positions of the lines that may report trouble, in order, and the cues of each."""
    for first in range(0, len(lines), _LINES_AT_ONCE):
        text = "\n".join(lines[first : first + _LINES_AT_ONCE]).encode(errors="replace")
        cues: dict[int, list[str]] = defaultdict(list)
        position = first
        counted_to = 0
        for offset, cue in _find_cues(text):
            position += text.count(b"\n", counted_to, offset)
            counted_to = offset
            cues[position].append(cue)
        yield from cues.items()


def _find_cues(text: bytes) -> list[tuple[int, str]]:
    """The offset and the text of each cue. The text of a wordless one is empty."""
    matches = _CUE_SEARCH.find_matches_as_indexes(text.lower(), overlapping=True)
    found = [(offset, CUES[cue]) for cue, offset, _ in matches]
    found += [(match.start(), "") for pattern in _WORDLESS_CUES for match in pattern.finditer(text)]
    return sorted(found)


def cues_in(line: str) -> list[str]:
    lowered = line.lower()
    return [cue for cue in CUES if cue in lowered]


def offsets_of(cues: Iterable[str], line: str) -> Iterator[int]:
    """Where each cue begins in the line, and where its word does."""
    lowered = lower_case(line)
    for cue in filter(None, set(cues)):
        offset = lowered.find(cue)
        while offset >= 0:
            yield offset
            yield len(line[:offset].rstrip(_WORD_CHARACTERS))
            offset = lowered.find(cue, offset + 1)
