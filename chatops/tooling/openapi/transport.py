"""Sends a request to an API, at most once if it changes something."""

from dataclasses import replace

import aiohttp
from yarl import URL

from ...core.download import same_origin
from ...core.errors import ChatopsError
from ...core.http import proxy_for, session
from ..auth import ApiAccess
from ..running import OutcomeUnknown
from ..toolset import ServerDown
from .request import ApiRequest
from .response import MAX_RESPONSE_BYTES, ApiResponse

_MAX_REQUESTS = 6
"""The first, and those after redirects or a renewed token."""
_READ_REDIRECTS = (301, 302, 303, 307, 308)
_WRITE_REDIRECTS = (307, 308)
"""Only these promise that the write was not carried out."""
# The tool's own time-out bounds the whole call.
_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=10)


async def send(request: ApiRequest, access: ApiAccess, max_bytes: int = MAX_RESPONSE_BYTES) -> ApiResponse:
    redirects = _READ_REDIRECTS if request.only_reads else _WRITE_REDIRECTS
    may_renew_token = True
    for _ in range(_MAX_REQUESTS):
        credentials = await access.headers()
        response = await _send_once(request, credentials, access, max_bytes)
        status = response.head.status
        location = response.head.headers.get("Location")
        if status == 401 and may_renew_token and access.discard_token(credentials):
            may_renew_token = False
        elif location and status in redirects:
            target = request.url.join(URL(location))
            if not same_origin(target, request.url):
                raise ChatopsError(f"The API redirects to {target.scheme}://{target.host}, which is not followed.")
            request = replace(request, url=target)
        else:
            return response
    raise ChatopsError("The API redirects in a loop.")


async def _send_once(
    request: ApiRequest, credentials: dict[str, str], access: ApiAccess, max_bytes: int
) -> ApiResponse:
    given = [("Accept", "application/json, */*;q=0.8"), *request.headers.items(), *credentials.items()]
    headers = {name.lower(): (name, value) for name, value in given}  # the last of a name wins, in any case
    client = await session()
    try:
        async with client.request(
            request.method,
            request.url,
            headers=dict(headers.values()),
            data=request.body,
            ssl=access.tls or True,
            timeout=_TIMEOUT,
            allow_redirects=False,
            proxy=proxy_for(request.url),  # `middlewares` replaces the session's own, which sets the proxy
            middlewares=() if request.only_reads else (_never_resend,),
        ) as head:
            return await _read_response(head, max_bytes)
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
        cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else "no answer"
        raise ServerDown(f"{request.url.host} could not be reached, so nothing was sent: {cause}.") from None
    except aiohttp.ClientHttpProxyError as error:
        raise ServerDown(f"The proxy answered {error.status}, so nothing was sent to {request.url.host}.") from None
    except aiohttp.ClientError:
        failure = ServerDown if request.only_reads else OutcomeUnknown
        raise failure(f"The connection to {request.url.host} was lost before its answer was complete.") from None


async def _read_response(head: aiohttp.ClientResponse, max_bytes: int) -> ApiResponse:
    content = bytearray()
    async for chunk in head.content.iter_any():
        content += chunk
        if len(content) > max_bytes:
            return ApiResponse(head, bytes(content[:max_bytes]), is_truncated=True)
    return ApiResponse(head, bytes(content), is_truncated=False)


async def _never_resend(request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """aiohttp sends a PUT or DELETE again after a lost connection. It does not after a plain ClientError."""
    try:
        return await handler(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientError from error
