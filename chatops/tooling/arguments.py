"""Checks a whole call, against a tool's own parameters or against a JSON Schema."""

import re
from collections.abc import Collection, Mapping
from copy import deepcopy
from datetime import datetime
from typing import Any, NamedTuple

from .free_text import schema_takes_free_text
from .identity import Identity, without_prose
from .interpreters import Interpreter
from .interpreters.lists import items_of
from .json_schema import MAX_DEPTH, SchemaReader, alternatives, parse_if_json
from .param import BadCall, BadTool, Parameter
from .provider_schema import REFUSED_AT_THE_TOP
from .schema_repair import Schema


class CheckedCall(NamedTuple):
    values: dict[str, Any]
    """What the function is called with."""
    arguments: dict[str, Any]
    """The same as JSON, to show and to store. It reads back to the same values at any later time."""


class DeclaredParameters:
    """Parameters that the tool's author listed or annotated."""

    def __init__(self, parameters: dict[str, Parameter], defaults: Mapping[str, Any]) -> None:
        self._parameters = parameters
        self._plain_defaults = {
            name: default for name, default in defaults.items() if type(default) in (str, int, float, bool)
        }
        self.names = list(parameters)
        self.schema = self._build_schema()

    @property
    def identity(self) -> Identity:
        identity = {}
        for name, parameter in self._parameters.items():
            identity[name] = {
                "type": parameter.reader.identity,
                "required": parameter.required,
                "default": self._plain_defaults.get(name),
            }
        return identity

    def accepts(self, name: str) -> bool:
        return name in self._parameters

    def takes_free_text(self, path: str) -> bool:
        parameter = self._parameters.get(path.partition(".")[0])
        if parameter and isinstance(parameter.reader, Interpreter):
            return parameter.reader.takes_free_text
        return schema_takes_free_text(self.schema, path.split("."))

    def check(self, arguments: dict[str, Any], now: datetime) -> CheckedCall:
        checked = CheckedCall({}, {})
        for name, parameter in self._parameters.items():
            reading = parameter.read(name, arguments.get(name), now)
            if reading is not None:
                checked.values[name] = reading.value
                checked.arguments[name] = reading.json
        return checked

    def _build_schema(self) -> Schema:
        properties = {}
        definitions: Schema = {}
        for name, parameter in self._parameters.items():
            properties[name] = dict(parameter.schema)
            # References are relative to the whole schema, so definitions move to its top.
            for type_name, definition in properties[name].pop("$defs", {}).items():
                if definitions.setdefault(type_name, definition) != definition:
                    raise BadTool(f"The parameter `{name}` uses a second type named {type_name}. Rename one of them.")
            if name in self._plain_defaults:
                properties[name]["default"] = self._plain_defaults[name]
        required = [name for name, parameter in self._parameters.items() if parameter.required]
        schema: Schema = {"type": "object", "properties": properties, "required": required}
        if definitions:
            schema["$defs"] = definitions
        return schema


class SchemaParameters:
    """The properties of a JSON Schema. The function gets JSON values."""

    def __init__(
        self, schema: Mapping[str, Any], *, may_be_empty: Collection[str] = (), null_clears: bool = False
    ) -> None:
        """`may_be_empty` names those for which an empty string is a value, and with `null_clears` null too."""
        self._declared = {"type": "object", "properties": {}} | dict(schema)
        self._reader = SchemaReader(self._declared, may_be_empty=may_be_empty, null_clears=null_clears)
        self._top = self._reader.flatten(self._reader.schema)
        variants = [self._reader.flatten(variant) for variant in alternatives(self._top)]
        variants.append(self._top)
        properties = _properties_of_any(variants)
        required = [name for variant in variants for name in variant.get("required", ())]
        self.names = list(dict.fromkeys([*properties, *required]))

        # As one object, with the properties of all variants. Calls are checked against the reader's whole schema.
        whole = self._reader.schema
        top = self._top if whole.keys() & REFUSED_AT_THE_TOP else whole
        self.schema = {keyword: value for keyword, value in top.items() if keyword not in REFUSED_AT_THE_TOP}
        self.schema["properties"] = properties

    @property
    def identity(self) -> Identity:
        return {"schema": without_prose(self._declared)}

    def accepts(self, name: str) -> bool:
        """JSON Schema allows any property by default. Here an unlisted one is a mistake, unless the schema says so."""
        if name in self.names:
            return True
        if self._top.get("additionalProperties", False) is not False:
            return True
        return any(re.search(pattern, name) for pattern in self._top.get("patternProperties", ()))

    def takes_free_text(self, path: str) -> bool:
        return schema_takes_free_text(self.schema, [path] if path in self.names else path.split("."))

    def check(self, arguments: dict[str, Any], now: datetime) -> CheckedCall:
        values = self._reader.read(arguments, now).value
        return CheckedCall(values, deepcopy(values))


def _properties_of_any(variants: list[Schema]) -> Schema:
    """The properties of all the variants. One on which they differ may have either schema."""
    properties: Schema = {}
    for variant in variants:
        for name, schema in variant.get("properties", {}).items():
            if name in properties and properties[name] != schema:
                properties[name] = {"anyOf": [properties[name], schema]}
            else:
                properties[name] = schema
    return properties


def merge_replies(arguments: Mapping[str, Any], parameters: DeclaredParameters | SchemaParameters) -> dict[str, Any]:
    """The arguments, with each reply about a nested value ("pet.name") moved into its place."""
    merged: dict[str, Any] = {}
    replies = []
    for key, value in arguments.items():
        parent = _parent_of(key, parameters.names)
        if parent is not None:
            replies.append((parent, key.removeprefix(f"{parent}."), value))
        elif parameters.accepts(key):
            merged[key] = value
        elif key.removesuffix("[]") in parameters.names:  # as an API's own descriptions spell it
            merged.setdefault(key.removesuffix("[]"), value)
        else:
            known = f"The parameters are: {', '.join(parameters.names)}" if parameters.names else "The tool takes none"
            raise BadCall(f"There is no parameter named {key[:80]!r}. {known}.")
    for parent, path, value in replies:
        if path.count(".") > MAX_DEPTH:
            raise BadCall("The arguments are nested too deeply.")
        merged[parent] = _with_value_at(merged.get(parent), path, value)
    return merged


def _parent_of(key: str, names: list[str]) -> str | None:
    """The parameter that a dotted path leads into. A parameter's own name may hold dots too."""
    if key in names:
        return None
    parents = [name for name in names if key.startswith(f"{name}.")]
    return max(parents, key=len, default=None)


def _with_value_at(container: Any, path: str, value: Any) -> Any:
    """A copy of the container with the value at the dotted path."""
    container = parse_if_json(container)
    if isinstance(container, dict) and path in container:
        return container | {path: value}
    step, _, rest = path.partition(".")
    if step.isdecimal() and not isinstance(container, dict):
        items = items_of(container)
        index = int(step)
        if index < len(items):
            items[index] = _with_value_at(items[index], rest, value) if rest else value
            return items
    fields = dict(container) if isinstance(container, dict) else {}
    fields[step] = _with_value_at(fields.get(step), rest, value) if rest else value
    return fields
