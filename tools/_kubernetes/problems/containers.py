"""What is wrong with a pod's containers: images, crashes, memory and probes."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from ..api import KubeObject
from ..events import first_seen, last_seen, times_seen
from ..formatting import listed, one_line
from ..pod_parts import containers_of, statuses_of
from .finding import Finding, changed_at, is_ready
from .snapshot import Snapshot

RECENT = timedelta(hours=1)
"""A container that runs again is reported for this long after it crashed."""
PROBE_MEMORY = timedelta(minutes=10)

_HARMLESS_WAITS = (None, "ContainerCreating", "PodInitializing")
_IMAGE_WAITS = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "RegistryUnavailable")
_EXIT_CODES = {126: "not executable", 127: "command not found", 137: "killed", 139: "segfault", 143: "told to stop"}


def check(snapshot: Snapshot, pod: KubeObject) -> Iterator[Finding]:
    specs = {each.name: each for each in containers_of(pod)}
    initializers = pod.status.initContainerStatuses or []
    for status in statuses_of(pod):
        if status.name not in specs:
            continue
        spec = specs[status.name]
        crash = _crash(snapshot, status)
        causes = [_why_waiting(snapshot, pod, spec, status), _how_it_ended(spec, status, crash)]
        causes += _failing_probes(snapshot, pod, spec, status, crash)
        if not any(causes):
            continue
        role = "init container" if status in initializers else "container"
        yield Finding(
            snapshot.workload_of(pod),
            f"{role} {status.name} " + "; ".join(filter(None, causes)),
            since=_since(snapshot, pod, crash),
            pod=pod.metadata.name,
            restarts=status.restartCount,
            crashed_container=status.name if crash and crash.reason != "OOMKilled" else "",
            has_restarted=not status.state.terminated,
        )


def _since(snapshot: Snapshot, pod: KubeObject, crash: KubeObject | None) -> datetime:
    """A pod in a crash loop may be ready for a moment at each start. The first back-off says when the loop began."""
    back_offs = [first_seen(event) for event in snapshot.warnings(pod) if event.reason == "BackOff"]
    last_crash = crash.finishedAt if crash and is_ready(pod) else None
    return min([last_crash or changed_at(pod, "Ready"), *back_offs])


def _crash(snapshot: Snapshot, status: KubeObject) -> KubeObject | None:
    """How the container last ended, if that matters now."""
    if ended := status.state.terminated:
        has_succeeded = ended.exitCode == 0 and (status.ready or not status.restartCount)
        return None if has_succeeded else ended
    ended = status.lastState.terminated
    if ended and status.state.running and ended.finishedAt and snapshot.now - ended.finishedAt > RECENT:
        return None
    return ended


def _why_waiting(snapshot: Snapshot, pod: KubeObject, spec: KubeObject, status: KubeObject) -> str:
    waiting = status.state.waiting
    if not waiting or waiting.reason in _HARMLESS_WAITS:
        return ""
    if waiting.reason == "CrashLoopBackOff":
        return "is in CrashLoopBackOff"
    if waiting.reason not in _IMAGE_WAITS:
        return f"cannot start, {waiting.reason}: {one_line(waiting.message)}"

    # While it backs off, the status may no longer say why. The event of the last try does.
    warnings = snapshot.warnings(pod)
    tries = [event.message for event in warnings if f'Failed to pull image "{spec.image}"' in (event.message or "")]
    message = tries[0] if tries else waiting.message or ""
    message = message.removeprefix(f'Failed to pull image "{spec.image}": ')
    text = f"cannot pull the image {spec.image} ({waiting.reason}): {one_line(message)}"
    for event in warnings:
        if event.reason == "FailedToRetrieveImagePullSecret":
            return f"{text}. {one_line(event.message)}"
    if pod.spec.imagePullSecrets:
        return f"{text}. It pulls with the Secret {listed(each.name for each in pod.spec.imagePullSecrets)}"
    if any(word in message.lower() for word in ("authoriz", "denied", "credentials", "forbidden")):
        return f"{text}. It has no imagePullSecrets"
    return text


def _how_it_ended(spec: KubeObject, status: KubeObject, crash: KubeObject | None) -> str:
    if crash is None:
        return ""
    if crash.reason == "OOMKilled":
        limit = (spec.resources.limits or {}).get("memory")
        text = "ran out of memory (OOMKilled) " + (f"at its limit of {limit}" if limit else "with no limit of its own")
    else:
        meaning = _EXIT_CODES.get(crash.exitCode) or (crash.reason != "Error" and crash.reason)
        text = f"exited with code {crash.exitCode}" + (f" ({meaning})" if meaning else "")
    if crash.message:
        text += f": {one_line(crash.message)}"
    return f"runs again, but {text}" if status.state.running else text


def _failing_probes(
    snapshot: Snapshot, pod: KubeObject, spec: KubeObject, status: KubeObject, crash: KubeObject | None
) -> Iterator[str]:
    probes = {"Startup": spec.startupProbe, "Liveness": spec.livenessProbe, "Readiness": spec.readinessProbe}
    for name, probe in probes.items():
        if probe is None:
            continue
        event = _probe_failure(snapshot, pod, spec, name)
        if event and (crash or not status.ready or _still_matters(snapshot, pod, status, event)):
            said = one_line(event.message.partition(": ")[2], 200)
            yield f"fails its {name.lower()} probe ({_probe_as_text(probe, spec)}): {said}"
        elif name == "Readiness" and _is_overdue(snapshot, status, probe):
            yield f"runs, but has not passed its readiness probe ({_probe_as_text(probe, spec)})"
        elif name != "Readiness" and crash and crash.reason != "OOMKilled" and crash.exitCode in (0, 137, 143):
            # Events expire, but these codes are how a container ends when the kubelet stops it.
            yield f"may have been stopped by its {name.lower()} probe ({_probe_as_text(probe, spec)})"


def _probe_failure(snapshot: Snapshot, pod: KubeObject, spec: KubeObject, probe_name: str) -> KubeObject | None:
    for event in snapshot.warnings(pod):
        place = event.involvedObject.fieldPath
        is_this_container = not place or place.endswith(f"{{{spec.name}}}")
        if is_this_container and (event.message or "").startswith(f"{probe_name} probe"):
            return event
    return None


def _still_matters(snapshot: Snapshot, pod: KubeObject, status: KubeObject, failure: KubeObject) -> bool:
    """For a container that is ready. Probes that failed while it started, or only once, are normal."""
    if snapshot.now - last_seen(failure) > PROBE_MEMORY:
        return False
    if failure.message.startswith("Liveness") and status.restartCount:
        return True
    return times_seen(failure) >= 3 and last_seen(failure) >= changed_at(pod, "Ready")


def _is_overdue(snapshot: Snapshot, status: KubeObject, probe: KubeObject) -> bool:
    running = status.state.running
    if status.ready or not running:
        return False
    allowed = timedelta(seconds=min(probe.initialDelaySeconds or 0, 120))
    return not running.startedAt or snapshot.now - running.startedAt >= allowed


def _probe_as_text(probe: KubeObject, spec: KubeObject) -> str:
    handler = probe.httpGet or probe.tcpSocket or probe.grpc
    if probe.httpGet:
        text = f"{handler.scheme} {handler.path} on port {handler.port}"
    elif handler:
        text = f"{'TCP' if probe.tcpSocket else 'gRPC'} on port {handler.port}"
    else:
        text = f"runs {one_line(' '.join(probe.exec.command or []), 80)}"
    ports = spec.ports or []
    if handler and ports and not any(handler.port in (port.containerPort, port.name) for port in ports):
        text += f", though the container declares only {listed(str(port.containerPort) for port in ports)}"
    timing = f"delay {probe.initialDelaySeconds or 0}s, period {probe.periodSeconds}s, timeout {probe.timeoutSeconds}s"
    return f"{text}; {timing}, failure threshold {probe.failureThreshold}"
