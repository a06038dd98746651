"""Fills the template's context block from passages, and reads such a block back."""

import re
from collections.abc import Iterable
from dataclasses import replace

from ..core.conversation import Citation
from ..core.text import shorten
from .passages import Passage

_HEADING = re.compile(r"(?:\A|\n\n)\[(.*?) \(((?:[^()\n]|\([^()\n]*\))+)\)\](?: <(.+)>)?\n")


def context_block(passages: Iterable[Passage], characters: int) -> tuple[str, list[Citation]]:
    """As many of the best passages as fit, grouped by document, and the documents that they come from."""
    blocks: dict[Citation, str] = {}
    room = characters
    for passage in passages:
        source = Citation(passage.path, passage.title, passage.url)
        opening = "\n\n" if source in blocks else _heading(source)
        addition = opening + _without_headings(passage.text)
        if len(addition) > room:
            if blocks or room <= len(opening):
                break
            # Part of the best passage is better than nothing.
            addition = opening + shorten(addition[len(opening) :], room - len(opening), head_share=1)
        blocks[source] = blocks.get(source, "") + addition
        room -= len(addition)
    sources = [replace(source, passage=block.removeprefix(_heading(source))) for source, block in blocks.items()]
    return "".join(blocks.values()).lstrip("\n"), sources


def sources_in(block: str) -> list[Citation]:
    """The documents of a `context_block`. A stored result thus keeps them through a pause or a crash."""
    _, *parts = _HEADING.split(block)
    entries = zip(parts[::4], parts[1::4], parts[2::4], parts[3::4], strict=True)
    return [Citation(path, title, url or "", passage) for title, path, url, passage in entries]


def _without_headings(text: str) -> str:
    """A line of a document must not pass for the start of another."""
    return re.sub(r"(?m)^(?=\[.* \(.*\)\](?: <.*>)?$)", " ", text)


def _heading(source: Citation) -> str:
    link = f" <{source.url}>" if source.url else ""
    return f"\n\n[{source.title} ({source.path})]{link}\n"
