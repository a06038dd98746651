"""Turns the schemas of any OpenAPI version into plain JSON Schema that is small enough to show a model.

Whatever is left out only loosens a schema, so no request that the API accepts is refused here.
"""

import re
from collections import deque
from typing import Any

from .document import Document, Json

MOST_NODES = 80
"""Schemas are spelt out level by level. Past this many nodes, deeper objects are only named."""
DESCRIPTION_LENGTHS = (300, 300, 100)
"""By depth. Deeper nodes have no description."""

_TYPES = {"string", "number", "integer", "boolean", "array", "object", "null"}
_BOUNDS = (
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
)


def plain_schema(document: Document, schema: Any) -> Json:
    """Self-contained: no references, `allOf`, `nullable` or read-only properties."""
    result: Json = {}
    pending: deque[tuple[Any, Json, tuple[Any, ...]]] = deque([(schema, result, ())])
    nodes = 0

    def child(source: Any, ancestors: tuple[Any, ...]) -> Json:
        pending.append((source, {}, ancestors))
        return pending[-1][1]

    while pending:
        source, target, ancestors = pending.popleft()
        nodes += 1
        merged = _merged(document, source)
        target |= _own_keywords(merged, depth=len(ancestors))
        # A recursive schema is spelt out until it meets itself, which shows how it nests.
        if nodes + len(pending) > MOST_NODES or any(source is earlier for earlier in ancestors):
            continue
        ancestors += (source,)
        if writable := {name: part for name, part in merged["properties"].items() if not _read_only(document, part)}:
            target["properties"] = {name: child(part, ancestors) for name, part in writable.items()}
            if required := [name for name in writable if name in merged["required"]]:
                target["required"] = required
        for keyword in ("items", "additionalProperties"):
            if merged.get(keyword) and isinstance(merged[keyword], dict) and "prefixItems" not in merged:
                target[keyword] = child(merged[keyword], ancestors)
        # Loosened alternatives may overlap, which `oneOf` would refuse.
        if alternatives := merged.get("oneOf") or merged.get("anyOf"):
            target["anyOf"] = [child(part, ancestors) for part in alternatives]
            if merged.get("nullable") is True:
                target["anyOf"].append({"type": "null"})
    return result


def brief(text: Any, length: int) -> str:
    """The text on one line, cut at a sentence or a word if it is too long."""
    line = " ".join(str(text or "")[: 2 * length].split())
    if len(line) <= length:
        return line
    sentences, stop, _ = line[:length].rpartition(". ")
    return sentences + "." if stop and len(sentences) > length // 4 else line[:length].rsplit(" ", 1)[0] + "…"


def _merged(document: Document, source: Any, within: tuple[Any, ...] = ()) -> Json:
    """A schema with its `allOf` folded in."""
    schema = document.resolve(source)
    inherited = [part for part in schema.get("allOf") or () if part not in within]
    merged: Json = {}
    properties: Json = {}
    required: list[str] = []
    for part in (*(_merged(document, part, (*within, part)) for part in inherited), schema):
        merged |= part
        for name, value in (part.get("properties") or {}).items():
            properties[name] = {"allOf": [properties[name], value]} if name in properties else value
        if isinstance(part.get("required"), list):
            required += part["required"]
    return merged | {"properties": properties, "required": required}


def _read_only(document: Document, source: Any) -> bool:
    return _merged(document, source).get("readOnly") is True


def _own_keywords(schema: Json, depth: int) -> Json:
    """All that is kept of a schema, other than the schemas inside it."""
    kept: Json = {}
    nullable = schema.get("nullable") is True or schema.get("x-nullable") is True
    declared = schema.get("type") or ("object" if schema["properties"] else [])
    if declared == "file":
        declared, kept["format"] = "string", "binary"
    types = [name for name in (declared if isinstance(declared, list) else [declared]) if str(name) in _TYPES]
    if schema.get("format") == "int-or-string":
        types = ["integer", "string"]
    if types:
        types = list(dict.fromkeys(types + ["null"] * nullable))
        kept["type"] = types if len(types) > 1 else types[0]
    if depth < len(DESCRIPTION_LENGTHS) and schema.get("description"):
        kept["description"] = brief(schema["description"], DESCRIPTION_LENGTHS[depth])
    if choices := [schema["const"]] if "const" in schema else schema.get("enum"):
        if types == ["string"]:  # Authors forget the quotes in `enum: [1, true]`.
            choices = [str(c).lower() if isinstance(c, int | float) else c for c in choices]
        kept["enum"] = [*choices, *[None] * (nullable and None not in choices)]
    kept |= {key: schema[key] for key in _BOUNDS if type(schema.get(key)) in (int, float)}
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if schema.get(exclusive) is True and bound in kept:
            kept[exclusive] = kept.pop(bound)
    if isinstance(schema.get("format"), str):
        kept["format"] = schema["format"]
    if schema.get("default") is not None:
        kept["default"] = schema["default"]
    if _is_python_pattern(schema.get("pattern")):
        kept["pattern"] = schema["pattern"]
    return kept


def _is_python_pattern(pattern: Any) -> bool:
    """Specs also hold what only other languages read: `/^a$/i`, `\\p{L}`, `[[:alpha:]]`."""
    if not isinstance(pattern, str) or "[[" in pattern or re.fullmatch("/.*/[a-z]*", pattern):
        return False
    try:
        re.compile(pattern)
    except re.error:
        return False
    return True
