"""What a message holds beside its text, whether it comes as an activity or from Graph."""

from collections.abc import Iterator

from chatops.core.conversation import Attachment

_CARD_TEXT_KEYS = ("title", "subtitle", "activityTitle", "text", "inlines", "name", "value")
_CARD_BUTTON_KEYS = ("actions", "buttons", "potentialAction")


def is_card(content_type: str | None) -> bool:
    return ".card." in (content_type or "")


def card_texts(node: object, key: str = "") -> Iterator[str]:
    """What a card, such as an alert's, says. `key` is the one under which the node was found."""
    if isinstance(node, dict):
        for child_key, child in node.items():
            if child_key not in _CARD_BUTTON_KEYS:
                yield from card_texts(child, child_key)
    elif isinstance(node, list):
        for child in node:
            yield from card_texts(child, key)
    elif isinstance(node, str) and key in _CARD_TEXT_KEYS:
        yield node


def inaccessible_file(name: str | None = None) -> Attachment:
    """A file in SharePoint, which the bot can name but not open."""
    return Attachment(name or "A file", url="")
