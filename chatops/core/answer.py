"""The result of a run."""

from dataclasses import dataclass, field
from typing import Any

from .text import excerpt

_LONGEST_CAPTION = 300
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")  # not SVG, which can hold a script


@dataclass(frozen=True)
class File:
    """A result that is uploaded beside the answer. The model gets its name and description."""

    name: str
    content: bytes
    description: str = ""

    @property
    def is_picture(self) -> bool:
        return self.name.lower().endswith(_PICTURE_SUFFIXES)

    @property
    def caption(self) -> str:
        """What is shown with it: the beginning of its description, as one line of plain text.

        A picture without one has its name, which not every platform shows.
        """
        return excerpt(self.description.strip() or (self.name if self.is_picture else ""), _LONGEST_CAPTION)


@dataclass
class Answer:
    text: str = ""
    text_with_tool_calls: str = ""
    requests: list[dict[str, Any]] = field(default_factory=list)
    """Each call, as {"id", "name", "arguments"}."""
    responses: list[dict[str, Any]] = field(default_factory=list)
    """Each finished call, as {"id", "name", "result"}."""
    tool_calls: list[dict[str, Any]] = field(default_factory=list)
    """The requests whose results the caller's workflow must now supply."""
    finish_reason: str | None = None
    """"stop"; "length" if it was cut short; "tool_calls" if a call waits; or another reason of the model's."""
    notices: list[str] = field(default_factory=list)
    """Sentences for the reader about the answer, such as that it was cut short."""
    files: list[File] = field(default_factory=list)
    prompt: list[dict[str, Any]] = field(default_factory=list)
    """The messages of the last request to the model."""
    offered: list[dict[str, Any]] = field(default_factory=list)
    """That request's tools."""
