"""Makes parameters from what a tool's author wrote: a function's signature and docstring, or a list."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, get_args, get_type_hints

from .annotations import from_annotation, from_type
from .context import Context
from .param import BadTool, Parameter

_BY_KEYWORD = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


def from_function(tool: str, function: Callable[..., Any]) -> tuple[str, dict[str, Parameter]]:
    """The function's description and parameters."""
    description, helps = _read_docstring(inspect.getdoc(getattr(function, "func", function)) or "")
    parameters = {}
    for name, declared in inspect.signature(function).parameters.items():
        with _blaming(tool, name):
            if declared.kind not in _BY_KEYWORD:
                raise ValueError(
                    "Tools are called by keyword, so *args, **kwargs and positional-only ones cannot work."
                )
            if declared.annotation is declared.empty:
                raise ValueError(f"It has no annotation. Write, for example, `{name}: str`.")
            if type(declared.default).__name__ in ("FieldInfo", "Param"):
                raise ValueError(f"Put the Field or Param in the annotation: `{name}: Annotated[int, Field(...)]`.")
            if _is_context(annotation := _evaluate(declared.annotation, function)):
                continue
            parameter = from_annotation(annotation)
            required = parameter.required and declared.default is declared.empty
            parameters[name] = replace(parameter, help=parameter.help or helps.get(name), required=required)
    return description, parameters


def from_list(tool: str, params: Any) -> dict[str, Parameter]:
    """`params` is a name, a pair of a name and a type, or a list or mapping of those."""
    if isinstance(params, str) or (isinstance(params, tuple) and len(params) == 2 and isinstance(params[0], str)):
        params = [params]
    elif isinstance(params, Mapping):
        params = list(params.items())
    elif not isinstance(params, list | tuple):
        raise BadTool(f"The parameters of the tool {tool} must be a name, a (name, type) pair or a list of those.")
    parameters = {}
    for entry in params:
        match entry:
            case str(name):
                kind = "String"
            case (str(name), kind):
                pass
            case _:
                raise BadTool(f"The parameter {entry!r} of the tool {tool} is neither a name nor a (name, type) pair.")
        with _blaming(tool, name):
            if name in parameters or not name.strip():
                raise ValueError("Each parameter needs a name of its own.")
            parameters[name] = from_type(kind)
    return parameters


def keyword_parameters(function: Callable[..., Any] | None) -> dict[str, inspect.Parameter]:
    try:
        declared = inspect.signature(function).parameters if function else {}
    except ValueError:  # some builtins have no signature
        return {}
    return {name: each for name, each in declared.items() if each.kind in _BY_KEYWORD}


def context_names(function: Callable[..., Any] | None) -> list[str]:
    """The parameters that receive the Context."""
    names = []
    for name, declared in keyword_parameters(function).items():
        try:
            if _is_context(_evaluate(declared.annotation, function)):
                names.append(name)
        except ValueError:  # a function given with a list of parameters may be annotated in any way
            continue
    return names


def _is_context(annotation: Any) -> bool:
    return annotation is Context or get_args(annotation) == (Context, type(None))


def _evaluate(annotation: Any, function: Any) -> Any:
    """Resolves one postponed annotation. The return type may name something imported for type checkers alone."""
    names = getattr(inspect.unwrap(getattr(function, "func", function)), "__globals__", {})
    try:
        return get_type_hints(SimpleNamespace(__annotations__={"it": annotation}), names, include_extras=True)["it"]
    except (NameError, AttributeError, SyntaxError, TypeError) as error:
        raise ValueError(f"Its annotation cannot be resolved: {error}.") from None


def _read_docstring(text: str) -> tuple[str, dict[str, str]]:
    if "\n" not in text:
        return text, {}
    from docstring_parser import parse

    parsed = parse(text)
    helps = {each.arg_name: " ".join((each.description or "").split()) for each in parsed.params}
    return (parsed.description or "").strip(), helps


@contextmanager
def _blaming(tool: str, name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise BadTool(f"The parameter `{name}` of the tool {tool} cannot be used. {error}") from None
