"""How a platform writes formatted text, and how much of it fits one message."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Dialect:
    limit: int
    unit: Literal["characters", "utf-8", "utf-16"]
    """What the limit counts, after escaping."""
    escape: Callable[[str], str]
    """Makes prose literal: no markup, no mention, no HTML."""
    escape_code: Callable[[str], str]
    """The same inside code, where most markup is inert already."""
    link: Callable[[str, str], str]
    """From a rendered label and a raw URL."""
    bold: str = "**"
    italic: str = "*"
    strike: str = "~~"
    bullet: str = "-"
    heading_levels: int = 0
    """Deeper headings become bold lines."""
    fence_languages: bool = True
    """Whether a fence may name its language."""
    tables: bool = False
    """Without them, a table becomes an aligned code block."""
    quote: str = "> "
    line_break: str = "\n"
    """Between two lines of prose. Strict Markdown joins them unless this begins with two spaces."""
