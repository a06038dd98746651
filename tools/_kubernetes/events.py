"""Events, with the repeats of one thing on one line."""

import re
from collections import defaultdict
from datetime import datetime, timedelta

from lightkube.resources.core_v1 import Event

from .api import Cluster, KubeObject
from .formatting import Clock, first_that_fit, format_duration, one_line

# What controllers add to a name: a hash and five random characters, without vowels, or a number.
_GENERATED_SUFFIX = re.compile(r"(-[bcdfghj-np-tv-xz2-9]{5,10}|-\d+){1,2}$")
_IP_OR_ID = re.compile(r"\b\d+\.\d+\.\d+\.\d+\b|\b[0-9a-f]{8}-[0-9a-f-]{27}\b|-[bcdfghj-np-tv-xz2-9]{5}(?![a-z0-9])")


async def recent(cluster: Cluster, namespace: str, name: str, last: timedelta, clock: Clock) -> str:
    await cluster.require_namespace(namespace)
    name = name.rpartition("/")[2]
    found = [event for event in await cluster.list(Event, namespace) if clock.now - last_seen(event) <= last]
    if name:
        found = [event for event in found if is_of_family(event, name)]
    return as_text(found, clock, characters=8000) or f"There are no such events in the last {format_duration(last)}."


def first_seen(event: KubeObject) -> datetime:
    moment: datetime = event.firstTimestamp or event.eventTime or event.metadata.creationTimestamp
    return moment


def last_seen(event: KubeObject) -> datetime:
    """Events come in an older and a newer form, which keep this in different fields."""
    return (event.series and event.series.lastObservedTime) or event.lastTimestamp or first_seen(event)


def times_seen(event: KubeObject) -> int:
    return (event.series and event.series.count) or event.count or 1


def is_of_family(event: KubeObject, name: str) -> bool:
    """Whether it is about that object, or about a pod, replica set or job that was named after it."""
    subject = event.involvedObject.name or ""
    return subject == name or (subject.startswith(name) and bool(_GENERATED_SUFFIX.fullmatch(subject[len(name) :])))


def without_ids(message: str) -> str:
    """The same for messages that differ only in a pod's name, address or id."""
    return _IP_OR_ID.sub("", message)


def as_text(events: list[KubeObject], clock: Clock, characters: int) -> str:
    alike = defaultdict(list)
    for event in sorted(events, key=lambda event: (event.type == "Warning", last_seen(event)), reverse=True):
        subject = event.involvedObject
        family = _GENERATED_SUFFIX.sub("", subject.name or "")
        alike[subject.namespace, subject.kind, family, event.reason, without_ids(event.message or "")].append(event)
    lines = first_that_fit((_line(repeats, clock) for repeats in alike.values()), characters)
    if len(lines) < len(alike):
        lines.append(f"There are {len(alike) - len(lines)} more. Narrow them by a namespace or a name.")
    return "\n".join(lines)


def _line(repeats: list[KubeObject], clock: Clock) -> str:
    latest = repeats[0]
    subject = latest.involvedObject
    name = f"{subject.namespace}/{subject.name}" if subject.namespace else subject.name
    if others := len({event.involvedObject.name for event in repeats}) - 1:
        name += f" and {others} more"
    line = f"{clock.format(last_seen(latest))} {latest.type} {latest.reason}, {subject.kind} {name}: "
    line += one_line(latest.message)
    count = sum(map(times_seen, repeats))
    if count > 1:
        line += f" ({count} times in {format_duration(last_seen(latest) - min(map(first_seen, repeats)))})"
    return line
