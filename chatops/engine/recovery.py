"""Prepares a turn that was running when its process died."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING

from ..store import turns
from ..store.turn import Turn

if TYPE_CHECKING:
    from .bot import Bot

log = logging.getLogger(__name__)
_CRASHES_TO_SUSPECT = 2


@asynccontextmanager
async def recovering(bot: "Bot", turn: Turn) -> AsyncIterator[None]:
    """Waits for its platform. Turns that were running at several crashes go singly, so only the culprit is given up."""
    suspect = turn.attempts > _CRASHES_TO_SUSPECT
    waits = suspect or not bot.has_started(turn.platform)
    if waits:  # a crash while it waits is not held against it
        await bot.database.write_patiently(partial(turns.change, turn=turn, attempts=turn.attempts - 1))
    await bot.started(turn.platform)
    async with bot.one_suspect if suspect else nullcontext():
        if waits:
            await bot.database.write_patiently(partial(turns.change, turn=turn, attempts=turn.attempts))
        if turn.attempts > 1 and not turn.moved:
            await _find_stray_posts(bot, turn)
        yield


async def _find_stray_posts(bot: "Bot", turn: Turn) -> None:
    """A post can land after the crash. Once it is known, the answer is completed in it like in any other."""
    try:
        found = await bot.adapters[turn.platform].own_messages(turn.place, turn.at)
    except Exception as error:
        log.warning("A post may be repeated, as the thread could not be read: %s", error)
    else:
        turn.posted = await bot.database.write_patiently(partial(turns.adopt_posts, turn=turn, messages=found))
