"""Reads a file's bytes as a document. Each format's library is imported when its first file comes."""

import json
import re
import unicodedata
from pathlib import PurePosixPath

from ..document import Document, Section, Unreadable

MAX_BYTES = 20_000_000
TOO_LARGE = f"it is over the limit of {MAX_BYTES // 1_000_000} MB"
_UNSEEN = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x00")  # a log's colour codes and padding


def suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower().removeprefix(".")


def read(name: str, data: bytes) -> Document:
    """Raises Unreadable. A file of no known format is read if it is text."""
    if len(data) > MAX_BYTES:
        raise Unreadable(TOO_LARGE)
    try:
        return _parse(suffix(name), data)
    except (Unreadable, MemoryError):
        raise
    except Exception as error:  # parsers raise anything at all on a damaged file
        raise Unreadable(f"it is damaged, or is not a .{suffix(name)} file") from error


def read_text(data: bytes) -> Document:
    """Reads UTF-8, UTF-16 or UTF-32, leaving any markup as it is."""
    text = data.decode(json.detect_encoding(data), errors="replace")
    lost = text.count("\ufffd")
    if lost + text.count("\0") > max(len(text) // 10, 2):
        raise Unreadable("it is not UTF-8 or UTF-16 text, a PDF or a .docx file")
    text = _UNSEEN.sub("", text)
    text = unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " "))
    caveat = "some characters are not valid UTF-8; save it with the UTF-8 encoding" if lost else ""
    return Document([Section(text=text)], caveat=caveat)


def _parse(kind: str, data: bytes) -> Document:
    match kind:
        case "pdf":
            from .pdf import read_pdf

            return read_pdf(data)
        case "docx":
            from .word import read_word

            return read_word(data)
        case "html" | "htm" | "xhtml":
            from .html import read_html

            return read_html(data)
        case "md" | "markdown" | "mdx":
            from .markdown import read_markdown as read_markup
        case "rst":
            from .rst import read_rst as read_markup
        case "doc" | "rtf" | "odt":
            raise Unreadable(f"the .{kind} format is not read; save it as .docx or PDF")
        case _:
            return read_text(data)
    source = read_text(data)
    document = read_markup(source.sections[0].text)
    document.caveat = document.caveat or source.caveat
    return document
