"""A company's API: it records every request, and answers as a test tells it to."""

import json
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from tests.fakes.server import Server


@dataclass
class Received:
    method: str
    target: str
    """The path and query as they were on the wire."""
    headers: dict
    body: bytes


class FakeApi(Server):
    """`handlers` maps a path to an async function of the request. Other paths answer `{"ok": true}`."""

    def __init__(self):
        self.requests = []
        self.handlers = {}

    def routes(self):
        return [web.route("*", "/{path:.*}", self._handle)]

    def answers(self, path, **response):
        async def handler(request):
            return web.Response(**response)

        self.handlers[path] = handler

    async def _handle(self, request):
        self.requests.append(Received(request.method, request.raw_path, request.headers, await request.read()))
        if handler := self.handlers.get(request.path):
            return await handler(request)
        return web.json_response({"ok": True})


def write_spec(paths, file="api.json", **top):
    """Writes an API description, by default OpenAPI 3.0, into the working folder."""
    path = Path(file).absolute()
    path.write_text(json.dumps({"paths": paths, **({} if "swagger" in top else {"openapi": "3.0.3"}), **top}))
    return path


def parameter(name, place, schema=None, **rules):
    return {"name": name, "in": place, "schema": schema or {"type": "string"}, **rules}


def body(schema, media_type="application/json", **rules):
    return {"requestBody": {"content": {media_type: {"schema": schema}}, **rules}}
