"""Why a pod does not run: its scheduling, its start, and its end."""

from collections.abc import Iterator
from datetime import timedelta

from lightkube.resources.core_v1 import Pod

from ..api import KubeObject
from ..events import first_seen, last_seen
from ..formatting import one_line
from ..pod_parts import statuses_of
from . import containers, scheduling
from .finding import Finding, changed_at, condition, is_ready, is_true
from .snapshot import Snapshot

START_TIME = timedelta(minutes=2)
"""A pod may take this long to start, or to go, if nothing else is wrong with it."""


def check(snapshot: Snapshot) -> Iterator[Finding]:
    for pod in snapshot.all(Pod):
        yield from check_pod(snapshot, pod)


def check_pod(snapshot: Snapshot, pod: KubeObject) -> list[Finding]:
    subject = snapshot.workload_of(pod)
    name = pod.metadata.name
    if pod.status.phase == "Succeeded":
        return []
    if deadline := pod.metadata.deletionTimestamp:
        is_stuck = snapshot.now - deadline > START_TIME
        return [Finding(subject, _why_terminating(snapshot, pod), deadline, name)] if is_stuck else []
    if pod.status.phase == "Failed":
        return _check_failed(snapshot, pod)
    if not pod.spec.nodeName and pod.status.phase == "Pending" and not pod.status.containerStatuses:
        return [Finding(subject, scheduling.why_pending(snapshot, pod), changed_at(pod, "PodScheduled"), name)]

    findings = list(containers.check(snapshot, pod))
    if is_ready(pod):
        return findings
    if pod.status.phase == "Pending":
        findings += _check_start(snapshot, pod)
    if not findings and (cause := _why_else(snapshot, pod)):
        findings.append(Finding(subject, cause, changed_at(pod, "Ready"), name))
    return findings


def _check_start(snapshot: Snapshot, pod: KubeObject) -> Iterator[Finding]:
    """Trouble with volumes and the network comes before any container, so only events tell of it."""
    waits = [status.state.waiting and status.state.waiting.reason for status in statuses_of(pod)]
    if not all(reason in ("ContainerCreating", "PodInitializing") for reason in waits):
        return
    seen = {"FailedScheduling"}  # That is over, since the pod has a node.
    for event in snapshot.warnings(pod):
        if event.reason not in seen:
            seen.add(event.reason)
            cause = f"cannot start, {event.reason}: {one_line(event.message)}"
            yield Finding(snapshot.workload_of(pod), cause, first_seen(event), pod.metadata.name)


def _check_failed(snapshot: Snapshot, pod: KubeObject) -> list[Finding]:
    """Failed pods stay for long. Those that were replaced matter for an hour, and a job's until it succeeds."""
    subject = snapshot.workload_of(pod)
    since = changed_at(pod, "Ready")
    if subject.kind in ("Job", "CronJob"):
        job = snapshot.find("Job", subject.namespace, pod.metadata.ownerReferences[0].name)
        if job and snapshot.has_since_succeeded(job):
            return []
    elif subject.kind != "Pod" and snapshot.now - since > containers.RECENT:
        return []
    if pod.status.reason:
        return [Finding(subject, f"{pod.status.reason}: {one_line(pod.status.message)}", since, pod.metadata.name)]
    return list(containers.check(snapshot, pod)) or [Finding(subject, "failed", since, pod.metadata.name)]


def _why_terminating(snapshot: Snapshot, pod: KubeObject) -> str:
    if pod.metadata.finalizers:
        return f"stuck in Terminating, held by the finalizers {', '.join(pod.metadata.finalizers)}"
    return f"stuck in Terminating: {_node_trouble(snapshot, pod) or 'its kubelet has not confirmed the end'}"


def _why_else(snapshot: Snapshot, pod: KubeObject) -> str:
    """Empty for a pod that is only starting."""
    if trouble := _node_trouble(snapshot, pod):
        return f"not ready: {trouble}"
    for event in snapshot.warnings(pod):
        if event.reason != "FailedScheduling" and snapshot.now - last_seen(event) < containers.PROBE_MEMORY:
            return f"not ready, {event.reason}: {one_line(event.message)}"
    if snapshot.now - changed_at(pod, "Ready") < START_TIME:
        return ""
    if not statuses_of(pod):
        return f"the kubelet of {pod.spec.nodeName} has not taken it up"
    for status in pod.status.initContainerStatuses or []:
        if status.state.running and not status.ready:
            return f"the init container {status.name} has not finished"
    if pod.status.phase == "Pending":
        return f"its containers are still being created on {pod.spec.nodeName}"
    ready = condition(pod, "Ready")
    return f"not ready: {one_line(ready and (ready.message or ready.reason)) or 'no reason is given'}"


def _node_trouble(snapshot: Snapshot, pod: KubeObject) -> str:
    node = snapshot.find("Node", "", pod.spec.nodeName)
    return f"its node {pod.spec.nodeName} is not ready" if node and not is_true(node, "Ready") else ""
