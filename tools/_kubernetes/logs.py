"""The logs of a pod, or of a workload's pods merged by time."""

import asyncio
import re
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from math import ceil
from typing import Any

from lightkube.resources.batch_v1 import Job
from lightkube.resources.core_v1 import Pod

from chatops import ChatopsError

from .api import Cluster, Forbidden, KubeObject, NotFound
from .formatting import counted, listed
from .kinds import PODS, discover, find_kind, find_object
from .objects import pod_query
from .pod_parts import containers_of, statuses_of

MAX_CONTAINERS = 20
MAX_CHARACTERS = 2_000_000

_KINDS_WITH_LOGS = ("pod", "deployment", "statefulset", "daemonset", "job", "cronjob", "service")
_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(\.\d+)?(Z|[+-]\d\d:\d\d) ")


@dataclass(frozen=True)
class LogRange:
    lines: int
    previous: bool = False
    last: timedelta | None = None


@dataclass(frozen=True)
class LogSource:
    namespace: str
    pod: str
    container: str

    def __str__(self) -> str:
        return f"{self.pod}/{self.container}"


@dataclass(frozen=True)
class LogLine:
    time: str
    """In RFC 3339, to the second."""
    fraction: str
    text: str


async def read(cluster: Cluster, name: str, namespace: str, container: str, window: LogRange) -> str:
    owner = await _find_owner(cluster, name, namespace)
    pods = await _pods_of(cluster, owner)
    if not pods:
        return f"{owner['kind']} {owner['metadata']['name']} has no pods, so it has no logs."
    sources = _sources(pods, container, window.previous)
    chosen = sources[:MAX_CONTAINERS]
    share = MAX_CHARACTERS // len(chosen)
    readings = [read_container(cluster, source, window, share) for source in chosen]
    results = await asyncio.gather(*readings, return_exceptions=True)

    notes = []
    logs = {}
    for source, result in zip(chosen, results, strict=True):
        if isinstance(result, list):
            logs[source] = result
            limit = ", which is the most that was asked for" if len(result) == window.lines else ""
            notes.append(f"{source}: the last {counted(len(result), 'line')}{limit}.")
        elif isinstance(result, ChatopsError) and not isinstance(result, Forbidden) and len(chosen) > 1:
            notes.append(f"{source}: {result}")
        else:
            raise result
    if len(sources) > len(chosen):
        notes.append(f"{len(sources) - len(chosen)} more containers were not read. Failing pods were read first.")
    return "\n".join(notes + await asyncio.to_thread(_merge, logs))


async def read_container(cluster: Cluster, source: LogSource, window: LogRange, characters: int) -> list[LogLine]:
    """The latest lines that fit. The API's own limit of bytes would keep the oldest."""
    query: dict[str, str | int] = {"container": source.container, "tailLines": window.lines, "timestamps": "true"}
    if window.previous:
        query["previous"] = "true"
    if window.last:
        query["sinceSeconds"] = ceil(window.last.total_seconds())
    lines: deque[LogLine] = deque()
    size = 0
    async for text in cluster.get_lines(f"{PODS.path(source.namespace, source.pod)}/log", **query):
        if stamp := _TIMESTAMP.match(text):
            line = LogLine(stamp[1] + stamp[3], stamp[2] or "", text[stamp.end() :][:characters])
        elif lines:  # It continues the line before, as after a carriage return.
            line = LogLine(lines[-1].time, lines[-1].fraction, text[:characters])
        else:
            line = LogLine("", "", text[:characters])
        lines.append(line)
        size += len(line.text)
        while size > characters:
            size -= len(lines.popleft().text)
    return list(lines)


def _merge(logs: dict[LogSource, list[LogLine]]) -> list[str]:
    if len(logs) == 1:
        return [f"{line.time} {line.text}" for lines in logs.values() for line in lines]
    labelled = [(source, line) for source, lines in logs.items() for line in lines]
    labelled.sort(key=lambda pair: (pair[1].time, pair[1].fraction))
    return [f"{line.time} [{source}] {line.text}" for source, line in labelled]


async def _find_owner(cluster: Cluster, name: str, namespace: str) -> dict[str, Any]:
    kinds = await discover(cluster)
    kind_name, _, name = name.rpartition("/")
    if kind_name:
        return await find_object(cluster, find_kind(kinds, kind_name), name, namespace)
    for kind_name in _KINDS_WITH_LOGS:
        with suppress(NotFound):
            return await find_object(cluster, find_kind(kinds, kind_name), name, namespace)
    raise NotFound(f"There is no pod, workload or service {name} in {namespace or 'any namespace'}.")


async def _pods_of(cluster: Cluster, owner: dict[str, Any]) -> list[KubeObject]:
    if owner["kind"] == "Pod":
        return [Pod.from_dict(owner)]
    namespace = owner["metadata"].get("namespace", "")
    if owner["kind"] == "CronJob":
        jobs = [job for job in await cluster.list(Job, namespace) if _is_owned_by(job, owner["metadata"]["uid"])]
        if not jobs:
            return []
        query = {"labelSelector": f"job-name in ({','.join(job.metadata.name for job in jobs)})"}
    else:
        query = pod_query(owner)
    if not query:
        return []
    listing = await cluster.get_json(PODS.path(namespace), **query)
    return [Pod.from_dict(item) for item in listing["items"]]


def _is_owned_by(item: KubeObject, uid: str) -> bool:
    return any(owner.uid == uid for owner in item.metadata.ownerReferences or [])


def _sources(pods: list[KubeObject], container: str, previous: bool) -> list[LogSource]:
    """Those of failing pods come first."""
    sources = []
    for pod in sorted(pods, key=_trouble, reverse=True):
        if container:
            names = [name for name in _container_names(pod) if name == container]
        else:
            names = _containers_worth_reading(pod, previous)
        sources += [LogSource(pod.metadata.namespace, pod.metadata.name, name) for name in names]
    if sources:
        return sources
    if container:
        raise NotFound(f"There is no container {container}. There are: {listed(_container_names(pods[0]), 20)}.")
    raise NotFound("No container of it has restarted, so there is no previous log.")


def _trouble(pod: KubeObject) -> tuple[bool, int]:
    statuses = statuses_of(pod)
    is_failing = pod.status.phase != "Succeeded" and not all(status.ready for status in statuses)
    return is_failing, sum(status.restartCount for status in statuses)


def _container_names(pod: KubeObject) -> list[str]:
    return [each.name for each in containers_of(pod)]


def _containers_worth_reading(pod: KubeObject, previous: bool) -> list[str]:
    if previous:
        return [each.name for each in statuses_of(pod) if each.restartCount or each.lastState.terminated]
    initializers = pod.status.initContainerStatuses or []
    finished = {each.name for each in initializers if each.state.terminated and each.state.terminated.exitCode == 0}
    return [name for name in _container_names(pod) if name not in finished]
