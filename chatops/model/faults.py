"""Tells what an endpoint's failure means, and whether to try again."""

import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import orjson

from .calls import well_formed

_CONTEXT_FULL = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input)( is)? too (long|large)|maximum (prompt|model) length"
    r"|input (token count|length|tokens?).{0,40}exceed|reduce the length of the (messages|prompt)"
    r"|too many (input )?tokens:|request[ _]too[ _]large|`inputs` tokens \+|model_max_prompt_tokens"
    r"|length of all messages",
    re.IGNORECASE,
)
_STATUSES = {401: "refused the key", 403: "refused access", 404: "was not found", 429: "is over its rate limit"}


class Fault(Exception):
    """One failed request. `what` continues the sentence "The model …"; `detail` is the endpoint's own text."""

    def __init__(self, what: str, detail: str = "", *, attempts: int = 3, status: int = 0, code: str = "") -> None:
        self.what, self.detail, self.status = what, detail, status
        self.attempts = attempts
        """How many requests in all are worth making, when they end like this."""
        self.evidence = f"{code} {detail}".lower()
        self.retry_after = 0.0

    @property
    def context_full(self) -> bool:
        return self.status == 413 or (self.status != 429 and bool(_CONTEXT_FULL.search(self.evidence)))


def silence() -> Fault:
    return Fault("went silent", attempts=2)


def broken_off() -> Fault:
    return Fault("broke off its answer")


def reported(body: Any, status: int = 0) -> Fault:
    """From a JSON error, in any of the shapes that providers use. Inside a stream there is no HTTP status."""
    error = body[0] if isinstance(body, list) and body else body
    while isinstance(error, dict) and error.get("error") and not (error.get("message") and error.get("statusCode")):
        error = error["error"]
    fields = error if isinstance(error, dict) else {"message": error}
    detail = fields.get("message") or fields.get("detail") or ""
    code = " ".join(str(fields.get(key) or "") for key in ("code", "type", "param", "metadata"))
    status = status or next((n for n in (fields.get("status_code"), fields.get("code")) if isinstance(n, int)), 0)
    passing = (not status or status in (408, 409, 429) or status >= 500) and "insufficient_quota" not in code
    what = _STATUSES.get(status, "failed") + (f" (HTTP {status})" if status else "")
    return Fault(what, well_formed(str(detail)), attempts=3 if passing else 1, status=status, code=code)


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
    return fault
