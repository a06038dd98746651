"""Why a pod has no node: the scheduler's words, and the part of the pod that they are about."""

from collections.abc import Iterator

from lightkube.resources.core_v1 import Node, ResourceQuota
from lightkube.utils.quantity import parse_quantity

from .. import selectors
from ..api import KubeObject
from ..formatting import format_labels, listed, one_line
from .finding import condition
from .snapshot import Snapshot


def why_pending(snapshot: Snapshot, pod: KubeObject) -> str:
    if gates := pod.spec.schedulingGates:
        return f"held back by the scheduling gates {listed(gate.name for gate in gates)}"
    scheduled = condition(pod, "PodScheduled")
    if scheduled is None:
        return f"Pending, and the scheduler {pod.spec.schedulerName} has not looked at it: is that running?"
    message = scheduled.message or scheduled.reason or ""
    for suffix in (" no new claims to deallocate", " preemption:", ". not found"):
        message = message.partition(suffix)[0]
    return ". ".join([f"cannot be scheduled: {one_line(message, 500)}", *_details(snapshot, pod, message)])


def _details(snapshot: Snapshot, pod: KubeObject, message: str) -> Iterator[str]:
    wanted = (pod.spec.nodeSelector or {}).items()
    nodes = [node for node in snapshot.all(Node) if wanted <= (node.metadata.labels or {}).items()]
    if "Insufficient" in message:
        yield from _shortages(pod, nodes, message)
    if "node affinity/selector" in message:
        yield from _node_rules(pod)
    if "pod affinity" in message or "pod anti-affinity" in message:
        yield from _pod_rules(pod)
    if "untolerated taint" in message:
        taints = [taint for node in nodes for taint in node.spec.taints or [] if taint.effect != "PreferNoSchedule"]
        if taints:
            yield f"Taints: {listed(map(_taint_as_text, taints))}"
    if cordoned := listed(node.metadata.name for node in nodes if node.spec.unschedulable):
        yield f"Cordoned: {cordoned}"
    if "persistentvolumeclaim" in message and "not found" in message:
        yield from _storage_quotas(snapshot, pod.metadata.namespace)


def _taint_as_text(taint: KubeObject) -> str:
    value = f"={taint.value}" if taint.value else ""
    return f"{taint.key}{value}:{taint.effect}"


def _shortages(pod: KubeObject, nodes: list[KubeObject], message: str) -> Iterator[str]:
    requests = [container.resources.requests or {} for container in pod.spec.containers]
    for resource in dict.fromkeys(name for request in requests for name in request):
        if f"Insufficient {resource}" not in message:
            continue
        amounts = " + ".join(request[resource] for request in requests if resource in request)
        text = f"It requests {amounts} {resource}"
        if sizes := [(node.status.allocatable or {}).get(resource, "0") for node in nodes]:
            text += f", and the largest node has {max(sizes, key=lambda size: parse_quantity(size) or 0)} in all"
        yield text


def _node_rules(pod: KubeObject) -> Iterator[str]:
    if pod.spec.nodeSelector:
        yield f"Its node selector is {format_labels(pod.spec.nodeSelector)}"
    affinity = pod.spec.affinity and pod.spec.affinity.nodeAffinity
    if required := affinity and affinity.requiredDuringSchedulingIgnoredDuringExecution:
        terms = [(term.matchExpressions or []) + (term.matchFields or []) for term in required.nodeSelectorTerms]
        yield "Its node affinity is " + " or ".join(",".join(map(selectors.rule_as_text, term)) for term in terms)


def _pod_rules(pod: KubeObject) -> Iterator[str]:
    if not (affinity := pod.spec.affinity):
        return
    for verb, rules in (("needs", affinity.podAffinity), ("avoids", affinity.podAntiAffinity)):
        for term in (rules and rules.requiredDuringSchedulingIgnoredDuringExecution) or []:
            if term.labelSelector:
                yield f"It {verb} pods with {selectors.as_text(term.labelSelector)} in the same {term.topologyKey}"


def _storage_quotas(snapshot: Snapshot, namespace: str) -> Iterator[str]:
    """A claim that a quota refused leaves no other trace."""
    for quota in snapshot.all(ResourceQuota):
        for resource, limit in (quota.spec.hard or {}).items():
            if quota.metadata.namespace == namespace and resource.endswith(("requests.storage", "volumeclaims")):
                yield f"The quota {quota.metadata.name}, of {limit} {resource}, may have refused the claim"
