"""Dotted paths into a memory dict."""

from collections.abc import Mapping
from typing import Any


def get(memory: Mapping[str, Any], path: str) -> Any:
    """None if nothing is there."""
    value: Any = memory
    for key in path.split("."):
        if isinstance(value, list) and key.isdecimal():
            value = value[int(key)] if int(key) < len(value) else None
        else:
            value = value.get(key) if isinstance(value, Mapping) else None
    return value


def put(memory: dict[str, Any], path: str, value: object) -> None:
    *parents, last = path.split(".")
    for key in parents:
        memory = memory.setdefault(key, {})
    memory[last] = value


def remove(memory: dict[str, Any], path: str) -> None:
    parent, _, last = path.rpartition(".")
    if isinstance(holder := get(memory, parent) if parent else memory, dict):
        holder.pop(last, None)
