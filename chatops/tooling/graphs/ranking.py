"""Puts the series that changed most, lately, first."""

from array import array
from bisect import bisect_left
from dataclasses import dataclass, replace

from .changes import Change, changes_of_each
from .series import Series, Window, finite_part, part_since

HOUR = 3600


@dataclass(frozen=True)
class Curve(Series):
    """The part of a series that is in the window, and its main change."""

    change: Change | None = None


def windows_to_read(window: Window) -> list[Window]:
    """The first one holds the window.

    A short window alone does not show what is usual, since a fault may fill it, so it is read with what came before.
    A long one has too few points to show a fault of minutes, so its last hour is read again.
    """
    if window.seconds < HOUR:
        return [replace(window, start=window.end - min(4 * window.seconds, HOUR))]
    if window.seconds < 2 * HOUR:
        return [window]
    return [window, replace(window, start=window.end - HOUR)]


def ranked_curves(readings: dict[Window, list[Series]], window: Window) -> list[Curve]:
    """`readings` has those of `windows_to_read`. Among series without a change, the highest comes first."""
    curves: dict[frozenset[tuple[str, str]], Curve] = {}
    for read, all_series in readings.items():
        with_numbers = [series for series in map(finite_part, all_series) if series.values]
        for series, changes in zip(with_numbers, changes_of_each(with_numbers, read), strict=True):
            key = frozenset(series.labels.items())
            change = _main_change(changes, window)
            if coarse := curves.get(key):
                curves[key] = _refined(coarse, series, change)
            elif (shown := part_since(series, window.start - read.step / 2)).values:
                curves[key] = Curve(shown.labels, shown.times, shown.values, change)
    return sorted(curves.values(), key=lambda curve: (-curve.change.score if curve.change else 0, -curve.values[-1]))


def _main_change(changes: list[Change], window: Window) -> Change | None:
    """One that began before the window counts for half, and not at all if it has settled or was over by then."""
    candidates = []
    for change in changes:
        if change.at >= window.start:
            candidates.append(change)
        elif not change.is_settled and (change.until or window.end) > window.start:
            candidates.append(replace(change, score=change.score / 2))
    return max(candidates, key=lambda change: change.score, default=None)


def _refined(coarse: Curve, last_hour: Series, change: Change | None) -> Curve:
    """With the points of the last hour, and with its change if that is larger, or is the same one timed better."""
    earlier = bisect_left(coarse.times, last_hour.times[0])
    times = array("d", [*coarse.times[:earlier], *last_hour.times])
    values = array("d", [*coarse.values[:earlier], *last_hour.values])
    other = coarse.change
    if change and other and change.verb == other.verb and other.at > last_hour.times[0]:
        change = replace(change, score=max(change.score, other.score))
    elif other and (change is None or other.score > change.score):
        change = other
    return Curve(coarse.labels, times, values, change)
