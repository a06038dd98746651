"""Ranks the lines of a log by how much it matters that they are shown."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from heapq import heappop, heappush, nlargest
from itertools import chain, takewhile, tee
from math import inf
from typing import NamedTuple

from .findings import STEP_START, FailedStep, Finding
from .lines import Lines, from_both_ends, pattern_of, shapes_of, without_times
from .signs import Sign, has_level, is_library_frame, is_success
from .surroundings import SUBJECT_SHARE, is_blank, neighbours, subjects, walk, weight_around

_MOST_WITH_SURROUNDINGS = 80
_MOST_WITH_SUBJECTS = 30
_LINES_OF_OPENING = 40
_MOST_VARIANTS = 8
_MOST_ALIKE = 3
"""How many lines of one pattern are shown, unless they are errors."""
_LONGEST_SAID_TWICE = 40
_LEAST_WEIGHT = 12
"""Below this, a line only fills room that is left."""
_ONE_OFF_WEIGHT = 65
_MOST_ONE_OFFS = 8
_MANY_FINDINGS = 20
"""Fewer leave room for all the rare lines."""
_USUAL_LENGTH = 160
_COLUMN_GAP = re.compile(r"[,;|\t]| {2,}")


class _Proposal(NamedTuple):
    """Lines that one rule would show."""

    max_weight: float
    weights: Iterable[tuple[int, float]]
    """Each line's position and weight. A generator, so that they are computed only if needed."""


def ranked(lines: Lines, findings: list[Finding], failed_steps: list[FailedStep], room: int) -> list[int]:
    """The best positions first, and more of them than fit in that many characters, if there are that many."""
    best = nlargest(room // 20, findings, key=lambda finding: finding.weight)
    variants = dict(chain.from_iterable(_variants(lines, finding) for finding in best))
    first_pass, second_pass = tee(_heaviest_first(lines, _proposals(lines, findings, best, failed_steps, variants)))
    candidates = chain(
        (position for position, _ in takewhile(lambda weighed: weighed[1] >= _LEAST_WEIGHT, first_pass)),
        _rare_lines(lines),
        (position for position, _ in second_pass),
        _before_failure(lines, failed_steps[0]) if failed_steps else (),
        from_both_ends(len(lines)),
    )
    chosen = []
    for position in _without_repeats(lines, candidates, findings, variants):
        chosen.append(position)
        room -= len(lines.message(position))
        if room < 0:
            break
    return chosen


def _without_repeats(
    lines: Lines, candidates: Iterable[int], findings: list[Finding], variants: Collection[int]
) -> Iterator[int]:
    """In a table or a plain list, the numbers are what a line says, so only the very same line is a repeat."""
    always = {finding.shown_at for finding in findings} | {len(lines) - 1}
    is_data = _is_table(lines) or not (findings or _looks_logged(lines))
    errors = [] if is_data else [finding for finding in findings if finding.sign >= Sign.ERROR]
    counted = {position for finding in errors for position in finding.positions}.difference(variants)
    said = {lines.message(finding.shown_at) for finding in errors}
    shown_alike: Counter[str] = Counter()
    seen = set()
    for position in candidates:
        message = lines.message(position)
        if position in seen or is_blank(message):
            continue
        seen.add(position)
        key = message if is_data or position in variants else pattern_of(message)
        is_repeat = position in counted or message in said or shown_alike[key] >= _MOST_ALIKE
        if position in always or not is_repeat:
            shown_alike[key] += 1
            if len(message) > _LONGEST_SAID_TWICE:
                said.add(message)
            yield position


def _proposals(
    lines: Lines,
    findings: list[Finding],
    best: list[Finding],
    failed_steps: list[FailedStep],
    variants: dict[int, float],
) -> list[_Proposal]:
    is_crowded = len(findings) > _MANY_FINDINGS and not failed_steps
    first_and_last_steps = [*failed_steps[:2], *failed_steps[2:][-2:]]
    return [
        _Proposal(inf, ((finding.shown_at, finding.weight) for finding in best)),
        _Proposal(inf, variants.items()),
        *(_Proposal(inf, _of_step(lines, step)) for step in first_and_last_steps),
        _Proposal(inf, _ends(lines, has_failed_step=bool(failed_steps))),
        _Proposal(_ONE_OFF_WEIGHT, _one_offs(lines, findings) if is_crowded else ()),
        *(_Proposal(weight_around(each), neighbours(lines, each)) for each in best[:_MOST_WITH_SURROUNDINGS]),
        *(_Proposal(each.weight * SUBJECT_SHARE, subjects(lines, each)) for each in best[:_MOST_WITH_SUBJECTS]),
    ]


def _heaviest_first(lines: Lines, proposals: list[_Proposal]) -> Iterator[tuple[int, float]]:
    """A lazy merge: a proposal is computed once no heavier line is left. Most never are, as the view fills first."""
    heap: list[tuple[float, int]] = []
    by_max_weight = sorted(proposals, key=lambda proposal: -proposal.max_weight)
    empties_heap = _Proposal(-inf, ())
    for proposal in [*by_max_weight, empties_heap]:
        while heap and -heap[0][0] > proposal.max_weight:
            negated, position = heappop(heap)
            yield position, -negated
        for position, weight in proposal.weights:
            length = max(len(lines.message(position)), _USUAL_LENGTH)
            heappush(heap, (-weight * (_USUAL_LENGTH / length) ** 0.2, position))


def _variants(lines: Lines, finding: Finding) -> Iterator[tuple[int, float]]:
    """A few repeats with other numbers may be other tests, hosts or totals. The last is the likeliest to matter."""
    if finding.sign < Sign.ERROR:
        return
    first_of_each: dict[str, int] = {}
    for position in (finding.shown_at, *finding.positions):
        first_of_each.setdefault(without_times(lines.message(position)), position)
        if len(first_of_each) > _MOST_VARIANTS:
            break
    else:
        yield from ((position, finding.weight * 0.55) for position in first_of_each.values())
    if finding.sign in (Sign.VERDICT, Sign.FAILED_TEST):
        yield finding.positions[-1], finding.weight * 0.8


def _of_step(lines: Lines, step: FailedStep) -> Iterator[tuple[int, float]]:
    """Its command, and what it printed last: that is the cause, even where no word says so."""
    for distance, position in enumerate(walk(lines, step.end, -1, 80)):
        message = lines.message(position)
        is_routine = is_success(message) or is_library_frame(message)
        yield position, (35 if is_routine else 80) / (1 + distance / 20)
    if step.start is not None:
        yield step.start, 90
        for distance, position in enumerate(walk(lines, step.start, 1, 6)):
            yield position, 60 / (1 + distance / 6)


def _ends(lines: Lines, has_failed_step: bool) -> Iterator[tuple[int, float]]:
    """The last and the first lines. After a failed step, the last ones are only cleaning up."""
    tail_weight = 40 if has_failed_step else 80
    for distance, position in enumerate(walk(lines, len(lines), -1, 3 if has_failed_step else 30)):
        yield position, tail_weight / (1 + distance / 8) if distance else 200
    for distance, position in enumerate(walk(lines, -1, 1, 1 if has_failed_step else 5)):
        yield position, 90 / (1 + distance)


def _one_offs(lines: Lines, findings: list[Finding]) -> Iterator[tuple[int, float]]:
    """Where all else is routine or trouble, a line like no other may be the cause, such as a change of settings."""
    in_trouble = {position for finding in findings for position in finding.positions}
    calm = [position for position in range(len(lines)) if position not in in_trouble]
    shapes = shapes_of([lines.pieces[position] for position in calm])
    counts = Counter(shapes)
    unique = [position for position, shape in zip(calm, shapes, strict=True) if counts[shape] == 1]
    if len(unique) <= _MOST_ONE_OFFS:
        yield from ((position, _ONE_OFF_WEIGHT) for position in unique)


def _rare_lines(lines: Lines) -> Iterator[int]:
    """In a log that mostly repeats itself: one line of each shape, the rarest and then the latest first."""
    shapes = shapes_of(lines.pieces)
    counts = Counter(shapes)
    if len(counts) <= len(lines) / 2:
        first = {shape: position for position, shape in reversed(list(enumerate(shapes)))}
        yield from sorted(first.values(), key=lambda position: (counts[shapes[position]], -position))


def _before_failure(lines: Lines, step: FailedStep) -> Iterator[int]:
    """A CI job's opening, with its system and permissions; its commands; and what led up to its failure."""
    yield from range(min(_LINES_OF_OPENING, step.end))
    yield from (position for position in range(step.end) if STEP_START in lines.pieces[position])
    yield from range(step.end, -1, -1)


def _looks_logged(lines: Lines) -> bool:
    sample = range(0, len(lines), len(lines) // 20 + 1)
    return any(lines.time(position) or has_level(lines.pieces[position]) for position in sample)


def _is_table(lines: Lines) -> bool:
    """Its first line names columns."""
    columns = [len(_COLUMN_GAP.split(piece.strip())) for piece in lines.pieces[:4]]
    return columns[0] > 1 and len(set(columns)) == 1 and not any(map(str.isdigit, lines.pieces[0]))
