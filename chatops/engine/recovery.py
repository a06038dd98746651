"""Prepares a turn that was running when its process died."""

import logging
from functools import partial
from typing import TYPE_CHECKING

from ..store import turns
from ..store.turn import Turn

if TYPE_CHECKING:
    from .bot import Bot

log = logging.getLogger(__name__)


async def find_stray_posts(bot: "Bot", turn: Turn) -> None:
    """A post can land after the crash. Once it is known, the answer is completed in it like in any other."""
    try:
        found = () if turn.moved else await bot.adapters[turn.platform].own_messages(turn.place, turn.at)
        turn.posted = await bot.database.write(partial(turns.adopt_posts, turn=turn, messages=found))
    except Exception as error:
        log.warning("A post may be repeated, as the thread could not be read: %s", error)
