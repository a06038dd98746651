"""What the checks return."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from ..api import KubeObject


class Subject(NamedTuple):
    """What findings are grouped by: a workload, or an object that belongs to none."""

    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, item: KubeObject) -> "Subject":
        return cls(type(item).__name__, item.metadata.namespace or "", item.metadata.name)

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


@dataclass(frozen=True)
class Finding:
    subject: Subject
    cause: str
    since: datetime
    pod: str = ""
    """The pod that shows it, if any."""
    restarts: int = 0
    crashed_container: str = ""
    """The container whose log may say more."""
    has_restarted: bool = False
    """Then the log that says why is the previous one."""


def condition(item: KubeObject, name: str) -> KubeObject | None:
    conditions = (item.status and item.status.conditions) or []
    return next((each for each in conditions if each.type == name), None)


def is_true(item: KubeObject, name: str) -> bool:
    found = condition(item, name)
    return found is not None and found.status == "True"


def changed_at(item: KubeObject, name: str) -> datetime:
    """When that condition last changed, or else when the object was made."""
    found = condition(item, name)
    moment: datetime = (found and found.lastTransitionTime) or item.metadata.creationTimestamp
    return moment


def is_ready(pod: KubeObject) -> bool:
    if condition(pod, "Ready"):
        return is_true(pod, "Ready")
    statuses = pod.status.containerStatuses
    return bool(statuses) and all(status.ready for status in statuses)


def is_finished(pod: KubeObject) -> bool:
    return pod.status.phase in ("Succeeded", "Failed")
