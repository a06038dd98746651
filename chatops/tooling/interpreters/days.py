"""Which day a phrase names. Every word must be accounted for, and a phrase with two common readings is refused."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta

from .months import add_months, end_of_month
from .offsets import Offset, parse_offset
from .refusal import UnclearMoment, either

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {form: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for form in (name, name[:3])}
_MONTHS["sept"] = 9
_DAYS_FROM_TODAY = {"today": 0, "now": 0, "this day": 0, "tomorrow": 1, "tmrw": 1, "tmr": 1, "yesterday": -1}
_STEPS = {"this": 0, "next": 1, "following": 1, "last": -1, "previous": -1}
_RECENT = timedelta(days=92)

# Parts of patterns. The first two each capture one group.
_WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)(?:day|s|sday|nesday|r|rs|rsday|urday)?"
_STEP = f"({'|'.join(_STEPS)})"
_ORDINAL_SUFFIX = "(?:st|nd|rd|th)"


def parse_day(text: str, today: date) -> date | None:
    """`text` is lower-case, with numbers in digits and without commas or filler words."""
    if text in _DAYS_FROM_TODAY:
        return today + timedelta(days=_DAYS_FROM_TODAY[text])
    if offset := parse_offset(text):
        return _offset_day(offset, today)
    if match := re.fullmatch(rf"(?:(this|next|last|previous|past|coming|this coming|upcoming) )?{_WEEKDAY}", text):
        qualifier, weekday = match.groups()
        return _named_weekday(qualifier, weekday, today)
    if match := re.fullmatch(rf"{_WEEKDAY} {_STEP} week", text):
        weekday, step = match.groups()
        return _day_in_week(today, _STEPS[step], weekday)
    if match := re.fullmatch(rf"{_STEP} week {_WEEKDAY}", text):
        step, weekday = match.groups()
        return _day_in_week(today, _STEPS[step], weekday)
    if match := re.fullmatch(rf"(\d\d?){_ORDINAL_SUFFIX} (?:day )?{_STEP} month", text):
        day, step = match.groups()
        in_that_month = add_months(today, _STEPS[step])
        return in_that_month.replace(day=int(day))
    if match := re.fullmatch(rf"(?:end|last day) (?:{_STEP} )?month", text):
        step = match[1] or "this"
        return end_of_month(add_months(today, _STEPS[step]))
    if re.fullmatch(rf"[1-5]{_ORDINAL_SUFFIX} {_WEEKDAY}", text):
        raise UnclearMoment("counts weekdays from no clear start. Give the date")
    if match := re.fullmatch(rf"{_WEEKDAY} (.+)", text):
        return _date_on_weekday(match[2], match[1], today)
    if match := re.fullmatch(rf"(.+) {_WEEKDAY}", text):
        return _date_on_weekday(match[1], match[2], today)
    return _calendar_date(text, today)


def _offset_day(offset: Offset, today: date) -> date | None:
    origin = parse_day(offset.origin, today)
    if origin is None:
        return None
    months, days, elapsing = offset.split()
    if elapsing:  # "in 3 hours" names a time, not a day
        return None
    return add_months(origin, months) + days


def _named_weekday(qualifier: str | None, weekday: str, today: date) -> date:
    last_week = _day_in_week(today, -1, weekday)
    this_week = _day_in_week(today, 0, weekday)
    next_week = _day_in_week(today, 1, weekday)
    upcoming = this_week if this_week > today else next_week
    most_recent = this_week if this_week < today else last_week
    today_or_upcoming = today if this_week == today else upcoming
    match qualifier:
        case None:
            return today_or_upcoming
        case "this":
            return _only_reading([this_week, today_or_upcoming])
        case "next":
            return _only_reading([upcoming, next_week])
        case "last" | "previous":
            return _only_reading([most_recent, last_week])
        case "past":
            return most_recent
        case _:
            return upcoming


def _day_in_week(today: date, weeks_ahead: int, weekday: str) -> date:
    days_ahead = _WEEKDAYS.index(weekday) - today.weekday()
    return today + timedelta(weeks=weeks_ahead, days=days_ahead)


def _date_on_weekday(text: str, weekday: str, today: date) -> date | None:
    found = _calendar_date(text, today)
    if found and found.weekday() != _WEEKDAYS.index(weekday):
        raise UnclearMoment(f"names the wrong weekday: {found} is a {found:%A}")
    return found


def _calendar_date(text: str, today: date) -> date | None:
    """A date without a year, or without a month, is the nearest such one."""
    if match := re.fullmatch(rf"(\d\d?){_ORDINAL_SUFFIX}", text):
        months = [add_months(today, step) for step in (1, 0, -1)]
        return _nearest([(month.year, month.month, int(match[1])) for month in months], today)
    if not re.fullmatch(r"[a-z\d]+(?:[-/. ]+[a-z\d]+)*", text):
        return None

    parts = _date_parts(text)
    years = [int(part) for part in parts if len(part) == 4 and part.isdecimal()]
    numbers = [int(part) for part in parts if len(part) <= 2 and part.isdecimal()]
    named_months = [_MONTHS[part] for part in parts if part in _MONTHS]
    month_and_day = named_months + numbers
    has_other_parts = len(years) + len(month_and_day) != len(parts)
    if has_other_parts or len(years) > 1 or len(named_months) > 1 or len(month_and_day) != 2:
        return None
    if not named_months and not years and "/" not in text:  # "7 6" and "7.6" are more likely something else
        return None

    orders = [month_and_day]
    starts_with_year = len(parts[0]) == 4
    if not named_months and not starts_with_year:  # the day may come first
        orders.append(month_and_day[::-1])
    years = years or [today.year + 1, today.year, today.year - 1]
    readings = []
    for month, day in orders:
        if month <= 12:
            readings.append(_nearest([(year, month, day) for year in years], today))
    return _only_reading(readings) if readings else None


def _date_parts(text: str) -> list[str]:
    if re.fullmatch(r"\d{8}", text):
        return [text[:4], text[4:6], text[6:]]
    without_suffixes = re.sub(rf"(?<=\d){_ORDINAL_SUFFIX}\b", "", text)
    return re.findall(r"[a-z]+|\d+", without_suffixes)


def _nearest(candidates: list[tuple[int, int, int]], today: date) -> date:
    """Each candidate is a year, a month and a day."""
    dates = []
    for candidate in candidates:
        with suppress(ValueError):
            dates.append(date(*candidate))
    if not dates:
        raise UnclearMoment("is not a day in the calendar")

    def distance(day: date) -> tuple[bool, timedelta]:
        # Said in May, "25 December" is not last year's, though that is nearer.
        is_long_past = day.year < today.year and today - day > _RECENT
        return is_long_past, abs(day - today)

    return min(dates, key=distance)


def _only_reading(readings: Iterable[date]) -> date:
    distinct = sorted(set(readings))
    if len(distinct) > 1:
        raise UnclearMoment(f"could be {either(distinct)}")
    return distinct[0]
