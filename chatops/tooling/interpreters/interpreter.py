"""A form, narrowed by bounds or repeated as a list."""

import csv
import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from .forms import FORMS, Form, from_choices, from_function, text_of
from .refusal import Refusal, either

_ORDERED = ("Integer", "Number", "Duration", "Date", "Time", "DateTime")


class Reading(NamedTuple):
    value: Any
    json: Any
    """Reads back to the same value at any later time."""


class Reader(Protocol):
    schema: dict[str, Any]

    def read(self, given: Any, now: datetime) -> Reading:
        """Takes a JSON value or a typed string. Raises ValueError with a sentence."""


class Interpreter:
    """Reads text as a value. `form` is the name of a form, a function of the string, or a list of choices.

    A bound is a value of the form, or text that it reads. With `many`, the value is a list of such values.
    """

    def __init__(
        self,
        form: str | Callable[[str], Any] | Iterable[Any] = "String",
        *,
        minimum: Any = None,
        maximum: Any = None,
        choices: Iterable[Any] | None = None,
        many: bool = False,
    ) -> None:
        self._form = _form(form) if choices is None else _narrowed(form, choices)
        self._bounds = {key: bound for key, bound in (("minimum", minimum), ("maximum", maximum)) if bound is not None}
        if self._bounds and (choices is not None or form not in _ORDERED):
            raise ValueError(f"Bounds need one of the forms {either(_ORDERED)}, and no choices.")
        self._many = many
        self.schema = dict(self._form.schema)
        for key, bound in self._bounds.items():
            value = self._bound(bound, datetime.now())
            if isinstance(value, int | float):
                self.schema[key] = value
            else:
                self.schema["description"] += f" The {key} is {bound}."
        if many:
            self.schema = {"type": "array", "items": self.schema}

    def __call__(self, text: Any, *, now: datetime | None = None) -> Any:
        """The value that the text means at the time `now`. ValueError says what is wrong."""
        return self.read(text, now or datetime.now().astimezone()).value

    def read(self, given: Any, now: datetime) -> Reading:
        return read_list(self._read_one, given, now) if self._many else self._read_one(given, now)

    def _read_one(self, given: Any, now: datetime) -> Reading:
        text = text_of(given)
        if self._form.longest and len(text) > self._form.longest:
            raise Refusal(text, "is too long")
        value = self._form.read(text, now)
        for key, bound in self._bounds.items():
            limit = self._bound(bound, now)
            if (getattr(value, "tzinfo", None) is None) != (getattr(limit, "tzinfo", None) is None):
                raise Refusal(text, f"cannot be compared with the {key}, {bound}: only one of them has a time zone")
            if value < limit if key == "minimum" else value > limit:
                raise Refusal(text, f"is out of range: the {key} is {bound}")
        return Reading(value, self._form.write(value) if self._form.write else text)

    def _bound(self, bound: Any, now: datetime) -> Any:
        """Read afresh for each value, so that "now" moves, and is in the asker's zone."""
        written = self._form.write(bound) if self._form.write and not isinstance(bound, str | int | float) else bound
        return self._form.read(text_of(written), now)


def read_list(read: Callable[[Any, datetime], Reading], given: Any, now: datetime) -> Reading:
    try:
        readings = [read(item, now) for item in items_of(given)]
    except ValueError:
        if not isinstance(given, str) or given.count(" and ") != 1 or re.search("[,;\n]", given):
            raise
        readings = [read(item, now) for item in given.split(" and ")]
    return Reading([reading.value for reading in readings], [reading.json for reading in readings])


def items_of(given: Any) -> list[Any]:
    """The items of a JSON array, or of a typed list. Semicolons or lines part items that hold commas."""
    if isinstance(given, str) and given.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            given = json.loads(given)
    if not isinstance(given, str):
        return list(given) if isinstance(given, list | tuple) else [given]
    text = given.strip()
    if text.startswith("[") and text.endswith("]"):
        raise Refusal(text, "is not valid JSON. Separate the items with commas, without brackets")
    if ";" in text or "\n" in text:
        items = re.split("[;\n]", text)
    elif re.search(r"[({][^(){}]*,", text) and '"' not in (text[0], text[-1]):
        items = re.split(r",(?![^(){}]{0,1000}[)}])", text)  # not within up{job="a",env="b"}
    elif re.search(r"\d,0\d\d\b", text):
        raise Refusal(text, "could be one number or several. Leave out thousands separators")
    else:
        try:
            *items, last = next(csv.reader([text], skipinitialspace=True)) or [""]
        except csv.Error:
            raise Refusal(text, "cannot be read as a list") from None
        # "a, b and c" has three items. Without a comma, "and" may well be part of the only one.
        items += re.split(r"(?:^| )and ", last, maxsplit=1) if items and not text.endswith('"') else [last]
    return [item.strip() for item in items if item.strip()]


def _form(form: str | Callable[[str], Any] | Iterable[Any]) -> Form:
    if isinstance(form, str):
        if form not in FORMS:
            raise ValueError(f'"{form}" is not a form. The forms are {", ".join(FORMS)}.')
        return FORMS[form]
    if isinstance(form, Iterable):
        return from_choices(form)
    if not callable(form):
        raise ValueError(f"{form!r} is not the name of a form, a function or a list of choices.")
    return from_function(form)


def _narrowed(form: Any, choices: Iterable[Any]) -> Form:
    """The form, held to some of its values: the choice "1h" of a Duration is also met by "60 minutes"."""
    if form == "String":
        return from_choices(choices)
    wide, labels = _form(form), list(choices)

    def read(text: str, now: datetime) -> Any:
        if (value := wide.read(text, now)) not in [wide.read(text_of(label), now) for label in labels]:
            raise Refusal(text, f"is not one of the choices: {either(labels)}")
        return value

    return Form(from_choices(labels).schema, read, wide.write)
