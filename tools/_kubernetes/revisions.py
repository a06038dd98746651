"""A workload's revisions, and how two of them differ."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from lightkube.resources.apps_v1 import ControllerRevision, ReplicaSet

from .api import KubeObject
from .formatting import listed, one_line
from .secrets import without_secrets

RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"
CHANGE_CAUSE = "kubernetes.io/change-cause"
MAX_DIFFERENCES = 15

KEPT_IN = {"Deployment": ReplicaSet, "StatefulSet": ControllerRevision, "DaemonSet": ControllerRevision}
"""Where each kind of workload keeps its revisions."""


@dataclass(frozen=True)
class Revision:
    number: int
    record: KubeObject
    """The ReplicaSet or ControllerRevision."""

    @property
    def template(self) -> dict[str, Any]:
        """The pod template, as it was in the workload."""
        if isinstance(self.record, ControllerRevision):
            data: Any = self.record.data
            return {key: value for key, value in data["spec"]["template"].items() if key != "$patch"}
        template: dict[str, Any] = self.record.spec.template.to_dict()
        template["metadata"]["labels"].pop("pod-template-hash", None)
        return template

    @property
    def images(self) -> str:
        return listed(container["image"] for container in self.template["spec"]["containers"])

    @property
    def cause(self) -> str | None:
        return (self.record.metadata.annotations or {}).get(CHANGE_CAUSE)


def histories(records: list[KubeObject]) -> dict[tuple[str, str, str], list[Revision]]:
    """Each workload's revisions, oldest first, by its kind, namespace and name."""
    found = defaultdict(list)
    for record in records:
        metadata = record.metadata
        if isinstance(record, ControllerRevision):
            number = record.revision
        else:
            number = int((metadata.annotations or {}).get("deployment.kubernetes.io/revision", 0))
        for owner in metadata.ownerReferences or []:
            if number and owner.kind in KEPT_IN and owner.apiVersion == "apps/v1":
                found[owner.kind, metadata.namespace, owner.name].append(Revision(number, record))
    return {workload: sorted(history, key=lambda each: each.number) for workload, history in found.items()}


def last_edit(item: KubeObject) -> tuple[datetime, str]:
    """When anything but its status was last written, and by which program."""
    entries = item.metadata.managedFields or []
    edits = [(entry.time, entry.manager) for entry in entries if entry.time and entry.subresource != "status"]
    return max(edits, default=(item.metadata.creationTimestamp, ""))


def differences(old: Revision, new: Revision) -> list[str]:
    """Such as "containers[api].image: api:1 → api:2". A secret value is said to change, and is not shown."""
    before = _fields(old.template)
    after = _fields(new.template)
    shown_before = _fields(without_secrets(old.template))
    shown_after = _fields(without_secrets(new.template))
    lines = []
    for path in after | before:
        if before.get(path) == after.get(path):
            continue
        if path.endswith(RESTARTED_AT):
            lines += ["restarted"] if path in after else []
        elif path in shown_before or path in shown_after:
            lines.append(f"{path}: {shown_before.get(path, '(not set)')} → {shown_after.get(path, '(not set)')}")
    if len(lines) > MAX_DIFFERENCES:
        lines[MAX_DIFFERENCES:] = [f"and {len(lines) - MAX_DIFFERENCES} more differences"]
    return [one_line(line, 400) for line in lines]


def _fields(template: dict[str, Any]) -> dict[str, str]:
    return {path.removeprefix(".").removeprefix("spec."): value for path, value in _flatten("", template)}


def _flatten(path: str, value: Any) -> Iterator[tuple[str, str]]:
    """Items of a list go by their names, so that adding one does not make all the later ones differ."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _flatten(f"{path}.{key}", child)
    elif isinstance(value, list) and all(isinstance(item, dict) for item in value):
        for index, item in enumerate(value):
            key = "mountPath" if "mountPath" in item else "name"  # One volume may be mounted twice.
            rest = {name: child for name, child in item.items() if name != key}
            yield from _flatten(f"{path}[{item.get(key, index)}]", rest or "(set)")
    elif value is not None:
        yield path, str(value)
