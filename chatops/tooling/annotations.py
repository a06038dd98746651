"""Finds the interpreter for a Python type."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, is_dataclass, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin
from uuid import UUID

from .interpreters import City, Interpreter
from .interpreters.interpreter import Reader, Reading, read_list
from .interpreters.refusal import quoted
from .json_schema import SchemaReader
from .param import Param, Parameter, Unfit

_FORMS: dict[Any, str] = {
    str: "String",
    int: "Integer",
    bool: "Boolean",
    timedelta: "Duration",
    date: "Date",
    time: "Time",
    datetime: "DateTime",
    City: "City",
}
_LEFT_TO_PYDANTIC = (dict, Mapping, list, Sequence, tuple, set, frozenset, Union, UnionType, UUID, Decimal)
_ADDRESSES = (IPv4Address, IPv6Address, IPv4Network, IPv6Network)
_LIMITS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "pattern")
_LENGTHS = ("minLength", "maxLength", "minItems", "maxItems")


class Unsupported(ValueError):
    def __init__(self, annotation: Any) -> None:
        super().__init__(
            f"The type {annotation.__name__ if isinstance(annotation, type) else annotation} is not supported. Use str,"
            " int, float, bool, timedelta, date, time, datetime, a Literal, an Enum, a list, a dict or a pydantic"
            " model, or Annotated[..., Interpreter(function)]."
        )


@dataclass
class _Built:
    schema: dict[str, Any]
    read: Callable[[Any, datetime], Reading]


def from_type(kind: Any) -> Parameter:
    """A type in a list of parameters: a form's name, an Interpreter, a Param, an annotation or a function."""
    if isinstance(kind, Parameter):
        return kind
    if isinstance(kind, Param):
        inner = from_type("String" if kind.interpreter is None else kind.interpreter)
        return Parameter(inner.reader, kind.help or inner.help, kind.required and inner.required)
    if isinstance(kind, Interpreter):
        return Parameter(kind)
    try:
        return from_annotation(kind)
    except Unsupported:
        if get_origin(kind):
            raise
        return Parameter(Interpreter(kind))


def from_annotation(annotation: Any) -> Parameter:
    annotation = getattr(annotation, "__supertype__", annotation)  # NewType
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _annotated(*arguments)
    if origin in (Union, UnionType) and NoneType in arguments:
        rest: Any = Union[tuple(each for each in arguments if each is not NoneType)]  # noqa: UP007
        return replace(from_annotation(rest), required=False)
    if origin is Literal:
        return Parameter(
            Interpreter(choices=[each for each in arguments if each is not None]), None, None not in arguments
        )
    if origin in (list, Sequence) and arguments and arguments != (Any,):
        item = from_annotation(arguments[0]).reader
        # A list of objects goes to pydantic whole, which keeps its references and each item's place.
        if "$defs" not in item.schema and item.schema.get("type") != "object":
            return Parameter(_list_of(item))
    if isinstance(annotation, type) and annotation in _FORMS:
        return Parameter(Interpreter(_FORMS[annotation]))
    if annotation is float:
        return Parameter(_Built({"type": "number"}, _read_float))
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        return Parameter(Interpreter(choices=annotation))
    is_record = is_dataclass(annotation) or hasattr(annotation, "__total__")  # a TypedDict of either module
    if (origin or annotation) in (*_LEFT_TO_PYDANTIC, *_ADDRESSES) or is_record or _knows_pydantic(annotation):
        adapter, schema = _adapt(annotation)
        return Parameter(_validated(SchemaReader(schema, iso_durations=True), adapter, schema))
    raise Unsupported(annotation)


def _knows_pydantic(annotation: Any) -> bool:
    return hasattr(annotation, "__get_pydantic_core_schema__")


def _annotated(base: Any, *notes: Any) -> Parameter:
    own = next((note for note in notes if isinstance(note, Param)), Param())
    kind = next((note for note in notes if isinstance(note, Interpreter)), own.interpreter)
    parameter = from_annotation(base) if kind is None else from_type(kind)
    helps = (note if isinstance(note, str) else getattr(note, "description", None) for note in notes)
    required = parameter.required and own.required and NoneType not in get_args(base)
    reader = parameter.reader
    if constraints := [note for note in notes if not isinstance(note, Param | Interpreter | str)]:
        adapter, schema = _adapt(Annotated[(base, *constraints)])
        stated = SchemaReader(schema).flatten(schema)
        limits = {key: stated[key] for key in (*_LIMITS, *_LENGTHS) if isinstance(stated.get(key), int | float | str)}
        reader = _validated(reader, adapter, reader.schema | limits)
    return Parameter(reader, own.help or next(filter(None, helps), parameter.help), required)


def _read_float(given: Any, now: datetime) -> Reading:
    number = Interpreter("Number")(given, now=now)
    return Reading(float(number), number)


def _list_of(item: Reader) -> Reader:
    return _Built({"type": "array", "items": item.schema}, lambda given, now: read_list(item.read, given, now))


def _adapt(annotation: Any) -> tuple[Any, dict[str, Any]]:
    from pydantic import PydanticUndefinedAnnotation, PydanticUserError, TypeAdapter

    try:
        adapter: TypeAdapter[Any] = TypeAdapter(annotation)
        return adapter, adapter.json_schema()
    except (PydanticUserError, PydanticUndefinedAnnotation) as error:
        raise ValueError(f"Its type is not supported: {error.message.partition('. ')[0].rstrip('.')}.") from None


def _validated(reader: Reader, adapter: Any, schema: dict[str, Any]) -> Reader:
    """Passes what the reader read through pydantic."""
    from pydantic import ValidationError

    def read(given: Any, now: datetime) -> Reading:
        reading = reader.read(given, now)
        try:
            return Reading(adapter.validate_python(reading.value), reading.json)
        except ValidationError as error:
            problem = error.errors()[0]
            reason = problem["msg"].removeprefix("Value error, ").replace("Input", "it").rstrip(".")
            path = _existing(problem["loc"], reading.json)
            raise Unfit(f"{quoted(problem['input'] if path else given)} will not do: {reason}.", path, {}) from None
        except Exception as error:  # from the author's own validator
            raise ValueError(f"{quoted(given)} could not be checked: {error}.") from error

    return _Built(schema, read)


def _existing(location: Sequence[int | str], value: Any) -> tuple[str, ...]:
    """As much of an error's location as leads into the value: pydantic also puts a union's member in it."""
    match location, value:
        case ([int(step), *rest], list()) if step < len(value):
            return (str(step), *_existing(rest, value[step]))
        case ([str(name), *rest], dict()) if name in value:
            return (name, *_existing(rest, value[name]))
    return ()
