"""Bolt's listeners for events, `/ask` and the shortcut. Each returns only once the engine has stored its payload."""

import re
import time

from cachetools import LRUCache
from slack_bolt.async_app import AsyncAck, AsyncApp

from chatops.core.conversation import Feedback, Incoming, Thumb
from chatops.core.redaction import Redactor
from chatops.platform.contract import Inbox
from chatops.platform.http import Json
from chatops.platform.pacing.writer import WriteFailed

from .directory import Directory
from .ids import prefixed
from .incoming import from_command, from_message, from_shortcut
from .manifest import SHORTCUT_ID
from .text import flatten

_THUMBS: dict[str, Thumb] = {"+1": "up", "thumbsup": "up", "-1": "down", "thumbsdown": "down"}


class Listeners:
    """Bolt passes a listener's arguments by name: `body` is the whole payload, and the others are parts of it."""

    def __init__(self, inbox: Inbox, directory: Directory, redactor: Redactor) -> None:
        self._inbox = inbox
        self._directory = directory
        self._redactor = redactor
        self._stored_mentions: LRUCache[tuple[str, str], bool] = LRUCache(1000)
        """By channel and timestamp."""

    def register(self, app: AsyncApp) -> None:
        """Bolt tries the listeners in this order, so the busiest comes first."""
        app.event(_one_of("message", "app_mention"))(self._on_message)
        app.command("/ask")(self._on_ask)
        app.message_shortcut(SHORTCUT_ID)(self._on_shortcut)
        app.event(_one_of("reaction_added", "reaction_removed"))(self._on_reaction)
        app.event(_one_of("user_change", "team_join"))(self._on_user_change)
        app.event(_one_of("channel_rename", "group_rename"))(self._on_channel_rename)
        app.event(_one_of("channel_shared", "channel_unshared"))(self._on_channel_sharing)
        app.event("subteam_members_changed")(self._on_group_change)

    def is_old_news(self, payload: Json) -> bool:
        """Whether it reports one of the bot's own writes, or is the second of the two events that a mention causes."""
        event = payload.get("event") or {}
        if event.get("type") not in ("message", "app_mention"):
            return False
        message = event.get("previous_message") or event.get("message") or event
        if event["type"] == "message" and self._directory.is_own(message):
            return True
        is_new_message = message is event and "deleted_ts" not in event
        return is_new_message and (event.get("channel"), event.get("ts")) in self._stored_mentions

    async def _on_message(self, body: Json, event: Json) -> None:
        self._directory.note_event(body)
        match event:
            case {"subtype": "message_deleted", "deleted_ts": ts}:
                await self._inbox.deleted(prefixed(event["channel"]), ts)
            case {"message": {"subtype": "tombstone", "ts": ts}}:  # a deleted message that has replies
                await self._inbox.deleted(prefixed(event["channel"]), ts)
            case {"subtype": "message_changed", "message": _}:
                await self._take_edit(event)
            case _:
                await self._take_new_message(event)

    async def _take_new_message(self, event: Json) -> None:
        if message := await self._read(event["channel"], event):
            self._directory.clock_lag = time.time() - message.at
            await self._inbox.receive(message)
            if message.to == "bot":
                self._stored_mentions[event["channel"], event["ts"]] = True

    async def _take_edit(self, event: Json) -> None:
        before = event.get("previous_message") or {}
        after = {"ts": before.get("ts", event["ts"]), **event["message"]}
        if not _text_changed(before, after):
            return
        if message := await self._read(event["channel"], after):
            await self._inbox.edited(message)

    async def _read(self, channel: str, message: Json) -> Incoming | None:
        try:
            await self._directory.meet_author(message)
        except WriteFailed:
            unsure = from_message(self._directory, channel, message)
            if unsure and unsure.to == "bot":  # it may be a person's question, and Slack will send it again
                raise
        return from_message(self._directory, channel, message)

    async def _on_ask(self, command: Json, ack: AsyncAck) -> None:
        await self._inbox.receive(from_command(self._directory, command, self._redactor))
        await ack()

    async def _on_shortcut(self, shortcut: Json, ack: AsyncAck) -> None:
        await self._inbox.receive(from_shortcut(self._directory, shortcut))
        await ack()

    async def _on_reaction(self, event: Json) -> None:
        thumb = _THUMBS.get(event["reaction"].partition("::")[0])  # a skin tone follows the name
        bot = self._directory.bot_user_id
        item = event["item"]
        may_be_on_answer = item.get("type") == "message" and event.get("item_user", bot) == bot
        if thumb and may_be_on_answer and not await self._directory.is_bot(event["user"]):
            removed = event["type"] == "reaction_removed"
            channel = prefixed(item["channel"])
            await self._inbox.rated(Feedback(channel, prefixed(event["user"]), thumb, item["ts"], removed=removed))

    async def _on_user_change(self, event: Json) -> None:
        self._directory.update_person(event["user"])

    async def _on_channel_rename(self, event: Json) -> None:
        self._directory.rooms.drop(event["channel"]["id"])

    async def _on_channel_sharing(self, event: Json) -> None:
        self._directory.rooms.drop(event["channel"])

    async def _on_group_change(self, event: Json) -> None:
        self._directory.groups.drop(event["subteam_id"])


def _one_of(*names: str) -> re.Pattern[str]:
    return re.compile(f"^(?:{'|'.join(names)})$")


def _text_changed(before: Json, after: Json) -> bool:
    """Slack also reports a change when a link unfurls or a thread gets a reply."""
    if not before:
        return "edited" in after
    if after.get("bot_id"):  # an alert's text is in its blocks and attachments
        return flatten(before) != flatten(after)
    return before.get("text") != after.get("text")
