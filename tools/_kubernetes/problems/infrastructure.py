"""What all workloads stand on: nodes, the scheduler, the controller manager, and the pods of kube-system."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

from lightkube.resources.core_v1 import Node, Pod

from ..api import KubeObject
from ..events import first_seen, last_seen
from ..formatting import counted, listed, one_line
from ..revisions import last_edit
from .containers import PROBE_MEMORY
from .finding import Finding, Subject, changed_at, condition, is_ready
from .pods import check_pod
from .snapshot import SYSTEM, Snapshot

LEASE_TIME = timedelta(minutes=1)

# Conditions that distributions add, and that are good when true. For all others, true is a fault.
_GOOD_CONDITION = re.compile(r"Ready$|Healthy$|EtcdIsVoter|SysctlChanged|^Deprecated")
_TIMEOUT = re.compile(r"(?i)timeout|timed out|deadline exceeded")


def check(snapshot: Snapshot) -> Iterator[Finding]:
    for node in snapshot.all(Node):
        yield from _check_node(snapshot, node)
    yield from _check_slow_nodes(snapshot)
    for name in ("kube-scheduler", "kube-controller-manager"):
        lease = snapshot.find("Lease", SYSTEM, name)
        if lease and lease.spec.renewTime and snapshot.now - lease.spec.renewTime > LEASE_TIME:
            cause = "seems to be down: it has stopped renewing its lease"
            yield Finding(Subject("Component", "", name), cause, lease.spec.renewTime)
    for pod in snapshot.system_pods:
        if not is_ready(pod) and pod.status.phase != "Failed":
            yield from check_pod(snapshot, pod)


def _check_node(snapshot: Snapshot, node: KubeObject) -> Iterator[Finding]:
    subject = Subject.of(node)
    ready = condition(node, "Ready")
    if ready is None or ready.status != "True":
        reason = f"{ready.reason}: {one_line(ready.message)}" if ready else "its kubelet has never reported"
        cause = f"NotReady, {reason}"
        if pods := [pod for pods in snapshot.live_pods.values() for pod in pods if pod.spec.nodeName == subject.name]:
            cause += f". It holds {counted(len(pods), 'pod')}, of {listed(snapshot.workload_of(p).name for p in pods)}"
        yield Finding(subject, cause, changed_at(node, "Ready"))
    for each in node.status.conditions or []:
        if each.status == "True" and not _GOOD_CONDITION.search(each.type):
            yield Finding(subject, f"{each.type}: {one_line(each.message or each.reason)}", changed_at(node, each.type))
    if node.spec.unschedulable:
        yield Finding(subject, "cordoned, so it takes no new pods", last_edit(node)[0])


def _check_slow_nodes(snapshot: Snapshot) -> Iterator[Finding]:
    """The API has no measure of a node's speed. It shows only when probes of several workloads time out on one."""
    timeouts = defaultdict(list)
    workloads = defaultdict(set)
    for pod in snapshot.all(Pod):
        for event in snapshot.warnings(pod):
            is_timeout = event.reason == "Unhealthy" and _TIMEOUT.search(event.message or "")
            if is_timeout and pod.spec.nodeName and snapshot.now - last_seen(event) < PROBE_MEMORY:
                timeouts[pod.spec.nodeName].append(event)
                workloads[pod.spec.nodeName].add(snapshot.workload_of(pod))

    for node, here in workloads.items():
        elsewhere = {workload for other, there in workloads.items() if other != node for workload in there}
        only_here = sorted(workload.name for workload in here - elsewhere)
        if len(only_here) > 1:
            cause = f"may be slow or losing packets: probes of {listed(only_here)} time out here, and on no other node"
            yield Finding(Subject("Node", "", node), cause, min(map(first_seen, timeouts[node])))
