"""Reads all that the checks need, with one list for each kind however many objects there are."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from lightkube.operators import not_equal
from lightkube.resources.apps_v1 import DaemonSet, Deployment, ReplicaSet, StatefulSet
from lightkube.resources.autoscaling_v2 import HorizontalPodAutoscaler
from lightkube.resources.batch_v1 import CronJob, Job
from lightkube.resources.coordination_v1 import Lease
from lightkube.resources.core_v1 import (
    ConfigMap,
    Event,
    Node,
    PersistentVolume,
    PersistentVolumeClaim,
    Pod,
    ResourceQuota,
    Service,
)
from lightkube.resources.networking_v1 import Ingress
from lightkube.resources.storage_v1 import StorageClass

from chatops import ChatopsError

from ..api import Cluster, Forbidden, KubeObject
from ..events import last_seen
from ..formatting import one_line
from .finding import Subject, is_finished, is_true

WORKLOADS = (Deployment, StatefulSet, DaemonSet, CronJob, Job, ReplicaSet)
SYSTEM = "kube-system"

_OTHER_KINDS = (
    ConfigMap,
    HorizontalPodAutoscaler,
    Ingress,
    Node,
    PersistentVolume,
    PersistentVolumeClaim,
    ResourceQuota,
    StorageClass,
)


@dataclass(frozen=True)
class Snapshot:
    now: datetime
    namespace: str
    """Empty for the whole cluster."""
    lists: dict[type, list[KubeObject]]
    """A kind that the bot may not list is absent, so that it is not taken for "there are none"."""
    system_pods: list[KubeObject]
    """Those of kube-system, if that is outside the namespace."""
    has_all_services: bool
    missing_rights: list[str]
    failures: list[str]
    """The lists that a cluster in trouble did not give."""

    def all(self, resource: type) -> list[KubeObject]:
        """Those in the namespace, and those that have none."""
        items = self.lists.get(resource, [])
        return [item for item in items if not self.namespace or item.metadata.namespace in (None, self.namespace)]

    def find(self, kind: str, namespace: str, name: str) -> KubeObject | None:
        return self._by_subject.get(Subject(kind, namespace, name))

    def warnings(self, item: KubeObject) -> list[KubeObject]:
        """The latest first. Those of an earlier object of that name are left out."""
        events = self._events.get(Subject.of(item), [])
        return [event for event in events if event.involvedObject.uid in (None, item.metadata.uid)]

    def workload_of(self, item: KubeObject) -> Subject:
        """Its topmost controller, or itself."""
        owner = next((each for each in item.metadata.ownerReferences or [] if each.controller), None)
        if owner is None or owner.kind == "Node":
            return Subject.of(item)
        subject = Subject(owner.kind, item.metadata.namespace, owner.name)
        if subject.kind in ("ReplicaSet", "Job") and (parent := self.find(*subject)):
            return self.workload_of(parent)
        return subject

    def pods_behind(self, service: KubeObject) -> list[KubeObject]:
        selector = (service.spec.selector or {}).items()
        by_label = [self._pods_by_label.get((service.metadata.namespace, *label), []) for label in selector]
        return [pod for pod in min(by_label, key=len, default=[]) if selector <= pod.metadata.labels.items()]

    def has_since_succeeded(self, job: KubeObject) -> bool:
        """Whether the job succeeded in the end, or a later run of its CronJob did."""
        success = self._latest_successes.get(self.workload_of(job))
        return success is not None and success >= job.metadata.creationTimestamp

    @cached_property
    def live_pods(self) -> dict[Subject, list[KubeObject]]:
        """By workload, without those that have finished or are being deleted."""
        pods = defaultdict(list)
        for pod in self.all(Pod):
            if not is_finished(pod) and not pod.metadata.deletionTimestamp:
                pods[self.workload_of(pod)].append(pod)
        return dict(pods)

    @cached_property
    def _pods_by_label(self) -> dict[tuple[str, ...], list[KubeObject]]:
        index: dict[tuple[str, ...], list[KubeObject]] = defaultdict(list)
        for pod in (pod for pods in self.live_pods.values() for pod in pods):
            for key, value in (pod.metadata.labels or {}).items():
                index[pod.metadata.namespace, key, value].append(pod)
        return index

    @cached_property
    def _latest_successes(self) -> dict[Subject, datetime]:
        jobs = sorted(self.all(Job), key=lambda job: job.metadata.creationTimestamp)
        times = {self.workload_of(job): job.metadata.creationTimestamp for job in jobs if is_true(job, "Complete")}
        for cron_job in self.all(CronJob):  # It may keep no successful jobs.
            if cron_job.status.lastSuccessfulTime:
                times.setdefault(Subject.of(cron_job), cron_job.status.lastSuccessfulTime)
        return times

    @cached_property
    def _by_subject(self) -> dict[Subject, KubeObject]:
        return {Subject.of(item): item for items in self.lists.values() for item in items}

    @cached_property
    def _events(self) -> dict[Subject, list[KubeObject]]:
        events = defaultdict(list)
        for event in sorted(self.lists.get(Event, []), key=last_seen, reverse=True):
            about = event.involvedObject
            events[Subject(about.kind, about.namespace or "", about.name)].append(event)
        return events


async def take_snapshot(cluster: Cluster, namespace: str, now: datetime) -> Snapshot:
    """Only the list of pods is a must."""
    lists: dict[type, list[KubeObject]] = {Pod: await cluster.list(Pod, namespace)}
    missing_rights = []
    failures = []

    async def read(resource: type, where: str, **selectors: Any) -> list[KubeObject] | None:
        try:
            return await cluster.list(resource, where, **selectors)
        except Forbidden as refusal:
            missing_rights.append(refusal.right + _place(where, namespace))
        except ChatopsError as error:
            failures.append(f"{resource.__name__} ({one_line(str(error), 150)})")
        return None

    async def add(resource: type, where: str, **selectors: Any) -> None:
        if (items := await read(resource, where, **selectors)) is not None:
            lists[resource] = items

    await asyncio.gather(
        *(add(resource, namespace) for resource in (*WORKLOADS, *_OTHER_KINDS)),
        add(Event, namespace, fields={"type": not_equal("Normal")}),
        add(Lease, SYSTEM),
        add(Service, ""),  # A variable may name a service of another namespace.
    )
    has_all_services = Service in lists
    if namespace and not has_all_services:
        await add(Service, namespace)
    system_pods = await read(Pod, SYSTEM) if namespace not in ("", SYSTEM) else []
    return Snapshot(now, namespace, lists, system_pods or [], has_all_services, sorted(missing_rights), failures)


def _place(where: str, namespace: str) -> str:
    if where == namespace:
        return ""
    return f" in {where}" if where else " in all namespaces"
