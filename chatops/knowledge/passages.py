"""Cuts a document along its headings into passages."""

from collections.abc import Iterator
from dataclasses import dataclass

from .document import Document

LENGTH = 1200
"""The most characters in a passage: about what the embedding model reads."""


@dataclass(frozen=True)
class Passage:
    path: str
    """From the knowledge folder, with forward slashes."""
    title: str
    """The document's."""
    text: str
    url: str = ""


def cut(document: Document) -> Iterator[tuple[str, str]]:
    """Each passage's headings, outermost first, and its text. Short sections share a passage."""
    trail: list[tuple[int, str]] = []
    headings, text = "", ""
    for section in document.sections:
        trail = [above for above in trail if above[0] < section.level] + [(section.level, section.heading[:200])]
        own = f"{'#' * section.level} {section.heading}\n{section.text}".strip() if section.heading else section.text
        if text and len(text) + len(own) + 2 <= LENGTH:
            text += f"\n\n{own}"
            continue
        if text.strip():
            yield headings, text.strip("\n")
        headings = " > ".join(heading for _, heading in trail if heading)
        *parts, text = _split(own)
        yield from ((headings, part) for part in parts if part.strip())
    if text.strip():
        yield headings, text.strip("\n")


def _split(text: str) -> Iterator[str]:
    """Parts of similar length, which end at a line's end, or failing that a sentence's or a word's."""
    start = 0
    while (left := len(text) - start) > LENGTH:
        most = min(LENGTH, left // 2 + LENGTH // 4)
        breaks = (text.rfind(mark, start + most // 2, start + most) + 1 for mark in ("\n", ". ", " "))
        end = next(filter(None, breaks), start + most)
        yield text[start:end].strip("\n")
        start = end
    yield text[start:]
