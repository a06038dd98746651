"""Finds the thread that a reply goes in. `/ask` is typed in none, so the bot starts one by quoting the question."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from weakref import WeakValueDictionary

from chatops.core.conversation import Place
from chatops.platform.contract import PostedMessages
from chatops.platform.pacing.writer import Limit, WriteFailed

from .api import NO_UNFURL
from .dialect import escape
from .ids import bare
from .limits import LIMITS
from .messages import Messages, has_text, metadata_for, question_id_in

_FRESH_COMMAND_SECONDS = 10
_CLOCK_SKEW_SECONDS = 60
_LATEST_QUOTE_SECONDS = 600


def is_command(place: Place) -> bool:
    return "command" in place.address


def known_thread(place: Place) -> str | None:
    """The thread's ts, "" for the top level, or None while a command's quote has yet to be found or posted."""
    if is_command(place):
        return place.address.get("quote") or None
    return place.address.get("thread_ts", place.thread)


def limits_of_post(place: Place) -> list[Limit]:
    channel = bare(place.channel)
    limits = [LIMITS["chat.postMessage"], Limit(f"slack:channel:{channel}", 5, 5)]
    if known_thread(place) is None:  # a command's first write is two posts: its quote, and the answer
        limits.append(Limit(f"slack:quote:{channel}", 2, 5))
    return limits


def posted_under_quote(place: Place, posted: PostedMessages) -> PostedMessages:
    """Records a command's quote with the reply's messages, but hides it from the reply, which would rewrite it.

    The engine then knows that a message under the quote continues the command's conversation.
    """
    if posted.messages and known_thread(place) is None:
        # The address lacks the quote, as in a turn stored by an earlier version. It is the oldest message.
        place.address["quote"] = min(posted.messages, key=float)

    async def record(message_ids: Sequence[str]) -> None:
        await posted.record([place.address["quote"], *message_ids])

    answer = [message_id for message_id in posted.messages if message_id != known_thread(place)]
    return replace(posted, messages=answer, record=record)


class Threads:
    def __init__(self, messages: Messages) -> None:
        self._messages = messages
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        """By command. Its first words and its status line may both need the quote at once."""

    async def find_or_start(self, place: Place) -> str:
        """The thread's ts, or "" for the top level."""
        thread = known_thread(place)
        if thread is not None:
            return thread
        lock = self._locks.setdefault(place.address["command"], asyncio.Lock())
        async with lock:
            if known_thread(place) is None and _may_be_quoted(place):
                await self.look_for_quote(place)
            if known_thread(place) is None:
                await self._post_quote(place)
        return place.address["quote"]

    async def look_for_quote(self, place: Place) -> None:
        """Remembers the command's quote, if the channel has it."""
        asked_at = float(place.address["at"])
        since = asked_at - _CLOCK_SKEW_SECONDS
        latest = f"{asked_at + _LATEST_QUOTE_SECONDS:.6f}"
        candidates = []
        with suppress(WriteFailed):
            candidates = await self._messages.read_own(place, "", since, latest=latest)
        for message in candidates:
            if question_id := question_id_in(message):
                is_quote = question_id == place.address["command"]
            else:  # a proxy may drop the metadata
                is_quote = float(message["ts"]) > asked_at and has_text(message, _quote_text(place))
            if is_quote:
                await place.remember(quote=message["ts"])
                return

    async def _post_quote(self, place: Place) -> None:
        metadata = metadata_for(place.address["command"])
        posted = await self._messages.post(place, "", text=_quote_text(place), metadata=metadata, **NO_UNFURL)
        await place.remember(quote=posted["ts"])


def _may_be_quoted(place: Place) -> bool:
    """Whether a quote that the address lacks is worth one of the minute's 50 reads of history."""
    if "quote" not in place.address:  # an earlier version stored the turn
        return True
    # An earlier attempt may have posted the quote, and failed to store its ts.
    return time.time() - float(place.address["at"]) > _FRESH_COMMAND_SECONDS


def _quote_text(place: Place) -> str:
    name = escape(place.address["name"])
    question = escape(place.address["question"]).replace("\n", "\n> ")
    return f"*{name}* asked:\n> {question}"
