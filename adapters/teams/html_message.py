"""Reads the HTML in which Teams keeps a message."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

_BLOCKS = ("p", "div", "li", "tr", "pre", "codeblock", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6")
_QUOTE_TYPES = ("schema.skype.com/Reply", "schema.skype.com/Forward")
_LINK_SCHEMES = ("http://", "https://", "mailto:")
_SCHEME = re.compile(r"^(?:https?://|mailto:)", re.IGNORECASE)
_BLANK_LINES = re.compile(r"\n{3,}")


@dataclass
class HtmlQuote:
    message_id: str
    name: str = ""
    text: str = ""
    """Teams gives only the beginning of a long message."""
    author_id: str = ""


@dataclass
class HtmlMessage:
    text: str = ""
    """Without the quotes. A link's address follows its label."""
    links: list[tuple[str, str]] = field(default_factory=list)
    """The label and the address of each link whose label does not give the address."""
    quotes: list[HtmlQuote] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    """Their addresses."""
    attachment_ids: list[str] = field(default_factory=list)


def read_html(content: str) -> HtmlMessage:
    reader = _Reader()
    reader.feed(content)
    reader.close()
    text = "".join(reader.pieces).replace("\N{NO-BREAK SPACE}", " ")
    reader.message.text = _BLANK_LINES.sub("\n\n", text).strip()
    return reader.message


def with_addresses(text: str, links: list[tuple[str, str]]) -> str:
    """Adds the links' addresses to the plain text of the same message, which has only their labels."""
    pieces = []
    unplaced = []
    position = 0
    for label, address in links:
        if address in text:
            continue
        start = text.find(label, position) if label else -1
        if start < 0:
            unplaced.append(f"\n{label} ({address})" if label else f"\n{address}")
        else:
            end = start + len(label)
            pieces += [text[position:end], f" ({address})"]
            position = end
    return "".join([*pieces, text[position:], *unplaced]).strip()


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.message = HtmlMessage()
        self.pieces: list[str] = []
        self._link: tuple[str, int] | None = None
        """The open link's address, and the number of pieces before it."""
        self._quote_depth = 0
        self._in_quoted_name = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        if self._quote_depth:
            self._start_in_quote(tag, attributes)
        elif tag == "blockquote" and attributes.get("itemtype", "").endswith(_QUOTE_TYPES):
            self.message.quotes.append(HtmlQuote(attributes.get("itemid", "")))
            self._quote_depth = 1
        elif tag in _BLOCKS:
            self._end_line()
        elif tag == "br":
            self.pieces.append("\n")
        elif tag in ("td", "th"):
            self.pieces.append("| ")
        elif tag == "at":
            self.pieces.append("@")
        elif tag == "emoji" or (tag == "img" and attributes.get("itemtype", "").endswith("Emoji")):
            self.pieces.append(attributes.get("alt", ""))
        elif tag == "img":
            self.message.images.append(attributes.get("src", ""))
        elif tag == "attachment":
            self.message.attachment_ids.append(attributes.get("id", ""))
        elif tag == "a" and attributes.get("href", "").lower().startswith(_LINK_SCHEMES):
            self._link = attributes["href"], len(self.pieces)

    def handle_endtag(self, tag: str) -> None:
        if self._quote_depth:
            if tag == "blockquote":
                self._quote_depth -= 1
            self._in_quoted_name = False
        elif tag in _BLOCKS:
            self._end_line()
        elif tag in ("td", "th"):
            self.pieces.append(" ")
        elif tag == "a" and self._link:
            self._end_link(*self._link)

    def handle_data(self, data: str) -> None:
        if not self._quote_depth:
            self.pieces.append(data)
        elif self._in_quoted_name:
            self.message.quotes[-1].name += data
        else:
            self.message.quotes[-1].text += data

    def _start_in_quote(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "blockquote":
            self._quote_depth += 1
        self._in_quoted_name = attributes.get("itemprop") == "mri"
        if self._in_quoted_name:
            self.message.quotes[-1].author_id = attributes.get("itemid", "")
        if tag == "br" or tag in _BLOCKS:
            self.message.quotes[-1].text += "\n"

    def _end_line(self) -> None:
        if self.pieces and not self.pieces[-1].endswith("\n"):
            self.pieces.append("\n")

    def _end_link(self, address: str, start: int) -> None:
        self._link = None
        label = "".join(self.pieces[start:]).replace("\N{NO-BREAK SPACE}", " ").strip()
        if _bare(label) != _bare(address):  # Teams also makes links of host names, which must stay as typed
            self.message.links.append((label, address))
            self.pieces.append(f" ({address})")


def _bare(address: str) -> str:
    return _SCHEME.sub("", address).rstrip("/").lower()
