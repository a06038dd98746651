"""Tells `doctor` why the bot gets no history, and what would give it."""

import asyncio

from chatops.core.errors import ChatopsError
from chatops.core.settings import Settings

from .directory import TeamsDirectory
from .graph import GraphApi
from .history import History
from .places import READ_PERMISSION

_SECONDS = 6
_GAIN = "the bot could read a thread's earlier messages and catch up on a channel"
_REINSTALL = "upload the package of `chatops manifest teams` again, as the team's owner"


async def history_improvement(
    settings: Settings, graph: GraphApi, history: History, directory: TeamsDirectory
) -> str | None:
    if not graph.url:
        return f"With TEAMS_GRAPH_URL set, {_GAIN}. It has no default beside a TEAMS_TOKEN_URL of your own."
    try:
        async with asyncio.timeout(_SECONDS):
            await graph.token.header()
            channel = await directory.newest_channel()
            may_read = await history.may_read(channel) if channel else None
    except (ChatopsError, TimeoutError):
        return f"Microsoft Graph cannot be used at {graph.url}. If it could, {_GAIN}. Check the network."
    if may_read:
        return None
    if not settings.follow_ups:
        return f"With {READ_PERMISSION}, {_GAIN}. Set follow_ups = true, and {_REINSTALL}."
    if channel:
        return f"The team of {channel.channel} has not granted {READ_PERMISSION}. With it, {_GAIN}: {_REINSTALL}."
    return None
