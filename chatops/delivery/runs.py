"""Reads a block's inline Markdown as runs of styled text."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from .dialect import Dialect
from .markdown import MARKUP, parse_inline
from .render import Run

if TYPE_CHECKING:
    from markdown_it.token import Token

_STYLES = {"strong": "bold", "em": "italic", "s": "strike"}
_SAFE_URL = re.compile(r"(?i)https?://.|mailto:.")
_BREAK = Run("\n")


def read_runs(content: str, dialect: Dialect, styles: tuple[str, ...] = (), links: bool = True) -> list[list[Run]]:
    """The runs of each line. Without `links`, an address follows its label as text."""
    if not MARKUP.search(content):
        return [[Run(line.strip(" \t"), styles)] for line in content.split("\n")]
    lines: list[list[Run]] = [[]]
    for run in _runs(parse_inline(content), styles, dialect.limit // 2 if links else 0):
        if run is _BREAK:
            lines.append([])
        elif run.text:
            lines[-1].append(run)
    return lines


def _runs(tokens: Sequence["Token"], outer: tuple[str, ...], longest_url: int) -> Iterator[Run]:
    stack = [outer]
    remaining = iter(tokens)
    for token in remaining:
        styles = stack[-1]
        if token.type == "image":
            yield from _link(token, token.children or [], styles, longest_url)
        elif token.type == "link_open":
            yield from _link(token, _label(remaining), styles, longest_url)
        elif token.nesting > 0:
            style = _STYLES[token.tag]
            stack.append(styles if style in styles else (*styles, style))
        elif token.nesting < 0:
            stack.pop()
        elif token.type.endswith("break"):
            yield _BREAK
        else:
            yield Run(token.content.replace("\n", " "), (*styles, "code") if token.type == "code_inline" else styles)


def _label(tokens: Iterator["Token"]) -> list["Token"]:
    """Takes the tokens up to the end of the link that has just opened."""
    label, depth = [], 1
    for token in tokens:
        if not (depth := depth + token.nesting):
            break
        label.append(token)
    return label


def _link(token: "Token", label: Sequence["Token"], styles: tuple[str, ...], longest_url: int) -> Iterator[Run]:
    url = str(token.attrs.get("href") or token.attrs.get("src") or "")
    live = len(url) <= longest_url and _SAFE_URL.match(url)
    runs = list(_runs(label, (*styles, url) if live else styles, 0))
    if not any(run.text.strip() for run in runs):
        yield Run(url, (*styles, url) if live else styles)
    else:
        yield from runs
        if url and not live and token.markup != "autolink" and runs[0].text != url:
            yield Run(f" ({url})", styles)
    if title := token.attrs.get("title"):
        yield Run(f" ({' '.join(str(title).split())})", styles)
