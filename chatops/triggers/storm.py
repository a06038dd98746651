"""Backs off in an alert storm, so that the alerts which arrive meanwhile share one post and one triage."""

from collections.abc import Sequence

from ..store.alert import Alert

_WINDOW_SECONDS = 600
_FREE_POSTS = 4
"""So many posts within the window need no pause."""
_LONGEST_PAUSE = 60


def within_window(post_times: Sequence[float], now: float) -> list[float]:
    """A time in the future, from another replica's clock, counts as now."""
    return [min(at, now) for at in post_times if at > now - _WINDOW_SECONDS]


def seconds_to_wait(post_times: Sequence[float], now: float) -> float:
    """Until the next post. After the free posts the pause is 2 s, and it doubles with each further one."""
    recent = within_window(post_times, now)
    extra_posts = len(recent) - _FREE_POSTS
    if extra_posts < 0:
        return 0
    pause = min(2.0 ** (extra_posts + 1), _LONGEST_PAUSE)
    return max(0, recent[-1] + pause - now)


def next_thread(waiting: Sequence[Alert], post_times: Sequence[float], now: float) -> Sequence[Alert]:
    """The alerts to triage next. If the free posts suffice, each name or other bot's post has a thread of its own."""
    waiting = [alert for alert in waiting if alert.from_bot == waiting[0].from_bot]
    groups = [[alert] for alert in waiting] if waiting[0].from_bot else list(by_name(waiting).values())
    free_posts_left = _FREE_POSTS - len(within_window(post_times, now))
    return groups[0] if len(groups) <= free_posts_left else waiting


def by_name(alerts: Sequence[Alert]) -> dict[str, list[Alert]]:
    """The most frequent name first."""
    groups: dict[str, list[Alert]] = {}
    for alert in alerts:
        groups.setdefault(alert.name, []).append(alert)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))
