"""Says who wrote a message, and when, in a form that is the same for every asker and in every minute."""

import re
from datetime import UTC, datetime

_STAMP = re.compile(r"^(?=\s{0,9}\[\w{3} \d\d?, \d\d:\d\d UTC\])", re.MULTILINE)


def stamp(at: float) -> str:
    moment = datetime.fromtimestamp(at, UTC)
    return moment.strftime(f"%b {moment.day}, %H:%M UTC")


def iso_time(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")


def said_by(speaker: str, text: str) -> str:
    """A line of the text that would pass for somebody else's message is marked as a quote."""
    text = _STAMP.sub("> ", text) if " UTC]" in text else text
    return f"{' '.join(speaker.split())}: {text}" if speaker else text
