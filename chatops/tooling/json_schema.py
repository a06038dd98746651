"""Reads values by a JSON Schema, as OpenAPI, MCP and pydantic describe them."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from .interpreters import Interpreter
from .interpreters.lists import items_of
from .interpreters.reading import Reading
from .interpreters.refusal import Refusal, quoted
from .param import BadCall, BadValue, is_absent
from .patterns import may_match
from .references import follow_pointer
from .schema_repair import Schema, repaired
from .time_formats import is_written_as

if TYPE_CHECKING:
    from .validation import Validator

ValuePath = tuple[str, ...]

MAX_DEPTH = 32

_FORM_BY_TYPE = {"string": "String", "integer": "Integer", "number": "Number", "boolean": "Boolean"}
_FORM_BY_FORMAT = {"date-time": "DateTime", "date": "Date", "time": "Time"}
_MAX_MESSAGE_LENGTH = 300
_interpreter_for = cache(Interpreter)


class SchemaReader:
    """First converts what was typed to the types that the schema names, then validates the whole."""

    def __init__(
        self,
        schema: Mapping[str, Any],
        *,
        iso_durations: bool = False,
        may_be_empty: Collection[str] = (),
        null_clears: bool = False,
    ) -> None:
        """An empty string counts as no value, except in and under the properties that `may_be_empty` names.

        With `null_clears`, the same holds for null.
        """
        self.schema: Schema = repaired(dict(schema))
        self._may_be_empty = may_be_empty
        self._null_clears = null_clears
        self._flat_by_reference: dict[str, Schema] = {}
        # The format "duration" should mean ISO 8601, but Prometheus and other Go services mean "5m" by it.
        self._iso_durations = iso_durations

    def read(self, given: Any, now: datetime) -> Reading:
        try:
            value = self._convert(self.schema, given, (), now)
            error = self._validator.error_in(value)
        except (BadValue, BadCall):
            raise
        except Exception as failure:  # such as a dangling reference
            raise BadCall(f"The tool's own schema is faulty, so no call can be checked: {failure}") from None
        if error is None:
            return Reading(value, value)
        if error.validator == "additionalProperties":
            raise BadCall(f"{error.message}.")
        message = error.message.replace(repr(error.instance), quoted(error.instance), 1)
        path = tuple(map(str, error.absolute_path))
        raise BadValue(f"{message[:_MAX_MESSAGE_LENGTH]}.", path, self.flatten(error.schema))

    def flatten(self, schema: Any, within: tuple[str, ...] = ()) -> Schema:
        """One level of a schema, with references followed, `allOf` merged and "or null" dropped."""
        if not isinstance(schema, dict):
            return {}
        own = dict(schema)
        parts = [self.flatten(part, within) for part in own.pop("allOf", ())]
        parts.append(self._flat_target_of(own.pop("$ref", ""), within))
        for keyword in ("anyOf", "oneOf"):
            not_null = [option for option in own.get(keyword, ()) if option != {"type": "null"}]
            if len(not_null) == 1:
                parts.append(self.flatten(not_null[0], within))
                del own[keyword]
        if isinstance(own.get("type"), list):
            types = set(own["type"]) - {"null"}
            if len(types) == 1:
                own["type"] = types.pop()
        return _merge([*parts, own])

    def _flat_target_of(self, reference: str, within: tuple[str, ...]) -> Schema:
        """Empty for one that leads nowhere, out of this schema, or back to one of those that it is `within`."""
        if not reference.startswith("#") or reference in within:
            return {}
        if reference not in self._flat_by_reference:
            try:
                target = follow_pointer(self.schema, reference.removeprefix("#"))
            except LookupError:  # the validator reports it
                return {}
            self._flat_by_reference[reference] = self.flatten(target, (*within, reference))
        return self._flat_by_reference[reference]

    @cached_property
    def _validator(self) -> "Validator":
        from .validation import Validator

        return Validator(self.schema, self._iso_durations)

    def _convert(self, declared: Any, given: Any, path: ValuePath, now: datetime) -> Any:
        if len(path) > MAX_DEPTH:
            raise BadCall("The arguments are nested too deeply.")
        if given is None:
            return None
        schema = self.flatten(declared)
        json_type = schema.get("type")
        try:
            if json_type == "object" or (not json_type and schema.get("properties")):
                return self._convert_object(schema, given, path, now)
            if json_type == "array":
                return self._convert_array(schema, given, path, now)
            options = [{"type": name} for name in json_type] if isinstance(json_type, list) else alternatives(schema)
            if options:
                return self._convert_to_first_fit(declared, options, given, path, now)
            return self._convert_scalar(schema, given, now)
        except (BadValue, BadCall):
            raise
        except ValueError as error:
            raise BadValue(str(error), path, schema) from None

    def _convert_object(self, schema: Schema, given: Any, path: ValuePath, now: datetime) -> dict[str, Any]:
        fields = parse_if_json(given)
        if not isinstance(fields, dict):
            raise Refusal(given, "is not a JSON object")
        properties = schema["properties"]
        values: dict[str, Any] = {}
        for name in dict.fromkeys([*properties, *schema["required"], *fields]):
            declared = properties.get(name, schema.get("additionalProperties"))
            value = fields.get(name)
            if name in fields and value is None and self._is_nullable(declared):
                values[name] = None  # which is how a PATCH clears a field
                continue
            clears = is_absent(value) if isinstance(value, str) else self._null_clears and value is None
            if name in fields and clears and (*path, name)[0] in self._may_be_empty:
                if self._validator.accepts(True if declared is None else declared, value):
                    values[name] = value  # which clears a field too
                    continue
                if name not in schema["required"]:  # dropping it would pass for success
                    nothing = "null" if value is None else "empty"
                    raise BadCall(f"{'.'.join((*path, name))} cannot be {nothing}. Give a value, or leave it out.")
            if name in schema["required"] and is_absent(value):
                wanted = self.flatten(declared)
                if not wanted.get("required") or len(path) == MAX_DEPTH:
                    raise BadValue("", (*path, name), wanted)
                value = {}  # so that its fields are asked for one by one
            is_extra_field = name in fields and name not in properties
            if is_extra_field or not is_absent(value):
                values[name] = self._convert(declared, value, (*path, name), now)
        return values

    def _is_nullable(self, declared: Any) -> bool:
        """A schema that takes anything at all does not count."""
        is_typed = self.flatten(declared).keys() & {"type", "enum", "anyOf", "oneOf"}
        return bool(is_typed and self._validator.accepts(declared, None))

    def _convert_array(self, schema: Schema, given: Any, path: ValuePath, now: datetime) -> list[Any]:
        # In a tuple, `items` describes only what follows the prefix.
        item_schema = None if "prefixItems" in schema else schema.get("items")
        items = enumerate(items_of(given))
        return [self._convert(item_schema, item, (*path, str(index)), now) for index, item in items]

    def _convert_to_first_fit(
        self, declared: Any, options: list[Any], given: Any, path: ValuePath, now: datetime
    ) -> Any:
        """A value that is valid as it stands is never converted."""
        if self._validator.accepts(declared, given):
            return given
        for option in options:
            with suppress(ValueError):
                value = self._convert(option, given, path, now)
                if self._validator.accepts(declared, value):
                    return value
        return given

    def _convert_scalar(self, schema: Schema, given: Any, now: datetime) -> Any:
        if self._is_valid_as_it_is(schema, given):
            return given
        choices = [choice for choice in schema.get("enum", ()) if choice is not None]
        if choices and all(isinstance(choice, str | int | float) for choice in choices):
            return Interpreter(choices=choices).read(given, now).json
        form = _FORM_BY_TYPE.get(schema.get("type", ""))
        if form is None:
            return given
        if form == "String":
            if schema.get("format") == "duration" and self._iso_durations:
                duration = _interpreter_for("Duration")(given)
                return f"PT{duration.total_seconds():f}S"
            form = _FORM_BY_FORMAT.get(schema.get("format", ""), form)
        if now.tzinfo is None:
            now = now.replace(tzinfo=UTC)  # RFC 3339 wants an offset
        return _interpreter_for(form).read(given, now).json

    def _is_valid_as_it_is(self, schema: Schema, given: Any) -> bool:
        """Then it is not rewritten, since a service may take only its own spelling."""
        format_name = schema.get("format", "")
        if isinstance(given, str) and format_name in _FORM_BY_FORMAT:
            return may_match(schema["pattern"], given) if "pattern" in schema else is_written_as(format_name, given)
        if isinstance(given, str):
            return given in schema.get("enum", ())
        return type(given) is int and schema.get("type") in ("integer", "number")


def _merge(parts: list[Schema]) -> Schema:
    """A later part's keywords win, but `properties` and `required` add up."""
    merged: Schema = {}
    for part in parts:
        properties = merged.get("properties", {}) | part.get("properties", {})
        required = list(merged.get("required", ()))
        if isinstance(part.get("required"), list):
            required += part["required"]
        merged |= part
        merged |= {"properties": properties, "required": list(dict.fromkeys(required))}
    return merged


def alternatives(schema: Schema) -> list[Any]:
    return [*schema.get("anyOf", ()), *schema.get("oneOf", ())]


def parse_if_json(given: Any) -> Any:
    if isinstance(given, str):
        with suppress(ValueError, RecursionError):
            return json.loads(given)
    return given
