"""Counting in calendar months."""

from calendar import monthrange
from datetime import date
from typing import TypeVar

Day = TypeVar("Day", bound=date)


def add_months(start: Day, months: int) -> Day:
    """A day that the new month lacks becomes its last day."""
    year, month_index = divmod(start.year * 12 + start.month - 1 + months, 12)
    first = start.replace(year=year, month=month_index + 1, day=1)
    return first.replace(day=min(start.day, end_of_month(first).day))


def end_of_month(day: Day) -> Day:
    return day.replace(day=monthrange(day.year, day.month)[1])
