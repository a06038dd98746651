"""The connection to the API server, and its failures in plain words."""

import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any, Self

import httpx2
from lightkube import ALL_NS, ApiError, AsyncClient, ConfigError, KubeConfig
from lightkube.config import models
from lightkube.core.resource import NamespacedResource
from lightkube.resources.core_v1 import Namespace
from lightkube.types import PatchType

from chatops import ChatopsError, proxy_for

from .formatting import listed
from .kubeconfig import bearer_token, load_context, tls_context

KubeObject = Any
"""One of lightkube's objects. Their types make every field optional, even those that the server always fills."""

TIMEOUT = httpx2.Timeout(30, connect=5)
PAGE_SIZE = 1000

_REFUSAL = re.compile(
    r'User "(?P<user>.*)" cannot (?P<verb>\w+) resource "(?P<resource>[^"]+)" in API group "(?P<group>[^"]*)"'
    r'(?: in the namespace "(?P<namespace>[^"]+)")?'
)


class NotFound(ChatopsError):
    pass


class Forbidden(ChatopsError):
    """RBAC refused. `right` is what is missing, such as "list deployments.apps"."""

    def __init__(self, refusal: re.Match[str]) -> None:
        resource, slash, subresource = refusal["resource"].partition("/")
        group = f".{refusal['group']}" if refusal["group"] else ""
        self.right = f"{refusal['verb']} {resource}{group}{slash}{subresource}"
        place = f"in the namespace {refusal['namespace']}" if refusal["namespace"] else "across the cluster"
        super().__init__(f"Kubernetes refused: {refusal['user']} lacks the RBAC right to {self.right} {place}.")


class Cluster:
    """Use it in `async with`, for one call of a tool, so that renewed credentials are picked up."""

    def __init__(self, context: str, name: str) -> None:
        self.name = name
        self._config = load_context(context)
        self.default_namespace = self._config.namespace

    async def __aenter__(self) -> Self:
        server = self._config.cluster.server
        proxy = proxy_for(server)
        try:
            token = await bearer_token(self._config)
            tls = tls_context(self._config)
        except (ChatopsError, ConfigError, OSError, ValueError) as error:
            raise ChatopsError(f"The credentials for {self.name} cannot be used: {error}") from None
        transport = httpx2.AsyncHTTPTransport(verify=tls, proxy=str(proxy) if proxy else None)
        options: dict[str, Any] = {"transport": transport, "timeout": TIMEOUT, "trust_env": False}
        config = KubeConfig.from_one(cluster=models.Cluster(server), user=models.User(token=token))
        self._client: Any = AsyncClient(config, namespace=self.default_namespace, field_manager="chatops", **options)
        # For what lightkube's client cannot ask: discovery, tables, and the log of a previous container.
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._http = httpx2.AsyncClient(base_url=server, headers=headers, **options)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()
        await self._http.aclose()

    async def get(self, resource: type, name: str, namespace: str = "") -> KubeObject:
        with self._plain_errors():
            return await self._client.get(resource, checked_name(name), namespace=checked_name(namespace) or None)

    async def list(self, resource: type, namespace: str = "", **selectors: Any) -> list[KubeObject]:
        """No namespace means all. The selectors are lightkube's `labels` and `fields`."""
        scope = (checked_name(namespace) or ALL_NS) if issubclass(resource, NamespacedResource) else None
        with self._plain_errors():
            items = self._client.list(resource, namespace=scope, chunk_size=PAGE_SIZE, **selectors)
            return [item async for item in items]

    async def patch(self, resource: type, name: str, namespace: str, patch: object, patch_type: PatchType) -> None:
        with self._plain_errors():
            await self._client.patch(
                resource, checked_name(name), patch, namespace=checked_name(namespace), patch_type=patch_type
            )

    async def get_json(self, path: str, accept: str = "application/json", **query: str | int) -> Any:
        with self._plain_errors():
            response = await self._http.get(path, params=query, headers={"Accept": accept})
            await _raise_for_status(response)
            return response.json()

    async def get_lines(self, path: str, **query: str | int) -> AsyncIterator[str]:
        with self._plain_errors():
            async with self._http.stream("GET", path, params=query) as response:
                await _raise_for_status(response)
                async for line in response.aiter_lines():
                    yield line

    async def require_namespace(self, namespace: str) -> None:
        """The API answers a misspelt namespace with empty lists, which would read as "all is well"."""
        if not namespace:
            return
        try:
            names = [each.metadata.name for each in await self.list(Namespace)]
        except Forbidden:
            return
        if namespace not in names:
            raise NotFound(
                f"{self.name} has no namespace {namespace}. Leave it out for all, or use: {listed(names, 40)}."
            )

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            message = (error.status.message or "").strip()[:500]
            if refusal := _REFUSAL.search(message):
                raise Forbidden(refusal) from None
            if error.response.status_code == 401:
                raise ChatopsError(f"{self.name} does not accept the bot's credentials. Have they expired?") from None
            if error.response.status_code == 404:
                raise NotFound(f"Kubernetes answered: {message}") from None
            raise ChatopsError(f"Kubernetes answered {error.response.status_code}: {message}") from None
        except httpx2.HTTPError as error:
            reason = str(error) or type(error).__name__
            raise ChatopsError(f"{self.name} at {self._config.cluster.server} does not answer: {reason}") from None


def checked_name(name: str) -> str:
    """A name goes into a URL's path, where "../secrets/db" would lead to another object."""
    if name in (".", "..") or re.search(r"[/\\%?#*,=\s]", name):
        raise ChatopsError(f"{name!r} cannot be a name in Kubernetes.")
    return name


async def _raise_for_status(response: httpx2.Response) -> None:
    if not response.is_success:
        await response.aread()
        raise ApiError(request=response.request, response=response)
