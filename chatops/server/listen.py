"""Serves routes over HTTP."""

import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler

from ..core.errors import ChatopsError
from ..store.database import StoreError

LARGEST_REQUEST = 2 << 20


@asynccontextmanager
async def listening(
    routes: Iterable[web.AbstractRouteDef], host: str | None, port: int, setting: str
) -> AsyncIterator[str]:
    """Yields the URL. No host means all interfaces. An error names `setting` as the way to change the address."""
    app = web.Application(client_max_size=LARGEST_REQUEST, middlewares=[_store_failures])
    app.add_routes(routes)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, backlog=2048).start()
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise ChatopsError(f"Cannot listen on {host or ''}:{port} ({setting}): {reason}.") from None
        yield f"http://{host or '0.0.0.0'}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


@web.middleware
async def _store_failures(request: web.Request, handler: Handler) -> web.StreamResponse:
    """What could not be stored is not acknowledged, so the sender tries again."""
    try:
        return await handler(request)
    except StoreError as error:
        return web.json_response({"error": str(error)}, status=503)
