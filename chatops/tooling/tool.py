"""The one kind of tool that decorated functions, listed parameters, OpenAPI operations and MCP tools all become."""

import inspect
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from copy import copy
from datetime import datetime
from functools import cached_property, partial
from traceback import walk_stack
from typing import Any, Protocol, Self, Unpack, overload

from ..core.errors import MissingExtra
from . import signature
from .arguments import CheckedCall, DeclaredParameters, SchemaParameters, merge_replies
from .context import Context
from .identity import Identity, fingerprint_of, first_release_fingerprint, source_of
from .interpreters.refusal import Refusal
from .options import OPTION_NAMES, Function, Options, role_names
from .param import BadCall, BadTool, BadValue
from .provider_schema import aliases_for, for_providers, with_own_names

TIMEOUT = 60.0
BACKGROUND_TIMEOUT = 3600.0
DESCRIBE_TIMEOUT = 30.0


class ToolLoop(Protocol):
    """An event loop other than the caller's."""

    @property
    def trouble(self) -> str | None: ...

    @property
    def is_stuck(self) -> bool: ...

    async def responds(self, timeout: float) -> bool: ...

    async def run(self, start: Callable[[], Awaitable[Any]], tool_name: str = "") -> Any: ...


class Tool:
    """Something that a model can call. Without a function, the caller's workflow supplies the result."""

    loop: ToolLoop | None = None
    """Where an async function is awaited. None is the caller's loop."""
    instructions = ""
    """What its server says about using all its tools. Untrusted: `server_instructions` quotes it for the model."""
    built_in = False
    """It comes with the bot."""
    audit_arguments = True
    keep_whole_result = True
    """Its result gets a handle, by which `read_result` finds it later."""
    set_size = 1
    """How many tools its API or MCP server gives."""

    def __init__(
        self,
        name: str,
        params: Any = (),
        function: Function | None = None,
        description: str | None = None,
        *,
        target: Identity | None = None,
        **options: Unpack[Options],
    ) -> None:
        """`target` is for a function that only relays calls. It says where to, and stands for the function's source."""
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
            raise BadTool(f"{name!r} cannot be a tool's name: use 1 to 64 ASCII letters, digits, _ and -.")
        if function is not None and not callable(function):
            raise BadTool(f"The function of the tool {name} is not callable.")
        self.name = name
        self.function = function
        self.description = description or ""
        self.origin = _defining_line()
        """The file and line that defined it."""

        keywords = signature.keyword_parameters(function)
        self._defaults = signature.defaults(keywords)
        self._names_without_default = keywords.keys() - self._defaults.keys()
        self._context_names = signature.context_names(function)
        self._parameters: DeclaredParameters | SchemaParameters
        if isinstance(params, SchemaParameters):
            self._parameters = params
        else:
            self._parameters = DeclaredParameters(signature.from_list(name, params), self._defaults)

        self._target = target
        # Read now: by the time of an approval, the file may have changed under the running code.
        self._source = source_of(function) if target is None else ""
        self._check_function()
        self._set_options(options)

    @classmethod
    def from_schema(
        cls,
        name: str,
        json_schema: Mapping[str, Any],
        function: Function | None = None,
        description: str | None = None,
        *,
        target: Identity | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """A tool whose parameters are the properties of a JSON Schema. The function gets JSON values by keyword."""
        return cls(name, SchemaParameters(json_schema), function, description, target=target, **options)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Calls the function as it is, unchecked."""
        if self.function is None:
            raise TypeError(f"The tool {self.name} has no function.")
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"

    @cached_property
    def schema(self) -> dict[str, Any]:
        """As a model is shown it."""
        parameters = for_providers(self.parameters, self._aliases)
        return {"name": self.name, "description": self.description, "parameters": parameters}

    @property
    def parameters(self) -> dict[str, Any]:
        """The JSON Schema of its arguments, under their own names."""
        return self._parameters.schema

    @cached_property
    def _aliases(self) -> dict[str, str]:
        return aliases_for(self._parameters.names)

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """As JSON: what each parameter that has a default is, when a call leaves it out."""
        defaults = self._with_defaults({})
        return {name: signature.default_as_json(defaults[name]) for name in self._parameters.names if name in defaults}

    @property
    def says_how_to_run(self) -> bool:
        """If not, a person confirms each call that they did not plainly ask for."""
        return self.read_only or self.approvers is not None or self._given_options.get("confirm") is not None

    def takes_free_text(self, parameter: str) -> bool:
        """`parameter` may be a path into one, as in "pet.name"."""
        return self._parameters.takes_free_text(parameter)

    @property
    def identity(self) -> Identity:
        """What an approval of this tool is for. Options that are not set are left out, so that more can be added."""
        options = {}
        for name, value in self._option_values().items():
            if name in self._given_options and value is not None and value is not False:
                options[name] = value
        return {
            "name": self.name,
            "runs": self._source if self._target is None else self._target,
            "parameters": self._parameters.identity,
            "options": options,
        }

    @property
    def fingerprint(self) -> str:
        """A digest of the identity, the same in every process. Store it, and compare it with `matches`."""
        return fingerprint_of(self.identity)

    def matches(self, fingerprint: str) -> bool:
        """Whether a stored fingerprint, which an earlier version may have made, is this tool's."""
        if fingerprint == self.fingerprint:
            return True
        if self._target is not None:  # version 0.1.0 did not record all of a target, so its word cannot be taken
            return False
        return fingerprint == first_release_fingerprint(self.schema, self._option_values(), self._source)

    def with_options(self, **options: Unpack[Options]) -> Self:
        """A copy in which these options replace the tool's own."""
        changed: Self = copy(self)
        changed._set_options(self._given_options | options)
        return changed

    def with_function(self, function: Function) -> Self:
        """A copy that runs this function, which takes the same keywords."""
        changed: Self = copy(self)
        changed.function = function
        return changed

    def check(self, arguments: Mapping[str, Any], now: datetime) -> CheckedCall:
        """Interprets a call. Raises NeedsValue if the person must be asked, and BadCall if the model must be told."""
        arguments = with_own_names(arguments, self._aliases)
        try:
            return self._parameters.check(merge_replies(arguments, self._parameters), now)
        except BadValue as error:
            if not error.path:
                raise BadCall(f"The arguments do not fit together: {error.problem}") from None
            raise error.as_question(self.name) from None
        except (Refusal, MissingExtra) as error:
            raise BadCall(str(error)) from None

    def keywords(self, values: Mapping[str, Any], context: Context) -> dict[str, Any]:
        """All that the function is called with. An absent value is None, unless the function has a default for it."""
        keywords: dict[str, Any] = dict.fromkeys(self._names_without_default)
        keywords.update(values)
        keywords.update(dict.fromkeys(self._context_names, context))
        return keywords

    def approvers_for(self, values: Mapping[str, Any]) -> tuple[str, ...] | None:
        """The roles that may approve this call, or None if it needs no approval. Raises BadCall if that is unknown."""
        if not callable(self.approvers):
            return self.approvers
        keywords = signature.keywords_for(self.approvers, self._with_defaults(values))
        try:
            return role_names(self.approvers(**keywords) or ()) or None
        except Exception as error:
            raise BadCall(f"{self.name} did not run, because its approvers function failed: {error!r}.") from error

    def describer_for(self, values: Mapping[str, Any]) -> "Tool | None":
        """A read-only tool without parameters, whose result says what this call will do."""
        if self.describe is None:
            return None
        keywords = signature.keywords_for(self.describe, self._with_defaults(values))
        describer = Tool(self.name, (), partial(self.describe, **keywords), read_only=True, timeout=DESCRIBE_TIMEOUT)
        describer.loop = self.loop
        return describer

    def _with_defaults(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The values that the tool will run with."""
        schema_defaults = {}
        for name, schema in self._parameters.schema["properties"].items():
            if isinstance(schema, dict) and "default" in schema:
                schema_defaults[name] = schema["default"]
        return schema_defaults | self._defaults | dict(values)

    def _option_values(self) -> dict[str, Any]:
        """Every option that bears on a call as JSON, with the default of each that is not set."""
        values = {name: getattr(self, name) for name in OPTION_NAMES if name not in ("always", "guarded_as")}
        if callable(self.approvers):
            values["approvers"] = self._approvers_source
        values["describe"] = self._describe_source
        return values

    def _set_options(self, options: Options) -> None:
        if unknown := options.keys() - OPTION_NAMES:
            raise BadTool(f"`{min(unknown)}` is not an option of {self.name}. Use {', '.join(OPTION_NAMES)}.")
        self._given_options = options
        self.confirm = bool(options.get("confirm"))
        self.read_only = bool(options.get("read_only"))
        self.private = bool(options.get("private"))
        self.background = bool(options.get("background"))
        self.always = bool(options.get("always"))

        self.timeout = options.get("timeout", BACKGROUND_TIMEOUT if self.background else TIMEOUT)
        if not isinstance(self.timeout, int | float) or not self.timeout > 0:
            raise BadTool(f"The timeout of the tool {self.name} must be a positive number of seconds.")

        roles = options.get("roles")
        self.roles = None if roles is None else self._checked_roles(roles)

        approvers = options.get("approvers")
        self.approvers: tuple[str, ...] | Function | None = None
        if callable(approvers):
            self._check_approvers_function(approvers)
            self.approvers = approvers
            self._approvers_source = source_of(approvers)
        elif approvers:
            self.approvers = self._checked_roles(approvers) or None

        self.guarded_as = options.get("guarded_as") or self.name
        self.restricted = bool(options.get("restricted"))
        if self.restricted and self.roles is None and self.approvers is None:
            self.roles = ()

        self.describe = options.get("describe")
        self._describe_source = None
        if self.describe is not None:
            if not callable(self.describe):
                raise BadTool(f"`describe` of the tool {self.name} must be a function.")
            self._check_names("describe", self.describe, also=signature.context_names(self.describe))
            self._describe_source = source_of(self.describe)

    def _checked_roles(self, roles: Iterable[str]) -> tuple[str, ...]:
        try:
            return role_names(roles)
        except TypeError:
            raise BadTool(f"The roles and approvers of the tool {self.name} must be lists of role names.") from None

    def _check_approvers_function(self, approvers: Function) -> None:
        if inspect.iscoroutinefunction(approvers):
            raise BadTool(f"The approvers function of the tool {self.name} cannot be async.")
        self._check_names("approvers", approvers)

    def _check_names(self, option: str, function: Function, also: Sequence[str] = ()) -> None:
        for name, parameter in inspect.signature(function).parameters.items():
            needs_value = parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD
            if needs_value and name not in also and not self._parameters.accepts(name):
                raise BadTool(f"The {option} function of {self.name} names `{name}`, which is not a parameter of it.")

    def _check_function(self) -> None:
        if self.function is None:
            return
        keywords = dict.fromkeys([*self._parameters.names, *self._context_names])
        try:
            inspect.signature(self.function).bind(**keywords)
        except ValueError:  # some builtins have no signature
            pass
        except TypeError as error:
            names = ", ".join(self._parameters.names) or "none"
            raise BadTool(
                f"The function of {self.name} cannot take its parameters ({names}) by keyword: {error}."
            ) from None


@overload
def tool(function: Function, /, *, name: str = "", description: str = "", **options: Unpack[Options]) -> Tool: ...
@overload
def tool(*, name: str = "", description: str = "", **options: Unpack[Options]) -> Callable[[Function], Tool]: ...
def tool(
    function: Function | None = None, /, *, name: str = "", description: str = "", **options: Unpack[Options]
) -> Tool | Callable[[Function], Tool]:
    """Makes a tool of a typed function. Its signature and docstring give the schema, the help and the validation."""
    if function is None:
        return partial(tool, name=name, description=description, **options)
    if not callable(function):
        raise BadTool('@tool takes keywords only, as in @tool(name="restart").')
    name = name or getattr(function, "__name__", "")
    docstring_description, parameters = signature.from_function(name, function)
    decorated = Tool(name, parameters, function, description or docstring_description, **options)
    # As functools.wraps would, so that help() and inspect see the function.
    vars(decorated).update(__name__=name, __doc__=function.__doc__, __wrapped__=function)
    return decorated


def _defining_line() -> str:
    """The nearest caller outside this package."""
    for frame, line in walk_stack(inspect.currentframe()):
        if not frame.f_globals.get("__name__", "").startswith(f"{__package__}."):
            return f"{frame.f_code.co_filename}, line {line}"
    return ""
