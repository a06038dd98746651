"""Checks a whole call, against a tool's own parameters or against an imported JSON Schema."""

import re
from collections.abc import Mapping
from copy import deepcopy
from datetime import datetime
from typing import Any, NamedTuple

from .interpreters.interpreter import items_of
from .json_schema import SchemaReader, as_json
from .param import BadCall, BadTool, Parameter

_REFUSED_AT_THE_TOP = {"anyOf", "oneOf", "allOf", "not", "enum", "$ref"}  # by OpenAI, along with the whole request


class Checked(NamedTuple):
    values: dict[str, Any]
    """What the function is called with."""
    arguments: dict[str, Any]
    """The same as JSON, to show and to store. It reads back to the same values at any later time."""


class Declared:
    """Parameters that the tool's author listed or annotated."""

    def __init__(self, parameters: dict[str, Parameter], defaults: Mapping[str, Any]) -> None:
        self._parameters = parameters
        self.names = list(parameters)
        properties = {name: dict(parameter.schema) for name, parameter in parameters.items()}
        definitions: dict[str, Any] = {}
        for name, schema in properties.items():
            for key, definition in schema.pop("$defs", {}).items():
                if definitions.setdefault(key, definition) != definition:
                    raise BadTool(f"The parameter `{name}` uses a second type named {key}. Rename one of them.")
            default = defaults.get(name)
            if type(default) in (str, int, float, bool):
                schema["default"] = default
        required = [name for name, parameter in parameters.items() if parameter.required]
        self.schema: dict[str, Any] = {"type": "object", "properties": properties, "required": required}
        self.schema |= {"$defs": definitions} if definitions else {}

    def accepts(self, name: str) -> bool:
        return name in self._parameters

    def check(self, arguments: dict[str, Any], now: datetime) -> Checked:
        checked = Checked({}, {})
        for name, parameter in self._parameters.items():
            if reading := parameter.read(name, arguments.get(name), now):
                checked.values[name], checked.arguments[name] = reading
        return checked


class Imported:
    """The properties of a JSON Schema. The function gets JSON values."""

    def __init__(self, schema: Mapping[str, Any]) -> None:
        self._reader = SchemaReader({"type": "object", "properties": {}} | dict(schema))
        top = self._top = self._reader.flatten(self._reader.schema)
        parts = [*map(self._reader.flatten, [*top.get("anyOf", ()), *top.get("oneOf", ())]), top]
        properties: dict[str, Any] = {}
        for name, each in (pair for part in parts for pair in part.get("properties", {}).items()):
            properties[name] = {"anyOf": [properties[name], each]} if properties.get(name, each) != each else each
        self.names = list(dict.fromkeys([*properties, *(name for part in parts for name in part.get("required", ()))]))
        self.schema = self._reader.schema
        if self.schema.keys() & _REFUSED_AT_THE_TOP:  # calls are still checked against the whole
            self.schema = {key: each for key, each in top.items() if key not in _REFUSED_AT_THE_TOP}
            self.schema["properties"] = properties

    def accepts(self, name: str) -> bool:
        """JSON Schema allows any property by default. Here one that is not listed is a mistake unless invited."""
        invited = self._top.get("additionalProperties", False) is not False
        return (
            name in self.names
            or invited
            or any(re.search(each, name) for each in self._top.get("patternProperties", ()))
        )

    def check(self, arguments: dict[str, Any], now: datetime) -> Checked:
        values = self._reader.read(arguments, now).value
        return Checked(values, deepcopy(values))


def gather(arguments: Mapping[str, Any], parameters: Declared | Imported) -> dict[str, Any]:
    """The arguments, with each reply about a nested value ("pet.name") moved into its place."""
    gathered: dict[str, Any] = {}
    replies = []
    for key, value in arguments.items():
        parents = [name for name in parameters.names if key.startswith(f"{name}.") and key not in parameters.names]
        if parents:
            replies.append((parent := max(parents, key=len), key[len(parent) + 1 :], value))
        elif parameters.accepts(key):
            gathered[key] = value
        else:
            known = f"The parameters are: {', '.join(parameters.names)}" if parameters.names else "The tool takes none"
            raise BadCall(f"There is no parameter named {key[:80]!r}. {known}.")
    for parent, path, value in replies:
        gathered[parent] = _placed(gathered.get(parent), path, value)
    return gathered


def _placed(container: Any, path: str, value: Any) -> Any:
    """A copy of the container with the value at the dotted path."""
    if path.count(".") > 32:
        raise BadCall("The arguments are nested too deeply.")
    step, _, rest = path.partition(".")
    container = as_json(container)
    if isinstance(container, dict) and path in container:
        return container | {path: value}
    if step.isdecimal() and not isinstance(container, dict) and int(step) < len(items := items_of(container)):
        items[int(step)] = _placed(items[int(step)], rest, value) if rest else value
        return items
    fields = container if isinstance(container, dict) else {}
    return fields | {step: _placed(fields.get(step), rest, value) if rest else value}
