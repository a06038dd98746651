"""Runs the checks, and words their findings: grouped by workload, each cause once, and the worst first."""

import asyncio
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from lightkube.resources.core_v1 import Node, Pod, Service

from chatops import ChatopsError

from .. import logs
from ..api import Cluster, Forbidden
from ..events import without_ids
from ..formatting import Clock, counted, first_that_fit, listed, one_line
from . import addresses, infrastructure, pods, routing, storage, workloads
from .finding import Finding, Subject, is_ready
from .snapshot import SYSTEM, WORKLOADS, Snapshot, take_snapshot

CHECKS = (infrastructure.check, workloads.check, pods.check, storage.check, routing.check, addresses.check)

MAX_CHARACTERS = 8000
MAX_CAUSES = 5
MAX_LOGS = 10
LOG_SECONDS = 2


@dataclass
class Group:
    """Subjects that have the same causes, as when one node or one registry fails them all."""

    subjects: list[Subject] = field(default_factory=list)
    causes: dict[str, list[Finding]] = field(default_factory=lambda: defaultdict(list))


async def find_problems(cluster: Cluster, namespace: str, clock: Clock, with_logs: bool) -> str:
    await cluster.require_namespace(namespace)
    snapshot = await take_snapshot(cluster, namespace, clock.now)
    groups = await asyncio.to_thread(_find_groups, snapshot)
    if with_logs:
        crashes = [alike for group in groups for alike in group.causes.values() if alike[0].crashed_container]
        await asyncio.gather(*(_add_end_of_log(cluster, alike) for alike in crashes[:MAX_LOGS]))

    place = f"the namespace {namespace} of {cluster.name}" if namespace else f"the cluster {cluster.name}"
    troubled = [subject for group in groups for subject in group.subjects]
    lines = [f"Problems in {place}, in {counted(len(troubled), 'object')}:" if groups else f"No problems in {place}."]
    blocks = first_that_fit((_block(snapshot, group, clock) for group in groups), MAX_CHARACTERS)
    lines += blocks
    if left_out := [str(subject) for group in groups[len(blocks) :] for subject in group.subjects]:
        lines.append(f"These have problems too. Ask for their namespace, or describe them: {listed(left_out, 25)}.")
    lines += _summary_of_the_rest(snapshot, set(troubled))
    return "\n".join(lines + _not_checked(snapshot))


async def check_access(cluster: Cluster) -> str:
    """For `chatops doctor`. It looks at one namespace, which is quick in a cluster of any size."""
    version = (await cluster.get_json("version"))["gitVersion"]
    try:
        snapshot = await take_snapshot(cluster, cluster.default_namespace, datetime.now(UTC))
    except Forbidden as refusal:
        raise ChatopsError(f"{refusal} Bind its role there, or give its context the namespace where it is.") from None
    return " ".join([f"Kubernetes {version} answers as {cluster.name}.", *_not_checked(snapshot)])


def _not_checked(snapshot: Snapshot) -> list[str]:
    lines = []
    if snapshot.missing_rights:
        lines.append(f"Not checked, for lack of the RBAC right to: {', '.join(snapshot.missing_rights)}.")
    if snapshot.failures:
        lines.append(f"Not checked, since the list failed: {listed(snapshot.failures)}.")
    return lines


def _find_groups(snapshot: Snapshot) -> list[Group]:
    causes: dict[Subject, dict[str, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for check in CHECKS:
        for finding in check(snapshot):
            causes[finding.subject][without_ids(finding.cause)].append(finding)

    groups: dict[object, Group] = defaultdict(Group)
    for subject in sorted(causes, key=lambda subject: _urgency(snapshot, subject, causes[subject])):
        # Two workloads may crash alike for different reasons, which their logs will tell.
        has_crashed = any(alike[0].crashed_container for alike in causes[subject].values())
        group_key = subject if has_crashed else frozenset(causes[subject])
        group = groups[group_key]
        group.subjects.append(subject)
        for key, alike in causes[subject].items():
            group.causes[key] += alike
    return list(groups.values())


def _urgency(snapshot: Snapshot, subject: Subject, causes: dict[str, list[Finding]]) -> tuple[int, float]:
    """First what all depend on, then what is down, then the rest. Among equals, the newest is first."""
    if subject.kind in ("Node", "Component") or (subject.namespace == SYSTEM and subject.kind != "Service"):
        rank = 0
    else:
        ready, wanted = _readiness(snapshot, subject)
        rank = 1 if wanted and not ready else 2
    since = min(finding.since for alike in causes.values() for finding in alike)
    return rank, -since.timestamp()


def _readiness(snapshot: Snapshot, subject: Subject) -> tuple[int, int | None]:
    """How many of its pods are ready, and how many it should have."""
    ready = sum(map(is_ready, snapshot.live_pods.get(subject, [])))
    workload = snapshot.find(*subject) if subject.kind in ("Deployment", "StatefulSet", "DaemonSet") else None
    wanted = workloads.wanted_pods(workload) if workload else None
    return ready, wanted


async def _add_end_of_log(cluster: Cluster, alike: list[Finding]) -> None:
    """Adds the end of one crashed container's log. The report does without it if the node is slow to answer."""
    finding = alike[0]
    source = logs.LogSource(finding.subject.namespace, finding.pod, finding.crashed_container)
    window = logs.LogRange(lines=3, previous=finding.has_restarted)
    with suppress(ChatopsError, TimeoutError):
        lines = await asyncio.wait_for(logs.read_container(cluster, source, window, 10_000), LOG_SECONDS)
        if text := one_line(" | ".join(line.text for line in lines if line.text.strip()), 240):
            alike[0] = replace(finding, cause=f"{finding.cause}. Its log ends: {text}")


def _block(snapshot: Snapshot, group: Group, clock: Clock) -> str:
    lines = [listed((_heading(snapshot, subject) for subject in group.subjects), 10)]
    causes = list(group.causes.values())
    lines += [_cause(alike, clock) for alike in causes[:MAX_CAUSES]]
    if len(causes) > MAX_CAUSES:
        lines.append(f"- and {len(causes) - MAX_CAUSES} more causes")
    return "\n".join(lines)


def _heading(snapshot: Snapshot, subject: Subject) -> str:
    ready, wanted = _readiness(snapshot, subject)
    return str(subject) if wanted is None else f"{subject} ({ready}/{wanted} ready)"


def _cause(alike: list[Finding], clock: Clock) -> str:
    details = [f"Since {clock.format(min(finding.since for finding in alike))}"]
    if names := [finding.pod for finding in alike if finding.pod and finding.subject.kind != "Pod"]:
        details.append(f"pod {listed(names, 1)}")
    if restarts := sum(finding.restarts for finding in alike):
        details.append(counted(restarts, "restart"))
    cause = alike[0].cause
    return f"- {cause}{'' if cause.endswith('?') else '.'} {', '.join(details)}."


def _summary_of_the_rest(snapshot: Snapshot, troubled: set[Subject]) -> list[str]:
    """A line each for the services that suffer from the above, for what is on its way, and for all that is healthy."""
    backends = {Subject.of(service): snapshot.pods_behind(service) for service in snapshot.all(Service)}
    unserved = [service for service, behind in backends.items() if behind and not any(map(is_ready, behind))]
    subjects = {snapshot.workload_of(item) for resource in (*WORKLOADS, Pod) for item in snapshot.all(resource)}
    subjects |= {Subject.of(node) for node in snapshot.all(Node)}
    subjects |= backends.keys() - unserved
    starting = []
    healthy = []
    for subject in sorted(subjects - troubled):
        ready, wanted = _readiness(snapshot, subject)
        if ready < max(wanted or 0, len(snapshot.live_pods.get(subject, []))):
            starting.append(_heading(snapshot, subject))
        else:
            healthy.append(subject)

    lines = []
    if unserved:
        lines.append(f"No ready pod is behind: {listed(map(str, unserved), 10)}.")
    if starting:
        lines.append(f"Not ready yet, with no fault so far: {listed(starting, 10)}.")
    if healthy:
        counts = [counted(count, kind) for kind, count in Counter(subject.kind for subject in healthy).items()]
        pod_count = sum(len(snapshot.live_pods.get(subject, [])) for subject in healthy)
        with_pods = f", with {counted(pod_count, 'ready pod')}" if pod_count else ""
        lines.append(f"Healthy: {listed(counts, 12)}{with_pods}.")
    return lines
