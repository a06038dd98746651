"""Reads HTML, leaving out scripts and navigation."""

import re
import unicodedata
from collections.abc import Callable
from functools import partial

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ..document import Document, Unreadable
from .outline import Outline

_UNREAD = {"script", "style", "template", "nav", "svg", "iframe", "button", "select"}
_BLOCKS = {"p", "div", "br", "hr", "tr", "table", "dt", "dd", "blockquote", "section", "article", "summary", "aside"}
_SPACE = re.compile(r"\s+")


def read_html(source: bytes | str) -> Document:
    page, outline = LexborHTMLParser(source, encoding=True), Outline()
    _walk(outline, page.css_first("main") or page.body)
    title, link = page.css_first("head title"), page.css_first("link[rel=canonical]")
    document = Document(outline.finish())
    document.title = " ".join(title.text().split()) if title else ""
    document.url = (link and link.attributes.get("href")) or ""
    if lost := (text := document.text).count("\ufffd"):
        if lost > len(text) // 10:
            raise Unreadable("it is not UTF-8 text, and declares no other encoding")
        document.caveat = "some characters are not valid UTF-8; save it with the UTF-8 encoding"
    return document


def add_html(outline: Outline, source: str) -> None:
    _walk(outline, LexborHTMLParser(source).body)
    outline.line()


def _walk(outline: Outline, root: LexborNode | None) -> None:
    # Nodes to visit, and what to do on leaving them. Recursion would fail on a page of unclosed tags.
    pending: list[LexborNode | Callable[[], None]] = [root] if root else []
    cells = 0

    def end_cell() -> None:
        nonlocal cells
        cells -= 1
        outline.write(" ")

    while pending:
        node = pending.pop()
        if not isinstance(node, LexborNode):
            node()
            continue
        match tag := node.tag:
            case "-text":
                outline.write(unicodedata.normalize("NFC", _SPACE.sub(" ", node.text_content or "")))
            case "pre":
                outline.code(node.text())
                continue
            case "h1" | "h2" | "h3" | "h4" | "h5" | "h6":
                outline.start_heading(int(tag[1]))
                outline.write(node.text())
                outline.end_heading()
                continue
            case "ul" | "ol":
                outline.start_list(1 if tag == "ol" else None)
                pending.append(outline.end_list)
            case "li":
                outline.item()
            case "td" | "th":
                cells += 1
                outline.write("| ")
                pending.append(end_cell)
            case "a":
                outline.start_link(node.attributes.get("href") or "")
                pending.append(outline.end_link)
            case "img":
                outline.write(node.attributes.get("alt") or "")
            case "p" if cells:  # a table's row stays on one line
                pending.append(partial(outline.write, " "))
            case _ if tag in _BLOCKS:
                outline.line()
                pending.append(outline.line)
            case _ if tag in _UNREAD:
                continue
        pending += reversed(list(node.iter(include_text=True)))
