"""Ends turns from outside: withdraws a paused one, or erases any."""

import time
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy import ColumnElement, Connection

from ..say.progress import Outcome, cut_off, paused_call
from ..store import audit, turns
from ..store.turn import Turn, ended
from .approvals import close_card

if TYPE_CHECKING:
    from .bot import Bot

STOPPED = "Withdrawn, and not run."
EDITED = "Cancelled: the request was edited."
DELETED = "Cancelled: the request was deleted."


async def withdraw(bot: "Bot", turn: Turn, reason: str, outcome: Outcome = "denied") -> bool:
    """Ends a paused turn without running what waits. False if it is not paused, or no longer."""
    if turn.state != "paused" or not turn.progress:
        return False
    call, dropped = paused_call(turn.progress), cut_off(turn.progress, outcome, reason)

    def store(connection: Connection) -> bool:
        if changed := turns.change(connection, turn, progress=turn.progress, **ended("done", time.time())):
            audit.record(connection, *(audit.of_call(turn, each) for each in dropped))
        return changed

    if withdrawn := await bot.database.write(store):
        bot.spawn(close_card(bot, turn, call, reason))
    return withdrawn


async def withdraw_built_on(bot: "Bot", changed: Turn, reason: str) -> None:
    """Withdraws the pause of that turn, or of a later one that carries its call on."""
    for turn in await bot.database.read(partial(turns.unfinished_among, which=turns.in_channel(changed.channel))):
        if turn.progress and changed.id in (turn.id, *turn.progress.get("follows", ())):
            await withdraw(bot, turn, reason)


async def erase(bot: "Bot", which: ColumnElement[bool], reason: str, *entries: audit.Entry) -> int:
    """Erases those turns, and stops or withdraws the unfinished ones. Returns how many there were."""
    unfinished = await bot.database.read(lambda connection: turns.unfinished_among(connection, which))
    for turn in unfinished:
        await withdraw(bot, turn, reason)
    count = await bot.database.write(lambda connection: turns.erase(connection, which, *entries))
    for turn in unfinished:
        await bot.queue.interrupt(turn.id)
    if count:
        bot.spawn(bot.database.scrub())
    return count
