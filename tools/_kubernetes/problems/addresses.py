"""Variables that hold the address of a service which does not exist, or of a port which it does not have."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from lightkube.resources.core_v1 import Service

from ..api import KubeObject
from ..formatting import listed
from ..pod_parts import containers_of
from .finding import Finding
from .snapshot import Snapshot

_NAME_OF_ADDRESS = re.compile(r"(?i)(.*_)?(addr|address|host|endpoint|url|uri|server|broker|upstream|backend)(e?s)?")
_NAME_OF_HOST = re.compile(r"(?i)(.*_)?(addr|address|host)|.+_hostname|pghost")
_ADDRESS = re.compile(
    r"(?:(?:jdbc:)?(?P<scheme>https?|wss?|grpc|tcp|rediss?|postgres(?:ql)?|mysql|mongodb|amqps?|nats)://(?:.*@)?)?"
    r"(?P<host>[a-z][a-z0-9-]*(?:\.[a-z0-9-]+)*)(?::(?P<port>\d{1,5}))?(?(scheme)(?:[/?].*)?)"
)
_NOT_SERVICES = ("localhost", "true", "false", "none", "null", "auto", "all", "any", "metadata")
_TOP_LEVEL_DOMAINS = ("ai", "app", "cloud", "com", "dev", "io", "net", "org")  # These may be namespaces too.


def check(snapshot: Snapshot) -> Iterator[Finding]:
    if Service not in snapshot.lists:
        return
    services: dict[str, dict[str, KubeObject]] = {workload.namespace: {} for workload in snapshot.live_pods}
    for service in snapshot.lists[Service]:
        services.setdefault(service.metadata.namespace, {})[service.metadata.name] = service

    for workload, pods in snapshot.live_pods.items():
        pod = max(pods, key=lambda pod: pod.metadata.creationTimestamp)
        aliases = [name for alias in pod.spec.hostAliases or [] for name in alias.hostnames or []]
        for variable, value in _variables(snapshot, pod):
            for host, port in _addresses(variable, value):
                if host in (*_NOT_SERVICES, *aliases, pod.spec.hostname):
                    continue
                if fault := _fault(snapshot, services, workload.namespace, host, port):
                    # Only the host and the port are shown: the rest of a URL may hold a password.
                    address = f"{host}:{port}" if port else host
                    cause = f"the variable {variable} points at {address}, but {fault}"
                    yield Finding(workload, cause, pod.metadata.creationTimestamp)


def _variables(snapshot: Snapshot, pod: KubeObject) -> Iterator[tuple[str, str]]:
    """Those that are written in the pod or in a ConfigMap. Secrets are not read."""

    def config_map(name: str) -> dict[str, str]:
        found = snapshot.find("ConfigMap", pod.metadata.namespace, name)
        return (found and found.data) or {}

    for container in containers_of(pod):
        values: dict[str, str | None] = {}
        for source in container.envFrom or []:
            if source.configMapRef:
                prefix = source.prefix or ""
                values |= {prefix + key: value for key, value in config_map(source.configMapRef.name).items()}
        for variable in container.env or []:
            reference = variable.valueFrom and variable.valueFrom.configMapKeyRef
            values[variable.name] = config_map(reference.name).get(reference.key) if reference else variable.value
        yield from ((name, value) for name, value in values.items() if value)


def _addresses(variable: str, value: str) -> Iterator[tuple[str, int | None]]:
    """A bare word, or "redis:7", is an address only if the variable's name says so."""
    parts = [value] if "@" in value else value.split(",")
    for part in parts:
        found = _ADDRESS.fullmatch(part.strip())
        if found is None:
            continue
        name_pattern = _NAME_OF_ADDRESS if found["port"] else _NAME_OF_HOST
        if found["scheme"] or ".svc" in found["host"] or name_pattern.fullmatch(variable):
            yield found["host"], int(found["port"]) if found["port"] else None


def _fault(
    snapshot: Snapshot, services: dict[str, dict[str, KubeObject]], home: str, host: str, port: int | None
) -> str:
    match host.removesuffix(".cluster.local").split("."):
        case [name]:
            namespace = home
        case [name, namespace] if namespace in services and namespace not in _TOP_LEVEL_DOMAINS:
            pass
        case [*_, name, namespace, "svc"]:
            pass
        case _:  # It is outside the cluster.
            return ""
    if namespace != home and not snapshot.has_all_services:
        return ""
    known = services.get(namespace, {})
    if name not in known:
        similar = get_close_matches(name, known, n=1)
        return f"{namespace} has no Service {name}" + (f" (it has {similar[0]})" if similar else "")
    spec = known[name].spec
    ports = [each.port for each in spec.ports or []]
    is_proxied = spec.type != "ExternalName" and spec.clusterIP != "None"  # The others pass any port.
    if port and is_proxied and port not in ports:
        return f"that Service has only the port {listed(map(str, ports))}"
    return ""
