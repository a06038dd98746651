"""Formats times, lists and messages, and keeps them short."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo


@dataclass(frozen=True)
class Clock:
    """Formats times in the reader's zone."""

    zone: tzinfo
    now: datetime = field(default_factory=lambda: datetime.now(UTC))

    def format(self, moment: datetime) -> str:
        """Such as "14:02 CET (12m ago)". Another day has its date."""
        local = moment.astimezone(self.zone)
        is_today = local.date() == self.now.astimezone(self.zone).date()
        day = "" if is_today else f"{local:%Y-%m-%d} "
        return f"{day}{local:%H:%M %Z} ({format_duration(self.now - moment)} ago)"


def format_duration(duration: timedelta) -> str:
    seconds = max(0, int(duration.total_seconds()))
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size}{unit}"
    return f"{seconds}s"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listed(names: Iterable[str], limit: int = 5) -> str:
    """The first distinct ones, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - limit} more" if len(distinct) > limit else ""
    return ", ".join(distinct[:limit]) + more


def format_labels(values: Mapping[str, object] | None) -> str:
    return ",".join(f"{key}={value}" for key, value in (values or {}).items())


def one_line(text: str | None, limit: int = 320) -> str:
    """A long message loses its middle: the root cause of a Go error is at its end."""
    line = " ".join((text or "").split()).rstrip(".")
    if len(line) <= limit:
        return line
    return f"{line[: limit // 2]} … {line[-limit // 2 :]}"


def first_that_fit(blocks: Iterable[str], characters: int) -> list[str]:
    """The first blocks that fit, and at least one."""
    kept: list[str] = []
    for block in blocks:
        characters -= len(block) + 1
        if kept and characters < 0:
            break
        kept.append(block)
    return kept
