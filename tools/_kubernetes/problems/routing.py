"""Services that lead to no pod, and ingresses that lead to no service."""

import re
from collections.abc import Iterator
from datetime import timedelta
from difflib import get_close_matches

from lightkube.resources.apps_v1 import Deployment, StatefulSet
from lightkube.resources.core_v1 import Service
from lightkube.resources.networking_v1 import Ingress

from ..api import KubeObject
from ..formatting import format_labels, listed, one_line
from ..revisions import last_edit
from .finding import Finding, Subject, is_ready
from .snapshot import Snapshot

_PROXIES = ("istio-proxy", "linkerd-proxy", "envoy", "consul-dataplane", "kuma-sidecar", "daprd", "cloud-sql-proxy")
_SIDE_PORT = re.compile(r"metrics|prom|health|debug|jmx")


def check(snapshot: Snapshot) -> Iterator[Finding]:
    for service in snapshot.all(Service):
        causes = list(_check_load_balancer(snapshot, service))
        if service.spec.selector and service.spec.type != "ExternalName":
            pods = snapshot.pods_behind(service)
            causes += _check_ports(service, pods) if pods else _why_no_pods(snapshot, service)
        for cause in causes:
            yield Finding(Subject.of(service), cause, last_edit(service)[0])

    if Service in snapshot.lists:
        for ingress in snapshot.all(Ingress):
            for cause in _check_backends(snapshot, ingress):
                yield Finding(Subject.of(ingress), cause, last_edit(ingress)[0])


def _check_load_balancer(snapshot: Snapshot, service: KubeObject) -> Iterator[str]:
    if service.spec.type == "LoadBalancer" and not service.status.loadBalancer.ingress:
        if warnings := snapshot.warnings(service):
            yield f"its load balancer has no address: {one_line(warnings[0].message)}"
        elif snapshot.now - service.metadata.creationTimestamp > timedelta(minutes=10):
            yield "its load balancer has no address"


def _why_no_pods(snapshot: Snapshot, service: KubeObject) -> Iterator[str]:
    selector = service.spec.selector
    text = f"has no endpoints: its selector {format_labels(selector)} matches no pod"
    namespace = service.metadata.namespace
    workloads = snapshot.all(Deployment) + snapshot.all(StatefulSet)
    templates = {Subject.of(each): each for each in workloads if each.metadata.namespace == namespace}
    labels = {subject: each.spec.template.metadata.labels or {} for subject, each in templates.items()}
    for subject, workload in templates.items():
        if selector.items() <= labels[subject].items():
            yield f"{text}, since {subject} {'has none' if workload.spec.replicas else 'is scaled to 0'}"
            return

    for subject, pods in snapshot.live_pods.items():
        if subject.namespace == namespace:
            labels.setdefault(subject, pods[0].metadata.labels or {})
    if likely := _likely_target(service, labels):
        theirs = {key: labels[likely][key] for key in selector if key in labels[likely]} or labels[likely]
        text += f". The pods of {likely} have {format_labels(theirs)}"
    yield text


def _likely_target(service: KubeObject, labels: dict[Subject, dict[str, str]]) -> Subject | None:
    """The workload of the service's name, or else the one whose labels are most like its selector."""
    for subject in labels:
        if subject.name == service.metadata.name:
            return subject
    selector = service.spec.selector
    by_text = {
        format_labels({key: theirs.get(key, "") for key in selector}): subject for subject, theirs in labels.items()
    }
    similar = get_close_matches(format_labels(selector), by_text, n=1, cutoff=0.8)
    return by_text[similar[0]] if similar else None


def _check_ports(service: KubeObject, pods: list[KubeObject]) -> Iterator[str]:
    containers = [each for pod in pods for each in pod.spec.containers + (pod.spec.initContainers or [])]
    declared = [port for container in containers for port in container.ports or []]
    for port in service.spec.ports or []:
        target = port.targetPort
        protocols = {each.protocol for each in declared if target in (each.containerPort, each.name)}
        if not protocols and isinstance(target, int) and _may_listen_undeclared(pods, containers, target):
            continue
        if not protocols:
            known = listed(map(_port_as_text, declared)) or "none"
            yield f"its port {port.port} goes to the target port {target}, but its pods declare {known}"
        elif port.protocol not in protocols:
            yield f"its port {port.port} has the protocol {port.protocol}, but its pods serve {listed(protocols)} there"


def _may_listen_undeclared(pods: list[KubeObject], containers: list[KubeObject], port: int) -> bool:
    """Pods need not declare a port that goes by its number, so only the ports of their main work count against it."""
    own_ports = [each for container in containers if container.name not in _PROXIES for each in container.ports or []]
    if all(_SIDE_PORT.search(each.name or "") for each in own_ports):
        return True
    probes = [container.readinessProbe for pod in pods if is_ready(pod) for container in pod.spec.containers]
    handlers = [probe.httpGet or probe.tcpSocket or probe.grpc for probe in probes if probe]
    return any(handler and handler.port == port for handler in handlers)


def _port_as_text(port: KubeObject) -> str:
    return f"{port.containerPort} ({port.name})" if port.name else str(port.containerPort)


def _check_backends(snapshot: Snapshot, ingress: KubeObject) -> Iterator[str]:
    paths = [path for rule in ingress.spec.rules or [] if rule.http for path in rule.http.paths]
    for backend in [ingress.spec.defaultBackend, *(path.backend for path in paths)]:
        # The AWS load balancer controller takes this port name for an action, which has no service.
        if not backend or not backend.service or backend.service.port.name == "use-annotation":
            continue
        name = backend.service.name
        wanted = backend.service.port.number or backend.service.port.name
        service = snapshot.find("Service", ingress.metadata.namespace, name)
        if service is None:
            yield f"leads to the Service {name}, which does not exist"
        elif (ports := service.spec.ports) and not any(wanted in (port.port, port.name) for port in ports):
            yield f"leads to port {wanted} of the Service {name}, which has {listed(str(port.port) for port in ports)}"
