"""What changed lately: rollouts, scaling, and edits of what workloads depend on."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from lightkube.resources.apps_v1 import ControllerRevision, ReplicaSet
from lightkube.resources.autoscaling_v2 import HorizontalPodAutoscaler
from lightkube.resources.core_v1 import ConfigMap, Event, ResourceQuota, Service
from lightkube.resources.networking_v1 import Ingress, NetworkPolicy

from .api import Cluster, Forbidden, KubeObject
from .events import last_seen
from .formatting import Clock, first_that_fit, format_duration, listed, one_line
from .revisions import Revision, differences, histories, last_edit

MAX_CHARACTERS = 8000

_CONFIGURATION = (ConfigMap, Service, Ingress, NetworkPolicy, HorizontalPodAutoscaler, ResourceQuota)


@dataclass(frozen=True)
class Change:
    time: datetime
    text: str


async def recent(cluster: Cluster, namespace: str, name: str, last: timedelta, clock: Clock) -> str:
    await cluster.require_namespace(namespace)
    name = name.rpartition("/")[2]
    refused = []

    async def list_if_allowed(resource: type, **selectors: object) -> list[KubeObject]:
        try:
            return await cluster.list(resource, namespace, **selectors)
        except Forbidden as refusal:
            refused.append(refusal.right)
            return []

    records = await cluster.list(ReplicaSet, namespace) + await list_if_allowed(ControllerRevision)
    events = await list_if_allowed(Event, fields={"reason": "ScalingReplicaSet"})
    events += await list_if_allowed(Event, fields={"reason": "SuccessfulRescale"})
    configuration = [item for items in await asyncio.gather(*map(list_if_allowed, _CONFIGURATION)) for item in items]

    start = clock.now - last
    rollouts = await asyncio.to_thread(list, _rollouts(records, name, start))
    others = [_edit(item) for item in configuration if name in ("", item.metadata.name)]
    others += _latest_scalings([event for event in events if name in ("", event.involvedObject.name)])
    others = [change for change in others if change.time >= start]

    lines = _section("Rollouts", rollouts, clock, MAX_CHARACTERS * 3 // 4)
    lines += _section("Other changes", others, clock, MAX_CHARACTERS // 4)
    if not lines:
        lines = [f"Found no workload {name}." if name else f"Nothing changed in the last {format_duration(last)}."]
    if refused:
        lines.append(f"Not checked, for lack of the RBAC right to: {listed(refused, 20)}.")
    return "\n".join(lines)


def _section(title: str, changes: list[Change], clock: Clock, characters: int) -> list[str]:
    if not changes:
        return []
    changes = sorted(changes, key=lambda change: change.time, reverse=True)
    lines = first_that_fit((f"{clock.format(change.time)} {change.text}" for change in changes), characters)
    if len(lines) < len(changes):
        lines.append(f"There are {len(changes) - len(lines)} earlier ones. Narrow them by a namespace or a name.")
    return [f"{title}, the latest first:", *lines]


def _rollouts(records: list[KubeObject], wanted: str, start: datetime) -> Iterator[Change]:
    for (kind, namespace, name), history in histories(records).items():
        if wanted not in ("", name):
            continue
        for index in reversed(range(len(history))):
            revision = history[index]
            earlier = history[:index]
            is_return = any(_created(other) > _created(revision) for other in earlier) or _was_current_before(revision)
            # A rollback takes up the old record again, so the record's age says nothing.
            time = last_edit(revision.record)[0] if is_return else _created(revision)
            if time < start and not wanted:
                continue
            heading = f"{kind} {namespace}/{name}, revision {revision.number}"
            if revision is history[-1]:
                heading += " (current)"
            if is_return:
                heading += ", a return to an earlier one"
            if revision.cause:
                heading += f", noted as {one_line(revision.cause, 150)!r}"
            yield Change(time, heading + _what_changed(revision, earlier))


def _created(revision: Revision) -> datetime:
    moment: datetime = revision.record.metadata.creationTimestamp
    return moment


def _was_current_before(revision: Revision) -> bool:
    return "deployment.kubernetes.io/revision-history" in (revision.record.metadata.annotations or {})


def _what_changed(revision: Revision, earlier: list[Revision]) -> str:
    if not earlier:
        return f": {'created' if revision.number == 1 else 'the oldest that is kept'}, with {revision.images}"
    lines = differences(earlier[-1], revision) or ["no difference"]
    return "\n  ".join([f", against revision {earlier[-1].number}:", *lines])


def _latest_scalings(events: list[KubeObject]) -> list[Change]:
    """One for each workload, since a rollout scales many times."""
    latest = {}
    for event in sorted(events, key=last_seen):
        subject = event.involvedObject
        label = f"{subject.kind} {subject.namespace}/{subject.name}"
        latest[label] = Change(last_seen(event), f"{label}: {one_line(event.message)}")
    return list(latest.values())


def _edit(item: KubeObject) -> Change:
    """Kubernetes keeps no earlier version of these, so there is no difference to show."""
    time, program = last_edit(item)
    verb = "edited" if time > item.metadata.creationTimestamp else "created"
    author = f" by {program}" if program else ""
    return Change(time, f"{type(item).__name__} {item.metadata.namespace}/{item.metadata.name} was {verb}{author}")
