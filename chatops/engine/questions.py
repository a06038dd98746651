"""Takes a person's reply to the bot's question for a missing value."""

import asyncio
import time
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from ..say.progress import begin, paused_call
from ..say.router import cancelled
from ..store import turns
from ..store.turn import Turn, ended
from .asker import Asker
from .withdrawal import withdraw

if TYPE_CHECKING:
    from .bot import Bot


async def take_reply(bot: "Bot", reply: Turn, asking: Turn | None, asker: Asker) -> str | None:
    """If it is the value, the waiting call moves to this turn, and so keeps its place in the thread's order.

    Returns what to say if the reply cancels the call.
    """
    for _ in range(60):  # people can see a question a moment before the platform confirms it
        if not asking or asking.state == "paused" or asking.awaits != "value":
            break
        await asyncio.sleep(0.05)
        asking = await bot.database.read(partial(turns.get, turn_id=asking.id))
    if not (asking and asking.state == "paused" and asking.awaits == "value" and (progress := asking.progress)):
        return None
    if reply.received < progress["pause"].get("asked", 0):
        return None
    now, call = datetime.now(asker.timezone), paused_call(progress)
    meaning = "new subject" if reply.attachments else await asker.setup.say.read_reply(progress, reply.text, now)
    if meaning == "value":
        await _take_over(bot, reply, asking)
        return None
    await withdraw(bot, asking, "The person cancelled, or changed the subject.")
    if meaning != "cancel":
        return None
    reply.progress = begin(reply.text, said=cancelled(call))
    return cancelled(call)


async def _take_over(bot: "Bot", reply: Turn, asking: Turn) -> None:
    progress = asking.progress
    assert progress
    progress["follows"] = [*progress.get("follows", ()), asking.id]
    asked = begin(asking.text, said=progress["pause"]["question"])

    def store(connection: Connection) -> bool:
        taken = turns.change(connection, asking, progress=asked, **ended("done", time.time()))
        return taken and turns.change(connection, reply, progress=progress)

    if await bot.database.write(store):
        reply.progress = progress
