"""Reads Markdown and its front matter."""

import tomllib
from typing import Any

import pyromark
import yaml

from ..document import Document
from .html import add_html
from .outline import Outline

_FRONT_MATTER = {"---": lambda text: yaml.load(text, yaml.BaseLoader), "+++": tomllib.loads}
# Any other tag is more likely a placeholder, as in: kubectl logs <pod>.
_STYLING = {"a", "b", "br", "code", "div", "em", "font", "i", "img", "kbd", "li", "p", "span", "strong", "sub", "sup"}


def read_markdown(source: str) -> Document:
    fields, body, caveat = _front_matter(source)
    outline, block = Outline(), None
    event: Any
    value: Any
    for event in pyromark.events(body, options=pyromark.Options.ENABLE_TABLES):
        kind, value = (event, None) if isinstance(event, str) else event.popitem()
        if kind in ("Start", "End"):
            tag, value = (value, None) if isinstance(value, str) else value.popitem()
            kind += tag
        match kind:
            case "Text" | "Html" if block is not None:
                block.append(value)
            case "Text":
                outline.write(value)
            case "Code":
                outline.write(f"`{value}`")
            case "SoftBreak" | "HardBreak" | "EndParagraph" | "EndTableRow" | "EndTableHead" | "StartTable":
                outline.line()
            case "StartTableCell":
                outline.write("| ")
            case "EndTableCell":
                outline.write(" ")
            case "StartLink":
                outline.start_link(value["dest_url"])
            case "EndLink":
                outline.end_link()
            case "StartList":
                outline.start_list(value)
            case "EndList":
                outline.end_list()
            case "StartItem":
                outline.item()
            case "StartHeading":
                outline.start_heading(int(value["level"][1]))
            case "EndHeading":
                outline.end_heading()
            case "InlineHtml" if not value.startswith("<!"):
                outline.write(" " if value.strip("</>").split()[0].lower() in _STYLING else value)
            case "StartCodeBlock" | "StartHtmlBlock":
                block = list[str]()
            case "EndCodeBlock":
                outline.code("".join(block or ()))
                block = None
            case "EndHtmlBlock":
                add_html(outline, "".join(block or ()))
                block = None
    keywords = " ".join(_words(fields.get(key)) for key in ("description", "summary", "tags", "keywords"))
    return Document(outline.finish(), _words(fields.get("title")), _words(fields.get("url")), keywords.strip(), caveat)


def _front_matter(source: str) -> tuple[dict[str, Any], str, str]:
    """Its fields, the rest of the document, and a caveat."""
    fence, _, rest = source.lstrip().partition("\n")
    head, closed, body = rest.partition(f"\n{fence.rstrip()}")
    if closed and (parse := _FRONT_MATTER.get(fence.rstrip())):
        try:
            if isinstance(fields := parse(head), dict):
                return {key.lower(): value for key, value in fields.items()}, body, ""
        except (yaml.YAMLError, tomllib.TOMLDecodeError):
            return {}, f"{head}\n{body}", "its front matter is not valid, so it is read as ordinary text"
    return {}, source, ""


def _words(field: object) -> str:
    values = field if isinstance(field, list) else [field]
    return " ".join(" ".join(value[:500] for value in values[:50] if isinstance(value, str)).split())
