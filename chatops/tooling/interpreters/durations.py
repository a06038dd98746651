"""Lengths of time."""

from datetime import timedelta

from .refusal import Refusal


def read(text: str) -> timedelta:
    from pytimeparse2 import parse

    if (seconds := parse(text)) is None:
        raise Refusal(text, "is not a duration")
    return timedelta(seconds=seconds)


def write(length: timedelta) -> str:
    return f"{length.total_seconds()}s"
