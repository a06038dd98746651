"""Names for imported tools that every model provider accepts."""

import re
from collections.abc import Container
from hashlib import sha256

_MAX_LENGTH = 64
_KEPT_AFTER_PREFIX = 12
_MAX_HEAD_LENGTH = 48


def tool_name(prefix: str, name: str, taken: Container[str]) -> str:
    """Starts with the prefix, which settings match on, and ends as `name` does. A taken name gets a number between."""
    prefix = _safe(prefix)
    name = _safe(name)
    if not re.match(r"[A-Za-z_]", prefix + name):  # as Gemini demands
        prefix = f"_{prefix}"
    candidate = _shorten_middle(prefix + name, prefix)
    number = 1
    while candidate in taken:
        number += 1
        candidate = _shorten_middle(f"{prefix}{number}_{name}", prefix)
    return candidate


def _safe(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", text)


def _shorten_middle(name: str, prefix: str) -> str:
    """A digest takes the middle's place, so that names that differ only there stay apart."""
    if len(name) <= _MAX_LENGTH:
        return name
    head_length = min(len(prefix) + _KEPT_AFTER_PREFIX, _MAX_HEAD_LENGTH)
    head = name[:head_length]
    middle = f"_{sha256(name.encode()).hexdigest()[:4]}_"
    tail_length = _MAX_LENGTH - len(head) - len(middle)
    return head + middle + name[-tail_length:]
