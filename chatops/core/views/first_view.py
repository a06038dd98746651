"""Chooses what a model first sees of a long text."""

from ..text import shorten, well_formed
from .json_view import find_json, has_note, json_view
from .log_view import log_view, without_line_numbers

_LONGEST_NARROWED = 50_000
"""Narrowing runs on the event loop."""


def first_view(text: str, limit: int) -> str:
    """At most `limit` characters. A text that fits is unchanged."""
    if len(text) <= limit:
        return text
    found = find_json(text)
    room = limit - len(found.before) - len(found.after) if found else 0
    if not found or room < limit // 2:
        return log_view(text, limit)
    return well_formed(found.before + json_view(found.value, room) + found.after)


def narrower_view(text: str, limit: int) -> str:
    """Shortens a text that may be a view already. It gives no line numbers, which would not be the original's."""
    if len(text) <= limit or has_note(text):
        return shorten(text, limit, head_share=0.8)  # the odd ones out come first, and cursors last
    text = without_line_numbers(shorten(text, max(limit, _LONGEST_NARROWED)))
    return without_line_numbers(first_view(text, limit))
