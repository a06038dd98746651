"""What Say asks of a model, and what it gets back."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import ChatopsError

Message = dict[str, Any]
"""A Chat Completions message. Calls and results are in the native form, whatever the tool protocol."""


class ModelError(ChatopsError):
    """The model gave no whole answer, retries and the fallback included."""


class ContextFull(ModelError):
    """The prompt is too long for the model. Nothing was streamed."""


@dataclass(frozen=True)
class Prompt:
    messages: list[Message]
    query: str
    """The person's own words, which the last user message wraps in the template."""
    max_tokens: int
    tools: Sequence[dict[str, Any]] = ()
    """Each is {"name", "description", "parameters"}."""
    leisure: Callable[[], float] = float
    """For how many seconds, from now, further text is of no use to the reader. It may then come in one chunk."""


@dataclass
class RawCall:
    id: str
    name: str
    arguments: str
    """As the model wrote them, which may not be JSON."""
    extra: dict[str, Any] = field(default_factory=dict)
    """Opaque keys that the provider wants back inside this tool call, such as a thought signature."""


@dataclass
class Usage:
    model: str
    """The `[models]` entry or the name of the model that answered."""
    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0


@dataclass
class Completion:
    """All of a response but its text. It is filled in by the time the stream ends, also when that fails."""

    calls: list[RawCall] = field(default_factory=list)
    finish_reason: str | None = None
    usage: Usage | None = None
    sent: list[Message] = field(default_factory=list)
    """The messages exactly as they went out."""
    offered: list[dict[str, Any]] = field(default_factory=list)
    """Likewise the tools."""


class Model(ABC):
    description: str
    """Which model serves, and where, as the start tells it."""
    sees_images: bool = False
    template: str | None = None
    """Stands in for the default template, for a model that does badly with that."""
    context_characters: int = 8000
    """How much of the team's documents is worth sending."""
    needs_watching: bool = False
    """It calls tools on a whim, so the asker confirms every call that is not read-only."""

    async def start(self) -> None:  # noqa: B027
        """Does the slow part of the first request ahead of it. Calling it is optional, and calling it again is free."""

    @abstractmethod
    def stream(self, prompt: Prompt, completion: Completion) -> AsyncGenerator[str, None]:
        """The text for the reader, chunk by chunk: no reasoning, no tool calls. Closing it ends the request."""
