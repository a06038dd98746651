"""Asks Ollama for a model's window. It cuts a longer prompt without an error, and its /v1 cannot be told not to."""

from contextlib import suppress

import aiohttp

from ..core.http import session
from .choice import Hosted

_CLOUD_HOST = "ollama.com"


async def loaded_window(hosted: Hosted) -> int | None:
    """It is known only while the model is loaded. None also behind a gateway that passes on nothing but /v1."""
    if hosted.url.hostname == _CLOUD_HOST:
        return None
    url = hosted.url._replace(path=hosted.url.path.removesuffix("/v1") + "/api/ps").geturl()
    name = hosted.name.lower()
    with suppress(aiohttp.ClientError, TimeoutError, ValueError, LookupError, TypeError):
        async with (await session()).get(url, headers=hosted.headers, allow_redirects=False) as response:
            for model in (await response.json())["models"]:
                if model["name"].lower() in (name, f"{name}:latest"):
                    return int(model["context_length"])
    return None
