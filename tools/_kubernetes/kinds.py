"""Finds a kind by any of its names, and an object of it. The server's discovery knows custom resources too."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from chatops import ChatopsError

from .api import Cluster, Forbidden, NotFound, checked_name
from .formatting import listed

_DISCOVERY = ",".join(
    f"application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList" for version in ("v2", "v2beta1")
)


@dataclass(frozen=True)
class Kind:
    name: str
    plural: str
    group: str
    version: str
    namespaced: bool
    short_names: tuple[str, ...] = ()

    @property
    def spellings(self) -> list[str]:
        names = [self.plural, self.name.lower(), *self.short_names]
        suffixes = ["", f".{self.group}", f".{self.version}.{self.group}"] if self.group else [""]
        return [name + suffix for name in names for suffix in suffixes]

    def path(self, namespace: str = "", name: str = "") -> str:
        parts = ["apis", self.group, self.version] if self.group else ["api", self.version]
        if namespace and self.namespaced:
            parts += ["namespaces", checked_name(namespace)]
        parts.append(self.plural)
        if name:
            parts.append(checked_name(name))
        return "/".join(parts)


PODS = Kind("Pod", "pods", "", "v1", namespaced=True)


async def discover(cluster: Cluster) -> list[Kind]:
    """In the server's order of preference: the core group first, and each group's preferred version first."""
    groups = []
    for path in ("api", "apis"):
        listing = await cluster.get_json(path, accept=f"{_DISCOVERY},application/json")
        if "items" not in listing:
            raise ChatopsError("Looking up a kind needs Kubernetes 1.27 or newer.")
        groups += listing["items"]
    return [
        Kind(
            name=resource["responseKind"]["kind"],
            plural=resource["resource"],
            group=group["metadata"].get("name", ""),
            version=version["version"],
            namespaced=resource["scope"] == "Namespaced",
            short_names=tuple(resource.get("shortNames", ())),
        )
        for group in groups
        for version in group.get("versions", [])
        for resource in version.get("resources", [])
        if "get" in (resource.get("verbs") or [])
    ]


def find_kind(kinds: list[Kind], text: str) -> Kind:
    spelling = text.strip().lower()
    for kind in kinds:
        if spelling in kind.spellings:
            return kind
    similar = get_close_matches(spelling, {kind.plural for kind in kinds})
    hint = f" Did you mean {' or '.join(similar)}?" if similar else ""
    raise ChatopsError(f"The cluster has no kind {text!r}.{hint}")


async def find_object(cluster: Cluster, kind: Kind, name: str, namespace: str) -> dict[str, Any]:
    if kind.namespaced and not namespace:
        namespace = await _namespace_of(cluster, kind, name)
    try:
        found: dict[str, Any] = await cluster.get_json(kind.path(namespace, name))
    except NotFound:
        place = f" in the namespace {namespace}" if kind.namespaced else ""
        raise NotFound(f"There is no {kind.name} {name}{place}.") from None
    return found


async def _namespace_of(cluster: Cluster, kind: Kind, name: str) -> str:
    try:
        listing = await cluster.get_json(kind.path(), fieldSelector=f"metadata.name={checked_name(name)}")
    except Forbidden:  # The bot's rights may be for one namespace.
        return cluster.default_namespace
    namespaces: list[str] = [item["metadata"]["namespace"] for item in listing["items"]]
    if not namespaces:
        raise NotFound(f"There is no {kind.name} {name} in any namespace.")
    if len(namespaces) > 1:
        raise ChatopsError(f"Several namespaces have a {kind.name} {name}. Name one: {listed(namespaces, 20)}.")
    return namespaces[0]
