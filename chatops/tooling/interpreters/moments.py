"""Dates and times."""

from datetime import date, datetime, time


def read_date(text: str, now: datetime) -> date:
    return date.fromisoformat(text)


def read_time(text: str, now: datetime) -> time:
    return time.fromisoformat(text)


def read_datetime(text: str, now: datetime) -> datetime:
    return datetime.fromisoformat(text)
