"""Estimates how many tokens the parts of a prompt take. It errs high, since a server may cut a prompt in silence."""

from collections.abc import Iterable
from typing import Any

from ..core.json_bytes import json_bytes
from .transcript import AnsweredCall, Exchange, Transcript

BYTES_PER_TOKEN = 3
"""Prose has four, but logs and JSON have fewer."""
_TOKENS_AROUND_TEXT = 3
_IMAGE_TOKENS = 1000


def text_tokens(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return size // BYTES_PER_TOKEN + _TOKENS_AROUND_TEXT


def schema_tokens(schemas: Any) -> int:
    """Of one tool's schema, or a list of them."""
    return len(json_bytes(schemas)) // BYTES_PER_TOKEN + _TOKENS_AROUND_TEXT


def result_tokens(call: AnsweredCall) -> int:
    return text_tokens(call.result) + _IMAGE_TOKENS * len(call.images)


def message_tokens(exchange: Exchange) -> int:
    """Of the person's message, without what the model made of it."""
    return text_tokens(exchange.text) + _IMAGE_TOKENS * len(exchange.images)


def exchange_tokens(exchanges: Iterable[Exchange]) -> int:
    total = 0
    for exchange in exchanges:
        total += message_tokens(exchange)
        for round_ in exchange.rounds:
            total += text_tokens(round_.text)
            total += sum(text_tokens(f"{call.name}{call.arguments}") + result_tokens(call) for call in round_.calls)
    return total


def transcript_tokens(transcript: Transcript) -> int:
    return text_tokens(transcript.system + transcript.reminder) + exchange_tokens(transcript.exchanges)


def fixed_tokens(transcript: Transcript) -> int:
    """Of what is never dropped: the brief and the question."""
    return text_tokens(transcript.system + transcript.reminder) + message_tokens(transcript.exchanges[-1])
