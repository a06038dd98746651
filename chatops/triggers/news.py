"""Tells alerts' threads of resolutions and notes, and brings the alerts' own posts up to date."""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial
from secrets import token_hex

from sqlalchemy import Connection

from ..core.conversation import Ending, Place
from ..core.errors import ChatopsError
from ..platform.contract import Adapter, PostedMessages
from ..store import alerts
from ..store.alert import Alert
from . import posts, triage
from .runner import TriggerRunner

log = logging.getLogger(__name__)


class NewsTeller:
    def __init__(self, runner: TriggerRunner) -> None:
        self._runner = runner
        self._services = runner.services

    async def tell(self, changed: Sequence[Alert]) -> None:
        by_post: dict[tuple[str | None, str | None], list[Alert]] = {}
        for alert in changed:
            by_post.setdefault((alert.thread, alert.post), []).append(alert)
        for of_one_post in by_post.values():
            await self._tell_thread(of_one_post)

    async def _tell_thread(self, changed: Sequence[Alert]) -> None:
        hook = self._runner.user
        first = changed[0]
        assert first.place
        place = Place(**first.place)
        in_post = await self._services.database.read(partial(alerts.of_post, hook=hook, alert=first))
        text = posts.news_post(changed, in_post)
        message_ids: list[str] = []
        if text and not first.from_bot:  # another bot tells the channel itself, so only our history needs it
            adapter = self._services.platforms.get(place.channel.partition(":")[0])
            if adapter and first.post and any(alert.resolved for alert in changed):
                await _edit_post(adapter, place, first.post, posts.alert_post(in_post, adapter.fits_one_message))
            message_ids = await _post_in_thread(adapter, place, text) if adapter else []
            if not message_ids:
                # This raises if the channel is closed to the bot too, and the news then waits like an alert.
                place, message_id = await self._runner.post_in_channel(text)
                message_ids = [message_id]

        def mark_told(connection: Connection) -> bool:
            alerts.mark_told(connection, hook, changed)
            return bool(text)

        message = message_ids[0] if message_ids else token_hex(8)
        remark = await self._runner.as_record(place, message, triage.for_history(text))
        await self._services.store.add_posted(remark, [message, *message_ids[1:]], mark_told)


async def _edit_post(adapter: Adapter, place: Place, message_id: str, markdown: str) -> None:
    try:
        await adapter.edit_root(place, message_id, markdown)
    except ChatopsError as error:  # the thread hears of it anyway
        log.warning("An alert's post in %s could not be marked resolved. %s", place.channel, error)


async def _post_in_thread(adapter: Adapter, place: Place, markdown: str) -> list[str]:
    """Returns the ids of the messages: none if the thread is deleted or closed."""
    message_ids: list[str] = []

    async def remember_messages(messages: Sequence[str]) -> None:
        message_ids[:] = messages

    reply = adapter.reply(place, PostedMessages((), remember_messages, lambda: None))
    reply.add(markdown)
    try:
        await reply.finish(Ending())
    except asyncio.CancelledError:
        await reply.abandon()
        raise
    return message_ids
