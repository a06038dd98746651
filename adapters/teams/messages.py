"""Reads a message's activity, with its links, quotes and files."""

import html
import mimetypes
import re
from dataclasses import dataclass
from typing import Any, Literal

from botbuilder.core import TurnContext  # type: ignore[import-untyped]
from botbuilder.schema import Activity  # type: ignore[import-untyped]

from chatops.core.conversation import Attachment, Incoming, Place
from chatops.platform.http import Json

from .activities import read_place, read_time, read_user, reading_activity
from .contents import card_texts, inaccessible_file, is_card
from .html_message import HtmlMessage, HtmlQuote, read_html, with_addresses
from .places import BOT_ID_PREFIX, PREFIX

_FILE_DOWNLOAD = "application/vnd.microsoft.teams.file.download.info"
_PASTED_IMAGE = "image"
_DELETED_QUOTE = "(This message has been deleted.)"
_UNKNOWN_QUOTE = "(Teams does not give the bot this message's text.)"
_MENTION_TAG = re.compile(r"<at(?: [^<>]*)?>([^<>]*)</at>")
_ATTACHMENT_TAG = re.compile(r"""<attachment id=["']([^<>"']*)["'][^<>]*>(?:</attachment>)?""")
_QUOTE_TAG = re.compile(r"""<quoted messageId=["']([^<>"']*)["'][^<>]*>(?:</quoted>)?""")
_LINK_FILE_OR_QUOTE_TAG = re.compile(r"<(?:a|attachment|blockquote)\s")
# Not all of html.unescape's entities, which would also turn the "&copy" of a URL into a sign.
_HTML_ENTITY = re.compile(r"&(?:nbsp|lt|gt|amp|quot|#39);")


@dataclass(frozen=True)
class HeardMessage:
    """A message as far as its activity gives it."""

    message: Incoming
    quotes: list[Incoming]
    """Each has only the beginning of its text."""
    may_have_files: bool
    """Files that the activity does not name."""


@reading_activity()
def size_of(activity: Activity) -> int:
    """How many characters `read_message` has to go through."""
    return sum(map(len, _html_texts(activity)))


@reading_activity()
def read_message(activity: Activity) -> HeardMessage:
    place = read_place(activity)
    place.address["message"] = activity.id
    speaker = activity.from_property
    attachments = activity.attachments or ()
    cards = [attachment.content for attachment in attachments if is_card(attachment.content_type)]
    files = [file for file in map(_file, attachments) if file]
    copy = _html_copy(activity)
    text = with_addresses(_text(activity), copy.links)
    quotes = _quotes(activity, copy, text)
    has_hidden_file = len(_attachment_ids(activity, copy, quotes)) > len(cards) + len(_documents(files))
    if has_hidden_file:
        files.append(inaccessible_file())
    message = Incoming(
        id=activity.id,
        place=place,
        user=read_user(activity),
        text="\n".join([text, *card_texts(cards)]).strip(),
        at=read_time(activity),
        to=_addressee(activity, place),
        name=speaker.name or "",
        attachments=tuple(files),
        from_bot=speaker.role == "bot" or speaker.id.startswith(BOT_ID_PREFIX),
        forwards=bool(cards or quotes) or any("<blockquote" in each for each in _html_texts(activity)),
    )
    quoted = [Incoming(each.message_id, place, _author(each), each.text, message.at, name=each.name) for each in quotes]
    # Teams may leave no trace of a file. Then only a message without any words gives it away.
    is_blank = not (message.text or files or quotes)
    return HeardMessage(message, quoted, may_have_files=has_hidden_file or is_blank)


def _mentions(activity: Activity) -> list[Json]:
    return [entity.additional_properties for entity in TurnContext.get_mentions(activity)]


def _addressee(activity: Activity, place: Place) -> Literal["bot", "thread", "others"]:
    mentioned_ids = [mention["mentioned"]["id"] for mention in _mentions(activity)]
    if place.direct or activity.recipient.id in mentioned_ids:
        return "bot"
    return "others" if mentioned_ids else "thread"


def _text(activity: Activity) -> str:
    text: str = activity.text or ""
    # botbuilder's `remove_recipient_mention` would also take the bot's name out of the question.
    for mention in _mentions(activity):
        if mention["mentioned"]["id"] == activity.recipient.id:
            text = text.replace(mention.get("text") or "", "", 1)
    text = _MENTION_TAG.sub(lambda tag: f"@{tag[1]}" if tag[1] else "", text)
    text = _ATTACHMENT_TAG.sub("", text)
    text = _QUOTE_TAG.sub("", text)
    text = _HTML_ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return text.replace("\N{NO-BREAK SPACE}", " ").strip()


def _html_texts(activity: Activity) -> list[str]:
    copies = [each.content for each in activity.attachments or () if each.content_type == "text/html"]
    return [str(text) for text in (*copies, activity.text) if text]


def _html_copy(activity: Activity) -> HtmlMessage:
    """The plain text lacks links' addresses, and may hold a quote unmarked. Its copy in HTML has both."""
    marked = (text for text in _html_texts(activity) if _LINK_FILE_OR_QUOTE_TAG.search(text))
    return read_html(next(marked, ""))


def _quotes(activity: Activity, copy: HtmlMessage, text: str) -> list[HtmlQuote]:
    quotes = {}
    for quote in copy.quotes:
        preview = quote.text.strip()
        if preview not in text:
            quotes[quote.message_id] = HtmlQuote(quote.message_id, quote.name.strip(), preview, quote.author_id)
    for entity in activity.entities or ():
        if entity.type == "quotedReply":
            quoted = entity.additional_properties["quotedReply"]
            message_id = str(quoted["messageId"])
            name = quoted.get("senderName") or ""
            if quoted.get("isReplyDeleted"):
                quotes[message_id] = HtmlQuote("", name, _DELETED_QUOTE)
            elif quoted.get("preview") or message_id not in quotes:
                preview = quoted.get("preview") or _UNKNOWN_QUOTE
                quotes[message_id] = HtmlQuote(message_id, name, preview, quoted.get("senderId") or "")
    for message_id in _QUOTE_TAG.findall(activity.text or ""):
        quotes.setdefault(message_id, HtmlQuote(message_id, text=_UNKNOWN_QUOTE))
    return list(quotes.values())


def _author(quote: HtmlQuote) -> str:
    return PREFIX + quote.author_id.removeprefix("8:orgid:")  # which is followed by the Entra id


def _attachment_ids(activity: Activity, copy: HtmlMessage, quotes: list[HtmlQuote]) -> set[str]:
    """Those of the tags that stand for a card or a file."""
    in_text = _ATTACHMENT_TAG.findall(activity.text or "")
    return {*in_text, *copy.attachment_ids} - {quote.message_id for quote in quotes}


def _documents(files: list[Attachment]) -> list[Attachment]:
    """A pasted image has no name, and no tag."""
    return [file for file in files if file.name != _PASTED_IMAGE]


def _file(attachment: Any) -> Attachment | None:
    """None for what is no file, such as the copy in HTML that a message with a mention brings."""
    content_type = attachment.content_type or ""
    if content_type == "reference":
        return inaccessible_file(attachment.name)
    if content_type == _FILE_DOWNLOAD:
        url = (attachment.content or {}).get("downloadUrl") or ""
        media_type, _ = mimetypes.guess_type(attachment.name or "")
    elif attachment.content_url:
        url = attachment.content_url
        media_type = content_type if "/" in content_type else ""
    else:
        return None
    if not url.startswith(("https://", "http://")):
        return inaccessible_file(attachment.name)
    return Attachment(attachment.name or _PASTED_IMAGE, url, media_type or "")
