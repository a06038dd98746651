"""A time series, and the window in which it is seen."""

import json
import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

POINTS_PER_WINDOW = 240


@dataclass(frozen=True)
class Series:
    labels: dict[str, str]
    """The label `__name__` is the metric's name."""
    times: Sequence[float] = field(default_factory=list)
    """In Unix time, the oldest first."""
    values: Sequence[float] = field(default_factory=list)

    @property
    def name(self) -> str:
        """Such as up{job="api"}."""
        labels = dict(self.labels)
        name = labels.pop("__name__", "")
        if labels:
            pairs = [f"{label}={json.dumps(value, ensure_ascii=False)}" for label, value in labels.items()]
            name += "{" + ", ".join(pairs) + "}"
        return name or "The value"


def finite_part(series: Series) -> Series:
    if math.isfinite(sum(series.values)):
        return series
    times = [moment for moment, value in zip(series.times, series.values, strict=True) if math.isfinite(value)]
    return Series(series.labels, times, [value for value in series.values if math.isfinite(value)])


def part_since(series: Series, start: float) -> Series:
    first = bisect_left(series.times, start)
    return Series(series.labels, series.times[first:], series.values[first:])


@dataclass(frozen=True)
class Window:
    """From when to when, in Unix time."""

    start: float
    end: float
    zone: tzinfo

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def step(self) -> float:
        return max(round(self.seconds / POINTS_PER_WINDOW, 3), 0.001)

    def local(self, moment: float) -> datetime:
        return datetime.fromtimestamp(moment, self.zone)

    def clock(self, moment: float) -> str:
        """With the date only if the window has several."""
        is_one_day = self.local(min(self.start, moment)).date() == self.local(self.end).date()
        return self.local(moment).strftime("%H:%M %Z" if is_one_day else "%Y-%m-%d %H:%M %Z")

    def __str__(self) -> str:
        return f"{self.local(self.start):%Y-%m-%d %H:%M} to {self.clock(self.end)}"
