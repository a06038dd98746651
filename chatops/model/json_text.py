"""Converts between JSON values and the text that models write."""

import json
from typing import Any

import orjson


def as_text(arguments: Any) -> str:
    """Arguments as JSON text. Some providers send an object, and some a string already."""
    if arguments is None:
        return ""
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


def as_object(text: str) -> dict[str, Any] | None:
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
    return value if isinstance(value, dict) else None


def join_surrogates(text: str) -> str:
    """With the halves of surrogate pairs joined, and lone ones replaced: no encoder or database takes those."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
