"""Looks for a value in what a person wrote."""

import re
import unicodedata
from datetime import timedelta
from functools import cached_property
from typing import Any

from ...model.json_text import as_text
from ...tooling.interpreters import durations

_UNSPACED_SCRIPTS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean, in which a name touches the next word or particle."""
_LETTER = rf"[^\W{_UNSPACED_SCRIPTS}]"
_STARTS_WHOLE = rf"(?<!{_LETTER})(?<![-./\\~*])(?<!{_LETTER}[:@])"
_ENDS_WHOLE = rf"(?![-./\\:@]*(?:{_LETTER}|\*))"
_EMPHASIS = re.compile(r"(?<!\w)(\*\*?|__?)(?!\s)((?:(?!\1).)+)(?<!\s)\1(?!\w)")
_LONGEST_SEARCH_FOR_DURATIONS = 2000


class RequestText:
    """Case and the width of a gap do not count. A line break does, since it ends a command."""

    def __init__(self, text: str) -> None:
        self._text = _normalised(text)
        self._without_emphasis = _EMPHASIS.sub(r"\2", self._text)

    def holds(self, value: Any) -> bool:
        """As a whole: "api" is not in "api-gateway", nor "/var/log" in "/var/log/*.gz", nor "3" in "-3" or "3.5"."""
        if value is None or isinstance(value, dict | list):
            return False
        if isinstance(value, float) and value.is_integer() and self.holds(int(value)):
            return True
        text = _normalised(as_text(value))
        return self._has_words(text) or self._has_duration(text)

    def is_only(self, value: Any) -> bool:
        return _bare(_normalised(as_text(value))) == _bare(self._without_emphasis)

    def _has_words(self, words: str) -> bool:
        if words not in self._text or not any(character.isalnum() for character in words):
            return False
        whole = re.compile(_STARTS_WHOLE + re.escape(words) + _ENDS_WHOLE)
        return bool(whole.search(self._text) or whole.search(self._without_emphasis))

    def _has_duration(self, text: str) -> bool:
        """A model writes "an hour" as "1h"."""
        duration = durations.read_or_none(text)
        return duration is not None and duration in self._durations

    @cached_property
    def _durations(self) -> set[timedelta]:
        return set(durations.find_all(self._without_emphasis[:_LONGEST_SEARCH_FOR_DURATIONS]))


def _normalised(text: str) -> str:
    lines = unicodedata.normalize("NFKC", text).casefold().splitlines()
    return "\n".join(" ".join(line.split()) for line in lines if line.strip())


def _bare(text: str) -> str:
    return text.strip(" .!?。`\"'“”")
