"""Restart, scale and roll back. Planning only reads, so a plan can be shown before it is carried out."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from lightkube.resources.apps_v1 import DaemonSet, Deployment, StatefulSet
from lightkube.resources.autoscaling_v2 import HorizontalPodAutoscaler
from lightkube.types import PatchType

from chatops import ChatopsError

from .api import Cluster, Forbidden, KubeObject, NotFound
from .formatting import listed
from .revisions import CHANGE_CAUSE, KEPT_IN, RESTARTED_AT, differences, histories

_RESOURCES: dict[str, Any] = {"deployment": Deployment, "statefulset": StatefulSet, "daemonset": DaemonSet}


@dataclass(frozen=True)
class Plan:
    effect: str
    resource: type
    workload: KubeObject
    patch: object
    patch_type: PatchType = PatchType.MERGE

    async def carry_out(self, cluster: Cluster) -> str:
        metadata = self.workload.metadata
        await cluster.patch(self.resource, metadata.name, metadata.namespace, self.patch, self.patch_type)
        return f"Kubernetes accepted this, and is carrying it out: {self.effect}"


async def plan_restart(cluster: Cluster, kind: str, name: str, namespace: str) -> Plan:
    workload = await _get(cluster, kind, name, namespace)
    effect = f"Restart {_label(cluster, workload)}.{_rollout_caveat(workload)}"
    annotations = {RESTARTED_AT: datetime.now(UTC).isoformat()}
    return Plan(effect, type(workload), workload, {"spec": {"template": {"metadata": {"annotations": annotations}}}})


async def plan_scale(cluster: Cluster, kind: str, name: str, namespace: str, replicas: int) -> Plan:
    workload = await _get(cluster, kind, name, namespace)
    effect = f"Scale {_label(cluster, workload)} from {workload.spec.replicas} to {replicas} pods."
    with suppress(Forbidden):
        for autoscaler in await cluster.list(HorizontalPodAutoscaler, namespace):
            spec = autoscaler.spec
            if (spec.scaleTargetRef.kind.lower(), spec.scaleTargetRef.name) == (kind, name):
                bounds = f"{spec.minReplicas} to {spec.maxReplicas}"
                effect += f" The autoscaler {autoscaler.metadata.name} ({bounds} pods) may undo that."
    return Plan(effect, _RESOURCES[kind].Scale, workload, {"spec": {"replicas": replicas}})


async def plan_rollback(cluster: Cluster, kind: str, name: str, namespace: str, number: int | None) -> Plan:
    workload = await _get(cluster, kind, name, namespace)
    kind_name = type(workload).__name__
    records = await cluster.list(KEPT_IN[kind_name], namespace)
    history = histories(records).get((kind_name, namespace, name), [])
    earlier = {revision.number: revision for revision in history[:-1]}
    if number is None or number not in earlier:
        kept = listed((f"{each.number} ({each.images})" for each in reversed(earlier.values())), 10) or "none"
        raise ChatopsError(f"Give the number of an earlier revision of {kind_name} {name}. The latest first: {kept}.")

    current = history[-1]
    target = earlier[number]
    effect = f"Roll back {_label(cluster, workload)} from revision {current.number} to {number}."
    effect += _rollout_caveat(workload)
    effect = "\n".join([effect, *differences(current, target)])
    # The server's own JSON, since lightkube drops the fields that are newer than its models.
    path = f"apis/apps/v1/namespaces/{namespace}/{KEPT_IN[kind_name].__name__.lower()}s/{target.record.metadata.name}"
    template = _template_in(await cluster.get_json(path))
    annotations = {CHANGE_CAUSE: target.cause}  # Else the bad revision's note would pass to this one.
    patch = {"metadata": {"annotations": annotations}, "spec": {"template": template | {"$patch": "replace"}}}
    return Plan(effect, type(workload), workload, patch, PatchType.STRATEGIC)


def _template_in(record: dict[str, Any]) -> dict[str, Any]:
    template: dict[str, Any] = record.get("data", record)["spec"]["template"]
    template["metadata"]["labels"].pop("pod-template-hash", None)
    return template


async def _get(cluster: Cluster, kind: str, name: str, namespace: str) -> KubeObject:
    try:
        return await cluster.get(_RESOURCES[kind], name, namespace)
    except NotFound:
        raise NotFound(f"There is no {kind} {name} in the namespace {namespace} of {cluster.name}.") from None


def _label(cluster: Cluster, workload: KubeObject) -> str:
    place = f"in the namespace {workload.metadata.namespace} of the cluster {cluster.name}"
    return f"the {type(workload).__name__} {workload.metadata.name} {place}"


def _rollout_caveat(workload: KubeObject) -> str:
    """What a person should know before its pods are replaced. Raises if they would not be."""
    if not isinstance(workload, Deployment):
        is_manual = workload.spec.updateStrategy.type == "OnDelete"
        return " Its strategy is OnDelete, so each pod changes only once it is deleted." if is_manual else ""
    spec: KubeObject = workload.spec
    if spec.paused:
        raise ChatopsError("The Deployment is paused, so nothing would happen. Resume it first.")
    return " Its strategy is Recreate, so all its pods stop first." if spec.strategy.type == "Recreate" else ""
