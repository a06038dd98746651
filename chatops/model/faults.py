"""Tells what an endpoint's failure means."""

import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any

import orjson

from .json_text import as_object, join_surrogates

_CONTEXT_FULL = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input)( is)? too (long|large)|maximum (prompt|model) length"
    r"|input (token count|length|tokens?).{0,40}exceed|reduce the length of the (messages|prompt)"
    r"|too many (input )?tokens:|request[ _]too[ _]large|`inputs` tokens \+|model_max_prompt_tokens"
    r"|length of all messages|exceeded model token limit|prompt token count of|range of input length"
    r"|prompt exceeds max length|maximum allowed input length"
)
_CONTENT_FILTER = re.compile(
    r"content[ _-]?(filter|policy|management|moderation)|responsibleai|moderation|flagged|invalid_prompt"
    r"|(usage|safety)[ _](polic|system|filter|setting)|(cyber|bio)_policy|prohibited_content|guardrail"
    r"|inappropriate content|content exists risk|sensitive content|data_?inspection_?failed"
)
_ABOUT_REASONING = re.compile(r"thinking|reasoning(?![_.]effort)|signature|encrypted|different conversation|'rs_")
_ABOUT_SETUP = re.compile(
    r"credit balance|billing|budget (has been )?exceeded|usage limits|api[ _]key|model_not_found|invalid model"
    r"|(unsupported|unknown)[ _](parameter|value)|unrecognized request argument|extra inputs are not permitted"
    r"|not a valid model|model identifier is invalid|model not exist|on-demand throughput|location is not supported"
    r"|\b(temperature|top_p|max_(completion_|output_)?tokens|reasoning[_.]effort)\b"
)
"""Some endpoints answer 400 to an empty account, a wrong key or a wrong setting."""
_ABOUT_SCHEMA = re.compile(
    r"invalid schema for function|invalid_function_parameters|input_schema|function_?declaration"
)
"""Such a refusal quotes a tool's own names, which may be any word that is searched for here."""
_STATUS_WORDS = {401: "refused the key", 403: "refused access", 404: "was not found", 429: "is over its rate limit"}
_STATUS_IN_STREAM = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "image": 400,
    "content_filter": 400,
    "context_length_exceeded": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit": 429,
}
"""What an error's type or code stands for, when it comes inside an HTTP 200."""


class FaultKind(Enum):
    OVERLOADED = auto()
    BROKEN = auto()
    """The connection could not be made or did not last, or the response was spoilt."""
    SILENT = auto()
    FINAL = auto()

    @property
    def is_transient(self) -> bool:
        return self is not FaultKind.FINAL


class Fault(Exception):
    """One failed request. `what` continues the sentence "The model …"; `detail` is the endpoint's own text."""

    def __init__(self, kind: FaultKind, what: str, detail: str = "", *, status: int = 0, codes: str = "") -> None:
        self.kind = kind
        self.what = what
        self.detail = detail
        self.status = status
        self.evidence = f"{codes} {detail}"[:8000].lower()
        self.retry_after = 0.0

    @property
    def about_schema(self) -> bool:
        return bool(_ABOUT_SCHEMA.search(self.evidence))

    @property
    def context_full(self) -> bool:
        if self.status == 429 or self.about_schema:
            return False
        return self.status == 413 or bool(_CONTEXT_FULL.search(self.evidence))

    @property
    def content_filtered(self) -> bool:
        """Other statuses name a filter when it is down, or when it rules out the model."""
        if self.status not in (0, 400, 403, 422, 451, 500) or self.about_schema:
            return False
        return bool(_CONTENT_FILTER.search(self.evidence))

    @property
    def rejected(self) -> bool:
        """The conversation is at fault, not the settings. llama.cpp answers 500 to an image that it cannot load."""
        if self.about_schema or self.is_malformed_call:
            return False
        if "image" in self.evidence:
            return self.status in (400, 415, 422, 500)
        return self.status in (400, 415, 422) and not _ABOUT_SETUP.search(self.evidence)

    @property
    def is_malformed_call(self) -> bool:
        """Groq answers 400 when it cannot parse its own model's call. The next attempt usually works."""
        return "tool_use_failed" in self.evidence

    @property
    def about_reasoning(self) -> bool:
        return self.status in (400, 404, 422) and bool(_ABOUT_REASONING.search(self.evidence))


def silence() -> Fault:
    return Fault(FaultKind.SILENT, "went silent")


def broken_off() -> Fault:
    return Fault(FaultKind.BROKEN, "broke off its answer")


def unreadable() -> Fault:
    return Fault(FaultKind.FINAL, "sent something other than a model's answer, so check its URL and its api")


def past_limit(what: str) -> Fault:
    return Fault(FaultKind.FINAL, f"{what}, which is the limit")


def reported(body: Any, http_status: int = 0) -> Fault:
    """From a JSON error, in any of the shapes that providers use. Inside a stream there is no HTTP status."""
    fields = _innermost(body)
    codes = " ".join(str(fields.get(key) or "") for key in ("code", "type", "param", "metadata", "innererror"))
    given = http_status or _status_in(fields)
    status = given or next((status for name, status in _STATUS_IN_STREAM.items() if name in codes), 0)
    is_overload = not status or status in (408, 409, 429) or status >= 500
    what = _STATUS_WORDS.get(status, "failed") + (f" (HTTP {given})" if given else "")
    fault = Fault(FaultKind.FINAL, what, join_surrogates(_cause(fields)), status=status, codes=codes)
    if fault.is_malformed_call:
        fault.kind = FaultKind.BROKEN
    elif is_overload and not (fault.content_filtered or fault.rejected or "insufficient_quota" in codes):
        fault.kind = FaultKind.OVERLOADED
    if delay := re.search(r"'retryDelay': '(\d+(?:\.\d+)?)s'", str(fields.get("details"))):  # Gemini's
        fault.retry_after = float(delay[1])
    return fault


def refused(status: int, body: str, headers: Mapping[str, str], now: float) -> Fault:
    """From a response with an error status."""
    try:
        fault = reported(orjson.loads(body), status)
    except orjson.JSONDecodeError:
        fault = reported("" if body.lstrip().startswith("<") else body, status)
    wait = headers.get("retry-after", "")
    with suppress(ValueError):
        fault.retry_after = parsedate_to_datetime(wait).timestamp() - now
    with suppress(ValueError):
        fault.retry_after = float(wait)
    with suppress(ValueError):
        fault.retry_after = float(headers.get("retry-after-ms", "")) / 1000
    match headers.get("x-should-retry"):
        case "true":
            fault.kind = FaultKind.OVERLOADED
        case "false":
            fault.kind = FaultKind.FINAL
    return fault


def _innermost(body: Any) -> dict[str, Any]:
    error = body[0] if isinstance(body, list) and body else body
    while isinstance(error, dict) and error.get("error") and not (error.get("message") and error.get("statusCode")):
        error = error["error"]
    return error if isinstance(error, dict) else {"message": error}


def _status_in(fields: dict[str, Any]) -> int:
    """LiteLLM gives it as a string. Other numbers are a provider's own codes."""
    for key in ("status_code", "code"):
        if re.fullmatch("[45][0-9][0-9]", str(fields.get(key))):
            return int(fields[key])
    return 0


def _cause(fields: dict[str, Any]) -> str:
    """OpenRouter's own message is "Provider returned error". The provider's is in the metadata."""
    metadata = fields.get("metadata")
    if isinstance(metadata, dict) and (raw := metadata.get("raw")):
        parsed = as_object(raw.strip("[] \n")) if isinstance(raw, str) else None
        upstream = _innermost(parsed or raw)
        cause = str(upstream.get("message") or upstream.get("detail") or raw)
        return f"{provider}: {cause}" if (provider := metadata.get("provider_name")) else cause
    return str(fields.get("message") or fields.get("detail") or "")
