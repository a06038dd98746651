"""Where text may be cut without breaking a word or a visible character."""

import re

import regex

_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
# (?r) searches backwards from the end, and V1 allows operations on sets.
_LAST_BREAK = regex.compile(
    # After white space, but not within "\r\n".
    r"(?rV1)(?<=[\s--\r])"
    # Or before a letter of a script without spaces, unless a joiner, a virama or a leading vowel ties it to the last.
    r"|(?<=[^\u200d\p{ccc=9}\p{GCB=Prepend}\p{Logical_Order_Exception}])"
    rf"(?=[[{_UNSPACED_SCRIPTS}]&&\p{{L}}&&\p{{GCB=Other}}])"
)
_UP_TO_LAST_BREAK_IN_ASCII = re.compile(r".*[ \t\n\v\f]", re.DOTALL)  # several times quicker
_GRAPHEME = regex.compile(r"\X")
_LONGEST_WORD = 500


def last_break(text: str, start: int = 0) -> int:
    """Where the last word begins, which may be at the very end. 0 if none begins from `start` on."""
    if text.isascii():
        before = _UP_TO_LAST_BREAK_IN_ASCII.match(text, start)
        return before.end() if before else 0
    found = _LAST_BREAK.search(text, start)
    return found.start() if found else 0


def last_cut(text: str) -> int:
    """Like `last_break`, but a very long word may be cut before its last visible character."""
    if len(text) <= _LONGEST_WORD:
        return last_break(text)
    return last_break(text, len(text) - _LONGEST_WORD) or last_grapheme(text)


def last_grapheme(text: str) -> int:
    """Where the last visible character begins."""
    if not text:
        return 0
    return len(text) - len(_GRAPHEME.findall(text)[-1])
