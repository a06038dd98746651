"""Sends, updates and deletes the bot's activities."""

import asyncio
import time
from base64 import b64encode
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from typing import TypeVar

import orjson

from chatops.core.answer import File
from chatops.core.conversation import Card, Place
from chatops.core.errors import ChatopsError
from chatops.platform.http import Json, Refused
from chatops.platform.markdown.pages import Pages
from chatops.platform.markdown.render import literal
from chatops.platform.pacing.writer import PLAIN, CannotEdit, Frame, Kind, Limit, TooLong, Unconfirmed, WriteFailed

from .cards import approval_card, mention
from .connector import GLOBAL_LIMIT, Connector
from .dialect import DIALECT, escape
from .directory import TeamsDirectory
from .own_posts import FILE_MARK, OwnPosts
from .pictures import fitted_picture
from .places import activities_path, conversation_id, has_threads, without_prefix
from .text_message import labelled_message, text_message
from .working_reaction import WorkingReaction

T = TypeVar("T")

_WRITES_PER_SECONDS = ((7, 1), (8, 2), (60, 30), (1800, 3600))
_PICTURE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
}
_MAX_FILE_CHARACTERS = DIALECT.limit // 2 - 1000  # a character may be two UTF-16 units
_MAX_NEW_CARD_UNITS = DIALECT.limit - 500  # which leaves room for the outcome in its footer


class TeamsWriter:
    dialect = DIALECT
    card_room = 15_000  # a character may be two UTF-16 units
    frames_details = True

    def __init__(
        self, connector: Connector, directory: TeamsDirectory, reaction: WorkingReaction, own_posts: OwnPosts
    ) -> None:
        self._own_posts = own_posts
        self._reaction = reaction
        self._connector = connector
        self._directory = directory

    def limits(self, place: Place, write: Kind) -> Sequence[Limit]:
        # Teams counts updates as sends, and a channel's threads as one conversation.
        in_conversation = [
            Limit(f"{place.channel}:{seconds}", count, seconds) for count, seconds in _WRITES_PER_SECONDS
        ]
        return [*in_conversation, GLOBAL_LIMIT]

    def shows(self, place: Place, frame: Frame) -> bool:
        ending = frame.ending
        return bool(ending and (ending.answer_id or ending.steps or ending.sources))

    async def post(self, place: Place, text: str, frame: Frame = PLAIN) -> str:
        names = await self._mentions(place, [place.notify] if place.notify else [])
        mentions = [mention(user_id, name) for user_id, name in names.items()]
        text = "\n\n".join([*(entity["text"] for entity in mentions), text])

        async def send(content: Json) -> str:
            entities = [*content.get("entities", ()), *mentions]
            if entities:
                content = content | {"entities": entities}
            return await self._send_text(place, content)

        return await _write_text(send, text, frame)

    async def edit(self, place: Place, message_id: str, text: str, frame: Frame = PLAIN) -> None:
        try:
            await _write_text(partial(self._update, place, message_id), text, frame)
        except Refused as refusal:
            if refusal.status in (403, 404):  # the conversation or the message is gone
                raise
            raise CannotEdit(str(refusal)) from None

    async def delete(self, place: Place, message_id: str) -> None:
        await self._connector.request("DELETE", place, *activities_path(place), message_id)

    async def card(self, place: Place, card: Card, message_id: str | None) -> str:
        mentions = {} if message_id else await self._mentions(place, card.notify)
        attachment = approval_card(card, mentions)
        if not message_id and _utf16_units(attachment) > _MAX_NEW_CARD_UNITS:
            raise TooLong("The arguments are too long to show in full on a Teams card.")
        return await self.adaptive_card(place, attachment, message_id)

    async def adaptive_card(self, place: Place, attachment: Json, message_id: str | None = None) -> str:
        """The card goes alone. With text beside it, Teams would split the activity and give no id to update."""
        if not message_id:
            return await self._send_message(place, {"attachments": [attachment]})
        await self._update(place, message_id, {"attachments": [attachment]})
        return message_id

    async def upload(self, place: Place, file: File) -> None:
        """Without access to SharePoint a bot cannot attach a file, but it can show a picture, or text."""
        media_type = _PICTURE_TYPES.get(PurePath(file.name).suffix.lower())
        if not media_type:
            await self._send(place, text_message(_as_text(file)))
            return
        content, media_type = await asyncio.to_thread(fitted_picture, file.content, media_type)
        data_url = f"data:{media_type};base64,{b64encode(content).decode()}"
        picture = {"contentType": media_type, "contentUrl": data_url, "name": file.name}
        caption = text_message(escape(file.caption) + FILE_MARK) if file.caption else {}
        await self._send(place, caption | {"attachments": [picture]})

    async def working(self, place: Place, busy: bool) -> None:
        if not busy:
            await self._reaction.remove(place)
            return
        if not has_threads(place.channel):  # in a channel it would use up a write that answers are waiting for
            typing = self._activity(place, {"type": "typing"})
            with suppress(WriteFailed):
                await self._connector.post_if_room(
                    self.limits(place, "post"), place, *activities_path(place), body=typing
                )
        await self._reaction.add(place)

    def stream(self, place: Place) -> None:
        return None

    async def _mentions(self, place: Place, users: Sequence[str]) -> dict[str, str]:
        """The names of those who can be mentioned there, by id."""
        mentions = {}
        for user in users:
            try:
                name = await self._directory.name_to_mention(place, user)
            except ChatopsError:
                name = ""
            if name is not None:
                mentions[without_prefix(user)] = name or "Approver"
        return mentions

    async def _send_text(self, place: Place, content: Json) -> str:
        """Where Teams does not give the message's id, Graph may."""
        find = partial(self._own_posts.find, place, content["text"], time.time())
        try:
            message_id = await self._send_message(place, content)
        except Unconfirmed:
            if found_id := await find():
                return found_id
            raise
        if not message_id:
            return await find()
        self._own_posts.note(message_id)
        return message_id

    async def _send_message(self, place: Place, content: Json) -> str:
        """Teams may take a message with a 202 and give no id."""
        sent = await self._send(place, content)
        return str(sent.get("id") or "")

    async def _send(self, place: Place, content: Json) -> Json:
        activity = self._activity(place, content)
        return await self._connector.request("POST", place, *activities_path(place), body=activity)

    async def _update(self, place: Place, message_id: str, content: Json) -> None:
        activity = self._activity(place, content) | {"id": message_id}
        await self._connector.request("PUT", place, *activities_path(place), message_id, body=activity)

    def _activity(self, place: Place, content: Json) -> Json:
        conversation = {"id": conversation_id(place)}
        return {"type": "message", "from": self._connector.bot_account, "conversation": conversation, **content}


async def _write_text(write: Callable[[Json], Awaitable[T]], text: str, frame: Frame) -> T:
    """An answer must not be lost because Teams refuses its label or a citation."""
    if frame.ending:
        try:
            return await write(labelled_message(text, frame.ending))
        except Refused as refusal:
            if refusal.status != 400:
                raise
    return await write(text_message(text, frame.ending))


def _utf16_units(value: Json) -> int:
    return len(orjson.dumps(value).decode().encode("utf-16-le")) // 2


def _as_text(file: File) -> str:
    """One message with the file's name and its text, or as much of that as fits."""
    try:
        text = file.content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ChatopsError("Teams lets the bot show only text, and PNG, JPEG, GIF or WebP pictures.") from None
    title = file.name
    if len(text) > _MAX_FILE_CHARACTERS:
        title += f" (the first {_MAX_FILE_CHARACTERS:,} of {len(text):,} characters)"
    if file.caption:
        title += f": {file.caption}"
    code_block = "".join(f"    {line}\n" for line in text[:_MAX_FILE_CHARACTERS].splitlines())
    pages = Pages(DIALECT)
    pages.add(f"{literal(title)}{FILE_MARK}\n\n{code_block}")
    return pages.final()[0]
