"""The named forms: what each looks like to a model, how it is read, and how it is written back."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from importlib import import_module
from inspect import iscoroutinefunction
from typing import Any

from . import addresses, cities, durations, expressions, numbers
from .refusal import Refusal, either

_YES = {"true", "yes", "y", "yeah", "yep", "yup", "on", "1", "ok", "okay", "sure", "agree", "enable", "enabled"}
_NO = {"false", "no", "n", "nope", "nah", "off", "0", "not ok", "disagree", "disable", "disabled"}


@dataclass(frozen=True)
class Form:
    schema: dict[str, Any]
    read: Callable[[str, datetime], Any]
    write: Callable[[Any], Any] | None = None
    """Gives the JSON that reads back to the value at any later time. Without it the text that was read is kept."""
    longest: int | None = 1000


def text_of(given: object) -> str:
    """A JSON scalar as a person would have typed it."""
    if isinstance(given, list | dict) or given is None:
        raise Refusal(given, "is not a single value")
    return json.dumps(given) if isinstance(given, bool) else str(given)


def from_function(function: Callable[[str], Any]) -> Form:
    if iscoroutinefunction(function):
        raise ValueError("A function that interprets text cannot be async.")

    def read(text: str, now: datetime) -> Any:
        try:
            return function(text)
        except Exception as error:
            raise Refusal(text, f"was not accepted: {str(error).rstrip('.') or type(error).__name__}") from error

    return Form({"type": "string"}, read, longest=None)


def from_choices(choices: Iterable[Any]) -> Form:
    """Reads one of the choices, in any letter case. A mapping's keys are the choices, and stand for its values."""
    pairs = list(choices.items()) if isinstance(choices, Mapping) else [(_label(each), each) for each in choices]
    labels = [label for label, _ in pairs]
    if isinstance(choices, str) or not pairs or not all(isinstance(label, str | int | float) for label in labels):
        raise ValueError("Choices must be a list of at least one string, number or boolean.")
    kinds = {{str: "string", int: "integer", float: "number", bool: "boolean"}.get(type(label)) for label in labels}

    def read(text: str, now: datetime) -> Any:
        exact = [value for label, value in pairs if text_of(label) == text][:1]
        if len(found := exact or [value for label, value in pairs if _means(text, label, value)]) != 1:
            raise Refusal(text, f"is not one of the choices: {either(map(text_of, labels))}")
        return found[0]

    def write(value: Any) -> Any:
        return next(label for label, candidate in pairs if candidate is value)

    return Form(
        ({"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {}) | {"enum": labels}, read, write
    )


def _label(choice: Any) -> Any:
    if isinstance(choice, Enum):
        return choice.value if isinstance(choice.value, str) else choice.name
    return choice


def _means(text: str, label: Any, value: Any) -> bool:
    if isinstance(label, str):
        names = [label, value.name, str(value.value)] if isinstance(value, Enum) else [label]
        return _plain(text) in map(_plain, names)
    try:
        return bool(label == (_boolean(text) if isinstance(label, bool) else numbers.number(text)))
    except ValueError:
        return False


def _plain(text: str) -> str:
    return " ".join(_bare(text).casefold().replace("_", " ").split())


def _bare(text: str) -> str:
    """Without the quotes, full stop and "please" that a reply may come in."""
    plain = re.sub(r"(?i),? (please|thanks)$", "", text.strip().rstrip(".!"))
    return re.sub(r"""^(["'`])(.*)\1$""", r"\2", plain) or text


def _boolean(text: str) -> bool:
    word = _plain(text)
    if word not in _YES | _NO:
        raise Refusal(text, "is neither yes nor no")
    return word in _YES


def _timeless(read: Callable[[str], Any]) -> Callable[[str, datetime], Any]:
    return lambda text, now: read(text)


def _typed(read: Callable[[str], Any]) -> Callable[[str, datetime], Any]:
    return lambda text, now: read(_bare(text))


def _moment(reader: str) -> Callable[[str, datetime], Any]:
    """Imports the calendar libraries on first use."""
    return lambda text, now: getattr(import_module(".moments", __package__), reader)(_bare(text), now)


def _same(value: Any) -> Any:
    return value


def _portable(value: int) -> int | str:
    """JSON libraries stop at 64 bits."""
    return value if -(2**63) <= value < 2**64 else str(value)


def _iso(value: Any) -> Any:
    return value.isoformat()


def _string(hint: str) -> dict[str, Any]:
    # No "format": a model that is held to one would have to work out "tomorrow" itself, without the asker's clock.
    return {"type": "string", "description": hint}


FORMS = {
    "String": Form({"type": "string"}, _timeless(_same), longest=None),
    "Integer": Form({"type": "integer"}, _typed(numbers.integer), _portable),
    "Number": Form({"type": "number"}, _typed(numbers.number), _same),
    "Boolean": Form({"type": "boolean"}, _timeless(_boolean), _same),
    "Duration": Form(_string("A duration, such as 90m or 2 days."), _typed(durations.read), durations.write),
    "Date": Form(_string("A date, such as 2030-01-31 or tomorrow."), _moment("read_date"), _iso),
    "Time": Form(_string("A time of day, such as 15:30 or 3pm."), _moment("read_time"), _iso),
    "DateTime": Form(
        _string("A date and time, such as 2030-01-31T15:00, tomorrow at 3pm or 2 hours ago."),
        _moment("read_datetime"),
        _iso,
    ),
    "URL": Form(_string("An http or https URL."), _timeless(addresses.url), _same, longest=8000),
    "Email": Form(_string("An email address."), _typed(addresses.email), _same),
    "City": Form(_string("A city's name, with its country or US state if known."), _typed(cities.find)),
    "Expression": Form(_string("A formula, such as sin(x)/x^2."), _timeless(expressions.parse)),
}
