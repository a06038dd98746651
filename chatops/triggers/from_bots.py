"""Passes the top-level posts of a hook's `from_bots` to that hook."""

import time
from dataclasses import replace
from functools import partial

from ..core.conversation import Incoming
from ..core.settings.schema import Hook
from ..core.steps import run_sized
from ..engine.events.intake import overheard
from ..store import alerts
from ..store.alert import Alert, News
from .bot_posts import key_of_post, read_bot_post, says_resolved
from .hooks import HookRunner


class BotWatcher:
    def __init__(self, hook: Hook, runner: HookRunner) -> None:
        self._hook = hook
        self._runner = runner

    def wants(self, message: Incoming) -> bool:
        is_top_level = message.place.thread in (message.id, "") and not message.reply_to
        senders = {message.user, message.bot} if message.from_bot else {message.bot}  # an app may post as a person
        is_watched = not senders.isdisjoint(self._hook.from_bots)
        return is_watched and is_top_level and message.place.channel == self._hook.channel

    async def receive(self, message: Incoming) -> None:
        heard = await overheard(message, self._runner.services.redactor)
        if not heard.text.strip():
            return
        read = await run_sized(len(heard.text), read_bot_post, replace(message, text=heard.text), self._runner.name)
        is_mere_update = isinstance(read, News) and not read.resolves
        if not is_mere_update:
            await self._runner.receive(read)

    async def edited(self, message: Incoming) -> None:
        """An edit never starts a triage, and never disturbs one."""
        if await run_sized(len(message.text), says_resolved, message):
            await self._runner.receive([Alert(key=key_of_post(message.id), name="", resolved=True, ended=time.time())])

    async def deleted(self, channel: str, message_id: str) -> None:
        if channel == self._hook.channel:
            forget = partial(alerts.delete_key, hook=self._runner.user, key=key_of_post(message_id))
            await self._runner.services.database.write(forget)
