"""Compares the items of a list: what they share, how they vary, and which are the odd ones out."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from ..text import truncate
from .cues import cues_in
from .lines import shape_of
from .signs import Sign, sign_of

Path = tuple[str, ...]
"""Of a field within an item."""

_DEEPEST = 12
_LONGEST_TUPLE = 4
_LONGEST_VALUE_READ = 300
_MOST_CATEGORIES = 8
_RARE_SHARE = 0.2
_FAR_OUT = 8
"""How many typical deviations from the median make a number an outlier."""
_TROUBLE = 10
"""It outweighs any rarity."""
_NUMBER = re.compile(r"-?\d{1,18}(?:\.\d{1,20})?")
_BAD_STATE = re.compile(
    r"(?i)(?:\w*[_ ])?(?:fail(?:ed|ure|ing)?|error(?:ed)?|fatal|critical|down|dead|unhealthy|degraded|firing|timed_out)"
)


@dataclass(frozen=True)
class Comparison:
    shared: dict[Path, str]
    """The fields that are the same in all items, with their values."""
    spreads: list[str]
    """A phrase on each field that has a few values, or numbers. The most telling are first."""
    odd: list[int]
    """Positions, the oddest first, and one of each kind before the second of any."""


def compare(items: Sequence[Any]) -> Comparison:
    columns: dict[Path, dict[int, list[Any]]] = defaultdict(dict)
    for position, item in enumerate(items):
        for path, value in _fields(item, ()):
            columns[path].setdefault(position, []).append(value)
    shared: dict[Path, str] = {}
    spreads: list[tuple[float, str]] = []
    oddities: dict[int, dict[str, float]] = defaultdict(dict)
    for path, column in columns.items():
        counts = Counter(value for values in column.values() for value in dict.fromkeys(map(_comparable, values)))
        if len(column) == len(items) and all(count == len(items) for count in counts.values()):
            shared[path] = _as_text(next(iter(counts))) if len(counts) == 1 else f"(the same {len(counts)} values)"
            continue
        strongest = 0.0
        for position, reason, score in _oddities(column, counts, len(items)):
            oddities[position][f"{path} {reason}"] = score
            strongest = max(strongest, score)
        if spread := _spread(column, counts):
            spreads.append((strongest, f"{name_of(path)}: {spread}"))
    spreads.sort(key=lambda spread: -spread[0])
    return Comparison(shared, [phrase for _, phrase in spreads], _oddest_first(oddities))


def without(item: Any, shared: dict[Path, str], path: Path = ()) -> Any:
    """The item without the fields that all share. A list in it stays or goes as a whole."""
    if not (shared and isinstance(item, dict)) or len(path) >= _DEEPEST:
        return item
    return {
        key: without(value, shared, (*path, key))
        for key, value in item.items()
        if not all(field in shared for field, _ in _fields(value, (*path, key)))
    }


def name_of(path: Path) -> str:
    return ".".join(path).replace(".[", "[") or "value"


def _fields(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if not isinstance(value, dict | list):
        yield path, value
    elif not value or len(path) >= _DEEPEST:
        yield path, _Literal(json.dumps(value))
    elif isinstance(value, dict):
        for key, member in value.items():
            yield from _fields(member, (*path, key))
    else:
        for position, element in enumerate(value):
            yield from _fields(element, (*path, _step(element, position, len(value))))


def _step(element: Any, position: int, length: int) -> str:
    """What makes the elements of two items' lists comparable: a label, a place in a short tuple, or nothing."""
    if isinstance(element, dict):
        label = element.get("type")
        return f"[{label}]" if isinstance(label, str) and "status" in element else "[]"
    return f"[{position}]" if length <= _LONGEST_TUPLE and not isinstance(element, list) else "[]"


@dataclass(frozen=True)
class _Literal:
    json: str


_TRUE, _FALSE = _Literal("true"), _Literal("false")


def _comparable(value: Any) -> Any:
    """To Python, True is 1."""
    if isinstance(value, bool):
        return _TRUE if value else _FALSE
    return value


def _as_text(value: Any) -> str:
    """For the note on a list, where quotes would only be escaped."""
    text = value.json if isinstance(value, _Literal) else value if isinstance(value, str) else json.dumps(value)
    return truncate(text, 60) or "(empty)"


def _oddities(column: dict[int, list[Any]], counts: Counter[Any], total: int) -> Iterator[tuple[int, str, float]]:
    """Which items this field marks out, why, and how strongly."""
    rare = max(1, total * _RARE_SHARE)
    if total > 2 and len(column) <= rare:
        yield from ((position, "is there", math.log(total / len(column)) / 2) for position in column)
    elif 0 < total - len(column) <= rare:
        score = math.log(total / (total - len(column))) / 2
        yield from ((position, "is missing", score) for position in range(total) if position not in column)
    numbers = _numbers(column)
    if numbers and len(counts) > _MOST_CATEGORIES:
        yield from _outliers(numbers)
        return
    kind_of = {value: _kind(value, len(counts)) for value in counts}
    kinds: Counter[str] = Counter()
    examples = {}
    for value, count in counts.items():
        kinds[kind_of[value]] += count
        examples[kind_of[value]] = value
    has_a_norm = sum(count for count in kinds.values() if count > max(1, total / 20)) >= 0.7 * kinds.total()
    rare = min(rare, max(kinds.values()) / 3)
    scores = {}
    for kind, count in kinds.items():
        rarity = math.log(total / min(count, total))
        trouble = _trouble(examples[kind]) if count < total else 0
        scores[kind] = trouble + rarity if trouble or (has_a_norm and count <= rare) else 0
    for position, values in column.items():
        for kind in {kind_of[_comparable(value)] for value in values}:
            if scores[kind]:
                yield position, kind, scores[kind]


def _kind(value: Any, distinct_values: int) -> str:
    """Where nearly every text differs, as messages do, their shapes are compared."""
    if isinstance(value, str):
        text = value[:_LONGEST_VALUE_READ]
        return shape_of(text) if distinct_values > _MOST_CATEGORIES else text
    return _as_text(value)


def _trouble(value: Any) -> float:
    if not isinstance(value, str):
        return 0
    text = value[:_LONGEST_VALUE_READ]
    if _BAD_STATE.fullmatch(text):
        return _TROUBLE
    cues = cues_in(text)
    sign = sign_of(text, cues) if cues else Sign.NONE
    return _TROUBLE * sign / Sign.ERROR if sign >= Sign.HINT else 0


def _numbers(column: dict[int, list[Any]]) -> dict[int, list[float]]:
    """Empty unless all that are set are numbers. Some services write them as strings."""
    numbers = {}
    for position, values in column.items():
        given = [value for value in values if value is not None]
        if not all(map(_is_number, given)):
            return {}
        if given:
            numbers[position] = [float(value) for value in given]
    return numbers


def _is_number(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_NUMBER.fullmatch(value))
    return type(value) in (int, float) and abs(value) < 1e300


def _outliers(numbers: dict[int, list[float]]) -> Iterator[tuple[int, str, float]]:
    for reason, extreme in (("is high", max), ("is low", min)):
        values = {position: extreme(each) for position, each in numbers.items()}
        middle = median(values.values())
        deviations = sorted(abs(value - middle) for value in values.values())
        typical = deviations[len(deviations) * 3 // 4] or sum(deviations) / len(deviations) / 2
        for position, value in values.items():
            if value == extreme(value, middle) and abs(value - middle) > _FAR_OUT * typical > 0:
                yield position, reason, min(math.log(abs(value - middle) / typical) + 2, _TROUBLE - 1)


def _spread(column: dict[int, list[Any]], counts: Counter[Any]) -> str:
    if len(counts) <= _MOST_CATEGORIES and (len(counts) < len(column) or len(counts) == 1):
        return ", ".join(f"{_as_text(value)} ({count})" for value, count in counts.most_common())
    if _numbers(column):
        numbers = [value for value in counts if value is not None]
        return f"{min(numbers, key=float)} to {max(numbers, key=float)}"
    return ""


def _oddest_first(oddities: dict[int, dict[str, float]]) -> list[int]:
    def score(position: int) -> float:
        strongest, *others = sorted(oddities[position].values(), reverse=True)
        return strongest + sum(others[:5]) / 4

    seen: Counter[str] = Counter()
    earlier_of_its_kind = {}
    by_score = sorted(oddities, key=score, reverse=True)
    for position in by_score:
        kind = max(oddities[position], key=oddities[position].__getitem__)
        earlier_of_its_kind[position] = seen[kind]
        seen[kind] += 1
    return sorted(by_score, key=lambda position: -score(position) / (1 + earlier_of_its_kind[position] / 8))
