"""Works out from the settings which model a name means, and how to reach it."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from ..errors import ChatopsError
from ..settings import Endpoint, Settings

EMBEDDED = "embedded"
DEFAULT_MODEL = "gpt-5-mini"
OPENAI_URL = "https://api.openai.com/v1"


@dataclass(frozen=True)
class Hosted:
    label: str
    """What the settings call it: the `[models]` entry, or its name."""
    name: str
    url: SplitResult = field(repr=False)
    entry: Endpoint = field(repr=False)
    silence_timeout: float
    headers: dict[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)
    is_default: bool = False
    """It is the endpoint that the OPENAI_* variables are meant for."""


@dataclass(frozen=True)
class Local:
    source: str | None
    """A file, a folder or a Hugging Face repository. None is the built-in default."""


def choose(settings: Settings, name: str | None) -> Hosted | Local:
    if name in settings.models:
        return _hosted(settings, str(name), settings.models[str(name)])
    has_endpoint = settings.openai_base_url or settings.openai_api_key
    if name == EMBEDDED or not (name or has_endpoint):
        return Local(settings.local_model)
    # Other people's endpoints name their models by paths and repositories too. OpenAI's does not.
    if name and not settings.openai_base_url and (name.endswith(".gguf") or "/" in name or Path(name).is_dir()):
        return Local(name)
    return _hosted(settings, name or DEFAULT_MODEL, Endpoint())


def _hosted(settings: Settings, label: str, entry: Endpoint) -> Hosted:
    default_url = settings.openai_base_url or OPENAI_URL
    url = _parse(entry.url or default_url, f"models.{label}.url" if entry.url else "OPENAI_BASE_URL")
    is_default = not entry.url or entry.url.rstrip("/") == default_url.rstrip("/")
    secrets = [url.password or "", *(value for name, value in parse_qsl(url.query) if name != "api-version")]

    def secret(variable: str) -> str:
        if not (value := settings.environment.get(variable, "").strip()):
            raise ChatopsError(f"The model {label} needs {variable}, which is not set.")
        secrets.append(value)
        return value

    key = ""
    if entry.key_env:
        key = secret(entry.key_env)
    elif is_default and settings.openai_api_key:
        secrets.append(key := settings.openai_api_key.get_secret_value())
    elif not (entry.url or settings.openai_base_url):
        raise ChatopsError(
            f"The model {label} needs OPENAI_API_KEY or OPENAI_BASE_URL. "
            "Set one of them, or name no model to use the embedded one."
        )
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    if url.username:
        login = b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()
        headers["Authorization"] = f"Basic {login}"
    if key and "api-version=" in url.query:  # Azure's dated API takes a key only in this header
        headers["Api-Key"] = key
    for header, value in entry.headers.items():
        headers[header.title()] = re.sub(r"\$\{(\w+)\}", lambda match: secret(match[1]), value)
        secrets.append(value)
    if not all(text.isascii() and text.isprintable() for pair in headers.items() for text in pair):
        raise ChatopsError(f"The key or a header of the model {label} has a character that HTTP does not allow.")
    url = url._replace(netloc=url.netloc.rpartition("@")[2])
    timeout = entry.silence_timeout or settings.silence_timeout
    return Hosted(label, entry.name or label, url, entry, timeout, headers, tuple(secrets), is_default)


def _parse(text: str, setting: str) -> SplitResult:
    try:
        url = urlsplit(text)
        if url.hostname and url.port != 0 and url.hostname.encode("idna") and text.isprintable():
            return url
    except ValueError:
        pass
    raise ChatopsError(f"{setting} is not a valid URL.")
