"""Reads a duration or a time as a moment before now, or after it."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from typing import cast

from ...tooling.interpreters import Interpreter

_START_OF_WORK = time(9)
_COUNTS_FROM_TODAY = re.compile(r"(?i)to(?:day|night|morrow)|yesterday|\b(?:in|ago|now)\b|^\s*-")
_CLOCK_TIME = re.compile(r"(?:[1-9]|\d\d):\d\d:\d\d")
_JUST_NOW = timedelta(minutes=2)
"""A time that has passed while the model was thinking does not mean tomorrow."""


def future_moment(text: str, now: datetime) -> datetime:
    """Reads "10m", "in an hour", "17:00" or "Monday". Raises ValueError with a sentence."""
    with suppress(ValueError, OverflowError):
        length = re.sub(r"(?i)^(?:in|for) ", "", text.strip())
        return now.astimezone(UTC) + _duration(length)
    with suppress(ValueError):
        moment: datetime = Interpreter("DateTime")(text, now=now)
        if moment > now or _COUNTS_FROM_TODAY.search(text):
            return moment
        if now - moment < _JUST_NOW:
            return now + timedelta(seconds=1)
        return cast(datetime, Interpreter("DateTime")(text, now=now + timedelta(days=1)))
    with suppress(ValueError):
        return datetime.combine(Interpreter("Date")(text, now=now), _START_OF_WORK, now.tzinfo)
    raise ValueError(f"{text!r} is not a duration such as 10m, or a time such as 17:00.")


def past_moment(text: str, now: datetime) -> datetime:
    """Reads "2h", "the last hour", "Monday" or "today at 9am". Raises ValueError with a sentence."""
    with suppress(ValueError, OverflowError):
        return now - _duration(_as_duration(text))
    # By itself, "Monday" means the coming one, and "11pm" today's.
    readings: list[datetime] = []
    offsets_to_try = (0,) if _COUNTS_FROM_TODAY.search(text) else (0, 1, 6)
    for days_back in offsets_to_try:
        reference = now - timedelta(days=days_back)
        try:
            readings.append(Interpreter("DateTime")(text, now=reference))
        except ValueError:
            with suppress(ValueError):
                readings.append(datetime.combine(Interpreter("Date")(text, now=reference), time.min, now.tzinfo))
    if not readings:
        raise ValueError(f"{text!r} is not a duration such as 2h, a date, or a date with a time.")
    return next((moment for moment in readings if moment <= now), readings[0])


def _duration(text: str) -> timedelta:
    if _CLOCK_TIME.fullmatch(text):
        raise ValueError("Here, 17:00:30 is a time of day, and not 17 hours.")
    return cast(timedelta, Interpreter("Duration")(text))


def _as_duration(text: str) -> str:
    """Gives "2 hours" for "the last 2 hours", and "1 hour" for "the last hour"."""
    text = text.strip()
    length = re.sub(r"(?i)^(?:the )?(?:last|past) ", "", text)
    lacks_number = length != text and not length[0].isdecimal()
    return f"1 {length}" if lacks_number else length
