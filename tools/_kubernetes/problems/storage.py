"""Why a claim has no volume. Kubernetes says only that none fits, so each volume is compared with the claim."""

from collections import defaultdict
from collections.abc import Iterator

from lightkube.resources.core_v1 import PersistentVolume, PersistentVolumeClaim
from lightkube.resources.storage_v1 import StorageClass
from lightkube.utils.quantity import parse_quantity

from .. import selectors
from ..api import KubeObject
from ..formatting import listed, one_line
from .finding import Finding, Subject
from .snapshot import Snapshot

_NO_PROVISIONER = "kubernetes.io/no-provisioner"


def check(snapshot: Snapshot) -> Iterator[Finding]:
    users = defaultdict(set)
    for workload, pods in snapshot.live_pods.items():
        for volume in (volume for pod in pods for volume in pod.spec.volumes or []):
            if volume.persistentVolumeClaim:
                users[workload.namespace, volume.persistentVolumeClaim.claimName].add(workload)

    for claim in snapshot.all(PersistentVolumeClaim):
        if claim.status.phase == "Bound":
            continue
        workloads = users[claim.metadata.namespace, claim.metadata.name]
        storage_class = snapshot.find("StorageClass", "", claim.spec.storageClassName)
        if storage_class and _waits_for_a_pod(claim, storage_class, is_used=bool(workloads)):
            continue
        reasons = "; ".join(_reasons(snapshot, claim, storage_class))
        cause = f"the claim {claim.metadata.name} is {claim.status.phase}" + (f": {reasons}" if reasons else "")
        for subject in sorted(workloads) or [Subject.of(claim)]:
            yield Finding(subject, cause, claim.metadata.creationTimestamp)


def _waits_for_a_pod(claim: KubeObject, storage_class: KubeObject, is_used: bool) -> bool:
    """Such a class makes no volume until a pod has a node, so the fault is not the claim's."""
    if claim.status.phase != "Pending" or storage_class.volumeBindingMode != "WaitForFirstConsumer":
        return False
    if storage_class.provisioner == _NO_PROVISIONER:
        return not is_used
    return "volume.kubernetes.io/selected-node" not in (claim.metadata.annotations or {})


def _reasons(snapshot: Snapshot, claim: KubeObject, storage_class: KubeObject | None) -> Iterator[str]:
    if claim.status.phase == "Lost":
        yield f"its volume {claim.spec.volumeName} is gone"
        return
    warnings = snapshot.warnings(claim)
    if storage_class and storage_class.provisioner != _NO_PROVISIONER and not claim.spec.volumeName:
        waiting = f"the provisioner {storage_class.provisioner} has not made a volume"
        yield one_line(warnings[0].message) if warnings else waiting
        return

    volumes = snapshot.all(PersistentVolume)
    class_name = claim.spec.storageClassName
    # Volumes that are made by hand may share a class that exists only as a name.
    is_unknown_class = not storage_class and all(volume.spec.storageClassName != class_name for volume in volumes)
    if class_name and is_unknown_class and StorageClass in snapshot.lists:
        classes = listed(each.metadata.name for each in snapshot.all(StorageClass)) or "none"
        yield f"the storage class {class_name} does not exist (there are: {classes})"
        volumes = [volume for volume in volumes if len(_mismatches(claim, volume)) == 1]
        if not volumes:
            return
    if PersistentVolume in snapshot.lists:
        yield from _nearest_volumes(claim, volumes)
    elif warnings:
        yield one_line(warnings[0].message)


def _nearest_volumes(claim: KubeObject, volumes: list[KubeObject]) -> Iterator[str]:
    if wanted := claim.spec.volumeName:
        volumes = [volume for volume in volumes if volume.metadata.name == wanted]
    if not volumes:
        yield f"the volume {wanted} does not exist" if wanted else "there is no volume, and no class that makes one"
        return
    of_its_class = [each for each in volumes if _class_of(each) == _class_of(claim)]
    mismatches = {volume.metadata.name: _mismatches(claim, volume) for volume in of_its_class or volumes}
    fewest = min(map(len, mismatches.values()))
    nearest = [name for name in mismatches if len(mismatches[name]) == fewest]
    for name in nearest[:2]:
        yield f"the volume {name} {' and '.join(mismatches[name]) or 'fits, but is not bound yet'}"


def _class_of(item: KubeObject) -> str:
    return item.spec.storageClassName or "(none)"


def _mismatches(claim: KubeObject, volume: KubeObject) -> list[str]:
    wanted = claim.spec
    offered = volume.spec
    mismatches = []
    if _class_of(volume) != _class_of(claim):
        mismatches.append(f"has the class {_class_of(volume)}, not {_class_of(claim)}")
    size = wanted.resources.requests["storage"]
    if (parse_quantity(offered.capacity["storage"]) or 0) < (parse_quantity(size) or 0):
        mismatches.append(f"is too small, with {offered.capacity['storage']} of the {size} requested")
    if not set(wanted.accessModes) <= set(offered.accessModes):
        mismatches.append(f"has the access mode {listed(offered.accessModes)}, not {listed(wanted.accessModes)}")
    if wanted.volumeMode != offered.volumeMode:
        mismatches.append(f"has the volume mode {offered.volumeMode}, not {wanted.volumeMode}")
    if wanted.selector and not selectors.matches(wanted.selector, volume.metadata.labels):
        mismatches.append(f"does not match the selector {selectors.as_text(wanted.selector)}")
    if holder := offered.claimRef:
        is_same_name = (holder.namespace, holder.name) == (claim.metadata.namespace, claim.metadata.name)
        if not is_same_name or holder.uid not in (None, claim.metadata.uid):
            mismatches.append(f"is taken by the claim {holder.namespace}/{holder.name} ({volume.status.phase})")
    return mismatches
