"""Gets, lists and describes objects of any kind."""

from collections.abc import Awaitable
from typing import Any

import yaml
from lightkube.models.meta_v1 import LabelSelector
from lightkube.resources.core_v1 import Event

from . import events, selectors
from .api import Cluster, Forbidden
from .formatting import Clock, first_that_fit, format_labels, one_line
from .kinds import PODS, Kind, discover, find_kind, find_object
from .noise import remove_noise
from .secrets import without_secrets

MAX_ROWS = 200
MAX_LIST_CHARACTERS = 10_000
MAX_PODS_DESCRIBED = 20

_TABLE = "application/json;as=Table;v=v1;g=meta.k8s.io"
_WORKLOADS = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job")


async def get(cluster: Cluster, kind_name: str, name: str, namespace: str, selector: str) -> str:
    kind = find_kind(await discover(cluster), kind_name)
    if name:
        return _as_yaml(await find_object(cluster, kind, name, namespace))
    if table := await _table(cluster, kind, namespace, {"labelSelector": selector}, MAX_ROWS):
        return table
    await cluster.require_namespace(namespace)
    place = f" in the namespace {namespace}" if namespace and kind.namespaced else ""
    labels = f" with the labels {selector}" if selector else ""
    return f"There are no {kind.plural}{place}{labels}."


async def describe(cluster: Cluster, kind_name: str, name: str, namespace: str, clock: Clock) -> str:
    kind = find_kind(await discover(cluster), kind_name)
    item = await find_object(cluster, kind, name, namespace)
    namespace = item["metadata"].get("namespace", "")
    sections = [_as_yaml(item)]
    if query := pod_query(item):
        sections.append(await _section("Pods", _table(cluster, PODS, namespace, query, MAX_PODS_DESCRIBED)))
    sections.append(await _section("Events", _events_of(cluster, kind, name, namespace, clock)))
    return "\n\n".join(sections)


def pod_query(item: dict[str, Any]) -> dict[str, str]:
    """The query that lists a workload's, a service's or a node's pods. It is empty for what has none."""
    if item["apiVersion"] not in ("v1", "apps/v1", "batch/v1"):
        return {}
    if item["kind"] == "Node":
        return {"fieldSelector": f"spec.nodeName={item['metadata']['name']}"}
    selector = item.get("spec", {}).get("selector")
    if selector and item["kind"] == "Service":
        return {"labelSelector": format_labels(selector)}
    if selector and item["kind"] in _WORKLOADS:
        return {"labelSelector": selectors.as_text(LabelSelector.from_dict(selector))}
    return {}


def _as_yaml(item: dict[str, Any]) -> str:
    shown = without_secrets(item)
    remove_noise(shown)
    return yaml.dump(shown, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000).rstrip()


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        """A file in a ConfigMap keeps its lines."""
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


async def _section(title: str, reading: Awaitable[str]) -> str:
    try:
        return f"{title}:\n{await reading or 'None.'}"
    except Forbidden as refusal:
        return f"{title}:\n{refusal}"


async def _events_of(cluster: Cluster, kind: Kind, name: str, namespace: str, clock: Clock) -> str:
    if kind.name in _WORKLOADS:  # What goes wrong is told of its replica sets and pods.
        found = [event for event in await cluster.list(Event, namespace) if events.is_of_family(event, name)]
    else:
        fields = {"involvedObject.kind": kind.name, "involvedObject.name": name}
        found = await cluster.list(Event, namespace, fields=fields)
    return events.as_text(found, clock, characters=3000)


async def _table(cluster: Cluster, kind: Kind, namespace: str, query: dict[str, str], limit: int) -> str:
    """The columns of `kubectl get`, which the server chooses. Empty if there are no rows."""
    table = await cluster.get_json(kind.path(namespace), accept=_TABLE, limit=limit, **query)
    rows = table.get("rows") or []
    if not rows:
        return ""
    columns = table["columnDefinitions"]
    shown = [index for index, column in enumerate(columns) if not column["priority"] or column["name"] == "Node"]
    grid = [[columns[index]["name"].upper() for index in shown]]
    grid += [[_cell(row["cells"][index]) for index in shown] for row in rows]
    if kind.namespaced and not namespace:
        namespaces = ["NAMESPACE", *(row["object"]["metadata"]["namespace"] for row in rows)]
        grid = [[first, *cells] for first, cells in zip(namespaces, grid, strict=True)]

    lines = first_that_fit((" | ".join(cells) for cells in grid), MAX_LIST_CHARACTERS)
    left_out = len(grid) - len(lines) + table["metadata"].get("remainingItemCount", 0)
    # With a selector, the server says that there are more, but not how many.
    is_uncounted = table["metadata"].get("continue") and "remainingItemCount" not in table["metadata"]
    if left_out or is_uncounted:
        count = "" if is_uncounted else f"{left_out} "
        lines.append(f"There are {count}more. Narrow the list by a namespace or a selector.")
    return "\n".join(lines)


def _cell(value: object) -> str:
    return "" if value is None else one_line(str(value), 200)
