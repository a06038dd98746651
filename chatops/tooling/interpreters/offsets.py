"""Phrases that count from another moment, such as "2 hours ago" or "3 days before friday"."""

import re
from dataclasses import dataclass
from datetime import timedelta

from . import durations
from .refusal import UnclearMoment

_LATER = re.compile(r"(?:in |after |(?:now ?)?\+ ?)(.+?)(?: time| from now)?|(.+) (?:later|hence)")
_EARLIER = re.compile(r"(?:now ?)?- ?(.+)|(.+) (?:ago|earlier)")
_FROM_ANOTHER_DAY = re.compile(r"(.+?) (from|after|before) (.+)")


@dataclass(frozen=True)
class Offset:
    amounts: durations.Amounts
    sign: int
    origin: str
    """The words for where the counting starts."""

    def split(self) -> tuple[int, timedelta, timedelta]:
        """The months and the days that move along the calendar, and the part that simply elapses. All are signed."""
        months = 12 * self.amounts.get("year", 0) + self.amounts.get("month", 0)
        if months % 1:
            raise UnclearMoment("is no whole number of months")
        whole_days = timedelta(days=self._total_of("fortnight", "week", "day").days)
        below_months = self._total_of("fortnight", "week", "day", "hour", "minute", "second", "millisecond")
        elapsing = below_months - whole_days
        return int(months) * self.sign, whole_days * self.sign, elapsing * self.sign

    def _total_of(self, *units: str) -> timedelta:
        return durations.total({unit: count for unit, count in self.amounts.items() if unit in units})


def parse_offset(text: str) -> Offset | None:
    if match := _LATER.fullmatch(text):
        return _offset(match[1] or match[2], 1, "now")
    if match := _EARLIER.fullmatch(text):
        return _offset(match[1] or match[2], -1, "now")
    if match := _FROM_ANOTHER_DAY.fullmatch(text):
        length, preposition, origin = match.groups()
        if length in ("day", "week"):  # as in "the day after tomorrow"
            length = f"1 {length}"
        return _offset(length, -1 if preposition == "before" else 1, origin)
    return None


def _offset(length: str, sign: int, origin: str) -> Offset | None:
    amounts = durations.parse_amounts(length)
    return Offset(amounts, sign, origin) if amounts else None
