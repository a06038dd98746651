"""Which time of day a phrase names, and in which zone."""

import re
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from .days import Unclear

_CLOCK = re.compile(
    r"(?:(?P<shift>half|(?:a )?quarter|\d\d?)(?: min(?:ute)?s?)? (?P<way>past|after|to|before) )?"
    r"(?:(?:12 )?(?P<name>noon|midday|midnight)"
    r"|(?P<hour>\d\d?)(?:(?P<mark>[:. ])(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?)?(?: ?o'? ?clock)?"
    r"(?: ?(?P<half>[ap])(?: ?m)?)?)"
)
# The hours that each part of the day may hold. A night runs on past 24.
PERIODS = {"morning": range(1, 12), "afternoon": range(12, 19), "evening": range(16, 24), "night": range(17, 29)}
_ZONE = re.compile(
    r"(?:(?<=\d)|\s)(?:(?P<name>[A-Za-z]+(?:/[A-Za-z_-]{3,})+)|(?P<short>z|utc|gmt|[pe][sd]?t|ces?t)"
    r"|(?:utc|gmt|(?<=\s)(?=.\d\d:?\d\d$))(?P<sign>[-+])(?P<hours>1[0-4]|0?\d)(?::?(?P<minutes>[0-5]\d))?)$",
    re.IGNORECASE,
)
# Left out on purpose: CST, IST, BST and others that name several zones.
_SHORT_NAMES = {"p": "America/Los_Angeles", "e": "America/New_York", "c": "Europe/Berlin"}


def is_clock(text: str) -> bool:
    return bool(_CLOCK.fullmatch(text))


def clock(text: str, period: str | None) -> timedelta | None:
    """The time since midnight. It passes 24 hours for the small hours of a night."""
    if not (match := _CLOCK.fullmatch(text)) or (match["shift"] and match["minute"]):
        return None
    if re.match(r"(?:\d|1[0-2]) to \d", text):
        raise Unclear("could be one time or a range")
    hour = int(match["hour"] or (0 if match["name"] == "midnight" else 12))
    if hour > 23 or (match["half"] and not 1 <= hour <= 12):
        return None
    # "9:30" is on the 24-hour clock, but who writes "3:30" seldom means the night.
    on_24_hours = match["mark"] == ":" and (hour > 7 or match["hour"].startswith("0"))
    if match["half"]:
        hours = [hour % 12 + 12 * (match["half"] == "p")]
    elif match["name"] or not 1 <= hour <= 12 or (on_24_hours and not period):
        hours = [hour]
    else:
        hours = [hour % 12, hour % 12 + 12]
    if period:
        hours = [each for each in PERIODS[period] if each % 24 in hours]
        if not hours:
            raise Unclear(f"is not in the {period}")
    if len(hours) > 1:
        raise Unclear("needs am or pm")
    shift = {"half": 30, "quarter": 15, "a quarter": 15}.get(match["shift"]) or int(match["shift"] or 0)
    minutes = int(match["minute"] or 0) + (-shift if match["way"] in ("to", "before") else shift)
    return timedelta(hours=hours[0], minutes=minutes, seconds=int(match["second"] or 0)) if shift < 60 else None


def time_of_day(since_midnight: timedelta) -> time:
    return (datetime.min + since_midnight % timedelta(days=1)).time()


def split_zone(text: str) -> tuple[str, tzinfo | None, str]:
    """The text without its closing zone, that zone, and the abbreviation that must be in force there, if any."""
    if not (match := _ZONE.search(text)):
        return text, None, ""
    rest, short = text[: match.start()], (match["short"] or "").upper()
    if match["sign"]:
        offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
        return rest, timezone(offset if match["sign"] == "+" else -offset), ""
    if short in ("Z", "UTC", "GMT"):
        return rest, UTC, ""
    try:
        return rest, ZoneInfo(match["name"] or _SHORT_NAMES[short[0].lower()]), short if len(short) > 2 else ""
    except (KeyError, ValueError, OSError):
        raise Unclear("names a time zone that I do not know") from None
