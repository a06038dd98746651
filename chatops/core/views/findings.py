"""Finds the distinct errors of a log, and weighs them."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from .cues import lines_with_cues
from .lines import Lines, family_of, from_both_ends, opening_of, pattern_of
from .signs import Sign, ends_failed_step, is_success, sign_of

STEP_START = "##[group]Run "
_HEADING_END = "##[endgroup]"
_STEP_SETTINGS = ("shell: ", "with:", "env:")
_MAY_BE_A_COUNT = re.compile(r"(?i)fail|err|exit|problem|offense")
"""The lines "failed: 0" and "failed: 2" have one pattern, so the first does not speak for the second."""
_FILE = re.compile(r"(?<![\w./-])[\w.-]*+/[\w./-]++")


@dataclass
class Finding:
    """A line that reports trouble, with its repeats."""

    sign: Sign
    positions: list[int] = field(default_factory=list)
    shown_at: int = 0
    """Its first position, or its first within a step that failed."""
    weight: float = 0


@dataclass(frozen=True)
class FailedStep:
    start: int | None
    """Where its command is, if the runner marks that."""
    end: int


def find_trouble(lines: Lines) -> tuple[list[Finding], list[FailedStep]]:
    """Both in the order of the log."""
    headings = list(_step_headings(lines))
    step_starts = [heading.start for heading in headings]
    scripts = {position for heading in headings for position in heading}
    by_pattern: dict[str, Finding] = {}
    harmless: set[str] = set()
    step_ends: dict[int | None, int] = {}
    for position, cues in lines_with_cues(lines.pieces):
        if position in scripts:
            continue
        message = lines.message(position)
        if is_success(message):
            continue
        pattern = pattern_of(message)
        if pattern in harmless:
            continue
        finding = by_pattern.get(pattern)
        if not finding:
            sign = sign_of(message, cues)
            if not sign:
                if not _MAY_BE_A_COUNT.search(pattern):
                    harmless.add(pattern)
                continue
            finding = by_pattern[pattern] = Finding(sign)
        finding.positions.append(position)
        if ends_failed_step(message):
            steps_before = bisect_left(step_starts, position)
            step_start = step_starts[steps_before - 1] if steps_before else None
            step_ends[step_start] = position
    findings = list(by_pattern.values())
    failed_steps = [FailedStep(start, end) for start, end in step_ends.items()]
    _weigh(findings, failed_steps, lines)
    return findings, failed_steps


def _step_headings(lines: Lines) -> Iterator[range]:
    """GitHub begins a step with a group that holds its script and its variables. Their words report nothing."""
    start = None
    has_settings = False
    for position, piece in enumerate(lines.pieces):
        if STEP_START in piece:
            start = position
            has_settings = False
        elif start is not None and piece.endswith(_HEADING_END):
            if has_settings or position == start + 1:  # or it is a group that the script has printed
                yield range(start, position)
            start = None
        elif start is not None:
            has_settings = has_settings or lines.message(position).startswith(_STEP_SETTINGS)


def _weigh(findings: list[Finding], failed_steps: list[FailedStep], lines: Lines) -> None:
    in_failed_step = {position for step in failed_steps for position in range(step.start or 0, step.end + 1)}
    peers: dict[tuple[Sign, bool], list[Finding]] = defaultdict(list)
    for finding in findings:
        inside = next((position for position in finding.positions if position in in_failed_step), None)
        finding.shown_at = finding.positions[0] if inside is None else inside
        is_in_passed_step = bool(failed_steps) and inside is None
        finding.weight = finding.sign * (0.4 if is_in_passed_step else 1)
        peers[finding.sign, is_in_passed_step].append(finding)
    for group in peers.values():
        _favour_variety(sorted(group, key=lambda finding: finding.shown_at), lines)


def _favour_variety(findings: list[Finding], lines: Lines) -> None:
    """Among many, the first tend to be the cause and the last the outcome. A new kind of message gains.

    A test's one assertion must not drown among hundreds of different errors from the logger of the code under test.
    """
    families: Counter[str] = Counter()
    families_by_opening: Counter[str] = Counter()
    files: set[str] = set()
    for index in from_both_ends(len(findings)):
        finding = findings[index]
        message = lines.message(finding.shown_at)
        family = family_of(message)
        file = _FILE.search(message)
        names_new_file = file is not None and file[0] not in files
        siblings = families[family] / (3 if names_new_file else 1)
        opening = opening_of(family)
        finding.weight *= _decay(len(families_by_opening), floor=0.6, halfway_at=10)
        finding.weight *= _decay(families_by_opening[opening], floor=0.4, halfway_at=20)
        finding.weight *= _decay(siblings, floor=0.25, halfway_at=5)
        if family not in families:
            families_by_opening[opening] += 1
        families[family] += 1
        if file:
            files.add(file[0])


def _decay(seen: float, floor: float, halfway_at: int) -> float:
    """A factor that falls from 1 towards the floor as more of the same has been seen."""
    return floor + (1 - floor) / (1 + seen / halfway_at)
