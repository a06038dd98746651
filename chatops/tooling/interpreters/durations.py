"""Lengths of time, as people, Go and ISO 8601 write them."""

import re
from datetime import timedelta
from fractions import Fraction

from .numbers import exact
from .refusal import Refusal

_DAY = 86_400
# Each unit's length in seconds, and its spellings. A duration's month is 30 days and its year 365.
_UNITS: dict[str, tuple[int | Fraction, str]] = {
    "year": (365 * _DAY, "years?|yrs?|y"),
    "month": (30 * _DAY, "months?|mos?"),
    "fortnight": (14 * _DAY, "fortnights?"),
    "week": (7 * _DAY, "weeks?|wks?|w"),
    "day": (_DAY, "days?|d"),
    "hour": (3600, "hours?|hrs?|h"),
    "minute": (60, "minutes?|mins?|m"),
    "second": (1, "seconds?|secs?|s"),
    "millisecond": (Fraction(1, 1000), "milliseconds?|ms"),
}
_UNIT = "|".join(f"(?P<{name}>{spellings})" for name, (_, spellings) in _UNITS.items())
_AND_A_PART = r"(?: and (?P<part>(?:a )?(?:half|quarter))$)?"
_TERM = re.compile(rf"(?P<count>.+?)(?:(?<=[\d¼-¾])-?|[ -])(?:{_UNIT})(?![a-z])\.?{_AND_A_PART},? ?(?:and (?=.))?")
_ISO = re.compile(r"p(?!$)(\d+y)?(\d+m)?(\d+w)?(\d+d)?(?:t(?=\d)((?:\d+(?:\.\d+)?[hms])+))?")
_LEAD = re.compile(r"^(?:for )?(?:(?:the )?(?:next|last|past) (?=(?P<unit>minute$|hour$))?)?")

Amounts = dict[str, Fraction]


def read(text: str) -> timedelta:
    if text.strip() == "0":
        return timedelta()
    if re.fullmatch(r"[\d.]+", text.strip()):
        raise Refusal(text, f"needs a unit, such as {text.strip()[:20]} seconds, minutes or hours")
    if re.fullmatch(r"[\d.]+ ?M", text.strip()):
        raise Refusal(text, "could be minutes or months")
    if not (found := amounts(_LEAD.sub(lambda lead: "one " if lead["unit"] else "", " ".join(text.lower().split())))):
        raise Refusal(text, "is not a duration that I can be sure of. Write it like 90m, 1h30m or 2 days")
    try:
        return length(found)
    except OverflowError:
        raise Refusal(text, "is too long a time") from None


def write(duration: timedelta) -> str:
    minutes, seconds = divmod(duration.seconds, 60)
    counts = {"d": duration.days, "h": minutes // 60, "m": minutes % 60, "s": seconds}
    milliseconds = f"{duration.microseconds / 1000:g}ms" if duration.microseconds else ""
    return "".join(f"{count}{unit}" for unit, count in counts.items() if count) + milliseconds or "0s"


def length(found: Amounts) -> timedelta:
    return timedelta(microseconds=round(sum(count * _UNITS[unit][0] for unit, count in found.items()) * 10**6))


def amounts(text: str) -> Amounts:
    """How many of each unit the lower-case text names. Empty unless all of it is a duration."""
    if clock := re.fullmatch(r"(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)", text):
        text = "{}h{}m{}s".format(*clock.groups())
    elif iso := _ISO.fullmatch(text):
        text = "".join(f"{part}o" if index == 1 and part else part for index, part in enumerate(iso.groups("")))
    text = re.sub(r"^(?:an? |one )?(?:another|all|full|whole)[ -](?=[a-z]+$)", "one ", text)
    found: Amounts = {}
    while text:
        if not (term := _TERM.match(text)):
            return {}
        unit = next(name for name in _UNITS if term[name])
        try:
            amount = exact(term["count"]) + exact(term["part"] or "0")
        except ValueError:
            return {}
        if amount < 0 or unit in found:
            return {}
        found[unit], text = amount, text[term.end() :]
    return found
