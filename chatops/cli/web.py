"""`chatops web`."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from secrets import token_urlsafe

from pydantic import BaseModel, Field

from ..app.assembly import open_bot
from ..core.redaction import Redactor
from ..core.settings import ChannelProfile, Settings
from ..core.text import excerpt
from ..engine.access.profiles import Profiles
from ..engine.access.spending import usage_report
from ..engine.review.views import TurnReview
from ..server.listen import listening
from ..server.serve import set_on_signal
from ..store import audit, selection, usage
from ..store.database import Database
from ..store.turn_list import TurnFilter
from ..store.turn_store import TurnStore
from .audit_page import audit_page
from .search import print_problems
from .turns import local_viewer

_CHANNEL = "web:console"
_ALIASES = ["web:dm"]
_TURNS_ON_A_PAGE = 50


async def web(settings: Settings, port: int) -> None:
    async with console(settings, port) as link:
        shutdown = asyncio.Event()
        set_on_signal(shutdown)
        print(f"The console is at {link}\nWhoever has this link acts as you. Ctrl-C ends it.", flush=True)
        await shutdown.wait()


@asynccontextmanager
async def console(settings: Settings, port: int) -> AsyncIterator[str]:
    """Serves the console, and yields the link, which holds the token."""
    token = token_urlsafe(24)
    streaming = Profiles(settings, ()).of(_CHANNEL, _ALIASES).say.profile.streaming
    async with open_bot(_with_streaming_profiles(settings), progress=True) as bot, AsyncExitStack() as stack:
        review = TurnReview(settings, bot.database, bot.knowledge, local_viewer(settings, "web"))
        reports = {
            "about": partial(_about, bot.profiles, bot.redactor),
            "audit": partial(_audit, bot.database, bot.store, time.time()),
            "usage": partial(_usage, settings, bot.database),
            "turns": partial(_turns, review),
            "turn": partial(_turn, review),
        }
        adapter = bot.attach("web", token=token, streaming=streaming, reports=reports)
        url = await stack.enter_async_context(listening(adapter.routes(), "127.0.0.1", port, "--port"))
        stack.push_async_callback(adapter.stop_listening)
        await bot.start()
        housekeeping = asyncio.create_task(bot.housekeeping.run_forever())
        stack.callback(housekeeping.cancel)
        await bot.knowledge.ready()
        print_problems(bot.knowledge)
        yield f"{url}/#token={token}"


def _with_streaming_profiles(settings: Settings) -> Settings:
    """Adds a profile for each position of the streaming switch. No other profile may set streaming or memory."""
    channels = {}
    for pattern, profile in settings.channels.items():
        values = profile.model_dump(exclude_unset=True, exclude={"streaming", "memory"})
        channels[pattern] = ChannelProfile(**values)
    for mode in ("none", "words", "sentences"):
        channels[f"web:{mode}"] = ChannelProfile(streaming=mode, memory="thread")
    return settings.model_copy(update={"channels": channels})


class _ReportQuery(BaseModel):
    days: int = Field(default=30, ge=1, le=366)
    find: str = ""


class _TurnsQuery(BaseModel):
    down: bool = False
    before: int | None = Field(default=None, ge=1, lt=2**31)


async def _about(profiles: Profiles, redactor: Redactor, query: Mapping[str, str]) -> object:
    say = profiles.of(_CHANNEL, _ALIASES).say
    toolbox = await say.toolbox()
    withheld = [tool.name for tool in toolbox.guarded if tool.approvers is not None]
    return {"model": redactor.redact(say.model.description), "withheld": withheld}


async def _audit(database: Database, store: TurnStore, started: float, query: Mapping[str, str]) -> object:
    wanted = _ReportQuery.model_validate(dict(query))
    since = time.time() - wanted.days * 86400
    unfinished = await _unfinished_calls(store, started)
    entries = await database.read(partial(audit.entries, user=None, tool=None, since=since, until=math.inf))
    return await asyncio.to_thread(audit_page, entries, unfinished, wanted.find)


async def _unfinished_calls(store: TurnStore, started: float) -> dict[str, str]:
    """The state of each, by its key. Only this console's: another process may have died with its call."""
    records = await store.unsettled(selection.in_channel(_CHANNEL))
    turns = [record.turn for record in records if record.turn and record.received >= started]
    return {call.key: call.state for turn in turns for call in turn.calls if not call.outcome}


async def _usage(settings: Settings, database: Database, query: Mapping[str, str]) -> object:
    today = datetime.now(UTC).date()
    count = _ReportQuery.model_validate(dict(query)).days
    days = [(today - timedelta(ago)).isoformat() for ago in reversed(range(count))]
    rows = await database.read(partial(usage.since, day=days[0]))
    rated = await database.read(partial(usage.rated_since, day=days[0]))

    def summarise() -> object:
        reports = {by: usage_report(settings, rows, rated, by) for by in ("day", "model", "person", "channel")}
        return {"days": days, **reports}

    return await asyncio.to_thread(summarise)


async def _turns(review: TurnReview, query: Mapping[str, str]) -> object:
    wanted = _TurnsQuery.model_validate(dict(query))
    views = await review.latest(TurnFilter(_TURNS_ON_A_PAGE + 1, wanted.down, before=wanted.before))
    shown = [view | {"question": excerpt(view["question"] or "", 200)} for view in views[:_TURNS_ON_A_PAGE]]
    return {"turns": shown, "has_more": len(views) > len(shown)}


async def _turn(review: TurnReview, query: Mapping[str, str]) -> object:
    return await review.whole(query.get("id", ""))
