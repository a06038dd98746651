"""A pod's containers and their statuses, which Kubernetes keeps in two lists each. Init containers come first."""

from .api import KubeObject


def containers_of(pod: KubeObject) -> list[KubeObject]:
    return [*(pod.spec.initContainers or []), *pod.spec.containers]


def statuses_of(pod: KubeObject) -> list[KubeObject]:
    return [*(pod.status.initContainerStatuses or []), *(pod.status.containerStatuses or [])]
