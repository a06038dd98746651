"""What Say asks of a model, and what it gets back."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..core.errors import ChatopsError
from .retries import NO_FALLBACK, RetryPolicy
from .transcript import Reasoning, Transcript

ToolSchema = dict[str, Any]
"""{"name", "description", "parameters"}."""

ASSUMED_WINDOW = 128_000
"""Of a model that neither the settings nor the price list know. One that holds less refuses, and then gets less."""


class ModelError(ChatopsError):
    """The model gave no whole answer, retries and the fallback included."""


class ContextFull(ModelError):
    """The prompt is too long for the model. Nothing was streamed."""


class StaleReasoning(ModelError):
    """The model will not take its earlier reasoning back. Nothing was streamed."""


class Rejected(ModelError):
    """The endpoint objects to something in the request, and would do so again. Nothing was streamed."""


class ContentFiltered(Rejected):
    """The objection is that of a content filter."""


@dataclass(frozen=True)
class SmallForm:
    """What a small model gets in the place of a request's system prompt and tools."""

    system: str
    tools: Sequence[ToolSchema]
    always: Collection[str]


@dataclass(frozen=True)
class ModelRequest:
    transcript: Transcript
    query: str
    """The person's own words, which the last exchange wraps in the template."""
    max_tokens: int
    tools: Sequence[ToolSchema] = ()
    may_call: bool = True
    """If not, the tools are sent only because the transcript refers to them."""
    batch_seconds: Callable[[], float] = lambda: 0.0
    """For how many seconds, from now, further text is of no use to the reader. It may then come in one chunk."""
    retries: RetryPolicy = NO_FALLBACK
    always: Collection[str] = ()
    """The tools that a model which narrows them down must keep."""
    small_form: Callable[[], SmallForm] | None = None

    def for_small_model(self) -> "ModelRequest":
        if not self.small_form:
            return self
        form = self.small_form()
        transcript = replace(self.transcript, system=form.system)
        return replace(self, transcript=transcript, tools=form.tools, always=form.always, small_form=None)


@dataclass(frozen=True)
class RawCall:
    id: str
    name: str
    arguments: str
    """As the model wrote them, which may not be JSON."""


@dataclass
class Usage:
    model: str
    """The `[models]` entry or the name of the model that answered."""
    input_tokens: int
    """All of them, those read from the cache and written to it included."""
    output_tokens: int
    """Reasoning included."""
    cached_tokens: int = 0
    cache_write_tokens: int = 0


@dataclass
class Attempt:
    """A request is about to go out. There may be several for one response."""

    request: ModelRequest
    """As it was adapted to the model."""
    usage: Usage | None = None
    """Filled in however the attempt ends: a stream that its reader closes is paid for, but can yield nothing more."""


@dataclass(frozen=True)
class Retraction:
    """The response's text so far has turned out to be reasoning."""


@dataclass(frozen=True)
class Completion:
    """The last event of a whole response."""

    finish_reason: str | None = None
    """"stop", "tool_calls", "length", "content_filter", or another reason of the provider's."""
    calls: list[RawCall] = field(default_factory=list)
    reasoning: Reasoning | None = None
    phase: str | None = None


ModelEvent = str | Attempt | Retraction | Completion
"""A string is a chunk of text for the reader: no reasoning, no tool calls."""


class Model(ABC):
    description: str = "a model"
    """Which model serves, and where, as the start tells it."""
    sees_images: bool = False
    template: str | None = None
    """Stands in for the default template, for a model that does badly with that."""
    context_characters: int = 8000
    """How much of the team's documents is worth sending."""
    most_answer_tokens: int | None = None
    """Where it cuts an answer short, whatever the request allows."""
    context_tokens: int | None = None
    """Its window, if the settings or its server state that."""
    fixed_budget: int | None = None
    """For a model too small and slow to write summaries: the tokens of transcript that it gets, whatever its tools."""
    fallback: "Model | None" = None
    """To be asked when no shorter prompt can be made for this one."""

    async def window(self, prompt_tokens: int) -> int:
        """How many tokens it holds. For a small prompt, that need not be looked up."""
        return self.context_tokens or ASSUMED_WINDOW

    async def start(self) -> None:  # noqa: B027
        """Does the slow part of the first request ahead of it. Calling it is optional, and calling it again is free."""

    @abstractmethod
    def stream(self, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:
        """The events of one response. Closing it ends the request."""
