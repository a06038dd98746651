"""Slack's streaming API, which has rate limits of its own and no option against unfurling."""

import html
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

from cachetools import TTLCache

from chatops.core.conversation import Place
from chatops.platform.http import Json
from chatops.platform.pacing.writer import PLAIN, CannotEdit, Frame, Gone, Limit

from .api import SlackError, WebApi
from .dialect import MARKDOWN, MARKDOWN_LIKE_MRKDWN
from .frames import small_print
from .framing import REFUSAL_SECONDS, Framing
from .ids import bare
from .limits import LIMITS
from .messages import Messages
from .settings import Delivery
from .threads import Threads, known_thread, limits_of_post

_UNSEEN = re.compile(r"[\\*_~`\u00ad\u200b-\u200f\u2060-\u2064\ufeff]")
"""Markup and invisible characters, which could stand inside an address."""
_ADDRESS = re.compile(
    r"://|mailto:|\btel:\S|\bwww\."
    r"|[^\s.]\.[^\W\d](?:[^\W\d]|[\u0300-\u1dff])"  # a domain; in Indic scripts a vowel sign may come second
    r"|\w[\u3002\uff0e\uff61][a-z]{2}"  # one with an East Asian full stop, which browsers read as a dot
    r"|\d\.\d+\.\d+\.\d",
    re.IGNORECASE,
)
_ALTERED = re.compile(r"<\u2060|&(?!lt;)#?\w+;")
"""What Markdown may not show as it was written: code such as `<!DOCTYPE`, which got a word joiner, and entities."""
_LOCAL_REFUSAL = re.compile("channel|thread|recipient|user")
"""In the code of an error that says nothing about other channels."""
_EVERYWHERE = "*"


def has_address(markup: str) -> bool:
    """Slack does not say what it takes for a link, so whatever looks like a domain counts, such as `config.py`."""
    return bool(_ADDRESS.search(_UNSEEN.sub("", html.unescape(markup))))


class SlackStream:
    lifetime = 240.0

    def __init__(self, api: WebApi, messages: Messages, threads: Threads, framing: Framing, delivery: Delivery) -> None:
        self.preferred = delivery == "native"
        self.dialect = MARKDOWN if self.preferred else MARKDOWN_LIKE_MRKDWN
        self._is_off = delivery == "edit"
        self._api = api
        self._messages = messages
        self._threads = threads
        self._framing = framing
        self._refused: TTLCache[str, bool] = TTLCache(5000, REFUSAL_SECONDS)
        """The channels in which Slack has refused streaming, or `_EVERYWHERE`."""

    def is_available(self, place: Place) -> bool:
        """A stream needs a thread, and a person as its recipient."""
        if self._is_off or _EVERYWHERE in self._refused or place.channel in self._refused:
            return False
        return known_thread(place) != "" and place.address.get("user", "").startswith(("U", "W"))

    def limits(self, place: Place, write: Literal["start", "append", "stop"]) -> Sequence[Limit]:
        limits = [LIMITS[f"chat.{write}Stream"]]
        if write == "start" and known_thread(place) is None:  # a command's quote is posted first
            limits += limits_of_post(place)
        return limits

    def takes(self, place: Place, text: str, frame: Frame) -> bool:
        if not self.preferred and _ALTERED.search(text):
            return False
        shown = [text]
        if frame.ending:
            shown += small_print(place, frame.ending)
            shown += frame.ending.choices.labels if frame.ending.choices else ()
        return not any(map(has_address, shown))

    async def start(self, place: Place, text: str) -> str:
        thread = await self._threads.find_or_start(place)
        recipient = {"recipient_user_id": place.address["user"], "recipient_team_id": place.address["team"]}
        with self._noting_refusals(place):
            started = await self._messages.post(place, thread, "chat.startStream", markdown_text=text, **recipient)
        return str(started["ts"])

    async def append(self, place: Place, message_id: str, text: str) -> None:
        with self._noting_refusals(place):
            await self._api.call("chat.appendStream", channel=bare(place.channel), ts=message_id, markdown_text=text)

    async def stop(self, place: Place, message_id: str, text: str, frame: Frame = PLAIN) -> None:
        async def send(text: str, under: list[Json]) -> None:
            content = {"markdown_text": text, "blocks": under or None}
            await self._api.call("chat.stopStream", channel=bare(place.channel), ts=message_id, **content)

        with self._noting_refusals(place):
            await self._framing.write(place, frame, text, send)

    @contextmanager
    def _noting_refusals(self, place: Place) -> Iterator[None]:
        """`CannotEdit` makes this reply go on by edits. Later ones begin that way."""
        try:
            yield
        except Gone:
            self._refused[place.channel] = True
            raise
        except SlackError as error:
            self._refused[place.channel if _LOCAL_REFUSAL.search(error.code) else _EVERYWHERE] = True
            raise CannotEdit(str(error)) from None
