"""One parameter of a tool, and the errors for missing or invalid arguments."""

from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Any

from ..core.errors import ChatopsError
from .interpreters.forms import text_of
from .interpreters.reading import Reading, ValueReader
from .interpreters.refusal import either

_MAX_HELP_LENGTH = 500
_MOST_CHOICES = 25


class BadTool(ChatopsError, ValueError):
    """A tool's definition is wrong."""


class BadCall(ValueError):
    """The model made a mistake that no person can mend. The message goes back to it."""


class NeedsValue(ValueError):
    """The person must be asked `question`. Their reply goes into the arguments under the key `parameter`.

    For a value inside an object, that key is a dotted path: "pet.owner.name". `problem` says what is wrong with the
    value that was given, and is empty if none was. `choices` are the replies that can be offered for pressing, and
    with `several`, more than one may be picked.
    """

    def __init__(
        self, parameter: str, question: str, problem: str = "", choices: tuple[str, ...] = (), several: bool = False
    ) -> None:
        super().__init__(question)
        self.parameter = parameter
        self.question = question
        self.problem = problem
        self.choices = choices
        self.several = several


class BadValue(ValueError):
    """A value is wrong, or missing if `problem` is empty.

    `path` leads to it from the value that was being read, and `schema` describes it.
    """

    def __init__(self, problem: str, path: tuple[str, ...], schema: dict[str, Any]) -> None:
        super().__init__(problem)
        self.problem = problem
        self.path = path
        self.schema = schema

    def as_question(self, tool_name: str) -> NeedsValue:
        name = ".".join(self.path)
        sentences = [self.problem, self._what_is_needed(tool_name, name), *self._how_to_reply()]
        question = " ".join(filter(None, sentences))
        return NeedsValue(name, question, self.problem, self._choices(), several="items" in self.schema)

    @property
    def _one_value(self) -> dict[str, Any]:
        items = self.schema.get("items")
        return items if isinstance(items, dict) else self.schema

    def _choices(self) -> tuple[str, ...]:
        """All of them, or none if one could not be given by pressing."""
        values = [value for value in self._one_value.get("enum", ()) if value is not None]
        if not values and self._one_value.get("type") == "boolean":
            return ("yes", "no")
        if len(values) > _MOST_CHOICES or any(isinstance(value, dict | list) for value in values):
            return ()
        labels = tuple(dict.fromkeys(map(text_of, values)))
        for label in labels:
            would_be_split = "items" in self.schema and "," in label
            if would_be_split or "`" in label or not label.strip():
                return ()
        return labels

    def _what_is_needed(self, tool_name: str, name: str) -> str:
        sentence = f"To run {tool_name}, I need the {name}"
        description = str(self.schema.get("description") or "")
        help_text = " ".join(description.split())[:_MAX_HELP_LENGTH]
        if help_text:
            sentence += f": {help_text}"
        return sentence if sentence.endswith((".", "?", "!")) else f"{sentence}."

    def _how_to_reply(self) -> list[str]:
        one_value = self._one_value
        choices = [choice for choice in one_value.get("enum", ()) if choice is not None]
        choices_were_listed = "one of the choices" in self.problem
        if choices and not choices_were_listed:
            question = f"Should I use {either(choices)}?"
        elif one_value.get("type") == "boolean":
            question = "Is that yes or no?"
        else:
            question = "What should I use?"

        if one_value.get("type") == "object":
            return [question, "Write it as JSON."]
        if "items" in self.schema:
            return [question, "Separate several with commas."]
        return [question]


@dataclass(frozen=True)
class Param:
    """A parameter's type, with help for the model and the person, and whether a call needs it."""

    interpreter: Any = None
    """A form's name, an Interpreter, a Python type or a function of the string. By default "String", or within
    `Annotated` the annotated type."""
    help: str | None = None
    _: KW_ONLY
    required: bool = True


@dataclass(frozen=True)
class Parameter:
    """A parameter as a tool holds it, however it was declared."""

    reader: ValueReader
    help: str | None = None
    required: bool = True

    @property
    def schema(self) -> dict[str, Any]:
        if not self.help:
            return self.reader.schema
        format_hint = self.reader.schema.get("description")
        description = f"{self.help.rstrip('.')}. {format_hint}" if format_hint else self.help
        return self.reader.schema | {"description": description}

    def read(self, name: str, given: Any, now: datetime) -> Reading | None:
        """None for an optional value that is absent."""
        if is_absent(given):
            if not self.required:
                return None
            has_required_fields = bool(self.schema.get("required"))
            if not has_required_fields:
                raise BadValue("", (name,), self.schema)
            given = {}  # so that its fields are asked for one by one
        try:
            return self.reader.read(given, now)
        except BadCall:
            raise
        except BadValue as error:
            schema = error.schema if error.path else self.schema
            raise BadValue(error.problem, (name, *error.path), schema) from None
        except ValueError as error:
            raise BadValue(str(error), (name,), self.schema) from None


def is_absent(given: Any) -> bool:
    return given is None or (isinstance(given, str) and not given.strip())
