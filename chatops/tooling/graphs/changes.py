"""Finds the change in each series of a window, and scores it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

from .series import Series, Window

NOISE_IN_SIGMAS = 1.63  # What _noise gives for random values with a standard deviation of 1.


@dataclass(frozen=True)
class Change:
    verb: str
    at: float
    before: float
    after: float
    score: float
    until: float | None = None
    """When it was over. None if it lasts."""
    is_settled: bool = False
    """Whether the level after it has become the usual one."""


def changes_of_each(all_series: list[Series], window: Window) -> list[list[Change]]:
    first = min((series.times[0] for series in all_series), default=0)
    last = max((series.times[-1] for series in all_series), default=0)
    # The more points there are, the further some stray by chance. This is how far, in units of their noise.
    points = sum(len(series.values) for series in all_series)
    chance = math.sqrt(2 * math.log(points + 1)) / NOISE_IN_SIGMAS
    return [
        [*_level_changes(series, chance, window), *_comings_and_goings(series, first, last, window)]
        for series in all_series
    ]


def _level_changes(series: Series, chance: float, window: Window) -> Iterator[Change]:
    """Each stretch that is clearly above or below the series' median, and a steady trend."""
    times = series.times
    values = list(series.values)
    ordered = sorted(values)
    if ordered[0] == ordered[-1]:
        return
    usual = median_low(ordered)
    overall_noise = max(_noise(values), abs(usual) * 1e-9)  # Rounding errors are no change.
    one_sigma = len(values) * 84 // 100  # Of random values, the one of this rank is a standard deviation out.
    above = [value - usual for value in values]
    below = [usual - value for value in values]
    sides = [(1, above, ordered[one_sigma] - usual), (-1, below, usual - ordered[-1 - one_sigma])]
    for sign, distances, spread in sides:
        # A busy series often dips, and seldom peaks. Its dips must not hide a rise, nor the other way round.
        noise = min(overall_noise, max(spread * NOISE_IN_SIGMAS, overall_noise / 2))
        for first, last, distance in _excursions(distances, noise, chance):
            level = usual + sign * distance
            lasted = (last - first + 1) * window.step
            is_over = last + 1 < len(values)
            if first == 0 and is_over:
                # The window opens on the other level, so the change is the way from there to the median.
                at = times[last + 1]
                seen = lasted / (times[-1] - times[0])  # A glimpse of it may be the tail of an old spike.
                score = _score(level, usual, noise, at, window) * min(1, 2 * seen)
                yield Change("fell" if sign > 0 else "rose", at, level, usual, score, is_settled=True)
            else:
                until = times[last + 1] if is_over else None
                score = _score(usual, level, noise, times[first], window) * _presence(lasted, until, window)
                yield Change("rose" if sign > 0 else "fell", times[first], usual, level, score, until)
    if (first_of_trend := _start_of_trend(values, overall_noise)) is not None:
        before, after, at = values[first_of_trend], values[-1], times[first_of_trend]
        verb = "rose steadily" if after > before else "fell steadily"
        yield Change(verb, at, before, after, _score(before, after, overall_noise, at, window))


def _noise(values: list[float]) -> float:
    """How far the series moves in a short while, three times out of four. A few real changes leave that alone."""
    lag = max(1, len(values) // 30)
    moves = sorted([abs(later - earlier) for earlier, later in zip(values, values[lag:], strict=False)])
    return moves[(len(moves) - 1) * 3 // 4]


def _excursions(distances: list[float], noise: float, chance: float) -> Iterator[tuple[int, int, float]]:
    """The first index, the last index and the typical distance of each stretch that stands out from the noise."""
    for stretch in _runs([index for index, distance in enumerate(distances) if distance > noise]):
        heights = sorted([distances[index] for index in stretch], reverse=True)
        if heights[0] * math.sqrt(len(stretch)) < chance * noise:
            continue  # Most are so low and short that no part of them could pass the test below.
        # The height that is best kept up, so that neither one spike nor a long low shoulder sets it.
        _, height = max((height * count / (count + 8), height) for count, height in enumerate(heights, 1))
        for core in _runs([index for index in stretch if distances[index] >= height / 2]):
            samples = [distances[index] for index in core]
            distance = median_low(samples)
            # A query repeats a sample until the next one is taken, and repeats are little evidence.
            evidence = max(len(set(samples)), len(samples) / 8)
            density = len(core) / (core[-1] - core[0] + 1)
            if distance * math.sqrt(evidence * density) < chance * noise:
                continue
            first = core[0]
            while first > stretch[0] and distances[first - 1] > distance / 4:
                first -= 1
            yield first, core[-1], distance


def _runs(indexes: list[int], longest_gap: int = 5) -> list[list[int]]:
    runs: list[list[int]] = []
    for index in indexes:
        if runs and index - runs[-1][-1] <= longest_gap:
            runs[-1].append(index)
        else:
            runs.append([index])
    return runs


def _start_of_trend(values: list[float], noise: float) -> int | None:
    """Where a slow climb or decline began that goes on to the end, such as a leak."""
    size = len(values) // 12
    if size < 2:
        return None
    starts = range(len(values) % size, len(values), size)
    levels = [median_low(values[start : start + size]) for start in starts]
    sign = 1 if levels[-1] > levels[-2] else -1
    steps = [sign * (later - earlier) for earlier, later in pairwise(levels)]
    pace = median_low(steps[-3:])
    count = 0
    while count < len(steps) and steps[-1 - count] > max(pace / 4, 0):
        count += 1
    total = sum(steps[len(steps) - count :])
    if count < 3 or total < 4 * noise or max(steps[-count:]) > total / 2:
        return None
    if count == len(steps):
        return 0
    start, level = starts[-1 - count], levels[-1 - count]
    return max(index for index in range(start, start + 2 * size) if sign * (values[index] - level) <= 0)


def _comings_and_goings(series: Series, first: float, last: float, window: Window) -> Iterator[Change]:
    """A series that begins later or ends earlier than the others. Every rollout does that, so it counts for less."""
    if series.times[0] > first + window.seconds / 30:
        level = median_low(series.values)
        score = _score(0, level, 0, series.times[0], window) / 4
        yield Change("appeared", series.times[0], 0, level, score, is_settled=True)
    if series.times[-1] < last - window.seconds / 30:
        level = series.values[-1]
        yield Change("vanished", series.times[-1], level, 0, _score(level, 0, 0, series.times[-1], window) / 2)


def _score(before: float, after: float, noise: float, at: float, window: Window) -> float:
    """Larger for a change that is large, both in its unit and for its own series, and that began lately."""
    size = abs(after - before) - noise / 2
    if size <= 0:
        return 0
    share = size / (abs(before) + size)
    age = (window.end - at) / window.seconds
    # When one thing is overloaded, those that wait for it go quiet. The rise is the likelier cause.
    direction = 1 if after > before else 0.5
    return math.sqrt(size * share) * direction / (1 + 2 * age)


def _presence(lasted: float, until: float | None, window: Window) -> float:
    """From 0 to 1: low for a blip, and for what has long been over."""
    blip = window.seconds / 30
    lately = max(blip, 120)
    over_for = window.end - until if until else 0
    return lasted / (lasted + blip) * lately / (lately + over_for)
