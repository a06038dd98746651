"""Asks the platforms which conversations of version 0.1 are channels, since it did not tell those from group DMs."""

import logging
from functools import partial

from ...core.errors import ChatopsError
from ...store import channels
from ...store.database import Database, with_retries
from .platforms import Platforms

log = logging.getLogger(__name__)


async def look_up_old_channels(database: Database, platforms: Platforms) -> None:
    """One that fails is left to the next start."""
    for channel in await with_retries(lambda: database.read(channels.unconfirmed)):
        adapter = platforms.get(channel.partition(":")[0])
        if not adapter:
            continue
        try:
            room = await adapter.room(channel)
            settle = channels.drop_unconfirmed if room.may_be_group_dm else channels.confirm
            await database.write(partial(settle, channel=channel))
        except ChatopsError as error:
            log.info("%s could not be looked up: %s", channel, error)
