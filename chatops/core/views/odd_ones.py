"""Compares the items of a list: what they share, how they vary, and which are the odd ones out."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from statistics import median
from typing import Any, NamedTuple

from ..text import truncate
from .cues import cues_in
from .lines import shape_of
from .signs import Sign, sign_of

FieldPath = tuple[str, ...]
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
    shared: dict[FieldPath, str]
    """The fields that are the same in all items, with their values."""
    spreads: list[str]
    """A phrase on each field that has a few values, or numbers. Those that mark out an item most strongly are first."""
    odd: list[int]
    """Positions, the oddest first, and one of each kind before the second of any."""


@dataclass
class _Column:
    """The values of one field, each with its item's position. A field within a list has several for one item."""

    positions: list[int] = field(default_factory=list)
    values: list[Any] = field(default_factory=list)

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        return zip(self.positions, self.values, strict=True)


class _Literal(NamedTuple):
    """Stands for a value that cannot be counted as it is: to Python, True is 1, and a list has no hash."""

    json: str


_TRUE = _Literal("true")
_FALSE = _Literal("false")


def compare(items: Sequence[Any]) -> Comparison:
    shared: dict[FieldPath, str] = {}
    spreads: list[tuple[float, str]] = []
    oddities: dict[int, dict[str, float]] = defaultdict(dict)
    for path, column in _columns(_Column(list(range(len(items))), list(items)), ()):
        present = set(column.positions)
        has_one_each = len(present) == len(column.values)
        counts = Counter(column.values if has_one_each else (value for _, value in dict.fromkeys(column)))
        if len(present) == len(items) and all(count == len(items) for count in counts.values()):
            shared[path] = _as_text(next(iter(counts))) if len(counts) == 1 else f"(the same {len(counts)} values)"
            continue
        strongest = 0.0
        for position, reason, score in chain(_by_presence(present, len(items)), _by_value(column, counts, len(items))):
            oddities[position][f"{path} {reason}"] = score
            strongest = max(strongest, score)
        if spread := _spread(counts, len(present)):
            spreads.append((strongest, f"{name_of(path)}: {spread}"))
    spreads.sort(key=lambda spread: -spread[0])
    return Comparison(shared, [phrase for _, phrase in spreads], _oddest_first(oddities))


def without_shared(item: Any, shared: dict[FieldPath, str], path: FieldPath = ()) -> Any:
    """The item without the fields that all share. A list in it stays or goes as a whole."""
    if not (shared and isinstance(item, dict)) or len(path) >= _DEEPEST:
        return item
    return {
        key: without_shared(value, shared, (*path, key))
        for key, value in item.items()
        if not all(inner in shared for inner, _ in _columns(_Column([0], [value]), (*path, key)))
    }


def name_of(path: FieldPath) -> str:
    return ".".join(path).replace(".[", "[") or "value"


def _columns(column: _Column, path: FieldPath) -> Iterator[tuple[FieldPath, _Column]]:
    """Takes the objects and lists of a column apart, until each column has only values that can be counted."""
    if {dict, list, bool}.isdisjoint(map(type, column.values)):
        yield path, column
        return
    plain = _Column()
    inner: dict[str, _Column] = defaultdict(_Column)
    for position, value in column:
        members = _members(value) if len(path) < _DEEPEST else ()
        for step, member in members:
            below = inner[step]
            below.positions.append(position)
            below.values.append(member)
        if not members:
            plain.positions.append(position)
            plain.values.append(_countable(value))
    if plain.values:
        yield path, plain
    for step, below in inner.items():
        yield from _columns(below, (*path, step))


def _members(value: Any) -> Collection[tuple[str, Any]]:
    if isinstance(value, list):
        return [(_step(element, position, len(value)), element) for position, element in enumerate(value)]
    return value.items() if isinstance(value, dict) else ()


def _step(element: Any, position: int, length: int) -> str:
    """What makes the elements of two items' lists comparable: a label, a place in a short tuple, or nothing."""
    if isinstance(element, dict):
        label = element.get("type")
        return f"[{label}]" if isinstance(label, str) and "status" in element else "[]"
    return f"[{position}]" if length <= _LONGEST_TUPLE and not isinstance(element, list) else "[]"


def _countable(value: Any) -> Any:
    if isinstance(value, bool):
        return _TRUE if value else _FALSE
    return _Literal(json.dumps(value)) if isinstance(value, dict | list) else value


def _as_text(value: Any) -> str:
    """For the note on a list, where quotes would only be escaped."""
    if isinstance(value, _Literal):
        value = value.json
    text = value if isinstance(value, str) else json.dumps(value)
    return truncate(text, 60) or "(empty)"


def _by_presence(present: set[int], total: int) -> Iterator[tuple[int, str, float]]:
    """Which items a field marks out by being there or not, why, and how strongly."""
    rare = max(1, total * _RARE_SHARE)
    if total > 2 and len(present) <= rare:
        yield from ((position, "is there", math.log(total / len(present)) / 2) for position in sorted(present))
    elif 0 < total - len(present) <= rare:
        score = math.log(total / (total - len(present))) / 2
        yield from ((position, "is missing", score) for position in range(total) if position not in present)


def _by_value(column: _Column, counts: Counter[Any], total: int) -> Iterator[tuple[int, str, float]]:
    """Which items a field marks out by its value, why, and how strongly."""
    if len(counts) > _MOST_CATEGORIES and _are_numbers(counts):
        yield from _outliers(column)
        return
    kind_of = {value: _kind(value, len(counts)) for value in counts}
    kinds: Counter[str] = Counter()
    examples = {}
    for value, count in counts.items():
        kinds[kind_of[value]] += count
        examples[kind_of[value]] = value
    has_a_norm = sum(count for count in kinds.values() if count > max(1, total / 20)) >= 0.7 * kinds.total()
    rare = min(max(1, total * _RARE_SHARE), max(kinds.values()) / 3)
    scores = {}
    for kind, count in kinds.items():
        rarity = math.log(total / min(count, total))
        trouble = _trouble(examples[kind]) if count < total else 0
        is_rare = has_a_norm and count <= rare
        scores[kind] = trouble + rarity if trouble or is_rare else 0
    odd_values = {value for value, kind in kind_of.items() if scores[kind]}
    if odd_values:
        yield from (
            (position, kind_of[value], scores[kind_of[value]]) for position, value in column if value in odd_values
        )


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


def _are_numbers(values: Collection[Any]) -> bool:
    """All that are set. Some services write them as strings."""
    given = [value for value in values if value is not None]
    return bool(given) and all(map(_is_number, given))


def _is_number(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_NUMBER.fullmatch(value))
    return type(value) in (int, float) and abs(value) < 1e300


def _outliers(column: _Column) -> Iterator[tuple[int, str, float]]:
    numbers = [(position, float(value)) for position, value in column if value is not None]
    for reason, extreme in (("is high", max), ("is low", min)):
        values = dict(numbers)
        if len(values) < len(numbers):
            for position, number in numbers:
                values[position] = extreme(values[position], number)
        middle = median(values.values())
        deviations = sorted(abs(value - middle) for value in values.values())
        typical = deviations[len(deviations) * 3 // 4] or sum(deviations) / len(deviations) / 2
        for position, value in values.items():
            deviation = abs(value - middle)
            is_far_out = deviation > _FAR_OUT * typical > 0
            if is_far_out and value == extreme(value, middle):
                yield position, reason, min(math.log(deviation / typical) + 2, _TROUBLE - 1)


def _spread(counts: Counter[Any], items_with_field: int) -> str:
    if len(counts) <= _MOST_CATEGORIES and (len(counts) < items_with_field or len(counts) == 1):
        return ", ".join(f"{_as_text(value)} ({count})" for value, count in counts.most_common())
    if _are_numbers(counts):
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
