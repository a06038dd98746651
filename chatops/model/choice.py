"""Works out from the settings which model a name means, and how to reach it."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from pydantic import SecretStr

from ..core.errors import ChatopsError
from ..core.settings import Endpoint, Settings
from ..core.settings.schema import Api
from .extra_body import NEEDS_CHAT

EMBEDDED = "embedded"
DEFAULT_MODEL = "gpt-6.1-terra"
DEFAULT_CLAUDE = "claude-sonnet-5-6"
OPENAI_URL = "https://api.openai.com/v1"
ANTHROPIC_URL = "https://api.anthropic.com"
VARIABLE_IN_HEADER = re.compile(r"\$\{(\w+)\}")
_ANTHROPIC_VERSION = "2023-06-01"
_PROTOCOL_PATH = re.compile(r"(/chat/completions|/responses|/messages)?/*$")
_DEPLOYMENT = re.compile(r"/openai/deployments/([^/]+)$")


@dataclass(frozen=True)
class Hosted:
    label: str
    """What the settings call it: the `[models]` entry, or its name."""
    name: str
    url: SplitResult = field(repr=False)
    """Without the protocol's own path."""
    entry: Endpoint = field(repr=False)
    silence_timeout: float
    headers: dict[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)
    api: Api = "chat"
    uses_openai_variables: bool = False

    @property
    def is_openai(self) -> bool:
        return _is_openai(self.url)

    @property
    def deployment(self) -> str | None:
        """The model's name in a URL of Azure's dated API."""
        found = _DEPLOYMENT.search(self.url.path)
        return found[1] if found else None

    def url_of(self, path: str) -> str:
        if path == "/responses" and self.deployment:  # the dated API has no such route
            return self.url._replace(path=_DEPLOYMENT.sub("/openai/v1", self.url.path) + path, query="").geturl()
        return self.url._replace(path=self.url.path + path).geturl()


@dataclass(frozen=True)
class Local:
    source: str | None
    """A file, a folder or a Hugging Face repository. None is the built-in default."""


@dataclass(frozen=True)
class _Vendor:
    """An endpoint that environment variables set up."""

    prefix: str
    """Of those variables."""
    url: str
    has_own_url: bool
    key: SecretStr | None

    def serves(self, entry: Endpoint) -> bool:
        return not entry.url or entry.url.rstrip("/") == self.url.rstrip("/")


def choose(settings: Settings, name: str | None) -> Hosted | Local:
    if name in settings.models:
        return _hosted(settings, str(name), settings.models[str(name)])
    if name == EMBEDDED:
        return Local(settings.local_model)
    if name:
        # Other people's endpoints name their models by paths and repositories too. OpenAI and Anthropic do not.
        looks_local = name.endswith(".gguf") or "/" in name or Path(name).is_dir()
        is_gateway = settings.openai_base_url or (_goes_to_anthropic(settings, name) and settings.anthropic_base_url)
        return Local(name) if looks_local and not is_gateway else _hosted(settings, name, Endpoint())
    if settings.openai_base_url or settings.openai_api_key:
        return _hosted(settings, DEFAULT_MODEL, Endpoint())
    if settings.anthropic_api_key and not settings.local_model:
        return _hosted(settings, DEFAULT_CLAUDE, Endpoint())
    return Local(settings.local_model)


def _goes_to_anthropic(settings: Settings, name: str) -> bool:
    """OpenAI's variables win, except that OpenAI's own host has no Claude."""
    if settings.openai_base_url or not settings.anthropic_api_key:
        return False
    if name.startswith("claude"):
        return True
    return not settings.openai_api_key and bool(settings.anthropic_base_url) and not name.endswith(".gguf")


class _Secrets:
    """Reads one model's secrets from the environment, and collects all that errors must not show."""

    def __init__(self, settings: Settings, label: str, url: SplitResult) -> None:
        self._environment = settings.environment
        self._label = label
        self.values = [url.password or ""]
        self.values += [value for name, value in parse_qsl(url.query) if name != "api-version"]

    def read(self, variable: str) -> str:
        value = self._environment.get(variable, "").strip()
        if not value:
            raise ChatopsError(f"The model {self._label} needs {variable}, which is not set.")
        self.values.append(value)
        return value

    def fill_in(self, header: str) -> str:
        """With the value of each `${VARIABLE}`."""
        self.values.append(header)
        return VARIABLE_IN_HEADER.sub(lambda match: self.read(match[1]), header)


def _hosted(settings: Settings, label: str, entry: Endpoint) -> Hosted:
    name = entry.name or label
    vendor = _vendor(settings, name, entry)
    url_setting = f"models.{label}.url" if entry.url else f"{vendor.prefix}_BASE_URL"
    url = _parse(entry.url or vendor.url, url_setting)
    api = entry.api or ("messages" if vendor.prefix == "ANTHROPIC" else _usual_api(url, entry))

    secrets = _Secrets(settings, label, url)
    key = secrets.read(entry.key_env) if entry.key_env else _vendors_key(vendor, label, entry)
    headers = _standard_headers(url, api, key)
    for header, value in entry.headers.items():
        headers[header.title()] = secrets.fill_in(value)
    if not all(text.isascii() and text.isprintable() for pair in headers.items() for text in pair):
        raise ChatopsError(f"The key or a header of the model {label} has a character that HTTP does not allow.")

    return Hosted(
        label=label,
        name=name,
        url=url._replace(netloc=url.netloc.rpartition("@")[2]),  # the login has moved to a header
        entry=entry,
        silence_timeout=entry.silence_timeout or settings.silence_timeout,
        headers=headers,
        secrets=(key, *secrets.values),
        api=api,
        uses_openai_variables=vendor.prefix == "OPENAI" and vendor.serves(entry),
    )


def _vendors_key(vendor: _Vendor, label: str, entry: Endpoint) -> str:
    """Empty for another endpoint than the vendor's, and for one that may need no key."""
    if vendor.key and vendor.serves(entry):
        return vendor.key.get_secret_value()
    if entry.url or vendor.has_own_url:
        return ""
    is_claude = (entry.name or label).startswith("claude")
    variable = "ANTHROPIC_API_KEY" if is_claude else f"{vendor.prefix}_API_KEY"
    raise ChatopsError(
        f"The model {label} needs {variable} or {vendor.prefix}_BASE_URL. "
        "Set one of them, or name no model to use the embedded one."
    )


def _vendor(settings: Settings, name: str, entry: Endpoint) -> _Vendor:
    """Whose variables stand in for the URL and the key that the entry lacks."""
    openai_url = settings.openai_base_url or OPENAI_URL
    anthropic_url = (settings.anthropic_base_url or ANTHROPIC_URL).rstrip("/").removesuffix("/v1") + "/v1"
    if entry.api:
        is_anthropic = entry.api == "messages"
    elif entry.url:
        is_anthropic = entry.url.rstrip("/") == anthropic_url and entry.url.rstrip("/") != openai_url.rstrip("/")
    else:
        is_anthropic = _goes_to_anthropic(settings, name)
    if is_anthropic:
        return _Vendor("ANTHROPIC", anthropic_url, bool(settings.anthropic_base_url), settings.anthropic_api_key)
    return _Vendor("OPENAI", openai_url, bool(settings.openai_base_url), settings.openai_api_key)


def _usual_api(url: SplitResult, entry: Endpoint) -> Api:
    if url.hostname == "api.anthropic.com" or url.path.endswith("/anthropic/v1"):
        return "messages"
    return "responses" if _is_openai(url) and not entry.extra_body.keys() & NEEDS_CHAT else "chat"


def _is_openai(url: SplitResult) -> bool:
    """OpenAI's own host, or its API as Azure and Bedrock serve it."""
    host = url.hostname or ""
    return f".{host}".endswith(".api.openai.com") or (url.path == "/openai/v1" and not host.endswith(".groq.com"))


def _standard_headers(url: SplitResult, api: Api, key: str) -> dict[str, str]:
    headers = {"Anthropic-Version": _ANTHROPIC_VERSION} if api == "messages" else {}
    is_bedrock = (url.hostname or "").endswith((".amazonaws.com", ".api.aws"))
    if key and api == "messages" and not is_bedrock:
        headers["X-Api-Key"] = key
    elif key:
        headers["Authorization"] = f"Bearer {key}"
    if key and "api-version=" in url.query:  # Azure's dated API takes a key only in this header
        headers["Api-Key"] = key
    if url.username:
        login = b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()
        headers["Authorization"] = f"Basic {login}"
    return headers


def _parse(text: str, setting: str) -> SplitResult:
    try:
        url = urlsplit(text)
        is_http = url.scheme in ("http", "https")
        # A malformed port or host name raises ValueError here.
        has_valid_host = url.hostname and url.port != 0 and url.hostname.encode("idna")
        if is_http and has_valid_host and text.isprintable():
            return url._replace(path=_PROTOCOL_PATH.sub("", url.path, count=1))
    except ValueError:
        pass
    raise ChatopsError(f"{setting} is not a valid URL.")
