"""Ends an answer that would run on. At a few tokens a second, a token limit alone allows minutes."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing

from ..contract import Completion, ModelEvent

MOST_TOKENS = 1024
WRITING_SECONDS = 60
_REPEATED_CHARACTERS = 120
_MOST_REPEATS = 3


async def bounded(
    events: AsyncGenerator[ModelEvent, None], seconds: float = WRITING_SECONDS
) -> AsyncGenerator[ModelEvent, None]:
    """The time counts from the first word, so waiting in the server's queue costs none of it."""
    text = ""
    began = 0.0
    reason = None
    async with aclosing(events):
        async for event in events:
            yield event
            if not isinstance(event, str):
                continue
            began = began or time.monotonic()
            text += event
            if _repeats_itself(text):
                reason = "repetition"
            elif time.monotonic() - began > seconds:
                reason = "time_limit"
            if reason:
                break
    if reason:
        yield Completion(reason)


def _repeats_itself(text: str) -> bool:
    return text.count(text[-_REPEATED_CHARACTERS:]) >= _MOST_REPEATS
