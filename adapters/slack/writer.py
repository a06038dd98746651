"""Slack's writes."""

from collections.abc import Sequence
from typing import Any

import orjson

from chatops.core.answer import File
from chatops.core.conversation import Card, Place
from chatops.core.errors import ChatopsError
from chatops.platform.http import Json
from chatops.platform.pacing.writer import PLAIN, Frame, Kind, Limit, Stream

from .api import NO_UNFURL, SlackError, WebApi
from .card import layout
from .dialect import MRKDWN, inert
from .frames import text_blocks
from .framing import Framing
from .ids import bare, channel_of
from .limits import LIMITS
from .messages import Messages, metadata_for
from .settings import Delivery
from .stream import SlackStream
from .threads import Threads, limits_of_post
from .working import WorkingSigns

_METHODS = {"edit": "chat.update", "delete": "chat.delete"}


class SlackWriter:
    dialect = MRKDWN
    card_room = 11_500  # a message's blocks hold about 13,200 characters in all
    frames_details = True

    def __init__(
        self, api: WebApi, messages: Messages, threads: Threads, signs: WorkingSigns, delivery: Delivery
    ) -> None:
        self._api = api
        self._messages = messages
        self._threads = threads
        self._signs = signs
        self._framing = Framing()
        self._stream = SlackStream(api, messages, threads, self._framing, delivery)

    def limits(self, place: Place, write: Kind) -> Sequence[Limit]:
        return limits_of_post(place) if write == "post" else [LIMITS[_METHODS[write]]]

    def shows(self, place: Place, frame: Frame) -> bool:
        return self._framing.shows(place, frame)

    async def post(self, place: Place, text: str, frame: Frame = PLAIN) -> str:
        async def send(text: str, under: list[Json]) -> str:
            return await self._post(place, **_content(text, under))

        mention = f"<@{bare(place.notify)}>\n" if place.notify else ""
        return await self._framing.write(place, frame, mention + text, send)

    async def edit(self, place: Place, message_id: str, text: str, frame: Frame = PLAIN) -> None:
        channel = channel_of(place)

        async def send(text: str, under: list[Json]) -> None:
            await self._api.call("chat.update", channel=channel, ts=message_id, **_content(text, under))

        try:
            await self._framing.write(place, frame, text, send)
        except SlackError as error:
            if error.code == "streaming_state_conflict":  # an earlier process left it streaming
                await self._api.call("chat.stopStream", channel=channel, ts=message_id)
            raise

    async def delete(self, place: Place, message_id: str) -> None:
        await self._api.call("chat.delete", channel=channel_of(place), ts=message_id)

    async def card(self, place: Place, card: Card, message_id: str | None) -> str:
        if message_id is None:
            return await self._post(place, **layout(card, notify=True))
        await self._api.call("chat.update", channel=channel_of(place), ts=message_id, **layout(card, notify=False))
        return message_id

    async def upload(self, place: Place, file: File) -> None:
        if not file.content:
            raise ChatopsError("Slack takes no empty files.")
        upload = await self._api.call("files.getUploadURLExternal", filename=file.name, length=len(file.content))
        await self._api.post_to_url(upload["upload_url"], data=file.content)
        thread = await self._threads.find_or_start(place)
        files = orjson.dumps([{"id": upload["file_id"], "title": file.name}]).decode()
        await self._api.call(
            "files.completeUploadExternal",
            files=files,
            channel_id=channel_of(place),
            thread_ts=thread,
            initial_comment=inert(file.caption),
        )

    async def working(self, place: Place, busy: bool) -> None:
        if busy:
            await self._signs.show(place)
        else:
            await self._signs.clear(place)

    def stream(self, place: Place) -> Stream | None:
        return self._stream if self._stream.is_available(place) else None

    async def _post(self, place: Place, **content: Any) -> str:
        thread = await self._threads.find_or_start(place)
        if not thread and "message" in place.address:
            content["metadata"] = metadata_for(place.address["message"])
        posted = await self._messages.post(place, thread, **content, **NO_UNFURL)
        landed_in = posted.get("channel")
        if landed_in and landed_in != channel_of(place):
            await place.remember(channel=landed_in)
        return str(posted["ts"])


def _content(text: str, under: list[Json]) -> Json:
    """An edit with only text removes the message's blocks."""
    if not under:
        return {"text": text}
    return {"text": text, "blocks": [*text_blocks(text), *under]}
