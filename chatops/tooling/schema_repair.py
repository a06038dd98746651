"""Makes valid JSON Schema 2020-12 of older drafts, and of the mistakes that real servers' schemas have.

What cannot be understood is left out, which only loosens a schema.
"""

from collections.abc import Callable
from typing import Any

from .patterns import is_portable

Schema = dict[str, Any]

JSON_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")

_HOLD_A_SCHEMA = {
    *("items", "contains", "unevaluatedItems", "additionalProperties", "propertyNames", "unevaluatedProperties"),
    *("not", "if", "then", "else", "contentSchema"),
}
_HOLD_A_LIST = {"allOf", "anyOf", "oneOf", "prefixItems"}
_HOLD_BY_NAME = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
_TYPES_BY_KEYWORD: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(_HOLD_A_SCHEMA, (dict, bool)),
    **dict.fromkeys([*_HOLD_A_LIST, "enum", "examples", "required"], (list,)),
    **dict.fromkeys([*_HOLD_BY_NAME, "dependentRequired"], (dict,)),
    **dict.fromkeys(["title", "description", "format", "pattern", "$ref", "$id", "$comment"], (str,)),
    **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"], (int, float)),
    **dict.fromkeys(["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"], (int,)),
    **dict.fromkeys(["uniqueItems", "deprecated", "readOnly", "writeOnly"], (bool,)),
}


def repaired(schema: Any) -> Any:
    """A copy. One that was valid stays equal, apart from `$schema` and patterns for names that `re` cannot read."""
    if not isinstance(schema, dict):
        return schema if isinstance(schema, bool) else {}
    fixed = {keyword: value for keyword, value in _in_latest_draft(schema).items() if _is_well_formed(keyword, value)}
    if "type" in fixed:
        _repair_type(fixed)
    if "required" in fixed:
        fixed["required"] = list(dict.fromkeys(name for name in fixed["required"] if isinstance(name, str)))
    if not all(map(is_portable, fixed.get("patternProperties", ()))):
        del fixed["patternProperties"]
        fixed["additionalProperties"] = True
    return map_subschemas(fixed, repaired)


def map_subschemas(schema: Schema, change: Callable[[Any], Any]) -> Schema:
    """A copy with each schema that is directly inside it changed. Names, defaults and choices are not schemas."""
    changed = dict(schema)
    for keyword, value in schema.items():
        if keyword in _HOLD_BY_NAME:
            changed[keyword] = {name: change(part) for name, part in value.items()}
        elif keyword in _HOLD_A_LIST:
            changed[keyword] = [change(part) for part in value]
        elif keyword in _HOLD_A_SCHEMA and isinstance(value, dict):
            changed[keyword] = change(value)
    return changed


def _in_latest_draft(schema: Schema) -> Schema:
    latest: Schema = {keyword: list(value) if isinstance(value, tuple) else value for keyword, value in schema.items()}
    latest.pop("$schema", None)
    for exclusive, inclusive in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if latest.get(exclusive) is True and inclusive in latest:
            latest[exclusive] = latest.pop(inclusive)
    if isinstance(latest.get("items"), list):
        latest["prefixItems"] = latest["items"]
        latest["items"] = latest.pop("additionalItems", {})
    if isinstance(latest.get("dependencies"), dict):
        for name, dependency in latest.pop("dependencies").items():
            keyword = "dependentRequired" if isinstance(dependency, list) else "dependentSchemas"
            latest[keyword] = {**latest.get(keyword, {}), name: dependency}
    return latest


def _is_well_formed(keyword: str, value: Any) -> bool:
    types = _TYPES_BY_KEYWORD.get(keyword)
    if types is None:
        return True
    if value == [] and (keyword in _HOLD_A_LIST or keyword == "enum"):
        return False
    return isinstance(value, types) and (bool in types or not isinstance(value, bool))


def _repair_type(schema: Schema) -> None:
    is_list = isinstance(schema["type"], list)
    declared = schema["type"] if is_list else [schema["type"]]
    names = list(dict.fromkeys("null" if name is None and is_list else str(name).lower() for name in declared))
    if names and all(name in JSON_TYPES for name in names):
        schema["type"] = names if is_list else names[0]
    else:
        del schema["type"]
