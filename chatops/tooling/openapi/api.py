"""`openapi()`: loads a description, and binds its operations to a server and its credentials."""

import asyncio
import inspect
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, Unpack
from urllib.request import url2pathname

from yarl import URL

from ...core.answer import File
from ...core.download import same_origin
from ...core.errors import ChatopsError
from ..arguments import SchemaParameters
from ..auth import ApiAccess, Auth, Certificate, FilePath, http_url
from ..identity import text_without_secrets, values_without_secrets
from ..naming import tool_name
from ..options import Options
from ..tool import Tool
from ..toolset import ServerDown, ToolSet
from .document import ApiDocument
from .operations import READING_METHODS, Operation, Route, credential_names, read_operation, routes
from .request import ApiRequest, build_request
from .response import text_or_file
from .transport import send

_MAX_SPEC_BYTES = 64 * 2**20
_SPEC_TIMEOUT = 60
_START_SECONDS = 20


def openapi(
    spec: FilePath,
    base_url: str | None = None,
    *,
    include: str | Sequence[str] = "*",
    prefix: str | None = None,
    auth: Auth | None = None,
    headers: Mapping[str, str] | None = None,
    ca: FilePath | None = None,
    cert: Certificate | None = None,
    **options: Unpack[Options],
) -> ToolSet:
    """The operations of an API, as tools. All but GET and HEAD ask for confirmation.

    Args:
        spec: A URL, or a path relative to the calling file.
        base_url: Replaces the server that the spec names.
        include: Patterns for the operations to keep, matched against operationIds, tags and routes ("GET /pets/*").
        prefix: Starts each tool's name. By default, the name of the variable that holds the result and `_`.
    """
    frame = inspect.currentframe()
    assert frame and frame.f_back
    caller_globals = frame.f_back.f_globals
    location: URL | Path
    if str(spec).startswith(("http://", "https://")):
        location = http_url(str(spec), "spec")
    elif "__file__" in caller_globals:
        location = Path(caller_globals["__file__"]).parent / spec
    else:
        location = Path(spec)
    base = None if base_url is None else http_url(base_url, "base_url")
    patterns = [include] if isinstance(include, str) else list(include)
    access = ApiAccess(auth, headers, ca, cert)
    return _ApiTools(location, base, patterns, prefix, caller_globals, access, options)


class _ApiTools(ToolSet):
    def __init__(
        self,
        spec: URL | Path,
        base_url: URL | None,
        patterns: list[str],
        prefix: str | None,
        caller_globals: Mapping[str, Any],
        access: ApiAccess,
        options: Options,
    ) -> None:
        self.needs_server = isinstance(spec, URL)
        if isinstance(spec, URL):
            self._spec_url = spec
            self._spec_label = str(spec.with_user(None).with_query(None))
        else:
            self._spec_url = URL(spec.absolute().as_uri())
            self._spec_label = str(spec)
        super().__init__(f"The API description {self._spec_label}", _START_SECONDS if self.needs_server else None)
        self._base_url = base_url
        self._patterns = patterns
        self._prefix = prefix
        self._caller_globals = caller_globals
        self._access = access
        self._options = options

    async def _load(self) -> Sequence[Tool]:
        try:
            return await asyncio.to_thread(self._read_tools, asyncio.get_running_loop())
        except ChatopsError as error:
            failure = ServerDown if isinstance(error, ServerDown) else ChatopsError
            raise failure(f"Cannot use the API description {self._spec_label}. {error}") from None
        except (LookupError, AttributeError, TypeError, ValueError, RecursionError) as error:
            raise ChatopsError(f"{self.label} is malformed: {error!r}.") from error

    def _read_tools(self, loop: asyncio.AbstractEventLoop) -> list[Tool]:
        """Runs in a thread. Downloads go to `loop`."""
        _ = self._access.tls  # a wrong certificate path should stop the start, not the first call
        document = ApiDocument(str(self._spec_url), partial(self._read_file, loop))
        reserved_names = self._reserved_names(document)
        prefix = self._name_prefix()
        tools: dict[str, Tool] = {}
        for route in self._included(list(routes(document))):
            name = tool_name(prefix, route.id, taken=tools)
            tools[name] = self._make_tool(name, read_operation(document, route, reserved_names))
        return list(tools.values())

    def _included(self, all_routes: list[Route]) -> list[Route]:
        if not all_routes and self._patterns == ["*"]:
            raise ChatopsError("It has no operations under `paths`.")
        for pattern in self._patterns:
            if not any(_matches(route, pattern) for route in all_routes):
                raise ChatopsError(f"No operationId, tag or route in it matches {pattern!r}.")
        return [route for route in all_routes if any(_matches(route, pattern) for pattern in self._patterns)]

    def _reserved_names(self, document: ApiDocument) -> set[str]:
        names = [*credential_names(document), *self._access.fixed_headers]
        if self._base_url:
            names += self._base_url.query.keys()
        return {name.lower() for name in names}

    def _name_prefix(self) -> str:
        if self._prefix is not None:
            return self._prefix
        for variable, value in list(self._caller_globals.items()):  # a copy, since another thread may add to them
            if value is self:
                return f"{variable}_"
        return ""

    def _make_tool(self, name: str, operation: Operation) -> Tool:
        server = self._server_of(operation)
        target = {
            "server": text_without_secrets(str(server)),
            "headers": values_without_secrets(self._access.fixed_headers),
            **operation.identity,
        }
        call = partial(_call, server, operation, self._access)
        read_only = operation.method in READING_METHODS
        defaults: Options = {"read_only": True} if read_only else {"confirm": True}
        options = defaults | self._options
        is_patch = operation.method == "PATCH"
        parameters = SchemaParameters(operation.schema, may_be_empty=operation.may_be_empty, null_clears=is_patch)
        return Tool(name, parameters, call, operation.description, target=target, **options)

    def _server_of(self, operation: Operation) -> URL:
        if self._base_url is None:
            server = self._spec_url.join(URL(operation.server or "/"))
            if server.scheme not in ("http", "https") or "{" in operation.server:
                raise ChatopsError("It does not say where the API is served. Give base_url=.")
            return server
        # A bare host completes a spec that gives only a path, as those of self-hosted services do.
        gives_only_a_path = operation.server.startswith("/") and not operation.server.startswith("//")
        if gives_only_a_path and self._base_url.path == "/":
            return self._base_url.with_path(operation.server, keep_query=True)
        return self._base_url

    def _read_file(self, loop: asyncio.AbstractEventLoop, uri: str) -> bytes:
        url = URL(uri)
        if not same_origin(url, self._spec_url):
            raise ChatopsError(f"It refers to {url.with_query(None)}, and is not allowed to read from elsewhere.")
        if url.scheme != "file":
            return asyncio.run_coroutine_threadsafe(self._download(url), loop).result()
        try:
            return Path(url2pathname(url.raw_path)).read_bytes()
        except OSError as error:
            raise ChatopsError(f"{url.name} cannot be read: {error.strerror}.") from None

    async def _download(self, url: URL) -> bytes:
        is_on_the_api = self._base_url is None or same_origin(url, self._base_url)
        access = self._access if is_on_the_api else self._access.anonymous()
        try:
            async with asyncio.timeout(_SPEC_TIMEOUT):
                response = await send(ApiRequest("GET", url, {}), access, _MAX_SPEC_BYTES)
        except TimeoutError:
            raise ServerDown(f"{url.host} did not send it within {_SPEC_TIMEOUT} s.") from None
        if response.head.status != 200:
            may_pass = response.head.status >= 500 or response.head.status == 429
            failure = ServerDown if may_pass else ChatopsError
            raise failure(f"{url.host} answered {response.status_line}.")
        return response.content


def _matches(route: Route, pattern: str) -> bool:
    return any(fnmatchcase(label, pattern) for label in route.labels)


async def _call(server: URL, operation: Operation, access: ApiAccess, /, **arguments: Any) -> str | File:
    request = build_request(operation, server, arguments)
    response = await send(request, access)
    return text_or_file(request, response)
