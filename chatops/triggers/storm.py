"""Slows a hook down as it gets busy, so that what arrives meanwhile shares one post and one triage."""

from collections.abc import Sequence

from ..store.alert import Alert

_WINDOW_SECONDS = 600
_FREE_POSTS = 4
_LONGEST_PAUSE = 60


def lately(times: Sequence[float], now: float) -> list[float]:
    return [min(at, now) for at in times if at > now - _WINDOW_SECONDS]


def wait(times: Sequence[float], now: float) -> float:
    """Seconds until the next post. Each one beyond the free ones doubles the pause."""
    beyond = len(times := lately(times, now)) - _FREE_POSTS
    return 0 if beyond < 0 else max(0, times[-1] + min(2 << beyond, _LONGEST_PAUSE) - now)


def next_thread(waiting: Sequence[Alert], times: Sequence[float], now: float) -> Sequence[Alert]:
    """Each name gets a thread of its own if the free posts suffice. If not, all share a digest."""
    groups = by_name(waiting)
    return next(iter(groups.values())) if len(groups) <= _FREE_POSTS - len(lately(times, now)) else waiting


def by_name(alerts: Sequence[Alert]) -> dict[str, list[Alert]]:
    """The most frequent name first."""
    groups: dict[str, list[Alert]] = {}
    for alert in alerts:
        groups.setdefault(alert.name, []).append(alert)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))
