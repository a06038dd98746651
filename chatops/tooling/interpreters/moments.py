"""Dates, times and both together, read against the asker's clock."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time, timedelta, timezone
from typing import TypeVar

from text_to_num import alpha2digit  # type: ignore[import-untyped]

from .clocks import PERIODS, clock, is_clock, split_zone, time_of_day
from .days import Unclear, calendar_step, day, offset
from .refusal import Refusal

T = TypeVar("T")

_NOW = ("now", "right now", "just now", "present", "moment", "this moment", "this time")
_FILLER = re.compile(r"\b(?:the|of|on)\b|,| - (?=\d\d?:)|(?<=[a-z])\.(?!\d)|[.!]$")
_PERIOD = re.compile(rf"\b(?:(this|last) |in |at )?({'|'.join(PERIODS)})\b")
# "10:00-11:00" is a range, though ISO 8601 would read its end as an offset.
_ISO = re.compile(
    r"(?!\S+ \d\d:\d\d-)\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d(?::\d\d)?)?)?"
)
_LONGEST = 120  # every run of words is tried as the time


def read_date(text: str, now: datetime) -> date:
    return _read(_date, text, now, "a date", "2030-01-31, 31 January or tomorrow")


def read_time(text: str, now: datetime) -> time:
    return _read(_time, text, now, "a time of day", "15:30 or 3:30pm")


def read_datetime(text: str, now: datetime) -> datetime:
    """In the zone of `now`. If that is naive, so is the result, unless the text names a zone."""
    return _read(_datetime, text, now, "a date and time", "2030-01-31 15:30, tomorrow at 3pm or 2 hours ago")


def _read(reader: Callable[[str, datetime], T | None], text: str, now: datetime, kind: str, examples: str) -> T:
    try:
        if len(text) <= _LONGEST and (value := reader(text.strip(), now)) is not None:
            return value
    except Unclear as unclear:
        raise Refusal(text, str(unclear)) from None
    except (ValueError, OverflowError):
        pass
    raise Refusal(text, f"is not {kind} that I can be sure of. Write it like {examples}")


def _date(text: str, now: datetime) -> date | None:
    if _ISO.fullmatch(text):
        moment = datetime.fromisoformat(text)
        return moment.date() if moment.time() == time() else None
    return day(_normalise(text), now.date())


def _time(text: str, now: datetime) -> time | None:
    if _ISO.fullmatch(f"2000-01-01 {text}"):
        return time.fromisoformat(text)
    rest, zone, abbreviation = split_zone(text)
    words, period, _ = _split_period(_normalise(rest))
    words = words.removeprefix("at ")
    if words in _NOW and not zone and not period:
        return now.time().replace(microsecond=0)
    if (since_midnight := clock(words, period)) is None:
        return None
    if not zone:
        return time_of_day(since_midnight)
    moment = _placed(datetime.combine(now.date(), time_of_day(since_midnight), zone), abbreviation)
    return moment.time().replace(tzinfo=timezone(moment.utcoffset() or timedelta()))


def _datetime(text: str, now: datetime) -> datetime | None:
    if _ISO.fullmatch(text):
        moment = datetime.fromisoformat(text)
        found: datetime | None = moment if moment.tzinfo else _placed(moment.replace(tzinfo=now.tzinfo))
    elif epoch := re.fullmatch(r"(1\d{9})(?:\.(\d+)|(\d{3}))?", text):  # seconds or milliseconds
        found = datetime.fromtimestamp(float(f"{epoch[1]}.{epoch[2] or epoch[3] or 0}"), UTC)
    else:
        rest, zone, abbreviation = split_zone(text)
        there = (now.astimezone(zone) if now.tzinfo else now.replace(tzinfo=zone)) if zone else now
        found = _phrase(_normalise(rest), there.replace(microsecond=0), abbreviation)
    return found.astimezone(now.tzinfo) if found and now.tzinfo else found


def _phrase(words: str, now: datetime, abbreviation: str) -> datetime | None:
    if words in _NOW:
        return now
    if (shifted := offset(words)) and shifted[2] == "now":
        step, elapsing = calendar_step(shifted[0])
        moved = _placed(now + step * shifted[1]) if step else now
        return (moved.astimezone(UTC) if now.tzinfo else moved) + elapsing * shifted[1]
    if ending := re.fullmatch(r"(?:end|eod)(?: day)?(?: (.+))?|(.+?)(?: at)? (?:eod|end day)", words):
        if ending[0] == "end" or not (found := day(ending[1] or ending[2] or "today", now.date())):
            return None
        return _placed(datetime.combine(found, time(23, 59, 59), now.tzinfo), abbreviation)
    readings = set()
    for clock_words, period, day_words in _ways_to_split(words, now):
        if (found := day(day_words, now.date())) and (since_midnight := clock(clock_words, period)) is not None:
            if "midnight" in clock_words and not period:
                raise Unclear("could be the start of the day or its end")
            readings.add(datetime.combine(found, time(), now.tzinfo) + since_midnight)
    if len(readings) == 1:
        return _placed(readings.pop(), abbreviation)
    if day(_split_period(words)[0] or "today", now.date()):
        raise Unclear("needs a time of day")
    return None


def _ways_to_split(text: str, now: datetime) -> Iterator[tuple[str, str | None, str]]:
    """Each run of words that looks like a time, the part of the day, and the other words, which must name the day."""
    rest, period, which = _split_period(text)
    # In the small hours, "tonight at 2" is the night that is going on.
    went_on = period == "night" and now.hour < 6 and re.search(r"(?<![\d:.])(?:0?[1-4]|12)(?!\d)", rest)
    implied = "yesterday" if which == "last" or (which == "this" and went_on) else "today"
    before, at, after = f" {rest}".partition(" at ")
    words = f"{before} {after}".split()
    for start in [len(before.split())] if at else range(len(words)):
        for end in range(start + 1, len(words) + 1):
            clock_words, day_words = " ".join(words[start:end]), " ".join(words[:start] + words[end:])
            if _looks_like_a_time(clock_words, bool(period or at)) and not (which and day_words):
                yield clock_words, period, day_words or implied


def _looks_like_a_time(words: str, announced: bool) -> bool:
    """Without this, the 15 of "may 3 15" would be three in the afternoon."""
    return is_clock(words) and (announced or bool(re.search("[:a-z]", words)))


def _split_period(text: str) -> tuple[str, str | None, str | None]:
    """The text without "this morning" or "in the evening", that part of the day, and "this" or "last"."""
    if not (match := _PERIOD.search(text)):
        return text, None, None
    return " ".join(f"{text[: match.start()]} {text[match.end() :]}".split()), match[2], match[1]


def _normalise(text: str) -> str:
    if re.search(r"(?<![\dHh])\d+M\b", text):
        raise Unclear("could mean minutes or months")
    text = re.sub(
        r"\b([ap])\.m\b",
        r"\1m",
        re.sub(r"(?<=\d)(?=[ap]\.m)", " ", text.lower().replace("’", "'").replace("@", " at ")),
    )
    words = " ".join(_FILLER.sub(" ", re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)).split())
    words = re.sub(r"(?<=[a-z])-(?=[a-z])", " ", words.removeprefix("at ")).replace("tonight", "this night")
    # A duration's own numbers are left to it: "one second" is not "1 2nd".
    return words if (shifted := offset(words)) and shifted[2] == "now" else str(alpha2digit(words, "en", 0))


def _placed(moment: datetime, abbreviation: str = "") -> datetime:
    """Refuses a wall-clock time that daylight saving skips or repeats."""
    first, second = moment.replace(fold=0).utcoffset(), moment.replace(fold=1).utcoffset()
    if first is not None and second is not None and first != second:
        happens = (
            "does not exist, because the clocks go forward" if first < second else "happens twice, as clocks go back"
        )
        raise Unclear(f"{happens} on that night. Give the time in UTC")
    if abbreviation and moment.tzname() != abbreviation:
        raise Unclear(f"says {abbreviation}, but the clocks there are then on {moment.tzname()}")
    return moment
