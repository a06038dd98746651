"""Reads Graph's messages into the engine's values."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Literal

import orjson

from chatops.core.conversation import Attachment, Incoming, Place
from chatops.core.steps import Steps
from chatops.platform.http import Json

from .contents import card_texts, inaccessible_file, is_card
from .html_message import HtmlMessage, read_html
from .places import BOT_ID_PREFIX, PREFIX

log = logging.getLogger(__name__)

HOSTED_SCHEME = "graph:"
"""Leads the `url` of a picture that Graph keeps. The rest is JSON: the group, the channel and the path in it."""
_HOSTED_CONTENT = re.compile(r"/hostedContents/([\w=+-]+)/\$value$")
_STEP_SIZE_PER_CHARACTER = 4


def read_messages(messages: Iterable[Json], group: str, channel: str, app_id: str) -> Steps[list[Incoming]]:
    """Oldest first, and without deleted messages, system events and what cannot be read."""
    read = []
    for message in messages:
        try:
            if message.get("from") and not message.get("deletedDateTime"):
                yield len(message["body"].get("content") or "") * _STEP_SIZE_PER_CHARACTER
                read.append(_read_message(message, group, channel, app_id))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            log.warning("A message from Graph could not be read: %s", type(error).__name__)
    return sorted(read, key=lambda message: message.at)


def sent_at(message: Json) -> float:
    return datetime.fromisoformat(message["createdDateTime"]).timestamp()


def changed_at(message: Json) -> float:
    return datetime.fromisoformat(message.get("lastModifiedDateTime") or message["createdDateTime"]).timestamp()


def is_from_app(message: Json, app_id: str) -> bool:
    application = (message.get("from") or {}).get("application") or {}
    return str(application.get("id")).lower() == app_id.lower()


def body_of(message: Json) -> HtmlMessage:
    body = message["body"]
    content = body.get("content") or ""
    return read_html(content) if body.get("contentType") == "html" else HtmlMessage(content.strip())


def _read_message(message: Json, group: str, channel: str, app_id: str) -> Incoming:
    application = message["from"].get("application")
    sender = application or message["from"]["user"]
    body = body_of(message)
    attachments = message.get("attachments") or ()
    others_words = [text for attachment in attachments for text in _texts_of(attachment)]
    others_words += [_as_quote(quote.name, quote.text) for quote in body.quotes]
    files = [inaccessible_file(each.get("name")) for each in attachments if each.get("contentType") == "reference"]
    root = message.get("replyToId")
    path = [root, "replies", message["id"]] if root else [message["id"]]
    return Incoming(
        id=message["id"],
        place=Place(channel, root or message["id"]),
        user=PREFIX + (BOT_ID_PREFIX if application else "") + sender["id"],
        text="\n".join(filter(None, [message.get("subject"), body.text, *others_words])),
        at=sent_at(message),
        to=_addressee(message, app_id),
        name=sender.get("displayName") or "",
        attachments=(*_pictures(body, [group, channel, *path]), *files),
        from_bot=bool(application),
        is_own=is_from_app(message, app_id),
        forwards=bool(others_words),
    )


def _addressee(message: Json, app_id: str) -> Literal["bot", "thread", "others"]:
    mentioned = [mention.get("mentioned") or {} for mention in message.get("mentions") or ()]
    if any((each.get("application") or {}).get("id") == app_id for each in mentioned):
        return "bot"
    return "others" if mentioned else "thread"


def _pictures(body: HtmlMessage, path: list[str]) -> Iterator[Attachment]:
    """Only the content's id is taken from the address, which its author could point at another team's message."""
    for address in body.images:
        if found := _HOSTED_CONTENT.search(address):
            location = orjson.dumps([*path, "hostedContents", found[1], "$value"]).decode()
            yield Attachment("image", HOSTED_SCHEME + location, "image/*")


def _texts_of(attachment: Json) -> Iterator[str]:
    """What a card, a quote or a forwarded message says. Graph gives each as a string of JSON."""
    content_type = attachment.get("contentType")
    content: Json = {}
    with suppress(ValueError):
        content = orjson.loads(attachment.get("content") or "{}")
    if is_card(content_type):
        yield from card_texts(content)
    elif content_type == "messageReference":
        yield _as_quote(_name_of(content.get("messageSender")), content.get("messagePreview") or "")
    elif content_type == "forwardedMessageReference":
        text = read_html(content.get("originalMessageContent") or "").text
        yield _as_quote(_name_of(content.get("originalMessageSender")), text)


def _name_of(sender: Json | None) -> str:
    sender = sender or {}
    identity = sender.get("user") or sender.get("application") or {}
    return identity.get("displayName") or ""


def _as_quote(name: str, text: str) -> str:
    said = f"{name}: {text.strip()}" if name else text.strip()
    return "\n".join(f"> {line}" for line in said.splitlines())
