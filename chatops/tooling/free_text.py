"""Tells whether a parameter takes free text, so that any remark would pass as its value."""

from typing import Any

_CLOSED_TYPES = {"boolean", "integer", "number", "null"}
_CLOSED_FORMATS = {"date", "date-time", "time", "duration"}


def schema_takes_free_text(schema: Any, path: list[str]) -> bool:
    """`path` leads from the schema to the value. Where the schema does not say, the answer is yes."""
    if not isinstance(schema, dict):
        return True
    if alternatives := schema.get("anyOf") or schema.get("oneOf"):
        return any(schema_takes_free_text(alternative, path) for alternative in alternatives)
    types = schema.get("type", "string")
    types = {types} if isinstance(types, str) else set(types)
    if "enum" in schema or "const" in schema or types <= _CLOSED_TYPES or schema.get("format") in _CLOSED_FORMATS:
        return False
    if "items" in schema:
        return schema_takes_free_text(schema["items"], path[1:])
    return not path or schema_takes_free_text(schema.get("properties", {}).get(path[0]), path[1:])
