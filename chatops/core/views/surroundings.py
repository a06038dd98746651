"""The lines that explain an error: its neighbours, and those that say what it is about."""

import math
import re
from collections.abc import Iterator
from itertools import islice

from .findings import Finding
from .lines import Lines
from .signs import Sign, is_detail, is_library_frame, is_success

SUBJECT_SHARE = 0.6
"""Of an error's weight."""
_LINES_BEFORE = 10
_LINES_AFTER = 30
_LONGEST_REPORT = 300
"""Lines, of a stack trace with its causes, or under one heading."""
_CLEANING_UP = ("Post job cleanup", "Cleaning up ", "Uploading artifacts")
_RULE = re.compile(r"[^\w^~]{12,}+|\s*+|##\[endgroup\]")
_HEADING = re.compile(r"_+ \S.* _+|(?=\S*+$)[\w.@:-]*(?:[/\\][\w.@\[\]-]+)+\.\w{1,5}|=== (?:RUN|NAME|CONT) .*")
_FIELD = re.compile(r"[ -]+\w+: ")
_NAME = re.compile(r"([ -]*)[nN]ame: +\S")
_OBJECT_START = re.compile(r" {0,2}- \w+:|apiVersion:|Name:")


def is_blank(message: str) -> bool:
    """Or only a rule."""
    return bool(_RULE.fullmatch(message))


def walk(lines: Lines, start: int, direction: int, count: int) -> Iterator[int]:
    """The next positions that are not blank."""
    nearby = range(start + direction, start + direction * (3 * count + 10), direction)
    filled = (position for position in nearby if 0 <= position < len(lines) and not is_blank(lines.message(position)))
    return islice(filled, count)


def weight_around(finding: Finding) -> float:
    """No neighbour weighs more. The lesser errors lose their surroundings first."""
    return finding.weight * math.pow(finding.weight / finding.sign, 0.7)


def neighbours(lines: Lines, finding: Finding) -> Iterator[tuple[int, float]]:
    """Positions, with their weights."""
    is_strong = finding.sign >= Sign.ERROR
    weight = weight_around(finding)
    for direction, reach, near in ((1, _LINES_AFTER, 0.66), (-1, _LINES_BEFORE, 0.56)):
        details = 0
        nearby = _nearby(lines, finding.shown_at, direction, reach if is_strong else 2)
        for distance, position, is_frame in nearby:
            message = lines.message(position)
            if message.startswith(_CLEANING_UP):
                break
            share = near / (1 + distance / 5)
            if lines.numbers[position] == lines.numbers[finding.shown_at]:
                share = 0.95 / (1 + distance / 5)
            elif is_frame or is_success(message):
                share *= 0.45
            elif is_strong and is_detail(message):
                share = max(share, 1.3 * near / (1 + details / 6 + distance / 40))
                details += 1
            yield position, weight * share


def _nearby(lines: Lines, start: int, direction: int, reach: int) -> Iterator[tuple[int, int, bool]]:
    """Distance, position, and whether it is a library's frame. A run of those counts as two, so a cause is near."""
    distance = frames = 0
    for position in walk(lines, start, direction, _LONGEST_REPORT):
        frames = frames + 1 if is_library_frame(lines.message(position)) else 0
        if distance == reach:
            return
        if frames <= 2:
            yield distance, position, frames > 0
            distance += 1


def subjects(lines: Lines, finding: Finding) -> Iterator[tuple[int, float]]:
    """The lines that say what an error is about, with their weights."""
    if finding.sign < Sign.ERROR:
        return
    for position in (_heading_above(lines, finding.shown_at), _name_above(lines, finding.shown_at)):
        if position is not None:
            yield position, finding.weight * SUBJECT_SHARE


def _heading_above(lines: Lines, start: int) -> int | None:
    """A linter names a file once for all its errors, and a test runner a test."""
    return next((position for position in _upwards(start) if _HEADING.fullmatch(lines.message(position))), None)


def _name_above(lines: Lines, start: int) -> int | None:
    """In YAML or in what `kubectl describe` prints: the outermost name of the object that this line is in."""
    if not _FIELD.match(lines.message(start)):
        return None
    names = []
    for position in _upwards(start):
        message = lines.message(position)
        if name := _NAME.match(message):
            names.append((len(name[1]), position))
        if _OBJECT_START.match(message):
            return min(names)[1] if names else None
    return None


def _upwards(start: int) -> range:
    return range(start, max(start - _LONGEST_REPORT, -1), -1)
