"""Starts and stops the hooks and schedules of a server."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from aiohttp import web

from ..core.settings import Settings
from ..store import alerts, firings
from ..store.database import Database
from .check import lacks_token
from .from_bots import BotWatcher
from .hooks import HookRunner
from .route import hook_route
from .runner import TriggerServices
from .schedules import ScheduleRunner

log = logging.getLogger(__name__)
_ALERT_DAYS = 7
"""An alert that has been neither repeated nor resolved for so long is forgotten."""
_PRUNE_SECONDS = 600
_GRACE_SECONDS = 2


@asynccontextmanager
async def running_triggers(settings: Settings, services: TriggerServices) -> AsyncIterator[list[web.RouteDef]]:
    """Yields the routes to serve."""
    if lacks_token(settings):
        log.warning("chatops.toml has hooks, but without CHATOPS_HOOK_TOKEN there is no /hooks/ route.")
    hooks = {name: HookRunner(services, name, hook) for name, hook in settings.hooks.items()}
    services.watchers.extend(BotWatcher(hook, hooks[name]) for name, hook in settings.hooks.items() if hook.from_bots)
    schedules = [ScheduleRunner(services, name, schedule) for name, schedule in settings.schedules.items()]
    for schedule in schedules:
        await services.database.write(schedule.register)
    runners = [*hooks.values(), *schedules]
    pruning = asyncio.create_task(_prune(services.database, settings.retention_days))
    tasks = [pruning, *(asyncio.create_task(runner.run()) for runner in runners)]
    try:
        yield [hook_route(settings.hook_token, hooks, services.redactor)] if settings.hook_token else []
    finally:
        pruning.cancel()
        for runner in runners:
            runner.stop()
        # A post that is cut off after it has left would be repeated by the next process.
        await asyncio.wait(tasks, timeout=_GRACE_SECONDS)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def _prune(database: Database, retention_days: float | None) -> None:
    days = min(retention_days or _ALERT_DAYS, _ALERT_DAYS)
    while True:
        await database.write_with_retries(partial(alerts.delete_older, before=time.time() - days * 86400))
        await database.write_with_retries(firings.delete_without_triage)
        await asyncio.sleep(_PRUNE_SECONDS)
