"""Carries the openai client's requests on the shared aiohttp session."""

import asyncio
from collections.abc import AsyncIterator
from io import BytesIO

import aiohttp
import httpx2

from ..core.http import session

_NO_TIMEOUT = aiohttp.ClientTimeout()
_LONGEST_ERROR_BODY = 1 << 20


class ResponseBody(httpx2.AsyncByteStream):
    """Read directly, it has none of the layers that would each cost something for every token."""

    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response
        self.read = response.content.readany

    async def __aiter__(self) -> AsyncIterator[bytes]:
        """The client reads an error's whole body through this, and that may be endless."""
        room = _LONGEST_ERROR_BODY
        while room > 0 and (data := await self.read()):
            room -= len(data)
            yield data

    async def pause_reading(self, seconds: float) -> None:
        """Lets tokens pile up in the kernel, which wakes the process once for all of them."""
        connection = self._response.connection
        socket = connection.transport if connection else None
        if socket and socket.is_reading():
            socket.pause_reading()
            try:
                await asyncio.sleep(seconds)
            finally:
                socket.resume_reading()

    def close(self) -> None:
        """A body that was read to its end has given its connection back already."""
        self._response.close()

    async def aclose(self) -> None:
        self.close()


class Transport(httpx2.AsyncBaseTransport):
    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        # No redirects: they would take a gateway's secret headers to another host.
        response = await (await session()).request(
            request.method,
            str(request.url),
            headers=[header for header in request.headers.items() if header[0] != "accept-encoding"],
            data=BytesIO(request.content),  # sent in slices, since it may hold megabytes of images
            allow_redirects=False,
            timeout=_NO_TIMEOUT,
        )
        decoded = [header for header in response.raw_headers if header[0].lower() != b"content-encoding"]
        body = ResponseBody(response)
        return httpx2.Response(response.status, headers=decoded, stream=body, extensions={"body": body})
