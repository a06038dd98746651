"""The life of the hooks and schedules within a server."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from aiohttp import web

from ..engine.bot import Bot
from ..store import alerts
from .hooks import HookSpeaker
from .route import hook_route
from .schedules import ScheduleSpeaker

log = logging.getLogger(__name__)
_ALERT_DAYS = 7
"""An alert that has been neither repeated nor resolved for so long is forgotten."""
_GRACE_SECONDS = 2


@asynccontextmanager
async def running_triggers(bot: Bot) -> AsyncIterator[list[web.RouteDef]]:
    """Gives the routes to serve."""
    settings = bot.settings
    if settings.hooks and not settings.hook_token:
        log.warning("chatops.toml has hooks, but without CHATOPS_HOOK_TOKEN there is no /hooks/ route.")
    hooks = {name: HookSpeaker(bot, name, hook) for name, hook in settings.hooks.items()}
    schedules = [ScheduleSpeaker(bot, name, schedule) for name, schedule in settings.schedules.items()]
    for schedule in schedules:
        await bot.database.write(schedule.begin)
    speakers = [*hooks.values(), *schedules]
    pruning = asyncio.create_task(_prune(bot))
    tasks = [pruning, *(asyncio.create_task(speaker.run()) for speaker in speakers)]
    try:
        yield [hook_route(settings.hook_token, hooks, bot.redactor)] if settings.hook_token else []
    finally:
        pruning.cancel()
        for speaker in speakers:
            speaker.stop()
        # A post that is cut off after it has left would be repeated by the next process.
        await asyncio.wait(tasks, timeout=_GRACE_SECONDS)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def _prune(bot: Bot) -> None:
    days = min(bot.settings.retention_days or _ALERT_DAYS, _ALERT_DAYS)
    while True:
        await bot.database.write_patiently(partial(alerts.delete_older, before=time.time() - days * 86400))
        await asyncio.sleep(600)
