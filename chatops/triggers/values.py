"""Makes what a payload holds into values of bounded size that any database takes."""

import json
import re
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

from ..core.redaction.matching import MARK
from ..core.text import truncate

LONGEST_DETAILS = 6000
LONGEST_NAME = 100
LONGEST_SEVERITY = 20
LONGEST_SUMMARY = 600
_LONGEST_FIELD = 200
_MOST_FIELDS = 40
_LONGEST_LINK = 1000
_READING = re.compile(r"(?<![\w.-])\d+(?:\.\d+)?\s?(?:%|[kMGT]i?B\b|m?s\b)|(?<![\w.-])\d+\.\d+(?![\w.])")
_HTTP_URL = re.compile(r"https?://[^\s/?#@\\]+(?:[/?#]\S*)?", re.IGNORECASE)


def one_line(text: str, limit: int) -> str:
    # No database takes half a surrogate pair, and Postgres takes no NUL.
    storable = text.encode(errors="replace").decode().replace("\0", " ")
    return truncate(" ".join(storable.split()), limit)


def without_readings(text: str) -> str:
    """Such as "97%", "250 ms" and "9.5", which change while an alert fires."""
    return _READING.sub("", text)


def digest(identity: Any) -> str:
    return sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:32]


def as_details(value: Any) -> str:
    return one_line(json.dumps(value, ensure_ascii=False), LONGEST_DETAILS)


def as_fields(values: dict[str, str]) -> dict[str, str]:
    first = [(name, value) for name, value in values.items() if value][:_MOST_FIELDS]
    return {one_line(name, LONGEST_NAME): one_line(value, _LONGEST_FIELD) for name, value in first}


def as_links(**candidates: list[Any]) -> dict[str, str]:
    """For each label, the first of its candidates that can be a link."""
    found = {label: next(filter(is_link, urls), None) for label, urls in candidates.items()}
    return {label.title(): url for label, url in found.items() if url}


def is_link(url: Any) -> bool:
    """Only http(s), and none that has lost a secret."""
    if not isinstance(url, str) or len(url) > _LONGEST_LINK:
        return False
    return bool(_HTTP_URL.fullmatch(url)) and url.isprintable() and MARK not in url


def epoch_seconds(moment: datetime | None) -> float:
    """0 for a missing time, which Alertmanager writes as the year 1."""
    if not moment or moment.year <= 1970:
        return 0
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
