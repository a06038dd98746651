"""Writes to Discord: through a command's token while it lives, and otherwise as the bot."""

import secrets
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from hashlib import sha256
from typing import TypeVar

from cachetools import LRUCache

from chatops.core.answer import File
from chatops.core.conversation import Card, Place
from chatops.platform.http import Json, Refused
from chatops.platform.pacing.writer import PLAIN, CannotEdit, Frame, Kind, Limit, TooLong, Unconfirmed, WriteFailed

from .api import GLOBAL_LIMIT, DiscordApi, channel_limit, interaction_limit
from .bodies import BEFORE_CARD, THINKING, card_body, message_body, with_mentions
from .components import frame_rows
from .dialect import DIALECT, escape
from .directory import DiscordDirectory
from .headings import headed_message, heading, with_heading
from .places import PLACEHOLDER_GONE, live_token, question_id, without_prefix
from .webhook import InteractionWebhook, TokenRefused

T = TypeVar("T")

_NONCE_LENGTH = 24
_FOOTER_GROWTH = 100
"""By how much a card may get longer once it is decided."""
_MAY_NOT_REPLY = 160002  # the channel denies Read Message History
_TOO_MANY_OLD_EDITS = 30046
_THREAD_ARCHIVED = 50083


class DiscordWriter:
    dialect = DIALECT
    card_room = 1600
    frames_details = False

    def __init__(self, api: DiscordApi, directory: DiscordDirectory, webhook: InteractionWebhook) -> None:
        self._api = api
        self._directory = directory
        self._webhook = webhook
        # Only for the retry in this process, so not stored: after a crash `own_messages` finds the post,
        # and the old nonce would make the next post overwrite it.
        self._unconfirmed_nonces: LRUCache[tuple[str, ...], str] = LRUCache(1000)

    def limits(self, place: Place, write: Kind) -> Sequence[Limit]:
        if live_token(place):
            return [interaction_limit(place.address["interaction"])]
        target = place.address.get("private") or place.address.get("channel") or without_prefix(place.channel)
        return [channel_limit(target), GLOBAL_LIMIT]

    def shows(self, place: Place, frame: Frame) -> bool:
        """A refusal has no buttons, but `post` must know of it."""
        return bool(frame_rows(place, frame)) or _is_forbidden(frame)

    async def post(self, place: Place, text: str, frame: Frame = PLAIN) -> str:
        """Discord answers a nonce that it has seen with the earlier message, so a retry cannot post twice."""
        key = (place.channel, place.thread, place.address.get("message", ""))
        retried_nonce = self._unconfirmed_nonces.pop(key, None)
        nonce = retried_nonce or _new_nonce()
        if _is_forbidden(frame):  # or anybody could have the bot say anything
            place = replace(place, question="")
        body = message_body(text, rows=frame_rows(place, frame))
        if place.notify:
            body = with_mentions(body, [], [without_prefix(place.notify)])
        try:
            message_id = await _with_or_without_buttons(partial(self._send, place, nonce=nonce), body)
            if retried_nonce:  # the earlier message has the earlier text
                await self.edit(place, message_id, text, frame)
        except WriteFailed as failure:
            if retried_nonce or isinstance(failure, Unconfirmed):
                self._unconfirmed_nonces[key] = nonce
            raise
        return message_id

    async def edit(self, place: Place, message_id: str, text: str, frame: Frame = PLAIN) -> None:
        body = message_body(text, rows=frame_rows(place, frame))
        await _with_or_without_buttons(partial(self._change, place, "PATCH", message_id), body)

    async def delete(self, place: Place, message_id: str) -> None:
        await self._change(place, "DELETE", message_id, None)
        if message_id == headed_message(place):
            await place.remember(heading="")

    async def card(self, place: Place, card: Card, message_id: str | None) -> str:
        if not message_id:
            return await self._post_card(place, card)
        await self._edit_card(place, card, message_id)
        return message_id

    async def upload(self, place: Place, file: File) -> None:
        attachment = {"id": "0", "filename": file.name} | ({"description": file.caption} if file.caption else {})
        body = message_body(escape(file.caption)) | {"attachments": [attachment]}
        await self._send(place, body, _new_nonce(), file)

    async def working(self, place: Place, busy: bool) -> None:
        """A command's placeholder gets the question and a Stop button. Elsewhere the bot types."""
        if live_token(place) and place.address.get("first_response") != PLACEHOLDER_GONE:
            if not busy:
                await self._webhook.delete_empty_placeholder(place)
            elif heading(place):
                body = message_body(THINKING, rows=frame_rows(place, Frame(live=True)))
                await self._webhook.edit_empty_placeholder(place, with_heading(place, body))
        elif busy and "private" not in place.address:
            await self._api.show_typing(await self._directory.channel_to_write_in(place))

    def stream(self, place: Place) -> None:
        return None

    async def _post_card(self, place: Place, card: Card) -> str:
        body = card_body(card)
        if card.notify:
            body = await self._with_approvers(body, card.notify)
        if len(body["content"]) > DIALECT.limit:
            raise TooLong("The request names more approvers than a Discord message can hold.")
        # Filling the placeholder is an edit, and an edit notifies nobody.
        would_not_notify = card.notify and live_token(place) and await self._webhook.has_empty_placeholder(place)
        size_with_heading = len(heading(place)) + len(body["content"]) + _FOOTER_GROWTH
        has_no_room = heading(place) and not headed_message(place) and size_with_heading > DIALECT.limit
        if would_not_notify or has_no_room:
            await self._send(place, message_body(BEFORE_CARD), _new_nonce())
        # The same card gets the same nonce after a restart. The footer is left out, since its expiry moves then.
        digest = sha256(f"{card.id}{card.title}{card.arguments}".encode()).hexdigest()
        return await self._send(place, body, digest[:_NONCE_LENGTH])

    async def _edit_card(self, place: Place, card: Card, message_id: str) -> None:
        body = card_body(card)
        body["content"] = body["content"][: DIALECT.limit]
        headed = _as_edit_of(message_id, place, body)
        if "private" in place.address and await self._webhook.edit_pressed_card(card.id, headed):
            return
        await self._change(place, "PATCH", message_id, body)

    async def _with_approvers(self, body: Json, approvers: Sequence[str]) -> Json:
        known_roles = await self._directory.role_ids()
        ids = [without_prefix(approver) for approver in approvers]
        role_ids = [each for each in ids if each in known_roles]
        user_ids = [each for each in ids if each not in known_roles]
        return with_mentions(body, role_ids, user_ids)

    async def _send(self, place: Place, body: Json, nonce: str, file: File | None = None) -> str:
        if headed_message(place) or not heading(place):
            return await self._send_as_it_is(place, body, nonce, file)
        message_id = await self._send_as_it_is(place, with_heading(place, body), nonce, file)
        if headed_message(place) != message_id:
            await place.remember(heading=message_id)
        return message_id

    async def _send_as_it_is(self, place: Place, body: Json, nonce: str, file: File | None) -> str:
        if live_token(place):
            with suppress(TokenRefused):
                return await self._webhook.send(place, body, file)
        message = await self._send_as_bot(place, body | {"nonce": nonce, "enforce_nonce": True}, file)
        return str(message["id"])

    async def _send_as_bot(self, place: Place, body: Json, file: File | None) -> Json:
        channel_id = await self._directory.channel_to_write_in(place)
        path = f"/channels/{channel_id}/messages"
        if question := question_id(place):
            reference = {"message_id": question, "fail_if_not_exists": False}
            try:
                return dict(await self._api.write_message("POST", path, body | {"message_reference": reference}, file))
            except Refused as refusal:
                if refusal.code != _MAY_NOT_REPLY:
                    raise
        return dict(await self._api.write_message("POST", path, body, file))

    async def _change(self, place: Place, method: str, message_id: str, body: Json | None) -> None:
        body = body and _as_edit_of(message_id, place, body)
        if live_token(place):
            with suppress(TokenRefused):
                await self._webhook.change(place, method, message_id, body)
                return
        try:
            channel_id = await self._directory.channel_to_write_in(place)
            await self._api.write_message(method, f"/channels/{channel_id}/messages/{message_id}", body)
        except Refused as refusal:
            is_frozen = refusal.status == 400 or refusal.code in (_TOO_MANY_OLD_EDITS, _THREAD_ARCHIVED)
            may_need_token = "interaction" in place.address
            if is_frozen or may_need_token:
                raise CannotEdit("Discord takes no more edits of this message.") from None
            raise


async def _with_or_without_buttons(write: Callable[[Json], Awaitable[T]], body: Json) -> T:
    """An answer must not be lost over its buttons. Discord refuses bad ones with the code for too long a text."""
    if body["components"]:
        with suppress(TooLong):
            return await write(body)
    return await write(body | {"components": []})


def _as_edit_of(message_id: str, place: Place, body: Json) -> Json:
    return with_heading(place, body) if message_id == headed_message(place) else body


def _is_forbidden(frame: Frame) -> bool:
    return frame.ending is not None and frame.ending.failed == "forbidden"


def _new_nonce() -> str:
    return secrets.token_hex(_NONCE_LENGTH // 2)
