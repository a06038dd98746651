"""Puts the message that somebody asks about under their own words."""

from dataclasses import replace

from ...core.conversation import Incoming
from ...core.text import excerpt, shorten
from ...store.quotes import HEADING, without_quote
from ...store.record import TurnRecord
from .admission import LONGEST_MESSAGE, command_in

_DEFAULT_QUESTION = "What is this about, and what should we do?"
_LONGEST_QUOTE = 12_000


def with_quote(message: Incoming) -> Incoming:
    """The message with what it quotes in its text and among its files. A command stays a command."""
    quotes = message.quotes
    if not quotes or command_in(message.text):
        return message
    if len(quotes) == 1:
        author = f" from {excerpt(quotes[0].name, 80)}" if quotes[0].name else ""
        text = quotes[0].text
    else:
        author = ""
        text = "\n\n".join(f"{quoted.name}: {quoted.text}" if quoted.name else quoted.text for quoted in quotes)
    question = f"{message.text.strip() or _DEFAULT_QUESTION}{HEADING}{author}:\n"
    files = dict.fromkeys(file for each in (message, *quotes) for file in each.attachments)
    return replace(message, text=_under(question, text), attachments=tuple(files), forwards=True, quotes=())


def with_edited_quote(record: TurnRecord, text: str) -> TurnRecord | None:
    """Several messages are quoted as one text, which is erased."""
    question, heading, quote = record.text.partition(HEADING)
    if not (heading and record.quote and len(record.quote["messages"]) == 1):
        return without_quote(record)
    author, _, _ = quote.partition("\n")
    return replace(record, text=_under(f"{question}{HEADING}{author}\n", text))


def own_words(text: str) -> str:
    return text.partition(HEADING)[0]


def _under(question: str, text: str) -> str:
    lines = shorten(text, _LONGEST_QUOTE).splitlines()
    quote = "\n".join(f"> {line}" for line in lines)
    room = max(0, LONGEST_MESSAGE - len(question))
    return question + quote[:room]
