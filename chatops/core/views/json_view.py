"""The first view of JSON. It is JSON of the same shape, in which a note leads each list that was cut."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from ..text import fair_share, truncate
from .log_view import log_view
from .odd_ones import Comparison, compare, name_of, without_shared

_LONGEST_AROUND = 1000
_START = re.compile(r"^[ \t]*[\[{]", re.MULTILINE)
_PAGING_KEY = re.compile(r"(?i)cursor|token|next|prev|total|count|page|more|offset|continu|marker|after|link")
_LONGEST_CURSOR = 4000
_LEAST_ROOM = 24
"""For a value. It holds a note such as "[1,000 items]"."""
_LEAST_FOR_ITEM = 120
_MOST_WHOLE = 5
_MOST_MEMBERS = 100
"""An object with more is taken for a collection, such as hosts by name."""
_DEEPEST = 20
_MOST_POSITIONS_NAMED = 12
_NOTE_KEY = "…"
_NOTE = re.compile(r'"\[\d+ items[.\]]')


@dataclass(frozen=True)
class FoundJson:
    before: str
    value: Any
    after: str


def may_be_json(text: str) -> bool:
    return bool(_START.search(text, 0, _LONGEST_AROUND))


def find_json(text: str) -> FoundJson | None:
    """An object or a list that is the whole text, but for a few lines around it, such as a status."""
    start = _START.search(text, 0, _LONGEST_AROUND)
    if not start:
        return None
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(text, start.end() - 1)
    except (ValueError, RecursionError):
        return None
    after = text[end:].rstrip()
    return FoundJson(text[: start.start()], value, after) if len(after) <= _LONGEST_AROUND else None


def json_view(value: Any, limit: int) -> str:
    return truncate(as_json(_fit(value, limit, 0)), limit)


def has_note(text: str) -> bool:
    """Whether it is a view in which a list was cut."""
    return bool(_NOTE.search(text))


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _size(value: Any) -> int:
    return len(as_json(value))


def _size_up_to(value: Any, room: int) -> int:
    """Its size as JSON, or some number over `room` if it has more values than that: a huge one is not serialised."""
    waiting = [value]
    count = 0
    while waiting:
        each = waiting.pop()
        if isinstance(each, list | dict):
            count += len(each)
            if count > room:
                return count
            waiting += each.values() if isinstance(each, dict) else each
    return _size(value)


def _fit(value: Any, room: int, depth: int) -> Any:
    if _size_up_to(value, room) <= room or not isinstance(value, str | list | dict):
        return value
    if isinstance(value, str):
        return _fit_text(value, room)
    if room < 3 * _LEAST_ROOM or depth >= _DEEPEST:
        return [f"[{len(value)} items]"] if isinstance(value, list) else {_NOTE_KEY: f"{len(value)} keys"}
    if isinstance(value, list) and len(value) == 1:
        return [_fit(value[0], room - 2, depth + 1)]
    if isinstance(value, list):
        note, shown = _fit_items(value, [""] * len(value), room, depth)
        return [note, *shown.values()]
    return _fit_object(value, room, depth)


def _fit_text(text: str, room: int) -> str:
    """A long string is often a log."""
    limit = room - 2
    while True:
        view = log_view(text, limit)
        size = _size(view)
        if size <= room or limit <= 0:
            return view
        limit = max(0, min(limit, len(view)) * room // size - 8)  # escapes take room too


def _fit_object(members: dict[str, Any], room: int, depth: int) -> dict[str, Any]:
    """Cursors and totals stay whole, then the small members, and the large ones share what is left."""
    sizes = {key: _size_up_to(value, room) for key, value in members.items()}
    paging = {}
    left = room - 2
    for key, value in members.items():
        cost = _size(key) + 2 + sizes[key]
        if _PAGING_KEY.search(key) and cost <= min(_LONGEST_CURSOR, left - room // 2):
            paging[key] = value
            left -= cost
    others = [key for key in members if key not in paging]
    for_values = left - sum(_size(key) + 2 for key in others)
    share = fair_share([sizes[key] for key in others], for_values)
    too_large = sum(sizes[key] > share for key in others)
    is_crowded = too_large > 8 and share < 8 * _LEAST_FOR_ITEM
    if others and (share < _LEAST_ROOM or len(others) > _MOST_MEMBERS or is_crowded):
        note, shown = _fit_items([members[key] for key in others], others, left - _size(_NOTE_KEY), depth)
        return {_NOTE_KEY: note, **{others[position]: item for position, item in shown.items()}, **paging}
    return {key: value if key in paging else _fit(value, share, depth + 1) for key, value in members.items()}


def _fit_items(items: Sequence[Any], keys: Sequence[str], room: int, depth: int) -> tuple[str, dict[int, Any]]:
    """The note, and the items to show by their positions. The keys are empty for a list."""
    is_list = not any(keys)
    comparison = compare(items)
    summary = _summary(len(items), comparison, room // 4)
    room -= _size(summary) + 5
    longest_order = _order([len(items)] * len(items), len(items) + 1, is_list, is_trimmed=True)
    tells_order = room > 6 * len(longest_order)
    shown = _choose(items, keys, comparison, room - len(longest_order) if tells_order else room, depth)
    odd = [position for position in comparison.odd if position in shown]
    is_trimmed = any(item is not items[position] for position, item in shown.items())
    order = _order(odd, len(shown), is_list, is_trimmed) if tells_order else ""
    positions = odd + sorted(shown.keys() - odd)
    return f"[{summary}{order}]", {position: shown[position] for position in positions}


def _choose(items: Sequence[Any], keys: Sequence[str], comparison: Comparison, room: int, depth: int) -> dict[int, Any]:
    """The odd ones, the first, the last, and more from the start. The first few are whole if there is room."""
    shown: dict[int, Any] = {}
    odd = set(comparison.odd)
    for position in dict.fromkeys(chain(comparison.odd, [0, len(items) - 1], range(len(items)))):
        is_odd = position in odd
        key_size = _size(keys[position]) + 2
        to_come = (len(odd) if is_odd else len(items)) - len(shown)
        allowed = _room_for_item(room, is_odd, to_come) - key_size
        item = items[position]
        is_among_first = len(shown) < (_MOST_WHOLE if is_odd else 1)
        if not is_among_first or _size(item) > allowed:
            item = without_shared(item, comparison.shared) or item
        if _size(item) > allowed:
            if shown and allowed < 3 * _LEAST_FOR_ITEM:
                break
            item = _fit(item, allowed, depth + 1)
        room -= _size(item) + key_size
        if room < 0:
            break
        shown[position] = item
    return shown


def _room_for_item(room: int, is_odd: bool, to_come: int) -> int:
    """`to_come` counts it and those like it that may follow."""
    if is_odd:
        return room * 2 // 3 if to_come == 1 else room // min(to_come, 4)
    return max(room // min(to_come, 3), min(room, _LEAST_FOR_ITEM))


def _summary(count: int, comparison: Comparison, room: int) -> str:
    spreads = _as_many_as_fit(comparison.spreads, room // 2)
    shared = (f"{name_of(path)}={value}" for path, value in comparison.shared.items())
    in_common = _as_many_as_fit(sorted(shared, key=len), room - len(spreads) - 30)
    sentences = [f"{count} items", in_common and f"All have {in_common}", spreads and f"They differ in {spreads}"]
    return ". ".join(filter(None, sentences)) + "."


def _as_many_as_fit(phrases: Iterable[str], room: int) -> str:
    kept = []
    for phrase in phrases:
        if _size(phrase) <= room:
            kept.append(phrase)
            room -= _size(phrase)
    return "; ".join(kept)


def _order(odd: list[int], count: int, is_list: bool, is_trimmed: bool) -> str:
    """Which items follow the note."""
    text = f" Shown: {count}"
    if odd:
        text += f", first {len(odd)} odd"
        if is_list:
            text += f" (index {', '.join(map(str, odd[:_MOST_POSITIONS_NAMED]))})"
    if count > len(odd):
        text += ", then others from the start and the last" if odd else ", from the start and the last"
    return text + (", some in part or without what all have." if is_trimmed else ".")
