"""Which day a phrase names. Every word must be accounted for, and a phrase with two common readings is refused."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta

from dateutil.parser import parserinfo
from dateutil.relativedelta import relativedelta

from . import durations
from .refusal import either

_NAMES = parserinfo()
_WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)(?:day|s|sday|nesday|r|rs|rsday|urday)?"
_NEAR = {"today": 0, "now": 0, "this day": 0, "tomorrow": 1, "tmrw": 1, "tmr": 1, "yesterday": -1}
_STEPS = {"this": 0, "next": 1, "following": 1, "last": -1, "previous": -1}
_LATELY = timedelta(92)
_STEP = f"({'|'.join(_STEPS)})"


class Unclear(Exception):
    """The phrase was understood, and does not name one moment. The message continues a sentence about it."""


def day(text: str, today: date) -> date | None:
    """`text` is lower-case, with numbers in digits and without commas or filler words."""
    if text in _NEAR:
        return today + timedelta(_NEAR[text])
    if shifted := offset(text):
        amounts, sign, start = shifted
        if (origin := day(start, today)) and not (step := calendar_step(amounts))[1]:
            return origin + step[0] * sign
        return None
    if match := re.fullmatch(rf"(?:(this|next|last|previous|past|coming|this coming|upcoming) )?{_WEEKDAY}", text):
        return _weekday(match[1], match[2], today)
    if match := re.fullmatch(rf"{_WEEKDAY} {_STEP} week|{_STEP} week {_WEEKDAY}", text):
        return _in_week(today, _STEPS[match[2] or match[3]], match[1] or match[4])
    if match := re.fullmatch(rf"(\d\d?)(?:st|nd|rd|th) (?:day )?{_STEP} month", text):
        return (today + relativedelta(months=_STEPS[match[2]])).replace(day=int(match[1]))
    if match := re.fullmatch(rf"(?:end|last day) (?:{_STEP} )?month", text):
        return today + relativedelta(months=_STEPS[match[1] or "this"], day=31)
    if re.fullmatch(rf"[1-5](?:st|nd|rd|th) {_WEEKDAY}", text):
        raise Unclear("counts weekdays from no clear start. Give the date")
    if match := re.fullmatch(rf"{_WEEKDAY} (.+)|(.+) {_WEEKDAY}", text):
        found = _calendar_date(match[2] or match[3], today)
        if found and found.weekday() != _NAMES.weekday(match[1] or match[4]):
            raise Unclear(f"names the wrong weekday: {found} is a {found:%A}")
        return found
    return _calendar_date(text, today)


def offset(text: str) -> tuple[durations.Amounts, int, str] | None:
    """The amounts, direction and starting point of a phrase such as "3 days before friday"."""
    if match := re.fullmatch(r"(?:in |after |(?:now ?)?\+ ?)(.+?)(?: time| from now)?|(.+) (?:later|hence)", text):
        length, sign, start = match[1] or match[2], 1, "now"
    elif match := re.fullmatch(r"(?:now ?)?- ?(.+)|(.+) (?:ago|earlier)", text):
        length, sign, start = match[1] or match[2], -1, "now"
    elif match := re.fullmatch(r"(.+?) (from|after|before) (.+)", text):
        length, sign, start = re.sub("^(?=day$|week$)", "1 ", match[1]), -1 if match[2] == "before" else 1, match[3]
    else:
        return None
    return (amounts, sign, start) if (amounts := durations.amounts(length)) else None


def calendar_step(amounts: durations.Amounts) -> tuple[relativedelta, timedelta]:
    """The part that moves along the calendar, and the part that simply elapses."""
    months = 12 * amounts.get("year", 0) + amounts.get("month", 0)
    if months % 1:
        raise Unclear("is no whole number of months")
    days = durations.length({unit: amounts[unit] for unit in amounts.keys() & {"fortnight", "week", "day"}})
    rest = durations.length({unit: count for unit, count in amounts.items() if unit not in ("year", "month")})
    return relativedelta(months=int(months), days=days.days), rest - timedelta(days.days)


def _weekday(word: str | None, name: str, today: date) -> date:
    this_week = _in_week(today, 0, name)
    ahead = this_week if this_week > today else _in_week(today, 1, name)
    behind = this_week if this_week < today else _in_week(today, -1, name)
    match word:
        case None:
            return today if this_week == today else ahead
        case "this":
            return _only([this_week, this_week if this_week >= today else ahead])
        case "next":
            return _only([ahead, _in_week(today, 1, name)])
        case "last" | "previous":
            return _only([behind, _in_week(today, -1, name)])
    return behind if word == "past" else ahead


def _in_week(today: date, weeks: int, name: str) -> date:
    return today + timedelta(7 * weeks + (_NAMES.weekday(name) or 0) - today.weekday())


def _calendar_date(text: str, today: date) -> date | None:
    """A date without a year, or without a month, is the nearest such one."""
    if match := re.fullmatch(r"(\d\d?)(?:st|nd|rd|th)", text):
        months = [today + relativedelta(months=step) for step in (1, 0, -1)]
        return _nearest([(each.year, each.month, int(match[1])) for each in months], today)
    if not re.fullmatch(r"[a-z\d]+(?:[-/. ]+[a-z\d]+)*", text):
        return None
    parts = re.findall(r"[a-z]+|\d+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", text))
    if re.fullmatch(r"\d{8}", text):
        parts = [text[:4], text[4:6], text[6:]]
    years = [int(part) for part in parts if len(part) == 4 and part.isdecimal()]
    small = [int(part) for part in parts if len(part) < 3 and part.isdecimal()]
    named = [month for part in parts if (month := _NAMES.month(part))]
    if len(years) > 1 or len(named) > 1 or len(named + small) != 2 or len(years + named + small) != len(parts):
        return None
    if not named and not (years or "/" in text):  # "7 6" and "7.6" are more likely something else
        return None
    first, second = named + small
    orders = [(first, second)] if named or len(parts[0]) == 4 else [(first, second), (second, first)]
    candidates = years or [today.year + 1, today.year, today.year - 1]
    readings = [_nearest([(year, *order) for year in candidates], today) for order in orders if order[0] <= 12]
    return _only(readings) if readings else None


def _nearest(candidates: list[tuple[int, int, int]], today: date) -> date:
    real = []
    for candidate in candidates:
        with suppress(ValueError):
            real.append(date(*candidate))
    if not real:
        raise Unclear("is not a day in the calendar")
    # Said in May, "25 December" is not last year's, though that is nearer.
    return min(real, key=lambda each: (each.year < today.year and today - each > _LATELY, abs(each - today)))


def _only(readings: Iterable[date]) -> date:
    first, *others = sorted(set(readings))
    if others:
        raise Unclear(f"could be {either([first, *others])}")
    return first
