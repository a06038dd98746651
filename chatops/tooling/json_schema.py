"""Reads values by a JSON Schema, as OpenAPI, MCP and pydantic describe them."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import Any
from urllib.parse import unquote

from .interpreters import Interpreter
from .interpreters.interpreter import Reading, items_of
from .interpreters.refusal import Refusal, quoted
from .param import BadCall, Unfit, is_absent

Schema = dict[str, Any]
Path = tuple[str, ...]

_TYPES = {"string": "String", "integer": "Integer", "number": "Number", "boolean": "Boolean"}
_FORMATS = {"date-time": "DateTime", "date": "Date", "time": "Time"}
_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)")
_DEEPEST = 32
_interpreter = cache(Interpreter)


class SchemaReader:
    """First converts what was typed to the types that the schema names, then validates the whole."""

    def __init__(self, schema: Mapping[str, Any], *, iso_durations: bool = False) -> None:
        self.schema = dict(schema)
        # The format "duration" should mean ISO 8601, but Prometheus and other Go services mean "5m" by it.
        self._iso_durations = iso_durations

    def read(self, given: Any, now: datetime) -> Reading:
        from jsonschema.exceptions import best_match

        try:
            value = self._convert(self.schema, given, (), now)
            error = best_match(self._validator.iter_errors(value))
        except (Unfit, BadCall):
            raise
        except Exception as failure:  # a dangling reference, or a pattern that Python cannot compile
            raise BadCall(f"The tool's own schema is faulty, so no call can be checked: {failure}") from None
        if error is None:
            return Reading(value, value)
        if error.validator == "additionalProperties":
            raise BadCall(f"{error.message}.")
        message = error.message.replace(repr(error.instance), quoted(error.instance), 1)[:300]
        path = tuple(map(str, error.absolute_path))
        raise Unfit(f"{message}.", path, self.flatten(error.schema))

    def flatten(self, schema: Any, depth: int = 0) -> Schema:
        """One level of a schema, with references followed, `allOf` merged and "or null" dropped."""
        if not isinstance(schema, dict) or depth > _DEEPEST:
            return {}
        parts = [*schema.get("allOf", ()), self._follow(schema.get("$ref"))]
        own = {key: value for key, value in schema.items() if key not in ("allOf", "$ref")}
        for key in ("anyOf", "oneOf"):
            if len(options := [each for each in own.get(key, ()) if each != {"type": "null"}]) == 1:
                parts += options
                del own[key]
        if isinstance(own.get("type"), list) and len(kinds := set(own["type"]) - {"null"}) == 1:
            own["type"] = kinds.pop()
        merged: Schema = {}
        for part in [*(self.flatten(part, depth + 1) for part in parts), own]:
            properties = merged.get("properties", {}) | part.get("properties", {})
            required = [
                *merged.get("required", ()),
                *(part["required"] if isinstance(part.get("required"), list) else ()),
            ]
            merged |= part | {"properties": properties, "required": required}
        return merged

    def _follow(self, reference: Any) -> Any:
        if not isinstance(reference, str) or not reference.startswith("#"):
            return None
        target: Any = self.schema
        for step in unquote(reference).split("/")[1:]:
            target = target.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
        return target

    @cached_property
    def _validator(self) -> Any:
        from jsonschema import Draft202012Validator, FormatChecker
        from jsonschema.validators import validator_for
        from referencing import Registry

        formats = FormatChecker(["date"])
        formats.checks("date-time", raises=ValueError)(_is_rfc_3339)
        if self._iso_durations:
            formats.checks("duration")(lambda given: not isinstance(given, str) or given.startswith("P"))
        draft = validator_for(self.schema, Draft202012Validator)
        # The empty registry keeps a reference to a URL from being fetched.
        return draft(self.schema, format_checker=formats, registry=Registry())

    def _convert(self, declared: Any, given: Any, path: Path, now: datetime) -> Any:
        if len(path) > _DEEPEST:
            raise BadCall("The arguments are nested too deeply.")
        schema = self.flatten(declared)
        kind = schema.get("type") or ("object" if schema.get("properties") else None)
        if given is None:
            return None
        try:
            if kind == "object":
                return self._object(schema, given, path, now)
            if kind == "array":
                each = None if "prefixItems" in schema else schema.get("items")
                return [self._convert(each, item, (*path, str(at)), now) for at, item in enumerate(items_of(given))]
            if options := [{"type": each} for each in kind] if isinstance(kind, list) else _alternatives(schema):
                return self._first_fit(declared, options, given, path, now)
            return self._scalar(schema, given, now)
        except (Unfit, BadCall):
            raise
        except ValueError as error:
            raise Unfit(str(error), path, schema) from None

    def _object(self, schema: Schema, given: Any, path: Path, now: datetime) -> dict[str, Any]:
        if not isinstance(fields := as_json(given), dict):
            raise Refusal(given, "is not a JSON object")
        properties, values = schema["properties"], dict[str, Any]()
        for name in dict.fromkeys([*properties, *schema["required"], *fields]):
            declared, value = properties.get(name, schema.get("additionalProperties")), fields.get(name)
            if name in fields and value is None and self._is_nullable(declared):
                values[name] = None  # which is how a PATCH clears a field
                continue
            if name in schema["required"] and is_absent(value):
                wanted = self.flatten(declared)
                if not wanted.get("required") or len(path) == _DEEPEST:
                    raise Unfit("", (*path, name), wanted)
                value = {}  # so that its fields are asked for one by one
            if not is_absent(value) or (name in fields and name not in properties):
                values[name] = self._convert(declared, value, (*path, name), now)
        return values

    def _is_nullable(self, declared: Any) -> bool:
        """A schema that takes anything at all does not count."""
        is_typed = self.flatten(declared).keys() & {"type", "enum", "anyOf", "oneOf"}
        return bool(is_typed and self._validator.evolve(schema=declared).is_valid(None))

    def _scalar(self, schema: Schema, given: Any, now: datetime) -> Any:
        choices = [each for each in schema.get("enum", ()) if each is not None]
        if choices and all(isinstance(each, str | int | float) for each in choices):
            return Interpreter(choices=choices).read(given, now).json
        form = _TYPES.get(schema.get("type", ""))
        if form == "String" and schema.get("format") == "duration" and self._iso_durations:
            return f"PT{_interpreter('Duration')(given).total_seconds():f}S"
        if form == "String":
            form = _FORMATS.get(schema.get("format", ""), form)
        # RFC 3339 wants an offset, so a naive clock is taken to be UTC.
        converted = (
            _interpreter(form).read(given, now if now.tzinfo else now.replace(tzinfo=UTC)).json if form else given
        )
        return given if form == "DateTime" and _RFC_3339.fullmatch(str(given)) else converted

    def _first_fit(self, declared: Any, options: list[Any], given: Any, path: Path, now: datetime) -> Any:
        """A value that is valid as it stands is never converted."""
        validator = self._validator.evolve(schema=declared)
        if not validator.is_valid(given):
            for option in options:
                with suppress(ValueError):
                    if validator.is_valid(value := self._convert(option, given, path, now)):
                        return value
        return given


def _alternatives(schema: Schema) -> list[Any]:
    return [*schema.get("anyOf", ()), *schema.get("oneOf", ())]


def _is_rfc_3339(given: Any) -> bool:
    return not isinstance(given, str) or bool(_RFC_3339.fullmatch(given) and datetime.fromisoformat(given))


def with_items(schema: Any) -> Any:
    """A copy in which every array has `items`. For one without, OpenAI refuses the whole request."""
    if not isinstance(schema, dict):
        return [with_items(each) for each in schema] if isinstance(schema, list) else schema
    is_array = schema.get("type") == "array" or (isinstance(schema.get("type"), list) and "array" in schema["type"])
    walked = {key: each if key in ("enum", "const") else with_items(each) for key, each in schema.items()}
    return walked | {"items": {}} if is_array and "items" not in schema else walked


def as_json(given: Any) -> Any:
    if isinstance(given, str):
        with suppress(ValueError, RecursionError):
            return json.loads(given)
    return given
