"""What controllers report: pods that were refused, rollouts that are stuck, failed jobs, autoscalers and quotas."""

from collections.abc import Iterator

from lightkube.resources.apps_v1 import DaemonSet, Deployment, ReplicaSet, StatefulSet
from lightkube.resources.autoscaling_v2 import HorizontalPodAutoscaler
from lightkube.resources.batch_v1 import CronJob, Job
from lightkube.resources.core_v1 import ResourceQuota
from lightkube.utils.quantity import parse_quantity

from ..api import KubeObject
from ..events import first_seen, last_seen
from ..formatting import one_line
from ..revisions import last_edit
from .containers import RECENT
from .finding import Finding, Subject, changed_at, condition, is_true
from .snapshot import Snapshot

# A quota of 0 on anything else, such as load balancers, is a policy and no fault.
_BASIC_RESOURCES = ("pods", "services", "persistentvolumeclaims", "requests.storage", "count/services", "count/pods")


def check(snapshot: Snapshot) -> Iterator[Finding]:
    for replica_set in snapshot.all(ReplicaSet):
        failure = condition(replica_set, "ReplicaFailure")
        if failure and failure.status == "True" and replica_set.spec.replicas:
            cause = f"cannot create pods: {one_line(failure.message)}"
            yield Finding(snapshot.workload_of(replica_set), cause, changed_at(replica_set, "ReplicaFailure"))
    for deployment in snapshot.all(Deployment):
        yield from _check_rollout(deployment)
    for workload in snapshot.all(Deployment) + snapshot.all(StatefulSet) + snapshot.all(DaemonSet):
        yield from _check_missing_pods(snapshot, workload)
    for job in snapshot.all(Job):
        yield from _check_job(snapshot, job)
    for cron_job in snapshot.all(CronJob):
        yield from _check_cron_job(snapshot, cron_job)
    for autoscaler in snapshot.all(HorizontalPodAutoscaler):
        yield from _check_autoscaler(autoscaler)
    for quota in snapshot.all(ResourceQuota):
        yield from _check_quota(quota)


def wanted_pods(workload: KubeObject) -> int | None:
    """None for what has no steady number of pods."""
    if type(workload) is DaemonSet:
        status: KubeObject = workload.status
        return int(status.desiredNumberScheduled)
    return getattr(workload.spec, "replicas", None)


def _check_rollout(deployment: KubeObject) -> Iterator[Finding]:
    progress = condition(deployment, "Progressing")
    if progress and progress.reason == "ProgressDeadlineExceeded":
        updated = f"{deployment.status.updatedReplicas or 0} of {deployment.spec.replicas} pods updated"
        cause = f"its rollout is stuck (ProgressDeadlineExceeded), with {updated}"
        yield Finding(Subject.of(deployment), cause, changed_at(deployment, "Progressing"))


def _check_missing_pods(snapshot: Snapshot, workload: KubeObject) -> Iterator[Finding]:
    subject = Subject.of(workload)
    count = len(snapshot.live_pods.get(subject, []))
    is_unseen = (workload.status.observedGeneration or 0) < workload.metadata.generation
    has_enough = count >= (wanted_pods(workload) or 0)
    if has_enough and (count or not is_unseen):
        return
    if refusals := list(_refused_pods(snapshot, workload)):
        yield from refusals
    elif is_unseen:
        cause = "its controller has not acted on its latest change: is the controller manager running?"
        yield Finding(subject, cause, last_edit(workload)[0])
    elif getattr(workload.spec, "paused", False):
        yield Finding(subject, "lacks pods, and is paused", changed_at(workload, "Progressing"))


def _refused_pods(snapshot: Snapshot, workload: KubeObject) -> Iterator[Finding]:
    """Only a ReplicaSet keeps this in its status. The others tell it in events."""
    events = [event for event in snapshot.warnings(workload) if event.reason == "FailedCreate"]
    if events:
        cause = f"cannot create pods: {one_line(events[0].message)}"
        yield Finding(snapshot.workload_of(workload), cause, min(map(first_seen, events)))


def _check_job(snapshot: Snapshot, job: KubeObject) -> Iterator[Finding]:
    if snapshot.has_since_succeeded(job):
        return
    failure = condition(job, "Failed")
    if failure and failure.status == "True":
        cause = f"its job failed, {failure.reason}: {one_line(failure.message)}"
        yield Finding(snapshot.workload_of(job), cause, changed_at(job, "Failed"))
    elif not job.status.active:
        yield from _refused_pods(snapshot, job)


def _check_cron_job(snapshot: Snapshot, cron_job: KubeObject) -> Iterator[Finding]:
    last_run = cron_job.status.lastScheduleTime or snapshot.now - RECENT
    for event in snapshot.warnings(cron_job)[:1]:
        if last_seen(event) > last_run:
            yield Finding(Subject.of(cron_job), f"{event.reason}: {one_line(event.message)}", first_seen(event))


def _check_autoscaler(autoscaler: KubeObject) -> Iterator[Finding]:
    target = autoscaler.spec.scaleTargetRef
    subject = Subject(target.kind, autoscaler.metadata.namespace, target.name)
    label = f"its autoscaler {autoscaler.metadata.name}"
    for name in ("AbleToScale", "ScalingActive"):
        found = condition(autoscaler, name)
        if found and found.status == "False" and found.reason != "ScalingDisabled":
            yield Finding(subject, f"{label} cannot scale: {one_line(found.message)}", changed_at(autoscaler, name))
    limit = condition(autoscaler, "ScalingLimited")
    if limit and is_true(autoscaler, "ScalingLimited") and limit.reason == "TooManyReplicas":
        cause = f"{label} wants more than its maximum of {autoscaler.spec.maxReplicas} pods"
        yield Finding(subject, cause, changed_at(autoscaler, "ScalingLimited"))


def _check_quota(quota: KubeObject) -> Iterator[Finding]:
    """A Service or a claim that a quota refused does not exist, so the full quota is all that shows."""
    full = []
    for resource, limit in (quota.status.hard or {}).items():
        used = (quota.status.used or {}).get(resource, "0")
        allowed = parse_quantity(limit) or 0
        if (parse_quantity(used) or 0) >= allowed and (allowed or resource in _BASIC_RESOURCES):
            full.append(f"{resource} {used} of {limit}")
    if full:
        entries = quota.metadata.managedFields or []
        since = max((entry.time for entry in entries if entry.time), default=quota.metadata.creationTimestamp)
        yield Finding(Subject.of(quota), f"is used up, so more are refused: {', '.join(full)}", since)
