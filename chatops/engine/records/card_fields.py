"""Writes a call's values as labelled fields that a person can read."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

from ...core.conversation import CardField

_INVISIBLE = ("Cc", "Cf", "Cs", "Zl", "Zp")
_NOT_PLAIN_ASCII = re.compile(r"[^\n\t -~]")
_SIMPLE_ITEM = re.compile(r"[^\s,]+")


def card_fields(arguments: Mapping[str, Any], defaults: Mapping[str, Any], effect: str = "") -> tuple[CardField, ...]:
    """A nested value gets a field for each of its parts, as in "labels.env" and "steps[2]"."""
    values = tuple(
        CardField(" ".join(visible(label).split()), visible(text), is_default=name not in arguments)
        for name, value in (*arguments.items(), *defaults.items())
        for label, text in _flatten(name, value)
    )
    return (CardField("What it does", visible(effect)), *values) if effect else values


def _flatten(label: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _flatten(f"{label}.{key}", item)
    elif isinstance(value, list) and value and all(map(_is_simple, value)):
        yield label, ", ".join(map(_as_words, value))
    elif isinstance(value, list) and value:
        for number, item in enumerate(value, 1):
            yield from _flatten(f"{label}[{number}]", item)
    else:
        yield label, _as_words(value)


def _is_simple(item: Any) -> bool:
    """It cannot be mistaken for several in a list with commas."""
    return not isinstance(item, dict | list) and bool(_SIMPLE_ITEM.fullmatch(_as_words(item)))


def _as_words(value: Any) -> str:
    if value is None:
        return "(not set)"
    if value in ("", [], {}):
        return "(empty)"
    if not isinstance(value, str):
        return json.dumps(value)
    has_hidden_space = value != value.strip(" \t") or value.isspace()
    return f'"{value}"' if has_hidden_space else value


def visible(text: str) -> str:
    """Spells out the characters that could hide or reorder what the approver reads."""

    def spell(found: re.Match[str]) -> str:
        return ascii(found[0])[1:-1] if unicodedata.category(found[0]) in _INVISIBLE else found[0]

    return _NOT_PLAIN_ASCII.sub(spell, text.replace("\r\n", "\n"))
