"""`chatops serve` and `worker`: the life of the process, from taking over stored turns to draining them."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext, suppress

from aiohttp import web

from ..app.assembly import Bot, open_bot
from ..core.errors import ChatopsError
from ..core.settings import Settings
from ..engine.access.old_channels import look_up_old_channels
from ..platform.bearer import require_bearer
from ..platform.markdown.parser import parse_inline
from ..store.connect import is_shared
from ..store.database import Database
from ..store.migrate import PREDECESSOR_SECONDS
from ..turn.serialise import turn_to_json
from ..turn.turn import Turn
from .health import health_routes
from .listen import listening
from .sole_server import sole_server

log = logging.getLogger(__name__)
_DEFAULT_PORT = 3000
_OPEN_FILES = 10_240
"""Each answer in flight holds a connection or two, and the usual limit is 1,024."""
_DRAIN_SECONDS = 22
"""A Procfile host kills the process 30 s after SIGTERM, and closing takes a few more."""


async def serve(settings: Settings) -> None:
    shutdown = asyncio.Event()
    async with serving(settings, when_ready=lambda: set_on_signal(shutdown)):
        await _run_until(shutdown)


async def work(settings: Settings, port: int | None = None) -> None:
    """Runs turns, and takes no events. It ignores PORT, which a `serve` beside it may be using."""
    if not is_shared(settings.database_url.get_secret_value()):
        raise ChatopsError("A worker needs Postgres as DATABASE_URL. With SQLite, `chatops serve` does all the work.")
    if not settings.platforms:
        raise ChatopsError("No platform is configured. A worker needs the same tokens as `chatops serve`.")
    async with open_bot(settings, progress=True) as bot, AsyncExitStack() as stack:
        for name in settings.platforms:
            bot.attach(name)
        await bot.start()
        if port is not None:
            host = settings.host or "127.0.0.1"
            await stack.enter_async_context(listening(_operator_routes(bot), host, port, "--port"))
        await stack.enter_async_context(_running_turns(bot))
        shutdown = asyncio.Event()
        set_on_signal(shutdown)
        log.info("Working for %s.", ", ".join(bot.platforms))
        await _run_until(shutdown)


@asynccontextmanager
async def serving(settings: Settings, when_ready: Callable[[], None] = lambda: None) -> AsyncIterator[Bot]:
    """Takes events, runs turns and serves HTTP while the block lasts."""
    platform_names = list(settings.platforms)
    if settings.api_token:
        platform_names.append("api")
    _check_can_serve(settings, platform_names)
    has_triggers = bool(settings.hooks or settings.schedules)
    if has_triggers:
        from .. import triggers

        triggers.check_triggers(settings)
    host, port = _address(settings)
    async with open_bot(settings, progress=True) as bot:
        adapters = [bot.attach(name) for name in platform_names]
        await bot.start()
        routes = list(_operator_routes(bot))
        for adapter in adapters:
            routes += adapter.routes()
        # These end in reverse. HTTP outlasts the turns, so that API requests and health probes are still answered.
        async with (
            _sqlite_lock(bot.database, platform_names),
            AsyncExitStack() as intake_after_drain,
            AsyncExitStack() as http,
            AsyncExitStack() as triggers_after_drain,
            _running_turns(bot),
            AsyncExitStack() as before_drain,
        ):
            keeps_listening = _listens_while_draining(bot)
            housekeeping = asyncio.create_task(bot.housekeeping.run_forever())
            before_drain.callback(housekeeping.cancel)
            if has_triggers:  # before any event comes, which may be an alert that another bot has posted
                services = triggers.TriggerServices(
                    bot.database, bot.store, bot.platforms, bot.redactor, bot.tools, bot.watchers
                )
                stack = triggers_after_drain if keeps_listening else before_drain
                routes += await stack.enter_async_context(triggers.running_triggers(settings, services))
            for adapter in adapters:
                await bot.platforms.listen(adapter)
                stack = intake_after_drain if keeps_listening and not adapter.in_process else before_drain
                stack.push_async_callback(adapter.stop_listening)
            url = await http.enter_async_context(listening(routes, host, port, "HOST and PORT"))
            look_ups = asyncio.create_task(look_up_old_channels(bot.database, bot.platforms))
            before_drain.callback(look_ups.cancel)
            model = bot.profiles.of("").say.model.description
            when_ready()
            log.info("Serving %s at %s. Model: %s.", ", ".join(bot.platforms), url, model)
            yield bot


def _check_can_serve(settings: Settings, platform_names: Sequence[str]) -> None:
    if not platform_names:
        raise ChatopsError(
            "No platform is configured. Set the tokens of Slack, Discord or Teams in .env, or try `chatops chat`."
        )
    if "DYNO" in settings.environment and "database_url" not in settings.model_fields_set:
        raise ChatopsError(
            "This host wipes its disk at each restart (DYNO is set), which would lose the memory, open approvals "
            "and the audit. Set DATABASE_URL to a Postgres database."
        )


def _address(settings: Settings) -> tuple[str | None, int]:
    """A Procfile host sets PORT and connects from outside, so with PORT the default is all interfaces (None)."""
    if settings.port is None:
        return settings.host or "127.0.0.1", _DEFAULT_PORT
    return settings.host or None, settings.port


def _listens_while_draining(bot: Bot) -> bool:
    """With SQLite no other process can take events meanwhile. An API request cannot wait for the next one."""
    return not bot.database.is_shared and bool(bot.platforms.resumable)


def _sqlite_lock(database: Database, platform_names: Sequence[str]) -> AbstractAsyncContextManager[None]:
    if database.is_shared:
        return nullcontext()
    return sole_server(str(database.url.database), platform_names, wait_seconds=PREDECESSOR_SECONDS)


def set_on_signal(signalled: asyncio.Event) -> None:
    """Call it before saying that the process is ready: until then, SIGTERM kills it outright."""
    loop = asyncio.get_running_loop()

    def handle(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C ends it at once; the turns are stored
        loop.call_soon_threadsafe(signalled.set)

    signal.signal(signal.SIGINT, handle)
    signal.signal(signal.SIGTERM, handle)


async def _run_until(shutdown: asyncio.Event) -> None:
    _raise_open_file_limit()
    _warm_up()
    gc.freeze()  # objects from start-up live until the end, so the collector need not scan them
    gc.set_threshold(10_000)
    # While a thread computes, an answer waits this long for the GIL after each of its many system calls.
    sys.setswitchinterval(0.001)
    await shutdown.wait()
    log.info("Finishing the answers in flight.")


def _warm_up() -> None:
    """Builds what is otherwise built on first use, so that the first answer does not wait for it."""
    parse_inline("")
    turn_to_json(Turn(""))


def _raise_open_file_limit() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = max(soft, min(hard, _OPEN_FILES))
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _operator_routes(bot: Bot) -> Sequence[web.AbstractRouteDef]:
    routes = health_routes(
        bot.platforms, bot.troubles, bot.warnings, bot.reasons_to_restart, _listens_while_draining(bot)
    )
    if not bot.settings.metrics_token:
        return routes
    from .metrics import Metrics

    metrics = Metrics(bot.settings, bot.platforms, bot.tools, bot.budget, lambda: bot.queue.waiting, bot.background)
    bot.runner.observers.append(metrics.count_run)
    bot.store.on_end.append(metrics.count_calls)
    bot.ratings.observers.append(metrics.count_feedback)
    return [*routes, web.get("/metrics", require_bearer(bot.settings.metrics_token, metrics.scrape))]


@asynccontextmanager
async def _running_turns(bot: Bot) -> AsyncIterator[None]:
    await bot.queue.take_over(bot.platforms.resumable)
    try:
        yield
    finally:
        await bot.drain(_DRAIN_SECONDS)
