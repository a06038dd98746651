"""Keeps a discord.py client connected to the gateway."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from typing import Any

import discord
import orjson

from chatops.core.errors import ChatopsError
from chatops.core.tasks import Tasks
from chatops.platform.http import Json
from chatops.platform.pacing.retries import backoff

from .api import BAD_TOKEN, DiscordApi
from .redirect import RedirectingConnector
from .settings import DiscordSettings

log = logging.getLogger(__name__)

EventHandler = Callable[..., Coroutine[Any, Any, None]]
"""Its name is that of a discord.py event, such as `on_message`."""
UnparsedHandler = Callable[[str, Json], None]
"""Takes the name and the data of a gateway event that discord.py could not parse."""
GuildHandler = Callable[[discord.Guild], Coroutine[Any, Any, None]]

_LONGEST_BACKOFF = 120
_FEW_SESSIONS = 100
_HELLO = 10
_AUTHENTICATION_FAILED = 4004
_DISALLOWED_INTENTS = 4014
_DOWN = "The connection to Discord's gateway is down."


def _is_not_about_voice(record: logging.LogRecord) -> bool:
    return "voice will NOT be supported" not in record.getMessage()


logging.getLogger("discord.client").addFilter(_is_not_about_voice)


class _Client(discord.Client):
    """Knows whether it is connected, and drops a socket that has missed a heartbeat.

    The library's own `heartbeat_timeout` is fixed before Discord has said how often the heartbeats come.
    """

    def __init__(
        self,
        connector: RedirectingConnector,
        reads_all: bool,
        on_new_session: Callable[[], None],
        on_ready_guild: GuildHandler,
    ) -> None:
        super().__init__(
            intents=discord.Intents(guilds=True, guild_messages=True, dm_messages=True, message_content=reads_all),
            connector=connector,
            max_messages=None,
            guild_ready_timeout=0.1,  # the default holds `on_guild_available` back for 2 s
            enable_debug_events=True,  # for `on_socket_raw_receive`
        )
        self._connector = connector
        self._on_new_session = on_new_session
        self._on_ready_guild = on_ready_guild
        self._tasks = Tasks()
        self._last_frame = "{}"
        self._in_session = False
        self._heartbeat_interval = math.inf
        self._overdue_at = math.inf
        self._drop_timer: asyncio.TimerHandle | None = None

    @property
    def connected(self) -> bool:
        """False too once a heartbeat's answer is overdue, which is a little before the socket is dropped."""
        return self._in_session and not self.is_closed() and time.monotonic() < self._overdue_at

    async def stay_connected(self, on_unparsed: UnparsedHandler) -> None:
        """An event that discord.py cannot parse ends `connect`. This resumes the session just after that event."""
        while not self.is_closed():
            try:
                await self.connect()
            except (discord.ConnectionClosed, discord.PrivilegedIntentsRequired):
                raise
            except Exception as error:
                await asyncio.sleep(0)  # lets `on_socket_raw_receive` have the frame
                frame = orjson.loads(self._last_frame)
                self._last_frame = "{}"
                if not frame.get("t"):  # no event was the cause
                    raise
                log.warning("discord.py could not parse a %s event (%s)", frame["t"], type(error).__name__)
                with suppress(TypeError, ValueError):  # its data is not even of the documented types
                    on_unparsed(frame["t"], frame["d"])
                await self.on_disconnect()
                self._connector.drop_websocket()
                self._connector.reset_next_websocket()

    async def on_connect(self) -> None:
        self._on_new_session()
        self._tasks.start(self._report_guilds_when_ready())
        await self.on_resumed()

    async def on_resumed(self) -> None:
        self._in_session = True
        log.info("Connected to Discord's gateway")

    async def on_disconnect(self) -> None:
        self._in_session = False
        self._cancel_drop_timer()

    async def on_socket_raw_receive(self, frame: str) -> None:
        """Discord answers each heartbeat, so a live socket receives a frame in every interval."""
        self._last_frame = frame
        if "heartbeat_interval" in frame:
            payload = orjson.loads(frame)
            if payload["op"] == _HELLO:
                self._heartbeat_interval = payload["d"]["heartbeat_interval"] / 1000
        grace = min(self._heartbeat_interval + 2, 10)
        self._overdue_at = time.monotonic() + self._heartbeat_interval + grace / 2
        self._cancel_drop_timer()
        loop = asyncio.get_running_loop()
        self._drop_timer = loop.call_later(self._heartbeat_interval + grace, self._connector.drop_websocket)

    async def close(self) -> None:
        await super().close()
        self._cancel_drop_timer()
        await self._tasks.cancel()

    async def _report_guilds_when_ready(self) -> None:
        """discord.py sends no `on_guild_available` for a server that arrives just as it stops waiting for them."""
        await self.wait_for("ready")  # an `on_ready` handler would also be called after `close`, and fail
        for guild in self.guilds:
            if not guild.unavailable:
                await self._on_ready_guild(guild)

    def _cancel_drop_timer(self) -> None:
        if self._drop_timer:
            self._drop_timer.cancel()


class Gateway:
    def __init__(
        self,
        api: DiscordApi,
        token: str,
        settings: DiscordSettings,
        handlers: Sequence[EventHandler],
        on_unparsed: UnparsedHandler,
        on_new_session: Callable[[], None],
        on_ready_guild: GuildHandler,
    ) -> None:
        self._api = api
        self._token = token
        self._settings = settings
        self._handlers = handlers
        self._on_unparsed = on_unparsed
        self._on_new_session = on_new_session
        self._on_ready_guild = on_ready_guild
        self._client: _Client | None = None
        self._why_down = _DOWN

    def trouble(self) -> str | None:
        if self._client and self._client.connected:
            return None
        return self._why_down

    async def run(self) -> None:
        """discord.py resumes a dropped session itself. When it gives up, this starts a new one, if that can help."""
        failures = 0
        while True:
            started_at = time.monotonic()
            try:
                await self._wait_if_few_sessions_are_left()
                await self._run_client()
            except discord.LoginFailure:
                return self._give_up(_AUTHENTICATION_FAILED)
            except discord.PrivilegedIntentsRequired:
                if not self._api.has_message_content:
                    return self._give_up(_DISALLOWED_INTENTS)
                log.warning("Message Content Intent has been switched off, so the bot goes on without it.")
                self._api.has_message_content = False
            except discord.ConnectionClosed as error:
                return self._give_up(error.code)
            except Exception as error:  # an unreachable gateway raises AttributeError
                log.warning("%s (%s)", _DOWN, type(error).__name__)
            if time.monotonic() - started_at > _LONGEST_BACKOFF:
                failures = 0
            failures += 1
            await asyncio.sleep(backoff(failures, first=1, longest=_LONGEST_BACKOFF))

    async def _run_client(self) -> None:
        connector = RedirectingConnector(self._settings.discord_api_url, self._settings.discord_gateway_url)
        self._client = _Client(connector, self._api.has_message_content, self._on_new_session, self._on_ready_guild)
        for handler in self._handlers:
            self._client.event(handler)
        async with self._client:
            await self._client.login(self._token)
            await self._client.stay_connected(self._on_unparsed)

    def _give_up(self, close_code: int) -> None:
        if close_code == _AUTHENTICATION_FAILED:
            self._why_down = BAD_TOKEN
        else:
            self._why_down = f"Discord closed the gateway for good, with code {close_code}."
        log.error(self._why_down)

    async def _wait_if_few_sessions_are_left(self) -> None:
        """Discord resets the token of a bot that starts 1,000 sessions in a day, as one in a crash loop would."""
        try:
            gateway = await self._api.request("GET", "/gateway/bot")
            remaining = gateway["session_start_limit"]["remaining"]
            seconds_to_reset = gateway["session_start_limit"]["reset_after"] / 1000
        except (ChatopsError, KeyError):
            return
        if remaining < _FEW_SESSIONS:
            wait = seconds_to_reset / max(remaining, 1)
            log.warning("Discord allows only %d more sessions today: waiting %d s", remaining, wait)
            await asyncio.sleep(wait)
