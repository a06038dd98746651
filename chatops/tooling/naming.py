"""Names for imported tools that every model provider accepts."""

import re
from collections.abc import Container
from hashlib import sha256

LONGEST = 64


def tool_name(prefix: str, name: str, taken: Container[str]) -> str:
    """Starts with the prefix, which settings match on, and ends as `name` does. Only the middle gives way."""
    prefix, safe = (re.sub(r"[^A-Za-z0-9_-]+", "_", text) for text in (prefix, name))
    candidate, number = prefix + safe, 1
    while True:
        if len(candidate) > LONGEST:
            digest = sha256(candidate.encode()).hexdigest()[:4]
            head = candidate[: min(len(prefix) + 12, LONGEST - 16)]
            candidate = f"{head}_{digest}_{candidate[len(head) + 6 - LONGEST :]}"
        if candidate not in taken:
            return candidate
        number += 1
        candidate = f"{prefix}{number}_{safe}"
