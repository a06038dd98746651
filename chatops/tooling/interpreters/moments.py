"""Dates, times and both together, read against the asker's clock."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time, timedelta, timezone
from typing import NamedTuple, TypeVar

from text_to_num import alpha2digit  # type: ignore[import-untyped]

from .clocks import PERIODS, is_clock_time, since_midnight, time_of_day
from .days import parse_day
from .months import add_months
from .offsets import Offset, parse_offset
from .refusal import Refusal, UnclearMoment
from .zones import split_zone, unambiguous

T = TypeVar("T")

_NOW = ("now", "right now", "just now", "present", "moment", "this moment", "this time")
_FILLER = re.compile(r"\b(?:the|of|on)\b|,| - (?=\d\d?:)|(?<=[a-z])\.(?!\d)|[.!]$")
_PERIOD = re.compile(rf"\b(?:(?P<qualifier>this|last) |in |at )?(?P<period>{'|'.join(PERIODS)})\b")
# "10:00-11:00" is a range, though ISO 8601 would read its end as an offset.
_ISO_8601 = re.compile(
    r"(?!\S+ \d\d:\d\d-)\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d(?::\d\d)?)?)?"
)
_UNIX_TIME = re.compile(r"(?P<seconds>1\d{9})(?:\.(?P<decimals>\d+)|(?P<milliseconds>\d{3}))?")
_END_OF_DAY = re.compile(r"(?:end|eod)(?: day)?(?: (?P<day_after>.+))?|(?P<day_before>.+?)(?: at)? (?:eod|end day)")
_SMALL_HOUR = re.compile(r"(?<![\d:.])(?:0?[1-4]|12)(?!\d)")
_MAX_LENGTH = 120  # every run of words is tried as the time


class _PeriodPhrase(NamedTuple):
    words: str
    """Without "this morning" or "in the evening"."""
    period: str | None
    qualifier: str | None
    """The "this" or "last" before the period."""


def read_date(text: str, now: datetime) -> date:
    return _parse_or_refuse(_parse_date, text, now, "a date", "2030-01-31, 31 January or tomorrow")


def read_time(text: str, now: datetime) -> time:
    return _parse_or_refuse(_parse_time, text, now, "a time of day", "15:30 or 3:30pm")


def read_datetime(text: str, now: datetime) -> datetime:
    """In the zone of `now`. If that is naive, so is the result, unless the text names a zone."""
    examples = "2030-01-31 15:30, tomorrow at 3pm or 2 hours ago"
    return _parse_or_refuse(_parse_datetime, text, now, "a date and time", examples)


def _parse_or_refuse(
    parse: Callable[[str, datetime], T | None], text: str, now: datetime, kind: str, examples: str
) -> T:
    try:
        value = parse(text.strip(), now) if len(text) <= _MAX_LENGTH else None
    except UnclearMoment as unclear:
        raise Refusal(text, str(unclear)) from None
    except (ValueError, OverflowError):
        value = None
    if value is None:
        raise Refusal(text, f"is not {kind} that I can be sure of. Write it like {examples}")
    return value


def _parse_date(text: str, now: datetime) -> date | None:
    if _ISO_8601.fullmatch(text):
        moment = datetime.fromisoformat(text)
        return moment.date() if moment.time() == time.min else None
    return parse_day(_normalise(text), now.date())


def _parse_time(text: str, now: datetime) -> time | None:
    if _ISO_8601.fullmatch(f"2000-01-01 {text}"):
        return time.fromisoformat(text)
    text, zone, abbreviation = split_zone(text)
    words, period, _ = _split_period(_normalise(text))
    words = words.removeprefix("at ")
    if words in _NOW and not zone and not period:
        return now.time().replace(microsecond=0)
    elapsed = since_midnight(words, period)
    if elapsed is None:
        return None
    clock_time = time_of_day(elapsed)
    if not zone:
        return clock_time
    # Without a date a zone has no offset, so the time gets today's.
    today_there = unambiguous(datetime.combine(now.date(), clock_time, zone), abbreviation)
    return clock_time.replace(tzinfo=timezone(today_there.utcoffset() or timedelta()))


def _parse_datetime(text: str, now: datetime) -> datetime | None:
    moment: datetime | None
    if _ISO_8601.fullmatch(text):
        moment = datetime.fromisoformat(text)
        if moment.tzinfo is None:
            moment = unambiguous(moment.replace(tzinfo=now.tzinfo))
    elif match := _UNIX_TIME.fullmatch(text):
        fraction = match["decimals"] or match["milliseconds"] or "0"
        moment = datetime.fromtimestamp(float(f"{match['seconds']}.{fraction}"), UTC)
    else:
        text, zone, abbreviation = split_zone(text)
        now_there = now
        if zone:
            now_there = now.astimezone(zone) if now.tzinfo else now.replace(tzinfo=zone)
        moment = _parse_phrase(_normalise(text), now_there.replace(microsecond=0), abbreviation)
    if moment and now.tzinfo:
        return moment.astimezone(now.tzinfo)
    return moment


def _parse_phrase(words: str, now: datetime, abbreviation: str) -> datetime | None:
    if words in _NOW:
        return now
    if offset := _offset_from_now(words):
        return _add_offset(now, offset)
    if match := _END_OF_DAY.fullmatch(words):
        day = parse_day(match["day_after"] or match["day_before"] or "today", now.date())
        if words == "end" or day is None:
            return None
        return unambiguous(datetime.combine(day, time(23, 59, 59), now.tzinfo), abbreviation)
    readings = _readings_as_day_and_time(words, now)
    if len(readings) == 1:
        return unambiguous(readings.pop(), abbreviation)
    if parse_day(_split_period(words).words or "today", now.date()):
        raise UnclearMoment("needs a time of day")
    return None


def _offset_from_now(words: str) -> Offset | None:
    offset = parse_offset(words)
    return offset if offset and offset.origin == "now" else None


def _add_offset(now: datetime, offset: Offset) -> datetime:
    months, days, elapsing = offset.split()
    moment = unambiguous(add_months(now, months) + days) if months or days else now
    if moment.tzinfo:
        moment = moment.astimezone(UTC)  # so that an hour is an hour, even as the clocks change
    return moment + elapsing


def _readings_as_day_and_time(words: str, now: datetime) -> set[datetime]:
    phrase = _split_period(words)
    readings = set()
    for time_words, day_words in _ways_to_split(phrase):
        day = parse_day(day_words or _implied_day(phrase, now), now.date())
        if day is None:
            continue
        elapsed = since_midnight(time_words, phrase.period)
        if elapsed is None:
            continue
        if "midnight" in time_words and not phrase.period:
            raise UnclearMoment("could be the start of the day or its end")
        readings.add(datetime.combine(day, time.min, now.tzinfo) + elapsed)
    return readings


def _ways_to_split(phrase: _PeriodPhrase) -> Iterator[tuple[str, str]]:
    """Each run of words that looks like a time, with the other words, which must name the day."""
    before, at, after = f" {phrase.words}".partition(" at ")
    words = before.split() + after.split()
    starts = [len(before.split())] if at else range(len(words))
    # Unless "at" or a period announces a time, the 15 of "may 3 15" is not three in the afternoon.
    may_be_bare_number = bool(at or phrase.period)
    for start in starts:
        for end in range(start + 1, len(words) + 1):
            time_words = " ".join(words[start:end])
            day_words = " ".join(words[:start] + words[end:])
            if phrase.qualifier and day_words:  # "last night" has named the day already
                continue
            if is_clock_time(time_words) and (may_be_bare_number or re.search("[:a-z]", time_words)):
                yield time_words, day_words


def _implied_day(phrase: _PeriodPhrase, now: datetime) -> str:
    if phrase.qualifier == "last":
        return "yesterday"
    # Said in the small hours, "tonight at 2" is the night that began yesterday.
    is_tonight = phrase.qualifier == "this" and phrase.period == "night"
    if is_tonight and now.hour < 6 and _SMALL_HOUR.search(phrase.words):
        return "yesterday"
    return "today"


def _split_period(words: str) -> _PeriodPhrase:
    match = _PERIOD.search(words)
    if not match:
        return _PeriodPhrase(words, None, None)
    other_words = words[: match.start()].split() + words[match.end() :].split()
    return _PeriodPhrase(" ".join(other_words), match["period"], match["qualifier"])


def _normalise(text: str) -> str:
    """In lower case, with numbers in digits, and without punctuation or filler words."""
    if re.search(r"(?<![\dHh])\d+M\b", text):
        raise UnclearMoment("could mean minutes or months")
    text = text.lower().replace("’", "'").replace("@", " at ")
    text = re.sub(r"(?<=\d)(?=[ap]\.m)", " ", text)  # 3p.m. to 3 p.m.
    text = re.sub(r"\b([ap])\.m\b", r"\1m", text)  # p.m to pm
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)  # 1,000 to 1000
    text = _FILLER.sub(" ", text)
    text = " ".join(text.split()).removeprefix("at ")
    text = re.sub(r"(?<=[a-z])-(?=[a-z])", " ", text)  # twenty-first to twenty first
    text = text.replace("tonight", "this night")
    if _offset_from_now(text):  # a duration reads its own numbers: "one second" is not "1 2nd"
        return text
    return str(alpha2digit(text, "en", 0))
