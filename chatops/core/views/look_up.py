"""Looks something up in a whole result: text, a range of lines, or a JMESPath."""

import json
import re
from typing import Any

from ..errors import ChatopsError
from ..text import truncate, well_formed
from .json_view import as_json, find_json, json_view
from .lines import lower_case, without_colours

_RANGE = re.compile(r"\[?(\d{1,12})?\s*(?:(-|–|:|,|\.\.|to)\s*(\d{1,12})?)?\]?")
_ROOM_FOR_NOTES = 200
_LINES_AROUND = 2
_CHARACTERS_AROUND = 300
_MOST_MATCHES_IN_A_LINE = 50


def look_up(text: str, limit: int, find: str, lines: str, path: str) -> str:
    """The path applies first, then the range, then the search. Raises ChatopsError for what cannot be applied."""
    if path:
        value = _select(text, path)
        if not (find or lines or isinstance(value, str)):
            return well_formed(json_view(value, limit))
        text = well_formed(_as_lines(value))
    all_lines = without_colours(text).removesuffix("\n").split("\n")
    wanted = _range(lines, len(all_lines))
    room = limit - _ROOM_FOR_NOTES
    if find:
        return _matches(all_lines, wanted, find, room)
    if path and not lines and len(text) <= limit:
        return text
    return _numbered(all_lines, wanted, room)


def _select(text: str, path: str) -> Any:
    import jmespath

    found = find_json(text)
    try:
        value = found.value if found else [json.loads(line) for line in text.split("\n") if line.strip()]
    except (ValueError, RecursionError):
        raise ChatopsError("This result is not JSON, so path does not apply. Use find or lines.") from None
    try:
        return jmespath.search(path, value)
    except (ValueError, TypeError, RecursionError) as error:  # its own errors are ValueErrors
        raise ChatopsError(f"The path cannot be applied as JMESPath: {truncate(str(error), 400)}") from None


def _as_lines(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(map(as_json, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=1)


def _range(lines: str, count: int) -> range:
    """Positions from 0, for line numbers from 1."""
    written = _RANGE.fullmatch(lines.strip())
    if not written:
        raise ChatopsError('lines is a range such as "120-180", "120-" for the rest, or "-50" for the last 50.')
    first, separator, last = written.groups()
    if not first:
        return range(max(0, count - int(last)) if last else 0, count)
    start = max(int(first), 1)
    open_end = count if separator else start
    end = int(last) if last else open_end
    if start > min(end, count):
        raise ChatopsError(f"There are no lines {lines.strip()}: the result has lines 1-{count}.")
    return range(start - 1, min(end, count))


def _numbered(lines: list[str], wanted: range, room: int) -> str:
    shown: list[str] = []
    for position in wanted:
        line = f"{position + 1}: {lines[position]}"
        if len(line) > room:
            if shown:
                shown.append(f'[No more fit. Go on with lines="{position + 1}-{wanted.stop}".]')
            else:
                shown += [truncate(line, room), "[This line is too long to show. Use find, or path for JSON.]"]
            break
        shown.append(line)
        room -= len(line) + 1
    return "\n".join(shown)


def _matches(lines: list[str], wanted: range, find: str, room: int) -> str:
    needle = find.lower()
    matching = [position for position in wanted if needle in lines[position].lower()]
    if not matching:
        return f"None of the {len(wanted):,} lines has that text. It is searched for as it is, not as a pattern."
    heading = f"Found in {len(matching):,} of {len(wanted):,} lines."
    shown, stopped_at = _with_neighbours(lines, matching, needle, _LINES_AROUND, room)
    if stopped_at is not None:
        shown, stopped_at = _with_neighbours(lines, matching, needle, 0, room)
    if stopped_at is None:
        return "\n".join([heading, *shown])
    rest = f'[No more fit. The last is line {matching[-1] + 1}. Go on with lines="{stopped_at + 1}-{wanted.stop}".]'
    return "\n".join([heading, *shown, rest])


def _with_neighbours(
    lines: list[str], matching: list[int], needle: str, around: int, room: int
) -> tuple[list[str], int | None]:
    """Numbered lines, and the position of the first match that there was no room for."""
    shown: list[str] = []
    unseen = 0
    for match in matching:
        for position in range(max(unseen, match - around), min(match + around + 1, len(lines))):
            line = f"{position + 1}: {_near(lines[position], needle)}"
            if len(line) > room and (shown or around):
                return shown, match
            shown.append(truncate(line, room))
            room -= len(line) + 1
            unseen = position + 1
    return shown, None


def _near(line: str, needle: str) -> str:
    """Of a long line, only what surrounds each match."""
    if len(line) <= 4 * _CHARACTERS_AROUND:
        return line
    lowered = lower_case(line)
    parts: list[str] = []
    end = 0
    while len(parts) < _MOST_MATCHES_IN_A_LINE and (offset := lowered.find(needle, end)) >= 0:
        start = max(end, offset - _CHARACTERS_AROUND)
        gap = " … " if start > end else ""
        end = offset + len(needle) + _CHARACTERS_AROUND
        parts.append(gap + line[start:end])
    if not parts:
        return truncate(line, _CHARACTERS_AROUND)
    return f"({lowered.count(needle):,} in this line) {''.join(parts)}{' …' if end < len(line) else ''}"
