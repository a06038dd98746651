"""Puts alerts into Markdown for a reader on a phone. What a payload says stays text."""

from collections.abc import Callable, Sequence
from urllib.parse import quote

from ..core.text import truncate
from ..platform.markdown.render import literal
from ..store.alert import Alert
from .storm import by_name

_ROOM = 1850
"""The most characters that are worth reading on a phone."""
_LINKS_SHARE = 0.6
_LONGEST_HEADLINE = 200
_LONGEST_SHARED = 400
_LONGEST_ITEM = 160
_MOST_ITEMS = 15
_SEVERITIES = (
    ("emergency", "disaster", "fatal", "critical", "page", "p0", "p1", "sev0", "sev1"),
    ("error", "high", "major", "p2", "sev2"),
    ("warning", "warn", "medium", "p3", "sev3"),
)
_RANKS = {word: rank for rank, words in enumerate(_SEVERITIES) for word in words}
_UNITS = (("d", 86400), ("h", 3600), ("min", 60))


def alert_post(alerts: Sequence[Alert], fits: Callable[[str], bool] = lambda _: True) -> str:
    """The message that opens a thread, as it should read by now. It says less until it `fits` the platform."""
    for room in range(_ROOM, 0, -100):
        post = _alert_post_within(alerts, room)
        if fits(post):
            break
    return post


def _alert_post_within(alerts: Sequence[Alert], room: int) -> str:
    alerts = most_severe_first(alerts)
    groups = list(by_name(alerts).values())
    groups.sort(key=lambda group: _rank(group[0]))
    first = alerts[0]
    links = _links(alerts, int(room * _LINKS_SHARE)) if len(groups) == 1 else ""
    common = _Common(alerts)
    if len(groups) > 1:
        opening = [_bold(_with_severity(first, f"Digest of {len(alerts)} alerts")), _labels(common.fields)]
        groups.sort(key=lambda group: not any(alert.is_firing for alert in group))
        items = [_item(_describe_group(group, common.fields), group) for group in groups[:_MOST_ITEMS]]
        count = len(groups)
    elif len(alerts) > 1:
        opening = [*_headline(alerts), _labels(common.fields)]
        firing_first = sorted(alerts, key=lambda alert: not alert.is_firing)
        items = [_item(common.what_differs(alert), [alert]) for alert in firing_first[:_MOST_ITEMS]]
        count = len(alerts)
    elif first.is_other_json:
        opening = _headline(alerts)
        items = [literal(truncate(f"{name}: {value}", _LONGEST_ITEM)) for name, value in first.fields.items()]
        count = len(items)
    else:
        opening = [*_headline(alerts), _labels(first.fields)]
        items = []
        count = 0
    room -= len(links)
    opening = [opening[0], *_within(opening[1:], room - len(opening[0]))]
    bullets = _bullet_list(items, count, room - sum(map(len, opening)))
    return _paragraphs(*_with_progress(opening, alerts), bullets, links)


def news_post(changed: Sequence[Alert], in_post: Sequence[Alert]) -> str:
    """Tells a thread which of its alerts are over, and what else has been said of them."""
    is_digest = len(by_name(in_post)) > 1
    notes = [literal(f"{alert.name}: {note}" if is_digest else note) for alert in changed for note in alert.notes]
    note_list = notes[0] if len(notes) == 1 else _bullet_list(notes, len(notes), _ROOM)
    resolved = [alert for alert in changed if alert.resolved]
    if not resolved:
        return note_list
    groups = list(by_name(resolved).values())
    common = _Common(in_post)
    if len(groups) > 1:
        title = f"Digest of {len(resolved)} alerts"
        items = [_describe_group(group, common.fields) for group in groups]
    else:
        title = _counted_name(resolved)
        items = [common.what_differs(alert) for alert in resolved] if len(in_post) > 1 else []
    bullets = [literal(truncate(item, _LONGEST_ITEM)) for item in items]
    still_firing = sum(alert.is_firing for alert in in_post)
    return _paragraphs(
        f"{_bold(f'Resolved: {title}')} after {_lasted(resolved)}",
        _bullet_list(bullets, len(bullets), _ROOM - len(note_list)),
        note_list,
        f"{still_firing} still firing." if still_firing else "",
    )


def most_severe_first(alerts: Sequence[Alert]) -> list[Alert]:
    return sorted(alerts, key=_rank)


class _Common:
    """What all alerts of a post say alike, and the post says once."""

    def __init__(self, alerts: Sequence[Alert]) -> None:
        self.fields = {
            name: value
            for name, value in alerts[0].fields.items()
            if all(alert.fields.get(name) == value for alert in alerts)
        }
        self._has_summary = len({alert.summary for alert in alerts}) == 1
        self._has_severity = len({alert.severity for alert in alerts}) == 1
        self._has_name = len({alert.name for alert in alerts}) == 1

    def what_differs(self, alert: Alert) -> str:
        labels = _own_labels(alert, self.fields)
        parts = ["" if self._has_name else alert.name, labels, "" if self._has_summary else alert.summary]
        text = ": ".join(filter(None, parts)) or alert.name
        return text if self._has_severity else _with_severity(alert, text)


def _headline(alerts: Sequence[Alert]) -> list[str]:
    """For alerts of one name, the most severe first. Other JSON has a title that was written to lead."""
    first = alerts[0]
    summary = first.summary if len({alert.summary for alert in alerts}) == 1 else ""
    if not summary or first.is_other_json or len(summary) > _LONGEST_HEADLINE:
        return [_bold(_with_severity(first, _counted_name(alerts))), literal(summary)]
    name = first.name if len(alerts) == 1 else f"{first.name}, {len(alerts)} alerts"
    return [f"{_bold(_with_severity(first, summary))} ({literal(name)})"]


def _with_progress(opening: list[str], alerts: Sequence[Alert]) -> list[str]:
    headline, *rest = opening
    resolved = [alert for alert in alerts if alert.resolved]
    still_firing = sum(alert.is_firing for alert in alerts)
    if not resolved:
        return opening
    if still_firing:
        return [headline, f"**{still_firing} of {len(alerts)} still firing**", *rest]
    return [f"**Resolved after {_lasted(resolved)}** · {headline}", *rest]


def _lasted(resolved: Sequence[Alert]) -> str:
    """From the first start to the last end, in the two largest units."""
    seconds = max(0, round(max(alert.ended for alert in resolved) - min(alert.began for alert in resolved)))
    parts: list[str] = []
    for unit, length in _UNITS:
        count, seconds = divmod(seconds, length)
        if count or parts:
            parts.append(f"{count} {unit}" if count else "")
    return " ".join(filter(None, parts[:2])) or f"{seconds} s"


def _describe_group(group: Sequence[Alert], shared: dict[str, str]) -> str:
    """A line of a digest."""
    first = group[0]
    if len(group) > 1:
        return _with_severity(first, _counted_name(group))
    labels = _own_labels(first, shared)
    text = ": ".join(filter(None, [first.name, first.summary]))
    return _with_severity(first, f"{text} ({labels})" if labels else text)


def _links(alerts: Sequence[Alert], room: int) -> str:
    """Under each label, that of the first alert which has one."""
    links: list[str] = []
    for label in ("Runbook", "Dashboard", "Source"):
        if url := next((alert.links[label] for alert in alerts if label in alert.links), None):
            target = quote(url, safe="%/:?#@!$&*+,;=[]").replace("&", "&amp;")  # Markdown reads entities there
            link = f"[{label}](<{target}>)"
            if sum(map(len, links)) + len(link) <= room:
                links.append(link)
    return " · ".join(links)


def _rank(alert: Alert) -> int:
    return _RANKS.get(alert.severity.lower(), len(_SEVERITIES))


def _with_severity(alert: Alert, text: str) -> str:
    return f"{alert.severity}: {text}" if alert.severity else text


def _counted_name(group: Sequence[Alert]) -> str:
    return group[0].name if len(group) == 1 else f"{group[0].name} ({len(group)} alerts)"


def _pairs(fields: dict[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in fields.items())


def _own_labels(alert: Alert, shared: dict[str, str]) -> str:
    return _pairs({name: value for name, value in alert.fields.items() if name not in shared})


def _labels(fields: dict[str, str]) -> str:
    return literal(truncate(_pairs(fields), _LONGEST_SHARED))


def _bold(text: str) -> str:
    return f"**{literal(text)}**"


def _item(text: str, alerts: Sequence[Alert]) -> str:
    markdown = literal(truncate(text, _LONGEST_ITEM))
    return f"~~{markdown}~~" if all(alert.resolved for alert in alerts) else markdown


def _bullet_list(items: Sequence[str], count: int, room: int) -> str:
    """`count` is how many there are, those not given included."""
    lines = _within([f"- {item}" for item in items[:_MOST_ITEMS]], room)
    if left_out := count - len(lines):
        lines.append(f"- and {left_out} more")
    return "\n".join(lines)


def _within(pieces: Sequence[str], room: int) -> list[str]:
    """As many of the first as fit."""
    kept = []
    for piece in pieces:
        room -= len(piece)
        if room < 0:
            break
        kept.append(piece)
    return kept


def _paragraphs(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))
