"""Puts the message that somebody asks about under their own words."""

from dataclasses import replace

from ..core.conversation import Incoming
from ..core.text import excerpt, shorten
from ..store.quotes import HEADING
from .admission import LONGEST_MESSAGE, command_in

_DEFAULT_QUESTION = "What is this about, and what should we do?"
_LONGEST_QUOTE = 12_000


def with_quote(message: Incoming) -> Incoming:
    """The message with what it quotes in its text and among its files. A command stays a command."""
    quoted = message.quoted
    if not quoted or command_in(message.text):
        return message
    author = f" from {excerpt(quoted.name, 80)}" if quoted.name else ""
    question = f"{message.text.strip() or _DEFAULT_QUESTION}{HEADING}{author}:\n"
    lines = shorten(quoted.text, _LONGEST_QUOTE).splitlines()
    quote = "\n".join(f"> {line}" for line in lines)
    room = max(0, LONGEST_MESSAGE - len(question))
    attachments = tuple(dict.fromkeys((*message.attachments, *quoted.attachments)))
    return replace(message, text=question + quote[:room], attachments=attachments, forwards=True, quoted=None)


def own_words(text: str) -> str:
    return text.partition(HEADING)[0]
