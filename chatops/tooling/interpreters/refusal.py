"""The wording that all interpreters share when they refuse."""

import json
from collections.abc import Iterable

_LONGEST_QUOTE = 80
_MOST_OPTIONS = 25


def quoted(given: object) -> str:
    text = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False, default=str)
    return f'"{text[:_LONGEST_QUOTE]}{"…" * (len(text) > _LONGEST_QUOTE)}"'


def either(options: Iterable[object]) -> str:
    """The options as "a, b or c"."""
    *first, last = [str(option) for option in options]
    if len(first) >= _MOST_OPTIONS:
        first, last = first[:_MOST_OPTIONS], f"{len(first) + 1 - _MOST_OPTIONS} more"
    return f"{', '.join(first)} or {last}" if first else last


class Refusal(ValueError):
    """Its message is a sentence for the person who gave the value."""

    def __init__(self, given: object, reason: str) -> None:
        super().__init__(f"{quoted(given)} {reason}.")
