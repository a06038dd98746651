"""Makes parameters from what a tool's author wrote: a function's signature and docstring, or a list."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from types import NoneType, SimpleNamespace
from typing import Any, get_args, get_type_hints

from .annotations import from_annotation, from_listed_type
from .context import Context
from .interpreters import durations
from .param import BadTool, Parameter
from .results import json_adapter

_BY_KEYWORD = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


def from_function(tool_name: str, function: Callable[..., Any]) -> tuple[str, dict[str, Parameter]]:
    """The function's description and parameters."""
    docstring = inspect.getdoc(_without_partial(function)) or ""
    description, help_by_name = _parse_docstring(docstring)
    parameters = {}
    for name, declared in inspect.signature(function).parameters.items():
        with _errors_naming(tool_name, name):
            _check_declaration(declared)
            annotation = _resolve_annotation(declared.annotation, function)
            if _is_context(annotation):
                continue
            parameter = from_annotation(annotation)
        help_text = parameter.help or help_by_name.get(name)
        required = parameter.required and declared.default is declared.empty
        parameters[name] = replace(parameter, help=help_text, required=required)
    return description, parameters


def _check_declaration(declared: inspect.Parameter) -> None:
    if declared.kind not in _BY_KEYWORD:
        raise ValueError("Tools are called by keyword, so *args, **kwargs and positional-only ones cannot work.")
    if declared.annotation is declared.empty:
        raise ValueError(f"It has no annotation. Write, for example, `{declared.name}: str`.")
    if type(declared.default).__name__ in ("FieldInfo", "Param"):  # by name, since pydantic is slow to import
        raise ValueError(f"Put the Field or Param in the annotation: `{declared.name}: Annotated[int, Field(...)]`.")


def from_list(tool_name: str, params: Any) -> dict[str, Parameter]:
    """`params` is a name, a pair of a name and a type, or a list or mapping of those."""
    parameters = {}
    for entry in _entries(tool_name, params):
        if isinstance(entry, str):
            entry = (entry, "String")
        if not _is_pair(entry):
            raise BadTool(f"The parameter {entry!r} of the tool {tool_name} is neither a name nor a (name, type) pair.")
        name, listed_type = entry
        with _errors_naming(tool_name, name):
            if name in parameters or not name.strip():
                raise ValueError("Each parameter needs a name of its own.")
            parameters[name] = from_listed_type(listed_type)
    return parameters


def _entries(tool_name: str, params: Any) -> Sequence[Any]:
    if isinstance(params, str) or (isinstance(params, tuple) and _is_pair(params)):
        return [params]
    if isinstance(params, Mapping):
        return list(params.items())
    if isinstance(params, list | tuple):
        return params
    raise BadTool(f"The parameters of the tool {tool_name} must be a name, a (name, type) pair or a list of those.")


def _is_pair(entry: Any) -> bool:
    return isinstance(entry, Sequence) and len(entry) == 2 and isinstance(entry[0], str)


def keyword_parameters(function: Callable[..., Any] | None) -> dict[str, inspect.Parameter]:
    if function is None:
        return {}
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # some builtins have no signature
        return {}
    return {name: declared for name, declared in parameters.items() if declared.kind in _BY_KEYWORD}


def defaults(parameters: Mapping[str, inspect.Parameter]) -> dict[str, Any]:
    return {name: declared.default for name, declared in parameters.items() if declared.default is not declared.empty}


def default_as_json(default: Any) -> Any:
    if isinstance(default, timedelta):
        return durations.write(default)
    return json_adapter("strings").dump_python(default, mode="json", fallback=_stable_text, by_alias=True)


def _stable_text(value: object) -> str:
    """Its own text if it has one. The standard one holds an address, which differs in each process."""
    text = str(value)
    return type(value).__name__ if " at 0x" in text else text


def keywords_for(function: Callable[..., Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that the function names, or all if it takes **kwargs. A missing one is its default, or None."""
    keywords: dict[str, Any] = {}
    for name, declared in inspect.signature(function).parameters.items():
        if declared.kind is declared.VAR_KEYWORD:
            keywords.update(values)
        elif declared.kind in _BY_KEYWORD:
            default = None if declared.default is declared.empty else declared.default
            keywords[name] = values.get(name, default)
    return keywords


def context_names(function: Callable[..., Any] | None) -> list[str]:
    """The parameters that receive the Context."""
    names = []
    for name, declared in keyword_parameters(function).items():
        try:
            annotation = _resolve_annotation(declared.annotation, function)
        except ValueError:  # a function given with a list of parameters may be annotated in any way
            continue
        if _is_context(annotation):
            names.append(name)
    return names


def _is_context(annotation: Any) -> bool:
    return annotation is Context or get_args(annotation) == (Context, NoneType)


def _without_partial(function: Any) -> Any:
    return getattr(function, "func", function)


def _resolve_annotation(annotation: Any, function: Any) -> Any:
    """One at a time, since the return type may name something that is imported for type checkers alone."""
    namespace = getattr(inspect.unwrap(_without_partial(function)), "__globals__", {})
    holder = SimpleNamespace(__annotations__={"parameter": annotation})
    try:
        return get_type_hints(holder, namespace, include_extras=True)["parameter"]
    except (NameError, AttributeError, SyntaxError, TypeError) as error:
        raise ValueError(f"Its annotation cannot be resolved: {error}.") from None


def _parse_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """The description, and the help for each parameter."""
    if "\n" not in docstring:  # spares importing the parser
        return docstring, {}
    from docstring_parser import parse

    parsed = parse(docstring)
    help_by_name = {}
    for documented in parsed.params:
        words = (documented.description or "").split()
        help_by_name[documented.arg_name] = " ".join(words)
    return (parsed.description or "").strip(), help_by_name


@contextmanager
def _errors_naming(tool_name: str, parameter_name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise BadTool(f"The parameter `{parameter_name}` of the tool {tool_name} cannot be used. {error}") from None
